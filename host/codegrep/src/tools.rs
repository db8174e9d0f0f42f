//! A repository's tools, with no policy: each call gives just what a policy would get.

use std::path::Path;

use codegrep_core::call::{Call, CallResult, Outcome, Outline};
pub use codegrep_core::call::{
    Definition, DefinitionKind, Entries, Entry, Excerpt, FileMatches, Glob, Grep, Line, Lines,
    Matches, Read,
};
use codegrep_core::{CallError, Cancel};
use codegrep_repo::{Extent, Mirror, Repo};

/// One view of a repository, from [`Engine::open`](crate::Engine::open). It lists the files once,
/// so open a new one to see new files. Its calls block.
#[derive(Debug)]
pub struct Repository {
    pub(crate) repo: Repo,
    pub(crate) _mirror: Option<Mirror>,
}

/// Runs one call, and takes the outcome of the same name.
macro_rules! ask {
    ($repository:expr, $kind:ident, $call:expr) => {
        match $repository.repo.run(&[Call::$kind($call)], &Cancel::default()).remove(0)? {
            Outcome::$kind(outcome) => Ok(outcome),
            _ => unreachable!("a call has the outcome of its own name"),
        }
    };
}

impl Repository {
    /// The root as an absolute path with no links.
    pub fn root(&self) -> &Path {
        self.repo.root()
    }

    /// The id of the commit that it shows, unless it shows a folder's own files.
    pub fn commit(&self) -> Option<String> {
        self.repo.commit()
    }

    pub fn grep(&self, call: Grep) -> Result<Matches, CallError> {
        ask!(self, Grep, call)
    }

    pub fn glob(&self, call: Glob) -> Result<Entries, CallError> {
        ask!(self, Glob, call)
    }

    /// A text file, or some of its lines.
    pub fn read(&self, path: impl AsRef<Path>, lines: Option<Lines>) -> Result<Excerpt, CallError> {
        ask!(self, Read, Read { path: codegrep_repo::spell(path.as_ref()), lines })
    }

    /// The definitions of each file, in the order given.
    pub fn outline(
        &self,
        paths: Vec<String>,
    ) -> Result<Vec<Result<Vec<Definition>, CallError>>, CallError> {
        ask!(self, Outline, Outline { paths })
    }

    /// One turn of any calls. It is for codegrep's tests, and no part of the stable interface.
    #[doc(hidden)]
    pub fn run(&self, calls: &[Call], cancel: &Cancel) -> Vec<CallResult> {
        self.repo.run(calls, cancel)
    }

    /// Whether its commit has a path, be it denied or not. It is for codegrep's lab.
    #[doc(hidden)]
    pub fn is_committed(&self, path: &str) -> bool {
        self.repo.is_committed(path)
    }

    /// Caches what the calls so far have had to work out. It is for codegrep's lab.
    #[doc(hidden)]
    pub fn keep_missed(&self) {
        let _ = self.repo.fill(Extent::Missed, &|_| {}, &Cancel::default());
    }

    /// Ends it as a search ends. It is for codegrep's tests.
    #[doc(hidden)]
    pub fn remember(self) {
        self.repo.remember();
    }

    /// What the calls so far have had to leave out.
    pub fn warnings(&self) -> Vec<String> {
        self.repo.warnings()
    }
}
