//! The files that Git tracks. Its ignore files have no effect on these.

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::{BStr, ByteSlice};
use codegrep_conventions::paths;
use gix_index::entry::{Flags, Mode};
use gix_index::{Entry, State};

use crate::git_folders::GitFolders;
use crate::names;

/// An index states the sizes of its parts, and must not be able to ask for all memory.
const MAX_PART_BYTES: usize = 512 << 20;
const NEAR_ENTRIES: usize = 6;

/// A work tree's index, which is read only once it is needed.
pub(crate) struct Tracked {
    top: PathBuf,
    git: GitFolders,
    index: OnceLock<io::Result<State>>,
    holds_root: OnceLock<bool>,
}

impl Tracked {
    pub(crate) fn new(top: &Path, git: GitFolders) -> Self {
        Self { top: top.to_owned(), git, index: OnceLock::new(), holds_root: OnceLock::new() }
    }

    pub(crate) fn git(&self) -> &GitFolders {
        &self.git
    }

    /// `path` starts at the top of the work tree. A folder counts if any file in it does.
    pub(crate) fn holds(&self, path: &str, is_folder: bool, warnings: &mut Vec<String>) -> bool {
        let Some(index) = self.index(warnings) else { return false };
        let path = names::on_disk(path);
        let path = path.as_os_str().as_encoded_bytes();
        first_from(index, path).is_some_and(|first| first == path)
            || (is_folder && !below(index, path).is_empty())
    }

    /// Like [`Tracked::holds`] for the root, which is asked about for every file.
    pub(crate) fn holds_root(&self, root: &str, warnings: &mut Vec<String>) -> bool {
        self.index(warnings).is_some()
            && *self.holds_root.get_or_init(|| self.holds(root, true, warnings))
    }

    /// Whether most of the code that `inner` tracks has the same paths here.
    pub(crate) fn is_same_project(&self, inner: &Tracked, warnings: &mut Vec<String>) -> bool {
        if self.git.common == inner.git.common {
            return true;
        }
        let Some(index) = inner.index(warnings) else { return false };
        let code = index.entries().iter().map(|entry| names::spell(entry.path(index)));
        let (shared, own): (Vec<_>, Vec<_>) = (code.filter(|path| paths::is_code(path)))
            .partition(|path| self.holds(path, false, warnings));
        shared.len() > own.len()
    }

    /// Warns of what Git tracks in `folder` and has not checked out, which no search can see.
    pub(crate) fn warn_of_gaps(&self, folder: &str, warnings: &mut Vec<String>) {
        let may_have_gaps = self.git.own.join("info/sparse-checkout").exists()
            || self.top.join(".gitmodules").exists();
        let Some(index) = may_have_gaps.then(|| self.index(warnings)).flatten() else { return };
        let entries = below(index, names::on_disk(folder).as_os_str().as_encoded_bytes());
        let on_disk = |entry: &Entry| self.top.join(entry.path(index).to_path_lossy());
        let is_left_out = |entry: &&Entry| entry.flags.contains(Flags::SKIP_WORKTREE);
        if entries.iter().filter(is_left_out).any(|entry| !on_disk(entry).exists()) {
            warnings.push(
                "a sparse checkout leaves out files, which were not searched; \
                 `git sparse-checkout add` brings them"
                    .into(),
            );
        }
        let is_empty = |path: PathBuf| path.read_dir().is_ok_and(|mut all| all.next().is_none());
        if entries.iter().any(|entry| entry.mode == Mode::COMMIT && is_empty(on_disk(entry))) {
            warnings.push(
                "a submodule is not checked out, and was not searched; \
                 `git submodule update --init` brings it"
                    .into(),
            );
        }
    }

    fn index(&self, warnings: &mut Vec<String>) -> Option<&State> {
        let index = self.index.get_or_init(|| read(&self.git)).as_ref();
        let warn = |error: &&io::Error| {
            let warning = format!(
                "tracked files that Git's ignore rules match are left out: .git/index: {error}"
            );
            if warnings.last() != Some(&warning) {
                warnings.push(warning);
            }
        };
        index.inspect_err(warn).ok()
    }
}

fn first_from<'a>(index: &'a State, wanted: &[u8]) -> Option<&'a BStr> {
    thread_local! {
        /// Where this thread's last search ended. A thread asks about its files in their order.
        static LAST: Cell<usize> = const { Cell::new(0) };
    }
    let (entries, is_before) = (index.entries(), |entry: &Entry| entry.path(index) < wanted);
    let near = entries.get(LAST.get()..).filter(|near| near.first().is_some_and(is_before));
    let steps = near.and_then(|near| near.iter().take(NEAR_ENTRIES).position(|it| !is_before(it)));
    LAST.set(steps.map_or_else(|| entries.partition_point(is_before), |steps| LAST.get() + steps));
    Some(entries.get(LAST.get())?.path(index))
}

/// The entries in a folder, which may be the top.
fn below<'a>(index: &'a State, folder: &[u8]) -> &'a [Entry] {
    let start = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
    let entries = index.entries();
    let from = &entries[entries.partition_point(|entry| entry.path(index) < start.as_slice())..];
    &from[..from.partition_point(|entry| entry.path(index).starts_with(&start))]
}

fn read(git: &GitFolders) -> io::Result<State> {
    // gix opens these by path, and would wait for ever on a FIFO.
    for entry in git.own.read_dir()?.flatten() {
        let name = entry.file_name();
        let is_index = name == "index" || name.as_encoded_bytes().starts_with(b"sharedindex.");
        if is_index && !entry.path().is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
    }
    let options = gix_index::decode::Options {
        thread_limit: Some(1),
        alloc_limit_bytes: Some(MAX_PART_BYTES),
        ..Default::default()
    };
    // The library's message may name the folder, which a server's tenant must not learn.
    let file = gix_index::File::at_or_default(git.own.join("index"), git.hash(), false, options);
    let damaged = "it is damaged, or its checksum is wrong; `git read-tree HEAD` writes a new one";
    Ok(file.map_err(|_| io::Error::other(damaged))?.into())
}
