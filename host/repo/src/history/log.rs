//! The ancestors of `HEAD` in the order of `git log`, read no further than they are asked for.
//!
//! Where the root is a subfolder, a commit's tree means that folder's tree. Commits that leave it
//! alone are passed over, and the log ends where the folder was made.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::Arc;

use codegrep_core::call::Commits;
use codegrep_core::{CallError, Cancel};
use gix_hash::ObjectId;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::concordance::Concordance;
use super::memo::Stored;
use super::reader::{FolderCommit, Reader};
use crate::{count, unless_cancelled};

/// A quiet folder of a huge repository must not cost a walk through all of its history.
const MAX_PASSED_OVER: usize = 20_000;
const EXPECTED_COMMITS: usize = 10_000;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) tree: ObjectId,
    pub(super) before: Before<ObjectId>,
}

pub(super) struct Message<'a> {
    pub(super) id: &'a ObjectId,
    pub(super) is_merge: bool,
    pub(super) text: &'a str,
}

/// What a commit changed.
#[derive(Clone, Copy)]
pub(super) enum Before<T> {
    Tree(T),
    Nothing,
    /// The parent is beyond the edge of a shallow clone.
    Unknown,
}

impl Before<ObjectId> {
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
    /// Each commit that has joined the frontier, and its tree.
    met: IndexMap<ObjectId, ObjectId, FxBuildHasher>,
    listed: Vec<Listed>,
    frontier: BinaryHeap<Waiting>,
    passed_over: usize,
    /// The commits of the last two counts in messages.
    pub(super) counted: [Option<Commits>; 2],
    pub(super) concordance: Option<Concordance>,
}

/// An [`Entry`] in less room, since a search reads thousands. Numbers are places in [`Log::met`].
#[derive(Clone, Copy)]
struct Listed {
    place: u32,
    before: Before<u32>,
    is_merge: bool,
    stored: Option<Stored>,
}

/// The greatest is the newest, and among equals the first to be met.
struct Waiting {
    place: u32,
    commit: Box<FolderCommit>,
}

impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> Ordering {
        self.commit.seconds.cmp(&other.commit.seconds).then(other.place.cmp(&self.place))
    }
}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Eq for Waiting {}

/// A commit that has just been looked up.
enum Lookup {
    New(Box<FolderCommit>),
    Met(u32),
    WithoutFolder,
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
            met: IndexMap::with_capacity_and_hasher(expected, FxBuildHasher),
            listed: Vec::with_capacity(expected),
            frontier: BinaryHeap::new(),
            passed_over: 0,
            counted: [None, None],
            concordance: None,
        };
        let commit = log.look_up(head)?;
        log.meet(head, commit);
        Ok(log)
    }

    /// How many commits have been read.
    pub(super) fn len(&self) -> usize {
        self.listed.len()
    }

    pub(super) fn entry(&mut self, at: usize, cancel: &Cancel) -> Result<Option<Entry>, CallError> {
        while self.listed.len() <= at && self.advance(cancel)?.is_some() {}
        Ok(self.listed.get(at).map(|listed| {
            let (_, &tree) = self.met_at(listed.place);
            let before = match listed.before {
                Before::Tree(parent) => Before::Tree(*self.met_at(parent).1),
                Before::Nothing => Before::Nothing,
                Before::Unknown => Before::Unknown,
            };
            Entry { tree, before }
        }))
    }

    fn met_at(&self, place: u32) -> (&ObjectId, &ObjectId) {
        self.met.get_index(place as usize).expect("nothing leaves `met`")
    }

    /// Gives `take` each commit that a call asks for, until that says no. The result tells
    /// whether there were more.
    pub(super) fn each_message(
        &mut self,
        call: &Commits,
        cancel: &Cancel,
        mut take: impl FnMut(Message) -> bool,
    ) -> Result<bool, CallError> {
        let (sources, max_bytes) =
            (Arc::clone(&self.reader.sources), call.max_message_bytes as usize);
        for at in 0.. {
            unless_cancelled(cancel)?;
            // Messages are not kept, so only a commit that is new to the log has its own at hand.
            let found = match self.listed.get(at) {
                Some(_) => Some(None),
                None => self.advance(cancel)?,
            };
            let Some(at_hand) = found else { break };
            if at == call.max_commits as usize {
                return Ok(true);
            }
            let Listed { place, is_merge, stored, .. } = self.listed[at];
            let text = match stored.and_then(|stored| sources.memo.message(stored, max_bytes)) {
                Some(text) => Cow::Borrowed(text),
                None => self.reader.message(*self.met_at(place).0, at_hand, max_bytes)?.into(),
            };
            if !take(Message { id: self.met_at(place).0, is_merge, text: &text }) {
                return Ok(true);
            }
        }
        Ok(!self.frontier.is_empty())
    }

    /// Lists the next commit, and gives its message if that is at hand. After an error the log is as
    /// it was.
    fn advance(&mut self, cancel: &Cancel) -> Result<Option<Option<String>>, CallError> {
        while self.passed_over < MAX_PASSED_OVER
            && let Some(Waiting { place, mut commit }) = self.frontier.pop()
        {
            let is_edge = self.shallow.contains(self.met_at(place).0);
            let ids = if is_edge { &[] } else { &commit.parents[..] };
            let mut parents = SmallVec::<[_; 2]>::new();
            let looked_up = unless_cancelled(cancel).and_then(|()| {
                ids.iter().try_for_each(|&id| self.look_up(id).map(|it| parents.push(it)))
            });
            if let Err(error) = looked_up {
                self.frontier.push(Waiting { place, commit });
                return Err(error);
            }

            // Like `git log FOLDER`, follow only the parent that the folder came from unchanged.
            let is_same = |parent: &Lookup| match parent {
                Lookup::New(parent) => parent.tree == commit.tree,
                Lookup::Met(place) => *self.met_at(*place).1 == commit.tree,
                Lookup::WithoutFolder => false,
            };
            if !self.reader.sources.folder.is_empty()
                && let Some(same) = parents.iter().position(is_same)
            {
                self.meet(ids[same], parents.swap_remove(same));
                self.passed_over += 1;
                continue;
            }
            let mut places = ids.iter().zip(parents).map(|(&id, parent)| self.meet(id, parent));
            let before = match places.next().flatten() {
                Some(parent) => Before::Tree(parent),
                None if ids.len() < commit.parents.len() => Before::Unknown,
                None => Before::Nothing,
            };
            places.for_each(drop);
            let (is_merge, stored) = (commit.parents.len() > 1, commit.stored);
            self.listed.push(Listed { place, before, is_merge, stored });
            return Ok(Some(commit.message.take()));
        }
        Ok(None)
    }

    fn look_up(&mut self, id: ObjectId) -> Result<Lookup, CallError> {
        if let Some(place) = self.met.get_index_of(&id) {
            return Ok(Lookup::Met(count(place)));
        }
        Ok(self.reader.commit(id)?.map_or(Lookup::WithoutFolder, |it| Lookup::New(Box::new(it))))
    }

    /// Gives the commit's place.
    fn meet(&mut self, id: ObjectId, commit: Lookup) -> Option<u32> {
        match commit {
            Lookup::New(commit) => {
                let (place, earlier) = self.met.insert_full(id, commit.tree);
                let place = count(place);
                self.frontier.extend(earlier.is_none().then(|| Waiting { place, commit }));
                Some(place)
            }
            Lookup::Met(place) => Some(place),
            Lookup::WithoutFolder => None,
        }
    }
}
