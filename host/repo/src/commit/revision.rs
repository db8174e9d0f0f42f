//! From the name of a commit to its id.

use std::io;
use std::path::Path;

use codegrep_core::{Error, ErrorKind};
use gix_hash::ObjectId;

use crate::git_command::{cannot_run, git};
use crate::git_folders::GitFolders;
use crate::head;
use crate::objects::Objects;

/// `None` if nothing has that name.
pub(super) fn resolve(
    folders: &GitFolders,
    objects: &mut Objects,
    name: &str,
) -> io::Result<Option<ObjectId>> {
    if name == "HEAD" {
        return head::commit(folders);
    }
    let whole = ObjectId::from_hex(name.as_bytes()).ok().filter(|id| id.kind() == folders.hash());
    match whole.filter(|&id| objects.commit(id).is_ok()) {
        Some(id) => Ok(Some(id)),
        None => ask_git(&folders.own, name),
    }
}

/// It is the caller's mistake, and so stays an [`Error`] of its own kind.
pub(crate) fn unknown(name: &str) -> io::Error {
    io::Error::other(Error::new(ErrorKind::Input, format!("the repository has no commit `{name}`")))
}

/// Git alone knows all the ways to name a commit.
pub(crate) fn ask_git(git_dir: &Path, name: &str) -> io::Result<Option<ObjectId>> {
    let parse = |name: &str| {
        let options = ["rev-parse", "--verify", "--quiet", "--end-of-options", name];
        let output = git(git_dir).args(options).output().map_err(cannot_run)?;
        let id = ObjectId::from_hex(output.stdout.trim_ascii()).ok();
        io::Result::Ok(id.filter(|_| output.status.success()))
    };
    if name.contains('\0') {
        return Ok(None);
    }
    // After `:/words`, a suffix would be more words.
    let Some(object) = parse(name)? else { return Ok(None) };
    parse(&format!("{object}^{{commit}}"))
}
