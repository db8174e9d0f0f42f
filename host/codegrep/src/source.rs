use std::fmt;
use std::path::{Path, PathBuf};

use codegrep_core::{Cancel, Error};
use codegrep_repo::{Cache, Confinement, Mirror, Repo};
use serde::{Deserialize, Serialize};

/// What to search: a folder, a commit of a repository on this machine, or a repository's URL.
///
/// Any path is a `Source`, and is never taken for a URL.
///
/// ```
/// use codegrep::Source;
///
/// let files_as_they_are = Source::from("path/to/repo");
/// let release = Source::from("mirrors/repo.git").at("v2.1");
/// let some_files = Source::from("path/to/repo").path("src").glob("!*.pb.go");
/// let latest = Source::url("https://example.org/team/repo.git");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Source {
    pub(crate) place: Place,
    pub(crate) revision: Option<String>,
    pub(crate) scope: Scope,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(crate) paths: Vec<String>,
    pub(crate) globs: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Place {
    Folder(PathBuf),
    Url(String, Option<Confinement>),
}

/// A source on this machine.
pub(crate) struct Local {
    pub(crate) folder: PathBuf,
    pub(crate) revision: Option<String>,
    pub(crate) mirror: Option<Mirror>,
}

/// What a result says of its source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Searched {
    pub(crate) root: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) head: Option<String>,
}

impl Source {
    /// The `HEAD` of a repository that Git can fetch over https, ssh or `file://`, with the user's
    /// own credentials. A mirror of it is kept in the cache.
    pub fn url(url: impl Into<String>) -> Self {
        Self { place: Place::Url(url.into(), None), revision: None, scope: Scope::default() }
    }

    /// As [`url`](Self::url), for a stranger. It is for the server, and no part of the stable interface.
    #[doc(hidden)]
    pub fn confined(url: impl Into<String>, confinement: Confinement) -> Self {
        Self { place: Place::Url(url.into(), Some(confinement)), ..Self::from("") }
    }

    /// Searches this commit, with its ancestors as history, and no checkout. It may have any name
    /// that Git knows, and the repository may be bare.
    pub fn at(mut self, revision: impl Into<String>) -> Self {
        self.revision = Some(revision.into());
        self
    }

    /// Searches only this folder or file, and any others that are given in this way. A relative path
    /// starts at the root, as those of the answer still do.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.scope.paths.push(codegrep_repo::spell(path.as_ref()));
        self
    }

    /// Searches only the files that match a glob, or with `!` before it, those that do not.
    pub fn glob(mut self, glob: impl Into<String>) -> Self {
        self.scope.globs.push(glob.into());
        self
    }

    /// `repo` was opened from this.
    pub(crate) fn searched(&self, repo: &Repo) -> Searched {
        let root = match self.place {
            Place::Folder(_) => codegrep_repo::spell(repo.root()),
            Place::Url(..) => self.to_string(),
        };
        Searched { root, commit: repo.commit(), head: repo.head() }
    }

    /// Blocks while a URL is fetched.
    pub(crate) fn fetch(
        self,
        cache: Option<&Cache>,
        progress: &dyn Fn(&str),
        cancel: &Cancel,
    ) -> Result<Local, Error> {
        let Self { place, revision, .. } = self;
        match place {
            Place::Folder(folder) => Ok(Local { folder, revision, mirror: None }),
            Place::Url(url, confinement) => {
                let revision = revision.as_deref().unwrap_or("HEAD");
                let mirror = Mirror::with_commit(
                    &url,
                    confinement.as_ref(),
                    revision,
                    cache,
                    progress,
                    cancel,
                )?;
                let (folder, revision) = (mirror.path.clone(), Some(mirror.commit.clone()));
                Ok(Local { folder, revision, mirror: Some(mirror) })
            }
        }
    }
}

impl<P: Into<PathBuf>> From<P> for Source {
    fn from(folder: P) -> Self {
        Self { place: Place::Folder(folder.into()), revision: None, scope: Scope::default() }
    }
}

/// The folder, or the URL without any user or password.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::Folder(folder) => folder.display().fmt(f),
            Place::Url(url, _) => Mirror::shown(url).fmt(f),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.to_string()).field(&self.revision).finish()
    }
}
