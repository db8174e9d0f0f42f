//! Finds the Git folders of a work tree, and refuses a pointer to those of another.

use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use codegrep_core::system::RealPath;

use crate::opener::read_start;

/// Enough for a pointer to a path, or for a submodule's configuration.
const SMALL_FILE_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct GitFolders {
    /// Holds this work tree's `HEAD`.
    pub(crate) own: PathBuf,
    /// Holds the objects and branches, which linked worktrees share.
    pub(crate) common: PathBuf,
}

impl GitFolders {
    /// `top` is the resolved path of a folder with a `.git` in it.
    pub(crate) fn of(top: &Path) -> io::Result<Self> {
        let dot_git = top.join(".git");
        let kind = dot_git.symlink_metadata()?.file_type();
        if kind.is_dir() {
            return Ok(Self { own: dot_git.clone(), common: dot_git });
        }
        let own = if kind.is_symlink() {
            dot_git.real()?
        } else {
            let pointer = read_small(top, ".git")?;
            let target = pointer.strip_prefix(b"gitdir:");
            follow(top, target.ok_or_else(|| io::Error::other("it has no `gitdir:` line"))?)?
        };
        let named_in = |file: &str| follow(&own, &read_small(&own, file)?);

        if named_in("gitdir").is_ok_and(|back| back == dot_git) {
            let common = named_in("commondir")?;
            if own.parent() == Some(&common.join("worktrees")) {
                return Ok(Self { own, common });
            }
        } else if own.starts_with(top) || configured_work_tree(&own).as_deref() == Some(top) {
            return Ok(Self { common: own.clone(), own });
        }
        let message = "it points to a folder that does not point back";
        Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
    }

    /// The repository that `folder` is or lies in, and the names that lead from its top to there.
    pub(crate) fn around(folder: &Path) -> io::Result<(Self, Vec<Vec<u8>>)> {
        let has_dot_git = |top: &Path| top.join(".git").symlink_metadata().is_ok();
        if is_bare(folder) && !has_dot_git(folder) {
            return Ok((Self { own: folder.to_owned(), common: folder.to_owned() }, Vec::new()));
        }
        let top = folder.ancestors().find(|top| has_dot_git(top));
        let top = top.ok_or_else(|| io::Error::other("it is not in a Git repository"))?;
        let names = folder.iter().skip(top.iter().count());
        Ok((Self::of(top)?, names.map(|name| name.as_encoded_bytes().to_vec()).collect()))
    }

    pub(crate) fn hash(&self) -> gix_hash::Kind {
        let format = setting(&self.common, "config", "extensions.objectFormat");
        let is_wide = format.is_some_and(|format| format.eq_ignore_ascii_case(b"sha256"));
        if is_wide { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 }
    }
}

pub(crate) fn is_bare(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir() && folder.join("refs").is_dir()
}

pub(crate) fn open_folder(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, ambient_authority())
}

pub(crate) fn read_small(folder: &Path, file: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    read_start(&open_folder(folder)?, file, SMALL_FILE_BYTES)
}

fn follow(from: &Path, pointer: &[u8]) -> io::Result<PathBuf> {
    from.join(pointer.trim_ascii().to_path_lossy()).real()
}

/// A submodule points back with `core.worktree`, which a sparse checkout moves to a second file.
fn configured_work_tree(git_folder: &Path) -> Option<PathBuf> {
    let mut files = ["config.worktree", "config"].into_iter();
    follow(git_folder, &files.find_map(|file| setting(git_folder, file, "core.worktree"))?).ok()
}

/// Only the settings that say where and how things are stored are ever read.
fn setting(git_folder: &Path, file: &str, name: &str) -> Option<Vec<u8>> {
    let bytes = read_small(git_folder, file).ok()?;
    let config: gix_config::File = bytes.to_str_lossy().parse().ok()?;
    Some(config.string(name)?.to_vec())
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
