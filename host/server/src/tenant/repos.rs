//! From the name of a tenant's repository to what the library searches.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use codegrep::Source;
use codegrep::support::system::RealPath;

use super::Plan;
use crate::config::Repo;
use crate::failure::{Failure, Kind};

pub(crate) struct Repos(pub(super) Arc<Plan>);

impl Repos {
    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.settings.repos.keys().map(String::as_str).collect()
    }

    pub(super) fn get(&self, name: Option<&str>) -> Result<(&str, &Repo), Failure> {
        let (repos, names) = (&self.0.settings.repos, || self.names().join(", "));
        let found = match name {
            _ if repos.is_empty() => {
                Err(Failure::new(Kind::NotFound, "the tenant has no repository"))
            }
            Some(name) => repos.get_key_value(name).ok_or_else(|| {
                let message = format!("no repository has that name; there are {}", names());
                Failure::new(Kind::NotFound, message)
            }),
            None => (repos.first_key_value().filter(|_| repos.len() == 1))
                .ok_or_else(|| Failure::input(format!("give `repo`, as one of {}", names()))),
        };
        found.map(|(name, repo)| (name.as_str(), repo))
    }

    /// The source, and the server's own files in it, which hold other tenants' policies and caches.
    pub(super) fn open(&self, repo: &Repo) -> anyhow::Result<(Source, Vec<PathBuf>)> {
        let Plan { git, settings, own_folders, own_files, .. } = &*self.0;
        let Some(folder) = &repo.folder else {
            let (url, most) =
                (repo.url.as_deref().unwrap_or_default(), settings.quotas.cache_bytes);
            return Ok((git.source(url, repo.credentials.as_ref(), most.get())?, Vec::new()));
        };
        let real = |path: &PathBuf| path.real().unwrap_or_else(|_| path.clone());
        let root = real(folder);
        // Only what lies below a root can be hidden.
        ensure!(
            own_folders.iter().all(|own| real(own) != root),
            "it is also the store or the cache"
        );
        let own = own_folders.iter().chain(own_files).map(real);
        Ok((Source::from(folder), own.filter(|own| own.starts_with(&root)).collect()))
    }

    /// What is wrong, in words that the tenant may read. A URL is not asked until it is searched.
    pub(crate) async fn faults(&self) -> Vec<String> {
        let repos = Self(self.0.clone());
        let checking = tokio::task::spawn_blocking(move || {
            let fault = |(name, repo): (&String, &Repo)| {
                let cause = match repos.open(repo) {
                    Err(error) => error.to_string(),
                    Ok(_) if repo.folder.as_deref().is_none_or(has_content) => return None,
                    Ok(_) => "its folder is missing or empty".to_owned(),
                };
                Some(format!("repository `{name}`: {cause}"))
            };
            repos.0.settings.repos.iter().filter_map(fault).collect()
        });
        checking.await.unwrap_or_default()
    }
}

fn has_content(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}
