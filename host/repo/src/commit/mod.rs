//! A commit's files, straight from Git's objects, as a checkout of it would have them.

pub(crate) mod revision;

use std::io;
use std::path::Path;

use codegrep_core::{CallError, Cancel, Limits};
use gix_hash::ObjectId;
use gix_object::tree::EntryKind;
use rustc_hash::FxHashMap;

use crate::git_folders::GitFolders;
use crate::objects::{Objects, Store};
use crate::root::{Kind, MAX_PATH_BYTES, Node};
use crate::{names, parallel, unless_cancelled};

/// A clone made without its largest files lacks a few. With more, an answer would mislead.
const MAX_ABSENT_FILES: usize = 50;
/// A few small trees can name each other so often that their paths would fill all memory.
const MEAN_PATH_BYTES: usize = 256;

pub(crate) struct Snapshot {
    pub(crate) id: ObjectId,
    pub(crate) git: GitFolders,
    pub(crate) store: Store,
    /// The names that lead from the top of the repository to the root.
    pub(crate) folder: Vec<Vec<u8>>,
    /// The folders above the root, outermost first, each with the root's path from it.
    pub(crate) above: Vec<(String, Vec<Entry>)>,
    pub(crate) warnings: Vec<String>,
    folders: FxHashMap<String, Vec<Entry>>,
}

pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) id: ObjectId,
    kind: EntryKind,
}

impl Entry {
    pub(crate) fn kind(&self) -> Kind {
        match self.kind {
            EntryKind::Blob | EntryKind::BlobExecutable => Kind::File,
            EntryKind::Tree | EntryKind::Commit => Kind::Folder,
            EntryKind::Link => Kind::Other,
        }
    }
}

impl Snapshot {
    /// `root` is a bare repository, or a folder of a checkout.
    pub(crate) fn open(
        root: &Path,
        revision: &str,
        limits: &Limits,
        cancel: &Cancel,
    ) -> io::Result<Self> {
        let (git, folder) = GitFolders::around(root)?;
        let store = Store::open(&git, git.hash()).map_err(io::Error::other)?;
        let mut objects = store.objects();
        let id = revision::resolve(&git, &mut objects, revision)?;
        let id = id.ok_or_else(|| revision::unknown(revision))?;
        let mut tree = objects.commit(id).map_err(io::Error::other)?.tree;
        let mut above = Vec::new();
        for (depth, name) in folder.iter().enumerate() {
            let (entries, _) = read_tree(&objects, tree).map_err(io::Error::other)?;
            let inner = find(&entries, &names::spell(name)).filter(|it| it.kind == EntryKind::Tree);
            let lacking = || io::Error::other(format!("commit {id} does not have this folder"));
            tree = inner.ok_or_else(lacking)?.id;
            above.push((names::spell(&folder[depth..].join(&b'/')).into_owned(), entries));
        }
        let (warnings, folders) = Default::default();
        let mut snapshot = Self { id, git, store, folder, above, warnings, folders };
        snapshot.read_folders(tree, limits, cancel)?;
        Ok(snapshot)
    }

    fn read_folders(&mut self, top: ObjectId, limits: &Limits, cancel: &Cancel) -> io::Result<()> {
        // Each call has new threads, and so a wave must be long.
        const WAVE: usize = 4096;
        let mut room = limits.files.saturating_mul(MEAN_PATH_BYTES);
        let too_many = || {
            let limit = limits.files;
            io::Error::other(format!("it holds more than {limit} files (the limit `files`)"))
        };
        let (mut absent, mut has_submodule) = (0, false);
        let mut ahead = vec![(String::new(), top)];
        while !ahead.is_empty() {
            unless_cancelled(cancel).map_err(io::Error::other)?;
            let wave = ahead.split_off(ahead.len().saturating_sub(WAVE));
            let read = |objects: &mut Objects, (_, tree): &(String, ObjectId)| {
                unless_cancelled(cancel).and_then(|()| read_tree(objects, *tree))
            };
            let trees = parallel::map(&wave, || self.store.objects(), read);
            for ((folder, _), tree) in wave.into_iter().zip(trees) {
                let (entries, lacking) = tree.map_err(io::Error::other)?;
                absent += lacking;
                for entry in &entries {
                    let length = folder.len() + entry.name.len();
                    room = room.checked_sub(length + size_of::<Entry>()).ok_or_else(too_many)?;
                    has_submodule |= entry.kind == EntryKind::Commit;
                    if entry.kind == EntryKind::Tree && length < MAX_PATH_BYTES {
                        ahead.push((names::join(&folder, &entry.name), entry.id));
                    }
                }
                self.folders.insert(folder, entries);
            }
        }
        if absent > MAX_ABSENT_FILES {
            return Err(io::Error::other(format!(
                "it is a partial clone that lacks {absent} files of {}; a checkout of that commit \
                 or `git fetch --refetch --no-filter` brings them",
                self.id
            )));
        }
        if absent > 0 {
            self.warnings.push(format!("the partial clone lacks {absent} file(s) of the commit"));
        }
        if has_submodule {
            self.warnings.push("a submodule is no part of the commit, and was not searched".into());
        }
        Ok(())
    }

    pub(crate) fn entries(&self, folder: &str) -> Vec<(String, Kind)> {
        let entries = self.folders.get(folder).into_iter().flatten();
        entries.map(|entry| (entry.name.clone(), entry.kind())).collect()
    }

    /// The id of a regular file's content.
    pub(crate) fn blob(&self, path: &str) -> Option<ObjectId> {
        self.entry(path).filter(|entry| entry.kind() == Kind::File).map(|entry| entry.id)
    }

    pub(crate) fn look(&self, path: &str) -> io::Result<Node> {
        let entry = self.entry(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(match entry.kind() {
            Kind::Folder => Node::Folder,
            Kind::File => Node::File { bytes: self.store.objects().size(entry.id)? },
            Kind::Other => {
                let mut target = Vec::new();
                self.store.objects().blob(entry.id, &mut target)?;
                target.truncate(MAX_PATH_BYTES);
                Node::Link(names::on_disk(&names::spell(&target)).into_owned())
            }
        })
    }

    fn entry(&self, path: &str) -> Option<&Entry> {
        let (folder, name) = names::split(path);
        find(self.folders.get(folder)?, name)
    }
}

pub(crate) fn find<'a>(entries: &'a [Entry], name: &str) -> Option<&'a Entry> {
    Some(&entries[entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?])
}

/// A tree's entries by name, and how many more it has whose content the clone lacks.
fn read_tree(objects: &Objects, id: ObjectId) -> Result<(Vec<Entry>, usize), CallError> {
    let (mut entries, mut absent, mut buffer) = (Vec::new(), 0, Vec::new());
    for entry in objects.tree(Some(id), &mut buffer)? {
        let entry = entry.map_err(crate::objects::unreadable)?;
        let (name, id, kind) = (names::spell(entry.filename), entry.oid.into(), entry.mode.kind());
        // Git would refuse to check these out.
        if matches!(&*name, "" | "." | "..") || name.contains('/') {
            continue;
        }
        if entry.mode.is_blob_or_symlink() && !objects.has(id) {
            absent += 1;
        } else {
            entries.push(Entry { name: name.into_owned(), id, kind });
        }
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries.dedup_by(|a, b| a.name == b.name);
    Ok((entries, absent))
}
