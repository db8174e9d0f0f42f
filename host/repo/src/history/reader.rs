//! Commits from the cache if it has them, and else from Git's objects.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use codegrep_core::CallError;
use gix_hash::ObjectId;
use smallvec::SmallVec;

use super::memo::{MESSAGE_BYTES, Memo, Record, Stored};
use crate::git_folders::GitFolders;
use crate::mask_message;
use crate::objects::{Objects, Store, unreadable};

/// What threads share.
pub(super) struct Sources {
    pub(super) git: GitFolders,
    pub(super) hash: gix_hash::Kind,
    /// The names that lead from the top of the work tree to the root.
    pub(super) folder: Vec<Vec<u8>>,
    pub(super) memo: Memo,
    /// Opened only if the memo falls short.
    pub(super) store: OnceLock<Result<Store, CallError>>,
}

/// One thread's view of the [`Sources`].
pub(super) struct Reader {
    pub(super) sources: Arc<Sources>,
    objects: Option<Objects>,
    /// The commits that the memo did not have.
    pub(super) missed: Vec<ObjectId>,
}

pub(super) struct FolderCommit {
    /// The tree of the root's folder.
    pub(super) tree: ObjectId,
    pub(super) parents: SmallVec<[ObjectId; 2]>,
    pub(super) seconds: i64,
    /// Not yet masked. It is here if it came for free.
    pub(super) message: Option<String>,
    pub(super) stored: Option<Stored>,
}

impl Reader {
    pub(super) fn new(sources: &Arc<Sources>) -> Self {
        Self { sources: Arc::clone(sources), objects: None, missed: Vec::new() }
    }

    pub(super) fn objects(&mut self) -> Result<&mut Objects, CallError> {
        let Sources { git, hash, store, .. } = &*self.sources;
        let store = store.get_or_init(|| Store::open(git, *hash)).as_ref().map_err(Clone::clone)?;
        Ok(self.objects.get_or_insert_with(|| store.objects()))
    }

    /// `None` if the commit does not have the root's folder.
    pub(super) fn commit(&mut self, id: ObjectId) -> Result<Option<FolderCommit>, CallError> {
        if let Some((Record { tree, parents, seconds, .. }, stored)) = self.sources.memo.commit(id)
        {
            let ids = |bytes: &[u8]| ObjectId::try_from(bytes).ok();
            let parents = parents.chunks(id.as_bytes().len()).filter_map(ids).collect();
            return Ok(ids(tree).map(|tree| FolderCommit {
                tree,
                parents,
                seconds,
                message: None,
                stored: Some(stored),
            }));
        }
        let commit = self.stored(id)?;
        self.missed.push(id);
        Ok(commit)
    }

    /// The start of a commit's message, masked, from Git's objects unless it is at hand.
    pub(super) fn message(
        &mut self,
        id: ObjectId,
        at_hand: Option<String>,
        max_bytes: usize,
    ) -> Result<String, CallError> {
        let message = match at_hand {
            Some(message) => message,
            None => self.objects()?.commit(id)?.message,
        };
        let message = mask_message(&message);
        Ok(message[..message.floor_char_boundary(max_bytes)].to_owned())
    }

    /// The bytes that the memo keeps of a commit.
    pub(super) fn record(&mut self, id: ObjectId) -> Result<Vec<u8>, CallError> {
        let commit = self.stored(id)?;
        let message = commit.as_ref().and_then(|it| it.message.as_deref());
        let message = message.map_or(Cow::Borrowed(""), mask_message);
        let parents = commit.iter().flat_map(|it| &it.parents).flat_map(|id| id.as_bytes());
        let record = Record {
            id: id.as_bytes(),
            tree: commit.as_ref().map_or(&[], |it| it.tree.as_bytes()),
            parents: &parents.copied().collect::<Vec<_>>(),
            seconds: commit.as_ref().map_or(0, |it| it.seconds),
            message: &message.as_bytes()[..message.floor_char_boundary(MESSAGE_BYTES)],
            is_cut: message.len() > MESSAGE_BYTES,
        };
        postcard::to_allocvec(&record).map_err(unreadable)
    }

    fn stored(&mut self, id: ObjectId) -> Result<Option<FolderCommit>, CallError> {
        let sources = Arc::clone(&self.sources);
        let objects = self.objects()?;
        let commit = objects.commit(id)?;
        let (parents, seconds, message) =
            (commit.parents.into(), commit.seconds, Some(commit.message));
        let tree = objects.subtree(commit.tree, &sources.folder)?;
        Ok(tree.map(|tree| FolderCommit { tree, parents, seconds, message, stored: None }))
    }
}
