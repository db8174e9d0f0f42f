//! The policies that a tenant can run, and how they change.
//!
//! The store is the truth. A change is compiled, then written to the store, then put in service;
//! other servers find it there, and compile it for themselves before they switch.

mod built_in;
pub mod compiler;
mod follow;
mod history;
mod store;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use codegrep::{Engine, Policy};
use serde::Serialize;
use tokio::runtime::Handle;

use crate::config::{Config, Quotas};
use crate::failure::{Failure, Kind};
use crate::lock;
use crate::metrics::{Metrics, TenantMetrics};
use crate::name::Name;
pub(crate) use built_in::BuiltIn;
pub(crate) use compiler::Compiler;
pub(crate) use follow::Follower;
pub(crate) use store::Digest;
use store::{Entries, Entry, Store};

/// What all tenants share to load policies.
#[derive(Clone)]
pub(crate) struct Loaders {
    pub(crate) built_in: Arc<BuiltIn>,
    pub(crate) compiler: Compiler,
}

pub(crate) struct Policies {
    tenant: Name,
    engine: Engine,
    store: Store,
    cache: PathBuf,
    compiler: Compiler,
    compiler_threads: usize,
    built_in: Arc<BuiltIn>,
    quotas: Quotas,
    metrics: TenantMetrics,
    serving: Mutex<BTreeMap<Name, Policy>>,
    /// Held through each change, so that versions go into service in the store's order.
    changing: tokio::sync::Mutex<()>,
    ready: AtomicBool,
}

/// A stored policy, as the routes show it.
#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = StoredPolicy)]
pub(crate) struct Stored {
    name: Name,
    digest: Digest,
    /// The versions that a rollback can reach, latest first.
    earlier: Vec<Digest>,
    /// What this server runs, which for a moment after a change elsewhere is not `digest`.
    #[schema(required)]
    serving: Option<String>,
}

/// The sole right to change a tenant's policies on this server.
pub(crate) struct Change<'a> {
    policies: &'a Policies,
    _turn: tokio::sync::MutexGuard<'a, ()>,
}

impl Policies {
    pub(crate) fn open(
        tenant: &Name,
        config: &Config,
        engine: Engine,
        cache: PathBuf,
        threads: &Handle,
        Loaders { built_in, compiler }: Loaders,
        metrics: &Metrics,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            tenant: tenant.clone(),
            engine,
            store: Store::open(config.store.join(tenant.as_str()))?,
            cache,
            compiler,
            compiler_threads: threads.metrics().num_workers(),
            built_in,
            quotas: config.tenants[tenant].quotas.clone(),
            metrics: metrics.of_tenant(tenant.as_str()),
            serving: Mutex::default(),
            changing: tokio::sync::Mutex::default(),
            ready: AtomicBool::new(false),
        })
    }

    /// Whether what the store held at the start has been loaded.
    pub(crate) fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    /// A stored policy comes first, so that a new built-in of its name changes nothing.
    pub(crate) async fn get(&self, name: &Name) -> Result<Policy, Failure> {
        if let Some(policy) = lock(&self.serving).get(name) {
            return Ok(policy.clone());
        }
        self.built_in.get(name.as_str()).await.unwrap_or_else(|| {
            Err(Failure::new(Kind::NotFound, format!("no policy named `{name}` is in service")))
        })
    }

    pub(crate) async fn list(&self) -> Result<Vec<Stored>, Failure> {
        let entries = self.with_store(Store::entries).await?;
        Ok(entries.into_iter().map(|(name, entry)| self.describe(name, entry)).collect())
    }

    /// Waits for the changes before this one.
    pub(crate) async fn change(&self) -> Change<'_> {
        Change { policies: self, _turn: self.changing.lock().await }
    }

    fn describe(&self, name: Name, mut entry: Entry) -> Stored {
        let serving = self.serving_digest(&name);
        Stored { name, digest: entry.versions.remove(0), earlier: entry.versions, serving }
    }

    fn serving_digest(&self, name: &Name) -> Option<String> {
        lock(&self.serving).get(name).map(|policy| policy.id().digest.clone())
    }

    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let store = self.store.clone();
        let done = async { tokio::task::spawn_blocking(move || work(&store)).await? }.await;
        done.map_err(|error| Failure::internal("the policy store failed", error))
    }
}

impl Change<'_> {
    pub(crate) async fn upload(&self, name: Name, component: Vec<u8>) -> Result<Stored, Failure> {
        self.add(name, component, false).await
    }

    /// Goes back one version, or to `target`. The versions that it passes are dropped.
    pub(crate) async fn roll_back(
        &self,
        name: Name,
        target: Option<Digest>,
    ) -> Result<Stored, Failure> {
        let entries = self.policies.with_store(Store::entries).await?;
        let target = history::rollback_target(&entries, &name, target)?;
        let policy = self.load_stored(&name, &target).await?;
        let key = name.clone();
        let entry = self.commit(None, move |all| history::roll_back(all, &key, &target)).await?;
        self.serve(&name, policy);
        Ok(self.policies.describe(name, entry))
    }

    pub(crate) async fn delete(&self, name: Name) -> Result<(), Failure> {
        let key = name.clone();
        self.commit(None, move |all| all.remove(&key).ok_or_else(|| history::missing(&key)))
            .await?;
        self.retire(&name);
        Ok(())
    }

    async fn add(&self, name: Name, component: Vec<u8>, watched: bool) -> Result<Stored, Failure> {
        let policies = self.policies;
        if name.is_reserved() {
            let message = format!("`{name}` is the name of a built-in policy");
            return Err(Failure::new(Kind::Conflict, message));
        }
        let mut entries = policies.with_store(Store::entries).await?;
        let (key, digest, quotas) = (name.clone(), Digest::of(&component), policies.quotas.clone());
        let push = move |all: &mut Entries| history::push(all, &key, &digest, watched, &quotas);
        // A trial on a copy, so that what the quota refuses is not compiled.
        push(&mut entries)?;
        let policy = self.load(&name, &component).await?;
        let entry = self.commit(Some(component), push).await?;
        self.serve(&name, policy);
        Ok(policies.describe(name, entry))
    }

    async fn commit<T: Send + 'static>(
        &self,
        component: Option<Vec<u8>>,
        edit: impl FnOnce(&mut Entries) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.policies.with_store(move |store| store.update(component.as_deref(), edit)).await?
    }

    async fn load_stored(&self, name: &Name, digest: &Digest) -> Result<Policy, Failure> {
        let digest = digest.clone();
        let component = self.policies.with_store(move |store| store.component(&digest)).await;
        let component = component.inspect_err(|_| self.count_failure())?;
        self.load(name, &component).await
    }

    async fn load(&self, name: &Name, component: &[u8]) -> Result<Policy, Failure> {
        let Policies { engine, compiler, cache, compiler_threads, .. } = self.policies;
        let load = async {
            if let Some(policy) = engine.load_cached(name.as_str(), component).await? {
                return Ok(policy);
            }
            compiler.compile(name, component, cache, *compiler_threads).await?;
            engine.load_cached(name.as_str(), component).await?.ok_or_else(|| {
                let cause = format!("{} cannot be written, or is full", cache.display());
                Failure::internal("the compiled policy was not kept", cause)
            })
        };
        load.await.inspect_err(|_| self.count_failure())
    }

    fn count_failure(&self) {
        self.policies.metrics.policy_failures.inc();
    }

    /// Searches that have begun hold a clone of the old version, and finish on it.
    fn serve(&self, name: &Name, policy: Policy) {
        let Policies { tenant, serving, metrics, .. } = self.policies;
        let digest = policy.id().digest.clone();
        let old = lock(serving).insert(name.clone(), policy);
        if old.is_none_or(|old| old.id().digest != digest) {
            metrics.policy_swaps.inc();
            tracing::info!(%tenant, policy = %name, digest, "policy in service");
        }
    }

    fn retire(&self, name: &Name) {
        let Policies { tenant, serving, .. } = self.policies;
        let old = lock(serving).remove(name);
        if old.is_some() {
            tracing::info!(%tenant, policy = %name, "policy removed");
        }
    }
}
