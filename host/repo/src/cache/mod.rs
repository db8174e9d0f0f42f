//! What was derived from files and commits, kept by their content. It never changes a result.
//!
//! ```text
//! index/EDITION/NAME.segment   words, pairs of words and outlines of some files; never changed
//! index/EDITION/NAME.view      for one root: its segments, and what its files held at their stamps
//! index/EDITION/NAME.history   for one clone: its commits, and the files that they changed
//! mirrors/NAME.git             a repository that was named by its URL
//! ```
//!
//! A search only reads. It takes from the cache the files whose [`stamp`] or Git id it knows, and
//! reads the others as if there were no cache. [`fill`] does all the writing, at another time.

pub(crate) mod fill;
mod folders;
pub(crate) mod key;
mod memory;
mod merge;
pub(crate) mod postings;
mod recall;
pub(crate) mod segment;
pub(crate) mod space;
mod stamp;
pub(crate) mod table;
pub(crate) mod view;

use std::fs::{DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use codegrep_core::system::is_private;
use serde::{Deserialize, Serialize};

pub use self::fill::Progress;
pub(crate) use self::folders::KnownFolder;
pub(crate) use self::memory::Memory;
pub(crate) use self::recall::{Known, Recall};
pub use self::space::Occupancy;
use crate::git_folders::GitFolders;

const INDEX: &str = "index";
pub(crate) const MIRRORS: &str = "mirrors";
/// Backup programs pass over a folder with this file.
const TAG: (&str, &str) = ("CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");

/// Where the cache is, and how large it may grow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cache {
    pub folder: PathBuf,
    /// For the index, and again for the mirrors.
    pub max_bytes: u64,
    #[serde(skip)]
    pub(crate) memory: Arc<Memory>,
}

impl Cache {
    pub const DEFAULT_MAX_BYTES: u64 = 4 << 30;

    pub fn new(folder: PathBuf, max_bytes: u64) -> Self {
        Self { folder, max_bytes, memory: Arc::default() }
    }

    /// The files that this build can read.
    pub(crate) fn edition(&self) -> PathBuf {
        self.folder.join(INDEX).join(env!("CODEGREP_CACHE_EDITION"))
    }

    /// All the commits of a root share one view, and its own files have another.
    fn view_of(&self, root: &Path, of_commits: bool) -> PathBuf {
        self.file_of(&[root.as_os_str().as_encoded_bytes(), &[of_commits.into()]], "view")
    }

    /// `folder` has the names that lead from the top of the repository to the root.
    pub(crate) fn history_of(&self, git: &GitFolders, folder: &[Vec<u8>]) -> PathBuf {
        self.file_of(&[git.common.as_os_str().as_encoded_bytes(), &folder.join(&b'/')], "history")
    }

    fn file_of(&self, owner: &[&[u8]], extension: &str) -> PathBuf {
        self.edition().join(key::name(owner)).with_extension(extension)
    }

    pub(crate) fn make_mirrors(&self) -> io::Result<PathBuf> {
        self.make_part(MIRRORS)
    }

    fn make_edition(&self) -> io::Result<()> {
        self.make_part(INDEX)?;
        make_private_folder(&self.edition())
    }

    fn make_part(&self, name: &str) -> io::Result<PathBuf> {
        let part = self.folder.join(name);
        make_private_folder(&part)?;
        if !is_private(&part.metadata()?) {
            return Err(io::Error::other("it belongs to another user, or others may write to it"));
        }
        if !part.join(TAG.0).exists() {
            io::Write::write_all(&mut open_private(&part.join(TAG.0))?, TAG.1.as_bytes())?;
        }
        Ok(part)
    }
}

fn make_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Opens a file for this user alone, and makes it if need be.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}
