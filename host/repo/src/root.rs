//! The root folder, and the way from a path in a call to a place inside it.

use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirEntry, FileType};
use codegrep_core::system::RealPath;
use codegrep_core::{CallError, CallErrorKind, Cancel, Error, ErrorKind, Limits};
use ignore::gitignore::gitconfig_excludes_path;
use serde::{Deserialize, Serialize};

use crate::commit::Snapshot;
use crate::deny::Deny;
use crate::git_folders::is_bare;
use crate::{denied, invalid, names};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;
pub(crate) const MAX_PATH_BYTES: usize = 4096;

pub(crate) struct Root {
    handle: Dir,
    /// If there is one, its files are searched and not the folder's.
    commit: Option<Snapshot>,
    path: PathBuf,
    /// The root as it was given, which absolute paths may start with too.
    alias: PathBuf,
    deny: Deny,
    global_ignore_file: Option<PathBuf>,
    limits: Limits,
}

/// A regular file or a folder inside the root. Its path is not denied and holds no link.
pub(crate) struct Place {
    pub(crate) path: String,
    pub(crate) is_folder: bool,
    pub(crate) bytes: u64,
}

/// What has some path.
pub(crate) enum Node {
    File { bytes: u64 },
    Folder,
    Link(PathBuf),
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Folder,
    /// A link, a FIFO, a device or a socket.
    Other,
}

impl Kind {
    pub(crate) fn of(stated: FileType) -> Self {
        match (stated.is_file(), stated.is_dir()) {
            (true, _) => Kind::File,
            (_, true) => Kind::Folder,
            _ => Kind::Other,
        }
    }
}

impl Root {
    pub(crate) fn open(
        given: &Path,
        revision: Option<&str>,
        limits: &Limits,
        deny: &[String],
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let unusable = |path: &Path, cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Repository, format!("cannot search {}: {cause}", path.display()))
        };
        let alias = std::path::absolute(given).map_err(|error| unusable(given, &error))?;
        let path = alias.real().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => unusable(&alias, &"it does not exist"),
            _ => unusable(&alias, &error),
        })?;
        if !path.is_dir() {
            return Err(unusable(&path, &"it is a file, not a folder"));
        }
        if revision.is_none() && is_git_storage(&path) {
            let cause = "it is Git's own folder, not a checkout; name a commit, as with --rev HEAD";
            return Err(unusable(&path, &cause));
        }
        let handle = Dir::open_ambient_dir(&path, ambient_authority())
            .map_err(|error| unusable(&path, &error))?;
        handle.entries().map_err(|error| unusable(&path, &error))?;

        let deny = Deny::new(deny, [&path, &alias], limits)?;
        let commit = revision.map(|name| Snapshot::open(&path, name, limits, cancel)).transpose();
        let commit =
            commit.map_err(|error| error.downcast().unwrap_or_else(|it| unusable(&path, &it)))?;
        let limits = limits.clone();
        let root = Self { handle, commit, path, alias, deny, global_ignore_file: None, limits };
        if !root.has_a_file() {
            return Err(unusable(&root.path, &"it is empty: it holds no file that may be read"));
        }
        Ok(root)
    }

    /// Denies a file or a folder, if it lies under the root.
    pub(crate) fn hide(&mut self, place: &Path) {
        let Ok(place) = place.real() else { return };
        if let Ok(inside) = place.strip_prefix(&self.path) {
            let names: Vec<_> = inside.iter().map(names::spell_os).collect();
            self.deny.hide(&names.join("/"));
        }
    }

    pub(crate) fn use_global_ignore_file(&mut self) {
        self.global_ignore_file = gitconfig_excludes_path().filter(|path| path.is_file());
    }

    pub(crate) fn global_ignore_file(&self) -> Option<&Path> {
        self.global_ignore_file.as_deref()
    }

    /// All that two requests to one engine can differ in, and that decides which files they see.
    pub(crate) fn identity(&self) -> String {
        format!("{:?}", (&self.path, &self.alias, self.deny.hidden(), &self.global_ignore_file))
    }

    pub(crate) fn handle(&self) -> &Dir {
        &self.handle
    }

    pub(crate) fn commit(&self) -> Option<&Snapshot> {
        self.commit.as_ref()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn deny(&self) -> &Deny {
        &self.deny
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The names in a folder, sorted, with their kinds. Denied names are among them.
    pub(crate) fn entries(&self, folder: &str) -> io::Result<Vec<(String, Kind)>> {
        if let Some(commit) = &self.commit {
            return Ok(commit.entries(folder));
        }
        let folder = names::on_disk(if folder.is_empty() { "." } else { folder });
        let quickly = None;
        #[cfg(target_os = "linux")]
        let quickly = quickly.or_else(|| crate::linux::entries(&self.handle, &folder));
        let mut entries = quickly.map_or_else(|| portable_entries(&self.handle, &folder), Ok)?;
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(entries)
    }

    /// Follows `asked` one name at a time, so that neither a link nor its target is denied or
    /// outside the root.
    pub(crate) fn resolve(&self, asked: &str) -> Result<Place, CallError> {
        if asked.len() > MAX_PATH_BYTES {
            return Err(invalid(format!("a path is longer than {MAX_PATH_BYTES} bytes")));
        }
        let outside = || denied(asked, "leads outside the repository");
        let failed = |error| io_error(asked, &error);

        let mut place = Place::folder("");
        let mut ahead = self.steps(&names::on_disk(asked)).ok_or_else(outside)?;
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            if !place.is_folder {
                return Err(failed(io::ErrorKind::NotADirectory.into()));
            }
            if name == ".." {
                if place.path.is_empty() {
                    return Err(outside());
                }
                place = Place::folder(names::split(&place.path).0);
                continue;
            }
            let path = names::join(&place.path, &name);
            let node = self.look(&path);
            // Before any other error, so that the answer does not tell whether the file is there.
            if self.deny.covers(&path, matches!(node, Ok(Node::Folder))) {
                return Err(denied(asked, "is denied"));
            }
            let node = node.map_err(failed)?;
            // Other systems find a file by further names, which the rules do not know: in another
            // case, with a last dot, or as `SECRET~1.YML`.
            if cfg!(not(target_os = "linux"))
                && self.entries(&place.path).map_err(failed)?.iter().all(|(own, _)| *own != name)
            {
                return Err(failed(io::ErrorKind::NotFound.into()));
            }
            match node {
                Node::File { bytes } => place = Place { path, is_folder: false, bytes },
                Node::Folder => place = Place::folder(&path),
                Node::Link(target) => {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(invalid(format!("`{asked}` leads through too many links")));
                    }
                    ahead.extend(self.steps(&target).ok_or_else(outside)?);
                    if target.has_root() {
                        place = Place::folder("");
                    }
                }
                Node::Other => return Err(denied(asked, "is not a regular file")),
            }
        }
        Ok(place)
    }

    /// A short cut to [`Root::resolve`] for a path that the walk has approved, if it is still a
    /// regular file with no link on its way.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub(crate) fn listed_file(&self, path: &str) -> Option<Place> {
        #[cfg(target_os = "linux")]
        if self.commit.is_none() {
            let bytes = crate::linux::file_size(&self.handle, &names::on_disk(path))?;
            return Some(Place { path: path.to_owned(), is_folder: false, bytes });
        }
        None
    }

    /// It does not follow a last link.
    pub(crate) fn look(&self, path: &str) -> io::Result<Node> {
        if let Some(commit) = &self.commit {
            return commit.look(path);
        }
        let path = names::on_disk(path);
        let metadata = self.handle.symlink_metadata(&path)?;
        Ok(match Kind::of(metadata.file_type()) {
            Kind::File => Node::File { bytes: metadata.len() },
            Kind::Folder => Node::Folder,
            Kind::Other if metadata.is_symlink() => {
                Node::Link(self.handle.read_link_contents(path)?)
            }
            Kind::Other => Node::Other,
        })
    }

    /// The names in `path`, last first. `None` for an absolute path outside the root.
    fn steps(&self, path: &Path) -> Option<Vec<String>> {
        let relative = path.strip_prefix(&self.path).or_else(|_| path.strip_prefix(&self.alias));
        let steps = relative.unwrap_or(path).components().rev();
        steps
            .filter(|step| *step != Component::CurDir)
            .map(|step| match step {
                Component::Prefix(_) | Component::RootDir => None,
                _ => Some(names::spell_os(step.as_os_str()).into_owned()),
            })
            .collect()
    }

    /// Stops at the first file, which is nearly always in the root itself.
    fn has_a_file(&self) -> bool {
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for (name, kind) in self.entries(&folder).unwrap_or_default() {
                let path = names::join(&folder, &name);
                match kind {
                    Kind::File if !self.deny.covers(&path, false) => return true,
                    Kind::Folder if !self.deny.covers(&path, true) => folders.push(path),
                    _ => {}
                }
            }
        }
        false
    }
}

impl Place {
    fn folder(path: &str) -> Self {
        Self { path: path.to_owned(), is_folder: true, bytes: 0 }
    }
}

pub(crate) fn io_error(path: &str, error: &io::Error) -> CallError {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
            CallError::new(CallErrorKind::NotFound, format!("`{path}` does not exist"))
        }
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidFilename => {
            invalid(format!("`{path}` is not a valid path"))
        }
        _ => CallError::new(CallErrorKind::Other, format!("cannot read `{path}`: {error}")),
    }
}

pub(crate) fn portable_entries(root: &Dir, folder: &Path) -> io::Result<Vec<(String, Kind)>> {
    let describe = |entry: io::Result<DirEntry>| {
        let entry = entry?;
        let mut stated = entry.file_type()?;
        // Some file systems leave the type out of a listing.
        if stated == FileType::unknown() {
            stated = entry.metadata().map_or(stated, |metadata| metadata.file_type());
        }
        Ok((names::spell_os(&entry.file_name()).into_owned(), Kind::of(stated)))
    };
    root.read_dir(folder)?.map(describe).collect()
}

/// Whether `path` is a bare repository, a `.git` folder, or a folder in one.
fn is_git_storage(path: &Path) -> bool {
    path.iter().any(|name| name.eq_ignore_ascii_case(".git")) || is_bare(path)
}
