//! Commits, trees and files from Git's object store.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use bstr::ByteSlice;
use codegrep_core::system::RealPath;
use codegrep_core::{CallError, CallErrorKind, text};
use gix_hash::ObjectId;
use gix_object::commit::ref_iter::Token;
use gix_object::{CommitRefIter, Exists, Find, FindHeader, Kind, TreeRefIter};
use gix_pack::cache::lru::MemoryCappedHashmap;

use crate::git_folders::{GitFolders, if_present, read_small};

/// For each thread. Trees are stored as long chains of deltas, which neighbouring commits share.
const DELTA_CACHE_BYTES: usize = 8 << 20;
/// A pack states the size of each object, and must not be able to ask for all memory.
const MAX_OBJECT_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(crate) struct Store(Arc<gix_odb::Store>);

/// One thread's view of a [`Store`].
pub(crate) struct Objects {
    handle: gix_odb::HandleArc,
    buffer: Vec<u8>,
}

pub(crate) struct StoredCommit {
    pub(crate) tree: ObjectId,
    pub(crate) parents: Vec<ObjectId>,
    pub(crate) seconds: i64,
    pub(crate) message: String,
}

impl Store {
    pub(crate) fn open(git: &GitFolders, hash: gix_hash::Kind) -> Result<Self, CallError> {
        check_kinds(&git.common.join("objects")).map_err(unreadable)?;
        let options = gix_odb::store::init::Options {
            alloc_limit_bytes: Some(MAX_OBJECT_BYTES),
            current_dir: Some(git.common.clone()),
            ..Default::default()
        };
        let no_replacements = &mut std::iter::empty();
        gix_odb::Store::at_opts(git.common.join("objects"), hash, no_replacements, options)
            .map(|store| Self(Arc::new(store)))
            .map_err(unreadable)
    }

    pub(crate) fn objects(&self) -> Objects {
        let handle = self.0.to_cache_arc();
        Objects {
            handle: handle
                .with_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_CACHE_BYTES))),
            buffer: Vec::new(),
        }
    }
}

/// gix opens files by path, and would wait for ever on a FIFO in this store or one that it borrows.
fn check_kinds(objects: &Path) -> io::Result<()> {
    let (mut stores, mut seen) = (vec![objects.to_owned()], BTreeSet::new());
    while let Some(store) = stores.pop() {
        if !store.real().is_ok_and(|store| seen.insert(store)) {
            continue;
        }
        let folders = fs::read_dir(&store)?.flatten().flat_map(|folder| folder.path().read_dir());
        for entry in folders.flatten().flatten() {
            let is_special = |it: fs::Metadata| !it.is_file() && !it.is_dir();
            if !entry.file_type()?.is_file() && entry.path().metadata().is_ok_and(is_special) {
                let path = entry.path();
                return Err(io::Error::other(format!("{} is not a regular file", path.display())));
            }
        }
        let listed = if_present(read_small(&store, "info/alternates"))?.unwrap_or_default();
        let borrowed = gix_odb::alternate::parse(&listed).unwrap_or_default();
        stores.extend(borrowed.into_iter().map(|path| objects.join(path)));
    }
    Ok(())
}

impl Objects {
    pub(crate) fn commit(&mut self, id: ObjectId) -> Result<StoredCommit, CallError> {
        let data = find(&self.handle, id, Kind::Commit, &mut self.buffer)?;
        let (mut tree, mut parents, mut seconds) = (None, Vec::new(), 0);
        // Old histories hold malformed authors and dates. They cost a commit only its date.
        for token in CommitRefIter::from_bytes(data, id.kind()).map_while(Result::ok) {
            match token {
                Token::Tree { id } => tree = Some(id),
                Token::Parent { id } => parents.push(id),
                Token::Committer { signature } => {
                    seconds = signature.seconds();
                    break;
                }
                _ => {}
            }
        }
        let tree = tree.ok_or_else(|| unreadable(format_args!("commit {id} is damaged")))?;
        let message = data.split_once_str("\n\n").unwrap_or_default().1;
        let message = text::decode(message.trim_ascii_end()).into_owned();
        Ok(StoredCommit { tree, parents, seconds, message })
    }

    pub(crate) fn has(&self, id: ObjectId) -> bool {
        self.handle.exists(&id)
    }

    pub(crate) fn size(&self, id: ObjectId) -> io::Result<u64> {
        let header = self.handle.try_header(&id).map_err(|it| io::Error::other(it.to_string()))?;
        Ok(header.ok_or(io::ErrorKind::NotFound)?.size)
    }

    /// Reads a file's content into the start of `buffer`, and returns its length.
    pub(crate) fn blob(&self, id: ObjectId, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let length = find(&self.handle, id, Kind::Blob, buffer).map_err(io::Error::other)?.len();
        buffer.truncate(length);
        Ok(length)
    }

    /// The entries of a tree, where `None` is the empty tree.
    pub(crate) fn tree<'a>(
        &self,
        id: Option<ObjectId>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<TreeRefIter<'a>, CallError> {
        let data = match id {
            Some(id) if !id.is_empty_tree() => find(&self.handle, id, Kind::Tree, buffer)?,
            _ => &[],
        };
        Ok(TreeRefIter::from_bytes(data, self.handle.store_ref().object_hash()))
    }

    /// The tree that the names in `folder` lead to from `tree`.
    pub(crate) fn subtree(
        &self,
        mut tree: ObjectId,
        folder: &[Vec<u8>],
    ) -> Result<Option<ObjectId>, CallError> {
        let mut buffer = Vec::new();
        for name in folder {
            let mut entries = self.tree(Some(tree), &mut buffer)?.map_while(Result::ok);
            match entries.find(|entry| entry.mode.is_tree() && entry.filename == name) {
                Some(entry) => tree = entry.oid.to_owned(),
                None => return Ok(None),
            }
        }
        Ok(Some(tree))
    }
}

fn find<'a>(
    handle: &gix_odb::HandleArc,
    id: ObjectId,
    kind: Kind,
    buffer: &'a mut Vec<u8>,
) -> Result<&'a [u8], CallError> {
    match handle.try_find(&id, buffer).map_err(unreadable)? {
        Some(object) if object.kind == kind => Ok(object.data),
        _ if is_partial(handle.store_ref().path()) => Err(unreadable(format_args!(
            "{kind} {id} is missing from this partial clone, as from any treeless one; \
             `git fetch --refetch --filter=blob:none` brings it"
        ))),
        _ => Err(unreadable(format_args!("{kind} {id} is missing"))),
    }
}

/// Git marks the packs of a partial clone.
fn is_partial(objects: &Path) -> bool {
    let mut packs = fs::read_dir(objects.join("pack")).into_iter().flatten().flatten();
    packs.any(|pack| pack.path().extension().is_some_and(|it| it == "promisor"))
}

pub(crate) fn unreadable(cause: impl Display) -> CallError {
    CallError::new(CallErrorKind::Other, format!("cannot read the Git history: {cause}"))
}
