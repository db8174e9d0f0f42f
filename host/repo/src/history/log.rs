//! The ancestors of `HEAD` in the order of `git log`, read no further than they are asked for.
//!
//! Where the root is a subfolder, a commit's tree means that folder's tree. Commits that leave it
//! alone are passed over, and the log ends where the folder was made.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use codegrep_core::call::Commits;
use codegrep_core::{CallError, Cancel};
use gix_hash::ObjectId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::concordance::Concordance;
use super::memo::Stored;
use super::reader::{FolderCommit, Reader};
use crate::unless_cancelled;

/// A quiet folder of a huge repository must not cost a walk through all of its history.
const MAX_PASSED_OVER: usize = 20_000;
const EXPECTED_COMMITS: usize = 10_000;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) id: ObjectId,
    pub(super) is_merge: bool,
    pub(super) tree: ObjectId,
    pub(super) before: Before,
    stored: Option<Stored>,
}

/// What a commit changed.
#[derive(Clone, Copy)]
pub(super) enum Before {
    Tree(ObjectId),
    Nothing,
    /// The parent is beyond the edge of a shallow clone.
    Unknown,
}

impl Before {
    /// `None` if it is unknown, and `Some(None)` for the empty tree.
    pub(super) fn tree(self) -> Option<Option<ObjectId>> {
        match self {
            Before::Tree(tree) => Some(Some(tree)),
            Before::Nothing => Some(None),
            Before::Unknown => None,
        }
    }
}

pub(crate) struct Log {
    pub(super) head: ObjectId,
    pub(super) reader: Reader,
    pub(super) shallow: FxHashSet<ObjectId>,
    entries: Vec<Entry>,
    /// The newest first, and among equals the first to be met.
    frontier: BTreeMap<(Reverse<i64>, usize), (ObjectId, FolderCommit)>,
    /// The tree of each commit that has joined the frontier.
    met: FxHashMap<ObjectId, ObjectId>,
    passed_over: usize,
    /// The commits of the last two counts in messages.
    pub(super) counted: [Option<Commits>; 2],
    pub(super) concordance: Option<Concordance>,
}

/// A commit that has just been looked up.
enum Lookup {
    New(ObjectId, FolderCommit),
    Met { tree: ObjectId },
    WithoutFolder,
}

impl Lookup {
    fn tree(&self) -> Option<ObjectId> {
        match self {
            Lookup::New(_, FolderCommit { tree, .. }) | Lookup::Met { tree } => Some(*tree),
            Lookup::WithoutFolder => None,
        }
    }
}

impl Log {
    pub(super) fn new(
        reader: Reader,
        head: ObjectId,
        shallow: FxHashSet<ObjectId>,
    ) -> Result<Self, CallError> {
        let expected = reader.sources.memo.commits().min(EXPECTED_COMMITS);
        let mut log = Self {
            head,
            reader,
            shallow,
            entries: Vec::with_capacity(expected),
            frontier: BTreeMap::new(),
            met: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            passed_over: 0,
            counted: [None, None],
            concordance: None,
        };
        let head = log.look_up(head)?;
        log.meet(head);
        Ok(log)
    }

    /// How many commits have been read.
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn entry(&mut self, at: usize, cancel: &Cancel) -> Result<Option<Entry>, CallError> {
        while self.entries.len() <= at && self.advance(cancel)?.is_some() {}
        Ok(self.entries.get(at).copied())
    }

    /// Gives `take` each commit that a call asks for and its message, until that says no. The
    /// result tells whether there were more.
    pub(super) fn each_message(
        &mut self,
        call: &Commits,
        cancel: &Cancel,
        mut take: impl FnMut(&Entry, &str) -> bool,
    ) -> Result<bool, CallError> {
        let (sources, max_bytes) =
            (Arc::clone(&self.reader.sources), call.max_message_bytes as usize);
        for at in 0.. {
            unless_cancelled(cancel)?;
            // Messages are not kept, so only a commit that is new to the log has its own at hand.
            let found = match self.entries.get(at) {
                Some(&entry) => Some((entry, None)),
                None => self.advance(cancel)?,
            };
            let Some((entry, at_hand)) = found else { break };
            if at == call.max_commits as usize {
                return Ok(true);
            }
            let goes_on = match entry.stored.and_then(|it| sources.memo.message(it, max_bytes)) {
                Some(message) => take(&entry, message),
                None => take(&entry, &self.reader.message(entry.id, at_hand, max_bytes)?),
            };
            if !goes_on {
                return Ok(true);
            }
        }
        Ok(!self.frontier.is_empty())
    }

    /// Adds the next commit to `entries`. After an error the log is as it was.
    fn advance(&mut self, cancel: &Cancel) -> Result<Option<(Entry, Option<String>)>, CallError> {
        while self.passed_over < MAX_PASSED_OVER
            && let Some((&key, (id, commit))) = self.frontier.first_key_value()
        {
            unless_cancelled(cancel)?;
            let (id, tree, is_merge) = (*id, commit.tree, commit.parents.len() > 1);
            let stored = commit.stored;
            let is_edge = self.shallow.contains(&id);
            let parents = if is_edge { SmallVec::new() } else { commit.parents.clone() };
            let has_lost_parents = parents.len() < commit.parents.len();
            let parents = parents.into_iter().map(|parent| self.look_up(parent));
            let mut parents = parents.collect::<Result<SmallVec<[_; 2]>, _>>()?;
            let message = self.frontier.remove(&key).and_then(|(_, commit)| commit.message);

            // Like `git log FOLDER`, follow only the parent that the folder came from unchanged.
            if !self.reader.sources.folder.is_empty()
                && let Some(same) = parents.iter().position(|parent| parent.tree() == Some(tree))
            {
                self.meet(parents.swap_remove(same));
                self.passed_over += 1;
                continue;
            }
            let before = match parents.first().and_then(Lookup::tree) {
                Some(tree) => Before::Tree(tree),
                None if has_lost_parents => Before::Unknown,
                None => Before::Nothing,
            };
            parents.into_iter().for_each(|parent| self.meet(parent));
            let entry = Entry { id, is_merge, tree, before, stored };
            self.entries.push(entry);
            return Ok(Some((entry, message)));
        }
        Ok(None)
    }

    fn look_up(&mut self, id: ObjectId) -> Result<Lookup, CallError> {
        if let Some(&tree) = self.met.get(&id) {
            return Ok(Lookup::Met { tree });
        }
        let commit = self.reader.commit(id)?;
        Ok(commit.map_or(Lookup::WithoutFolder, |commit| Lookup::New(id, commit)))
    }

    fn meet(&mut self, commit: Lookup) {
        if let Lookup::New(id, commit) = commit
            && self.met.insert(id, commit.tree).is_none()
        {
            self.frontier.insert((Reverse(commit.seconds), self.met.len()), (id, commit));
        }
    }
}
