//! The ancestors of `HEAD` in the order of `git log`, read no further than they are asked for.
//!
//! Where the root is a subfolder, a commit's tree means that folder's tree. Commits that leave it
//! alone are passed over, and the log ends where the folder was made.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use codegrep_core::{CallError, Cancel};
use gix_hash::ObjectId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::{Objects, Store, StoredCommit};
use crate::unless_cancelled;

/// A quiet folder of a huge repository must not cost a walk through all of its history.
const MAX_PASSED_OVER: usize = 20_000;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) id: ObjectId,
    pub(super) is_merge: bool,
    pub(super) tree: ObjectId,
    pub(super) before: Before,
}

/// What a commit changed.
#[derive(Clone, Copy)]
pub(super) enum Before {
    Tree(ObjectId),
    Nothing,
    /// The parent is beyond the edge of a shallow clone.
    Unknown,
}

pub(super) struct Log {
    store: Store,
    objects: Objects,
    /// The names that lead from the top of the work tree to the root.
    folder: Vec<Vec<u8>>,
    shallow: FxHashSet<ObjectId>,
    entries: Vec<Entry>,
    /// The newest first, and among equals the first to be met.
    frontier: BTreeMap<(Reverse<i64>, usize), (ObjectId, StoredCommit)>,
    /// The tree of each commit that has joined the frontier.
    met: FxHashMap<ObjectId, ObjectId>,
    passed_over: usize,
}

/// A commit that has just been looked up.
enum Lookup {
    New(ObjectId, StoredCommit),
    Met { tree: ObjectId },
    WithoutFolder,
}

impl Lookup {
    fn tree(&self) -> Option<ObjectId> {
        match self {
            Lookup::New(_, StoredCommit { tree, .. }) | Lookup::Met { tree } => Some(*tree),
            Lookup::WithoutFolder => None,
        }
    }
}

impl Log {
    pub(super) fn new(
        store: Store,
        head: ObjectId,
        folder: Vec<Vec<u8>>,
        shallow: FxHashSet<ObjectId>,
    ) -> Result<Self, CallError> {
        let mut log = Self {
            objects: store.objects(),
            store,
            folder,
            shallow,
            entries: Vec::new(),
            frontier: BTreeMap::new(),
            met: FxHashMap::default(),
            passed_over: 0,
        };
        let head = log.look_up(head)?;
        log.meet(head);
        Ok(log)
    }

    pub(super) fn store(&self) -> &Store {
        &self.store
    }

    pub(super) fn has_unread_commits(&self) -> bool {
        !self.frontier.is_empty()
    }

    pub(super) fn entry(&mut self, at: usize, cancel: &Cancel) -> Result<Option<Entry>, CallError> {
        while self.entries.len() <= at && self.advance(cancel)?.is_some() {}
        Ok(self.entries.get(at).copied())
    }

    /// Messages are not kept, so only a commit that is new to the log comes with its own for free.
    pub(super) fn with_message(
        &mut self,
        at: usize,
        cancel: &Cancel,
    ) -> Result<Option<(Entry, String)>, CallError> {
        if at == self.entries.len() {
            return self.advance(cancel);
        }
        unless_cancelled(cancel)?;
        let Some(entry) = self.entry(at, cancel)? else { return Ok(None) };
        Ok(Some((entry, self.objects.commit(entry.id)?.message)))
    }

    /// Adds the next commit to `entries`. After an error the log is as it was.
    fn advance(&mut self, cancel: &Cancel) -> Result<Option<(Entry, String)>, CallError> {
        while self.passed_over < MAX_PASSED_OVER
            && let Some((&key, (id, commit))) = self.frontier.first_key_value()
        {
            unless_cancelled(cancel)?;
            let (id, tree, is_merge) = (*id, commit.tree, commit.parents.len() > 1);
            let is_edge = self.shallow.contains(&id);
            let parents = if is_edge { Vec::new() } else { commit.parents.clone() };
            let has_lost_parents = parents.len() < commit.parents.len();
            let parents = parents.into_iter().map(|parent| self.look_up(parent));
            let mut parents = parents.collect::<Result<Vec<_>, _>>()?;
            let message = self.frontier.remove(&key).map(|(_, commit)| commit.message);

            // Like `git log FOLDER`, follow only the parent that the folder came from unchanged.
            if !self.folder.is_empty()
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
            let entry = Entry { id, is_merge, tree, before };
            self.entries.push(entry);
            return Ok(Some((entry, message.unwrap_or_default())));
        }
        Ok(None)
    }

    fn look_up(&mut self, id: ObjectId) -> Result<Lookup, CallError> {
        if let Some(&tree) = self.met.get(&id) {
            return Ok(Lookup::Met { tree });
        }
        let commit = self.objects.commit(id)?;
        Ok(match self.objects.subtree(commit.tree, &self.folder)? {
            Some(tree) => Lookup::New(id, StoredCommit { tree, ..commit }),
            None => Lookup::WithoutFolder,
        })
    }

    fn meet(&mut self, commit: Lookup) {
        if let Lookup::New(id, commit) = commit
            && self.met.insert(id, commit.tree).is_none()
        {
            self.frontier.insert((Reverse(commit.seconds), self.met.len()), (id, commit));
        }
    }
}
