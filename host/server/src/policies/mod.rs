//! The policies that a tenant can run.
//!
//! The store is the truth. A `change` is compiled, then written to the `index`, then put in service;
//! other servers `follow` it there, and compile it for themselves before they switch.

mod built_in;
mod change;
pub mod compiler;
mod follow;
mod history;
mod index;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use codegrep::support::system::lock;
use codegrep::{Engine, ErrorKind, Policy};
use serde::Serialize;

use crate::app::Commons;
use crate::config::Quotas;
use crate::failure::{Failure, Kind};
use crate::metrics::{TenantMetrics, VersionCounts, VersionMetrics};
use crate::name::Name;
use crate::store::Digest;
use crate::tenant::Plan;
pub(crate) use built_in::BuiltIn;
use change::{Change, Setbacks};
pub(crate) use compiler::Compiler;
pub(crate) use follow::Follower;
pub(crate) use history::Rollback;
pub(crate) use index::Candidate;
use index::{Entries, Entry, Index};

pub(crate) struct Policies {
    tenant: Name,
    engine: Engine,
    index: Index,
    cache: PathBuf,
    commons: Arc<Commons>,
    compiler_threads: usize,
    quotas: Quotas,
    metrics: Arc<TenantMetrics>,
    serving: Mutex<BTreeMap<Name, Served>>,
    /// Held through each change, so that versions go into service in the store's order.
    changing: tokio::sync::Mutex<Setbacks>,
}

/// What runs under one name.
#[derive(Clone)]
pub(crate) struct Served {
    pub(crate) current: Version,
    pub(crate) on_trial: Option<(Version, Candidate)>,
}

#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) policy: Policy,
    /// A built-in policy has none.
    pub(crate) metrics: Option<Arc<VersionMetrics>>,
}

/// A stored policy, as the routes show it.
#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = StoredPolicy)]
pub(crate) struct Stored {
    name: Name,
    digest: Digest,
    /// The versions that served before, latest first.
    earlier: Vec<Digest>,
    /// Those that rollbacks passed. A rollback that names one brings it back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    undone: Vec<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidate: Option<Candidate>,
    /// What this server runs, which for a moment after a change elsewhere is not `digest`.
    #[schema(required)]
    serving: Option<String>,
    /// While there is a candidate, what this server has counted for each of the two.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    trial: Vec<VersionCounts>,
}

impl Policies {
    /// What `before` has in service stays so.
    pub(crate) fn new(
        plan: &Plan,
        engine: Engine,
        commons: Arc<Commons>,
        metrics: Arc<TenantMetrics>,
        before: Option<&Self>,
    ) -> Self {
        let serving = before.map(|before| lock(&before.serving).clone()).unwrap_or_default();
        Self {
            tenant: plan.name.clone(),
            engine,
            index: Index::new(commons.store.inner(&plan.shelf)),
            cache: plan.cache.clone(),
            commons,
            compiler_threads: plan.threads,
            quotas: plan.settings.quotas.clone(),
            metrics,
            serving: Mutex::new(serving),
            changing: tokio::sync::Mutex::default(),
        }
    }

    /// A stored policy comes first, so that a new built-in of its name changes nothing.
    pub(crate) async fn get(&self, name: &Name) -> Result<Served, Failure> {
        if let Some(served) = self.served(name) {
            return Ok(served);
        }
        if let Some(policy) = self.commons.built_in.get(name.as_str()).await {
            let current = Version { policy: policy?, metrics: None };
            return Ok(Served { current, on_trial: None });
        }
        // Another server may have taken it since the last poll.
        if !self.entries().await?.contains_key(name) {
            return Err(Failure::new(
                Kind::NotFound,
                format!("no policy named `{name}` is in service"),
            ));
        }
        self.change().await.catch_up().await;
        let broken = || Failure::new(Kind::Library(ErrorKind::Policy), did_not_load(name));
        self.served(name).ok_or_else(broken)
    }

    pub(crate) fn has(&self, name: &Name) -> bool {
        self.served(name).is_some() || Policy::built_in_names().any(|it| it == name.as_str())
    }

    pub(crate) async fn list(&self) -> Result<Vec<Stored>, Failure> {
        let entries = self.entries().await?;
        Ok(entries.into_iter().map(|(name, entry)| self.describe(name, entry)).collect())
    }

    /// Those of the versions in service.
    pub(crate) fn metrics(&self) -> Vec<Arc<VersionMetrics>> {
        lock(&self.serving).values().flat_map(Served::metrics).collect()
    }

    /// Waits for the changes before this one.
    pub(crate) async fn change(&self) -> Change<'_> {
        Change { policies: self, setbacks: self.changing.lock().await }
    }

    fn served(&self, name: &Name) -> Option<Served> {
        lock(&self.serving).get(name).cloned()
    }

    fn describe(&self, name: Name, entry: Entry) -> Stored {
        let (served, Entry { mut versions, undone, candidate, .. }) = (self.served(&name), entry);
        let tried = served.iter().filter(|it| it.on_trial.is_some()).flat_map(Served::metrics);
        let trial = tried.map(|metrics| metrics.counts()).collect();
        let serving = served.map(|served| served.current.policy.id().digest.clone());
        let digest = versions.remove(0);
        Stored { name, digest, earlier: versions, undone, candidate, serving, trial }
    }

    async fn entries(&self) -> Result<Entries, Failure> {
        self.index.entries().await.map_err(store_failure)
    }
}

impl Served {
    fn versions(&self) -> impl Iterator<Item = &Version> {
        [&self.current].into_iter().chain(self.on_trial.iter().map(|(version, _)| version))
    }

    fn metrics(&self) -> impl Iterator<Item = Arc<VersionMetrics>> {
        self.versions().filter_map(|version| version.metrics.clone())
    }
}

fn did_not_load(name: &Name) -> String {
    format!("the stored policy `{name}` did not load: upload it again, or roll it back")
}

fn store_failure(cause: anyhow::Error) -> Failure {
    Failure::internal("the policy store failed", cause)
}
