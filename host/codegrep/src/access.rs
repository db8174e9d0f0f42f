use std::ffi::OsString;
use std::path::Path;

use codegrep_core::{Cancel, Error, Limits};
use codegrep_repo::{Cache, Repo};
use serde::{Deserialize, Serialize};

use crate::source::Scope;

/// All that decides what a [`Repo`] shows. A fill opens its own by the same rules, so that nothing
/// from a denied file reaches the cache.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Access {
    pub(crate) limits: Limits,
    pub(crate) deny: Vec<String>,
    pub(crate) hidden: Vec<OsString>,
    pub(crate) global_ignore: bool,
    pub(crate) cache: Option<Cache>,
}

impl Access {
    pub(crate) fn open(
        &self,
        folder: &Path,
        revision: Option<&str>,
        cancel: &Cancel,
    ) -> Result<Repo, Error> {
        let mut repo = Repo::open(folder, revision, &self.limits, &self.deny, cancel)?;
        self.hidden.iter().for_each(|place| repo.hide(place.as_ref()));
        if self.global_ignore {
            repo.use_global_ignore_file();
        }
        if let Some(cache) = &self.cache {
            repo.use_cache(cache.clone());
        }
        Ok(repo)
    }

    pub(crate) fn open_within(
        &self,
        folder: &Path,
        revision: Option<&str>,
        Scope { paths, globs }: &Scope,
        cancel: &Cancel,
    ) -> Result<Repo, Error> {
        let mut repo = self.open(folder, revision, cancel)?;
        repo.narrow(paths, globs, cancel)?;
        Ok(repo)
    }
}
