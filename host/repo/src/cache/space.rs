//! How much the cache holds, and what goes when that is too much.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::table::DRAFT_EXTENSION;
use super::view::View;
use super::{Cache, INDEX, MIRRORS, TAG, open_private};
use crate::git_folders::{GitFolders, if_present};

/// A draft that nobody has written to for this long was left by a killed process.
const DRAFT_LIFE: Duration = Duration::from_secs(600);
/// What has not been used for this long goes even if there is room, as a deleted checkout's does.
const UNUSED_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Copy, Debug, Default)]
pub struct Occupancy {
    pub index_bytes: u64,
    pub mirror_bytes: u64,
    pub mirrors: usize,
}

struct Stored {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Cache {
    pub fn occupancy(&self) -> Occupancy {
        let mirrors = self.mirrors();
        Occupancy {
            index_bytes: bytes_under(&self.folder.join(INDEX)),
            mirror_bytes: mirrors.iter().map(|mirror| mirror.bytes).sum(),
            mirrors: mirrors.len(),
        }
    }

    /// Removes the index, and each mirror that nobody is using.
    pub fn clear(&self) -> io::Result<()> {
        remove_at_once(&self.folder.join(INDEX))?;
        self.mirrors().iter().try_for_each(|mirror| remove_mirror(&mirror.path))
    }

    /// Removes what the searches of one root use.
    pub fn forget(&self, root: &Path) -> io::Result<()> {
        let repository = GitFolders::around(root).ok();
        let mut files =
            Vec::from_iter(repository.map(|(git, folder)| self.history_of(&git, &folder)));
        for view in [false, true].map(|of_commits| self.view_of(root, of_commits)) {
            files.extend(View::open(&view).segments.iter().map(|it| it.table.path().to_owned()));
            files.extend([view.with_extension("pause"), view]);
        }
        files.iter().try_for_each(|file| if_present(fs::remove_file(file)).map(drop))
    }

    /// Removes the files that were used longest ago, until the rest fit.
    pub(super) fn trim_index(&self) {
        let files =
            files_under(&self.folder.join(INDEX)).filter(|file| !file.path.ends_with(TAG.0));
        for file in self.surplus(files.collect()) {
            let _ = fs::remove_file(&file.path);
            // This fails unless it was the last file of an edition.
            let _ = file.path.parent().map(fs::remove_dir);
        }
    }

    pub(crate) fn trim_mirrors(&self) {
        for mirror in self.surplus(self.mirrors()) {
            let _ = remove_mirror(&mirror.path);
        }
    }

    fn surplus(&self, mut all: Vec<Stored>) -> Vec<Stored> {
        all.sort_by_key(|stored| std::cmp::Reverse(stored.used));
        let mut total = 0;
        all.retain(|stored| {
            let is_draft = stored.path.extension().is_some_and(|it| it == DRAFT_EXTENSION);
            let life = if is_draft { DRAFT_LIFE } else { UNUSED_LIFE };
            let is_old = stored.used.elapsed().is_ok_and(|unused| unused > life);
            total += if is_old { 0 } else { stored.bytes };
            is_old || total > self.max_bytes
        });
        all
    }

    fn mirrors(&self) -> Vec<Stored> {
        let entries = fs::read_dir(self.folder.join(MIRRORS)).into_iter().flatten().flatten();
        let mirror = |path: PathBuf| {
            let lock = path.with_extension("lock").metadata().or_else(|_| path.metadata());
            Some(Stored { used: lock.ok()?.modified().ok()?, bytes: bytes_under(&path), path })
        };
        entries.map(|entry| entry.path()).filter(|path| path.is_dir()).filter_map(mirror).collect()
    }
}

/// Whoever reads a mirror shares this lock. Its file stays, or two processes could each lock their own.
pub(crate) fn mirror_lock(mirror: &Path) -> io::Result<File> {
    open_private(&mirror.with_extension("lock"))
}

/// Does nothing if it is in use.
pub(crate) fn remove_mirror(mirror: &Path) -> io::Result<()> {
    let lock = mirror_lock(mirror)?;
    if lock.try_lock().is_ok() { remove_at_once(mirror) } else { Ok(()) }
}

/// Moves a folder away first, so that nobody finds half of it or goes on writing into it.
fn remove_at_once(folder: &Path) -> io::Result<()> {
    let aside = folder.with_extension("removed");
    if_present(fs::remove_dir_all(&aside))?;
    if_present(fs::rename(folder, &aside).and_then(|()| fs::remove_dir_all(&aside))).map(drop)
}

pub(crate) fn bytes_under(folder: &Path) -> u64 {
    files_under(folder).map(|file| file.bytes).sum()
}

fn files_under(folder: &Path) -> impl Iterator<Item = Stored> + use<> {
    WalkDir::new(folder).into_iter().flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        let (used, bytes) = (metadata.modified().ok()?, metadata.len());
        Some(Stored { used, bytes, path: entry.into_path() })
    })
}
