//! All that belongs to one tenant, and the path of its searches.

mod bucket;
mod meter;
mod queue;
mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use codegrep::{Capability, Engine, EngineBuilder};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;

use crate::config::{self, Config};
use crate::failure::{Failure, Kind};
use crate::metrics::{Metrics, TenantMetrics};
use crate::models::Models;
use crate::name::Name;
use crate::policies::{Loaders, Policies};
use bucket::Bucket;
use meter::{Meter, Metered};
pub(crate) use queue::Place;
use queue::Queue;
pub(crate) use search::Question;

/// What to tell a client when nothing says how long it should wait.
const SOON: Duration = Duration::from_secs(1);

/// Requests that a tenant may have open besides its searches, such as uploads and cancellations.
const OTHER_REQUESTS: usize = 16;

pub(crate) struct Tenant {
    pub(crate) name: Name,
    pub(crate) policies: Policies,
    engine: Engine,
    repos: BTreeMap<String, Repo>,
    default_policy: Name,
    settings: BTreeMap<String, String>,
    capabilities: BTreeSet<Capability>,
    timeout: Duration,
    /// Threads of its own, so that its loops and scans stand in no other tenant's way.
    threads: Handle,
    open_requests: Arc<Semaphore>,
    rate: Option<Bucket>,
    meter: Meter,
    queue: Queue,
    metrics: TenantMetrics,
}

struct Repo {
    root: PathBuf,
    /// The server's own files under the root.
    hidden: Vec<PathBuf>,
}

/// What tenants are made from.
pub(crate) struct Commons<'a> {
    pub(crate) config: &'a Config,
    pub(crate) cache: PathBuf,
    pub(crate) metrics: &'a Metrics,
    pub(crate) models: Models<'a>,
    pub(crate) loaders: Loaders,
    pub(crate) slots: Arc<Semaphore>,
}

impl Tenant {
    pub(crate) fn new(name: &Name, threads: Handle, commons: &mut Commons) -> anyhow::Result<Self> {
        let config = &commons.config.tenants[name];
        let quotas = &config.quotas;
        let metrics = commons.metrics.of_tenant(name.as_str());
        let meter = Meter::new(quotas.tokens_per_minute, metrics.model_tokens.clone());
        let cache = commons.cache.join("tenants").join(name.as_str());

        let limits = config.limits.clone();
        let mut builder =
            Engine::builder().cache(Some(cache.clone())).limits(move |all| limits.apply(all));
        builder = config.deny.iter().fold(builder.global_ignore(false), EngineBuilder::deny);
        if let Some(model) = &config.model {
            let model = commons.models.language(model, name)?;
            builder = builder.model(Arc::new(Metered(model, meter.clone())));
        }
        if let Some(embedder) = &config.embedder {
            let embedder = commons.models.embedder(embedder, &cache)?;
            builder = builder.embedder(Arc::new(Metered(embedder, meter.clone())));
        }
        let engine = builder.build()?;
        // A wrong path or glob should show now, not at the first search.
        for (repo, root) in &config.repos {
            let opened = engine.open(root).with_context(|| format!("repository {repo}"))?;
            // Only what lies below a root can be hidden.
            let mut own = [&commons.config.store, &commons.cache].into_iter();
            let is_own = own.any(|own| own.canonicalize().is_ok_and(|own| own == opened.root()));
            anyhow::ensure!(!is_own, "repository {repo} is also the store or the cache");
        }

        let (running, waiting) = (quotas.concurrency.get().into(), quotas.queue.into());
        Ok(Self {
            name: name.clone(),
            policies: Policies::open(
                name,
                commons.config,
                engine.clone(),
                cache,
                &threads,
                commons.loaders.clone(),
                commons.metrics,
            )?,
            timeout: config.timeout_seconds.map_or(engine.timeout(), |seconds| seconds.0),
            engine,
            repos: repos(config, commons),
            default_policy: config.policy.clone(),
            settings: config.settings.clone(),
            capabilities: config.capabilities.clone(),
            threads,
            open_requests: Arc::new(Semaphore::new(running + waiting + OTHER_REQUESTS)),
            rate: quotas.requests_per_minute.map(Bucket::full),
            meter,
            queue: Queue::new(running, waiting, commons.slots.clone()),
            metrics,
        })
    }

    pub(crate) fn default_policy(&self) -> &Name {
        &self.default_policy
    }

    pub(crate) fn repo_names(&self) -> Vec<&str> {
        self.repos.keys().map(String::as_str).collect()
    }

    pub(crate) fn component_bytes(&self) -> usize {
        self.engine.limits().component_bytes
    }

    /// Counts a request of any kind as open, which bounds the bodies that are being read.
    pub(crate) fn open_request(&self) -> Result<OwnedSemaphorePermit, Failure> {
        if !self.policies.is_ready() {
            let starting = Failure::new(Kind::Starting, "the tenant's policies are still loading");
            return Err(Failure { retry_after: Some(SOON), ..starting });
        }
        let open = self.open_requests.clone().try_acquire_owned();
        open.map_err(|_| Failure::overloaded("the tenant has too many open requests", SOON))
    }

    /// Counts a search or an upload against the tenant's rate.
    pub(crate) fn charge_request(&self) -> Result<(), Failure> {
        let Some(rate) = &self.rate else { return Ok(()) };
        rate.take(1, Instant::now()).map_err(|wait| {
            Failure::overloaded("the tenant is over its rate (quota requests_per_minute)", wait)
        })
    }

    /// Lets a search into the queue.
    pub(crate) fn admit(&self) -> Result<Place, Failure> {
        let full = || Failure::overloaded("the tenant's queue is full (quota queue)", SOON);
        let place = self.queue.join().ok_or_else(full)?;
        self.charge_request()?;
        Ok(place)
    }

    /// Does `work` on the tenant's threads, and stops it if this future is dropped.
    pub(crate) async fn on_own_threads<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let mut task = JoinSet::new();
        task.spawn_on(work, &self.threads);
        let ended = task.join_next().await.expect("the set holds a task");
        // A panic's message may quote anything, so it stays out of the structured log.
        ended.unwrap_or_else(|_| Err(Failure::internal("the server failed", "a task panicked")))
    }
}

/// A repository may hold the server's files, and with them other tenants' policies and vectors.
fn repos(tenant: &config::Tenant, commons: &Commons) -> BTreeMap<String, Repo> {
    let config = commons.config;
    let watched = config.tenants.values().flat_map(|tenant| tenant.watch.values());
    let own_files: Vec<_> = [&config.file, &config.store, &commons.cache]
        .into_iter()
        .chain(watched)
        .map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()))
        .collect();
    let repo = |root: &PathBuf| {
        let real_root = root.canonicalize().unwrap_or_else(|_| root.clone());
        let hidden = own_files.iter().filter(|file| file.starts_with(&real_root));
        Repo { root: root.clone(), hidden: hidden.cloned().collect() }
    };
    tenant.repos.iter().map(|(name, root)| (name.clone(), repo(root))).collect()
}
