//! The repositories of tasks: one bare clone of each, which borrows the objects of a local source.
//! Their commits are searched in place.

mod clone;
mod source;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use codegrep::support::system::RealPath;

pub(crate) use clone::{BareClone, Commit};
pub(crate) use source::LocalRepository;
pub use source::Source;

use crate::{At, Result};

/// A change of layout gets a new folder.
const LAYOUT_VERSION: &str = "v1";

/// The clones in one folder, which threads and processes may share.
#[derive(Debug)]
pub struct Clones {
    source: Source,
    folder: PathBuf,
}

impl Clones {
    pub fn open(folder: &Path, source: Source) -> Result<Self> {
        let path = folder.join(LAYOUT_VERSION).join("clones");
        let folder = fs::create_dir_all(&path).and_then(|()| path.real()).at(&path)?;
        Ok(Self { source, folder })
    }

    /// The clone of a repository, and each of the `wanted` commits or the reason that it is absent.
    pub(crate) fn fetch(
        &self,
        repo: &str,
        wanted: &[&str],
    ) -> Result<(BareClone, Vec<Result<Commit>>)> {
        let clone = BareClone::open(&self.folder, self.source.locate(repo)?)?;
        let commits = clone.commits(wanted)?;
        Ok((clone, commits))
    }
}

/// Opens the lock file of a folder. It is never deleted, or two processes could each lock their own.
fn lock_file(folder: &Path) -> Result<File> {
    let path = folder.with_extension("lock");
    File::options().read(true).append(true).create(true).open(&path).at(&path)
}

fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() { fs::remove_dir_all(folder).at(folder) } else { Ok(()) }
}

/// A path as Git's own files hold it.
fn path_line(path: &Path) -> Vec<u8> {
    [path.as_os_str().as_encoded_bytes(), b"\n"].concat()
}
