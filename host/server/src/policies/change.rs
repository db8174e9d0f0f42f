//! Changes a tenant's policies, in the store and then in service.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use codegrep::Policy;
use codegrep::support::system::lock;
use tokio::sync::MutexGuard;

use super::index::{Candidate, Entries, Entry};
use super::{Policies, Rollback, Served, Stored, Version, did_not_load, history, store_failure};
use crate::failure::{Failure, Kind};
use crate::metrics::VersionMetrics;
use crate::name::Name;
use crate::store::Digest;

/// How long to leave alone what has failed, so that it fills neither the processor nor the log.
pub(super) const RETRY: Duration = Duration::from_secs(30);

/// The sole right to change a tenant's policies on this server.
pub(crate) struct Change<'a> {
    pub(super) policies: &'a Policies,
    pub(super) setbacks: MutexGuard<'a, Setbacks>,
}

#[derive(Default)]
pub(super) struct Setbacks {
    /// The stored policies that are not in service as they stand there, and when that was tried.
    failed: BTreeMap<Name, (Entry, Instant)>,
    store_is_failing: bool,
}

impl Change<'_> {
    /// With `watched`, the component is what a watched file holds.
    pub(crate) async fn upload(
        &mut self,
        name: Name,
        component: Arc<[u8]>,
        watched: bool,
    ) -> Result<Stored, Failure> {
        if name.is_reserved() {
            let message = format!("`{name}` is the name of a built-in policy");
            return Err(Failure::new(Kind::Conflict, message));
        }
        let (digest, quotas) = (Digest::of(&component), self.policies.quotas.clone());
        let push = move |all: &mut Entries, name: &Name| {
            let mut entry = history::push(all, name, &digest, &quotas)?;
            if watched {
                entry.watched = Some(digest.clone());
                all.insert(name.clone(), entry.clone());
            }
            Ok(entry)
        };
        self.add(name, component, push).await
    }

    pub(crate) async fn start_trial(
        &mut self,
        name: Name,
        component: Arc<[u8]>,
        share: f64,
        shadow: bool,
    ) -> Result<Stored, Failure> {
        let candidate = Candidate { digest: Digest::of(&component), share, shadow };
        self.add(name, component, move |all, name| history::try_out(all, name, Some(&candidate)))
            .await
    }

    pub(crate) async fn end_trial(&mut self, name: Name) -> Result<Stored, Failure> {
        self.commit(name, None, None, |all, name| history::try_out(all, name, None)).await
    }

    pub(crate) async fn promote(
        &mut self,
        name: Name,
        digest: Option<Digest>,
    ) -> Result<Stored, Failure> {
        let quotas = self.policies.quotas.clone();
        let promote = move |all: &mut Entries, name: &Name| {
            history::promote(all, name, digest.as_ref(), &quotas)
        };
        let entry = promote(&mut self.policies.entries().await?, &name)?;
        let version = self.version(&name, &entry.versions[0], None).await?;
        self.commit(name, None, Some(version), promote).await
    }

    pub(crate) async fn roll_back(
        &mut self,
        name: Name,
        asked: Rollback,
    ) -> Result<Stored, Failure> {
        let target =
            history::rollback_target(&self.policies.entries().await?, &name, asked.clone())?;
        let version = self.version(&name, &target, None).await?;
        let edit =
            move |all: &mut Entries, name: &Name| history::roll_back(all, name, &asked, &target);
        self.commit(name, None, Some(version), edit).await
    }

    pub(crate) async fn delete(&mut self, name: Name) -> Result<(), Failure> {
        let key = name.clone();
        let remove =
            move |all: &mut Entries| all.remove(&key).ok_or_else(|| history::missing(&key));
        self.policies.index.update(None, remove).await.map_err(store_failure)??;
        self.retire(&name);
        Ok(())
    }

    /// Puts in service what the store holds. What cannot be is logged, and the old version serves on.
    pub(super) async fn catch_up(&mut self) {
        let (tenant, read) = (&self.policies.tenant, self.policies.index.entries().await);
        let was_failing = std::mem::replace(&mut self.setbacks.store_is_failing, read.is_err());
        let entries = match read {
            Ok(entries) => entries,
            Err(_) if was_failing => return,
            Err(error) => {
                self.count_failure();
                let cause = format!("{error:#}");
                return tracing::error!(%tenant, cause, "the policy store failed");
            }
        };
        let served: Vec<_> = lock(&self.policies.serving).keys().cloned().collect();
        for name in served.iter().filter(|&name| !entries.contains_key(name)) {
            self.retire(name);
        }
        let failed = &mut self.setbacks.failed;
        failed.retain(|name, (tried, when)| {
            entries.get(name) == Some(tried) && when.elapsed() < RETRY
        });
        for (name, entry) in entries {
            if !self.setbacks.failed.contains_key(&name) {
                self.adopt(&name, &entry, None).await;
            }
        }
    }

    /// What is wrong, in words that the tenant may read.
    pub(super) fn faults(&self) -> Vec<String> {
        let store =
            self.setbacks.store_is_failing.then(|| "its policy store cannot be read".into());
        store.into_iter().chain(self.setbacks.failed.keys().map(did_not_load)).collect()
    }

    async fn add(
        &mut self,
        name: Name,
        component: Arc<[u8]>,
        edit: impl Fn(&mut Entries, &Name) -> Result<Entry, Failure> + Send + Sync + 'static,
    ) -> Result<Stored, Failure> {
        // A try on a copy, so that what is refused is not compiled.
        edit(&mut self.policies.entries().await?, &name)?;
        let version = self.load(&name, &component).await?;
        self.commit(name, Some(component), Some(version), edit).await
    }

    async fn commit(
        &mut self,
        name: Name,
        component: Option<Arc<[u8]>>,
        loaded: Option<Version>,
        edit: impl Fn(&mut Entries, &Name) -> Result<Entry, Failure> + Send + Sync + 'static,
    ) -> Result<Stored, Failure> {
        let key = name.clone();
        let edited = self.policies.index.update(component, move |all| edit(all, &key)).await;
        let entry = edited.map_err(store_failure)??;
        self.adopt(&name, &entry, loaded.as_ref()).await;
        Ok(self.policies.describe(name, entry))
    }

    /// Searches that have begun hold a clone of the old version, and finish on it.
    async fn adopt(&mut self, name: &Name, entry: &Entry, loaded: Option<&Version>) {
        let Policies { tenant, serving, metrics, .. } = self.policies;
        let adopting = async {
            let (digest, before) = (&entry.versions[0], self.policies.served(name));
            let current = self.version(name, digest, loaded).await?;
            let mut on_trial = Ok(None);
            if let Some(candidate) = &entry.candidate {
                let version = self.version(name, &candidate.digest, loaded).await;
                on_trial = version.map(|version| Some((version, candidate.clone())));
            }
            let served = Served { current, on_trial: on_trial.as_ref().ok().cloned().flatten() };
            lock(serving).insert(name.clone(), served);
            if before.is_none_or(|before| !before.current.is(digest)) {
                metrics.policy_swaps.inc();
                tracing::info!(%tenant, policy = %name, digest = digest.as_str(), "policy in service");
            }
            on_trial
        };
        match adopting.await {
            Ok(_) => drop(self.setbacks.failed.remove(name)),
            Err(Failure { message: cause, .. }) => {
                self.setbacks.failed.insert(name.clone(), (entry.clone(), Instant::now()));
                let digest = entry.versions[0].as_str();
                tracing::error!(%tenant, policy = %name, digest, cause, "policy not loaded");
            }
        }
    }

    /// From those in service, or else `loaded`, or else the store.
    async fn version(
        &self,
        name: &Name,
        digest: &Digest,
        loaded: Option<&Version>,
    ) -> Result<Version, Failure> {
        let served = self.policies.served(name);
        if let Some(it) =
            served.iter().flat_map(Served::versions).chain(loaded).find(|it| it.is(digest))
        {
            return Ok(it.clone());
        }
        let component = self.policies.index.shelf.component(digest).await;
        let component = component.inspect_err(|_| self.count_failure()).map_err(store_failure)?;
        self.load(name, &component).await
    }

    async fn load(&self, name: &Name, component: &[u8]) -> Result<Version, Failure> {
        let Policies { engine, commons, cache, compiler_threads, .. } = self.policies;
        let load = async {
            if let Some(policy) = engine.load_cached(name.as_str(), component).await? {
                return Ok(policy);
            }
            commons.compiler.compile(name, component, cache, *compiler_threads).await?;
            engine.load_cached(name.as_str(), component).await?.ok_or_else(|| {
                let cause = format!("{} cannot be written, or is full", cache.display());
                Failure::internal("the compiled policy was not kept", cause)
            })
        };
        let policy: Policy = load.await.inspect_err(|_| self.count_failure())?;
        Ok(Version { metrics: Some(Arc::new(VersionMetrics::of(policy.id()))), policy })
    }

    pub(super) fn count_failure(&self) {
        self.policies.metrics.policy_failures.inc();
    }

    fn retire(&self, name: &Name) {
        let Policies { tenant, serving, .. } = self.policies;
        let old = lock(serving).remove(name);
        if old.is_some() {
            tracing::info!(%tenant, policy = %name, "policy removed");
        }
    }
}

impl Version {
    fn is(&self, digest: &Digest) -> bool {
        self.policy.id().digest == digest.as_str()
    }
}
