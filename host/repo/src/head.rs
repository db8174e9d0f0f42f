//! Where a history starts and stops: `HEAD`, and the edge of a shallow clone.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use bstr::ByteSlice;
use gix_hash::ObjectId;
use rustc_hash::FxHashSet;

use crate::git_folders::{GitFolders, if_present, open_folder, read_small};
use crate::git_formats::reftable::{self, Record};
use crate::opener::{open_regular, read_start};

/// As many as Git follows.
const MAX_SYMBOLIC_DEPTH: usize = 5;
/// What the file `HEAD` holds when the references are kept in reftables.
const REFTABLE_PLACEHOLDER: &[u8] = b"ref: refs/heads/.invalid";
/// Millions of references, and a table's logs come after those.
const MAX_TABLE_BYTES: usize = 64 << 20;

enum Target {
    Commit(ObjectId),
    Reference(Vec<u8>),
}

/// The checked-out commit. `None` before the first commit.
pub(crate) fn commit(git: &GitFolders) -> io::Result<Option<ObjectId>> {
    let Some(head) = if_present(read_small(&git.own, "HEAD"))? else { return Ok(None) };
    let has_tables = head.trim_ascii() == REFTABLE_PLACEHOLDER;
    let mut target = if has_tables { in_tables(&git.own, b"HEAD")? } else { Some(parse(&head)?) };
    for _ in 0..MAX_SYMBOLIC_DEPTH {
        target = match target {
            None => return Ok(None),
            Some(Target::Commit(id)) => return Ok(Some(id)),
            Some(Target::Reference(name)) if has_tables => in_tables(&git.common, &name)?,
            Some(Target::Reference(name)) => in_files(git, &name)?,
        };
    }
    Err(io::Error::other("HEAD leads through too many symbolic references"))
}

/// The commits whose parents were not cloned.
pub(crate) fn shallow_commits(git: &GitFolders) -> io::Result<FxHashSet<ObjectId>> {
    lines(git, "shallow")?.map(|line| parse_id(&line?)).collect()
}

fn in_files(git: &GitFolders, wanted: &[u8]) -> io::Result<Option<Target>> {
    let path = wanted.to_path_lossy();
    // A deleted branch `a/b` can leave a folder where the packed branch `a` would be.
    if !git.common.join(&path).is_dir()
        && let Some(loose) = if_present(read_small(&git.common, path))?
    {
        return parse(&loose).map(Some);
    }
    for line in lines(git, "packed-refs")? {
        if let Some((id, name)) = line?.split_once_str(" ")
            && name.trim_ascii() == wanted
        {
            return parse(id).map(Some);
        }
    }
    Ok(None)
}

/// The newest table that names a reference decides.
fn in_tables(git_folder: &Path, wanted: &[u8]) -> io::Result<Option<Target>> {
    let folder = git_folder.join("reftable");
    for name in ByteSlice::lines(&*read_small(&folder, "tables.list")?).rev() {
        let table = read_start(&open_folder(&folder)?, name.to_path_lossy(), MAX_TABLE_BYTES)?;
        let damaged = || io::Error::other(format!("the reftable {} is damaged", name.as_bstr()));
        match reftable::find(&table, wanted).ok_or_else(damaged)? {
            Record::Absent => {}
            Record::Deleted => break,
            Record::Symbolic(name) => return Ok(Some(Target::Reference(name.to_vec()))),
            Record::Object(id) => {
                let id = ObjectId::try_from(id).map_err(|_| damaged())?;
                return Ok(Some(Target::Commit(id)));
            }
        }
    }
    Ok(None)
}

fn parse(value: &[u8]) -> io::Result<Target> {
    match value.strip_prefix(b"ref:") {
        Some(name) => Ok(Target::Reference(name.trim_ascii().to_vec())),
        None => parse_id(value).map(Target::Commit),
    }
}

/// A file that is missing has no lines.
fn lines(git: &GitFolders, name: &str) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
    let file = if_present(open_regular(&open_folder(&git.common)?, Path::new(name)))?;
    Ok(file.into_iter().flat_map(|(file, _)| BufReader::new(file).split(b'\n')))
}

fn parse_id(hex: &[u8]) -> io::Result<ObjectId> {
    ObjectId::from_hex(hex.trim_ascii()).map_err(|_| io::Error::other("a reference is damaged"))
}
