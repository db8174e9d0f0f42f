//! Control of the cache, which searches fill and trim by themselves.

use std::path::{Path, PathBuf};

use codegrep_core::system::RealPath;
use codegrep_core::{Cancel, Error, ErrorKind};
pub use codegrep_repo::Progress;
use codegrep_repo::{Extent, Mirror, Occupancy};
use serde::Serialize;

use crate::source::Place;
use crate::{Engine, Source};

/// From [`Engine::cache`]. Its calls block.
#[derive(Debug)]
pub struct Cache<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) inner: &'a codegrep_repo::Cache,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    pub folder: PathBuf,
    /// The most that the index may take, and the mirrors again.
    pub max_bytes: u64,
    /// What was derived from files and commits.
    pub index_bytes: u64,
    pub mirror_bytes: u64,
    pub mirrors: usize,
}

/// How much of a repository the cache holds as it is now.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    pub cached_files: usize,
    pub files: usize,
}

impl Cache<'_> {
    /// Adds all of a repository now, and mends what is damaged.
    pub fn warm(
        &self,
        source: impl Into<Source>,
        progress: impl Fn(Progress) + Sync,
    ) -> Result<Coverage, Error> {
        let (source, cancel) = (source.into(), Cancel::default());
        let fetching = |line: &str| progress(Progress::new(line, 0, 0));
        let local = source.fetch(Some(self.inner), &fetching, &cancel)?;
        let open = || self.engine.0.access.open(&local.folder, local.revision.as_deref(), &cancel);
        let filled = open()?.fill(Extent::Checked, &progress, &cancel);
        filled.map_err(|cause| self.failure("fill", cause))?;
        coverage(&open()?)
    }

    pub fn status(&self) -> Status {
        let Occupancy { index_bytes, mirror_bytes, mirrors } = self.inner.occupancy();
        let (folder, max_bytes) = (self.inner.folder.clone(), self.inner.max_bytes);
        Status { folder, max_bytes, index_bytes, mirror_bytes, mirrors }
    }

    pub fn coverage(&self, source: impl Into<Source>) -> Result<Coverage, Error> {
        coverage(&self.engine.open(source)?.repo)
    }

    /// Removes what was derived from any repository, and each mirror that is not in use. Compiled
    /// policies stay.
    pub fn clear(&self) -> Result<(), Error> {
        self.inner.clear().map_err(|cause| self.failure("clear", cause))
    }

    /// Removes what searches of one repository use, and its mirror if it has one.
    pub fn forget(&self, source: impl Into<Source>) -> Result<(), Error> {
        let absolute = |path: &Path| path.real().or_else(|_| std::path::absolute(path));
        let forgotten = match source.into().place {
            Place::Folder(folder) => absolute(&folder).and_then(|root| self.inner.forget(&root)),
            Place::Url(url, _) => Mirror::forget(&url, self.inner),
        };
        forgotten.map_err(|cause| self.failure("clear", cause))
    }

    fn failure(&self, verb: &str, cause: std::io::Error) -> Error {
        let folder = self.inner.folder.display();
        Error::new(ErrorKind::Io, format!("cannot {verb} the cache {folder}: {cause}"))
    }
}

fn coverage(repo: &codegrep_repo::Repo) -> Result<Coverage, Error> {
    let counted = repo.count_cached();
    let (cached_files, files) =
        counted.map_err(|cause| Error::new(ErrorKind::Repository, cause.to_string()))?;
    Ok(Coverage { cached_files, files })
}
