//! All that belongs to one tenant, and the path of its searches.

mod bucket;
mod debug;
mod meter;
mod plan;
mod queue;
mod repos;
mod search;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use codegrep::{Engine, EngineBuilder, ErrorKind};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;

use crate::app::Commons;
use crate::failure::Failure;
use crate::metrics::TenantMetrics;
use crate::name::Name;
use crate::policies::Policies;
use bucket::Bucket;
pub(crate) use debug::Debugged;
use meter::{Meter, Metered};
pub(crate) use plan::Plan;
pub(crate) use queue::Place;
use queue::Queue;
use repos::Repos;
pub(crate) use search::Question;

/// What to tell a client when nothing says how long it should wait.
pub(crate) const SOON: Duration = Duration::from_secs(1);

/// How many requests of each kind a tenant may have open, besides its searches.
const OTHER_REQUESTS: usize = 16;
const UPLOADS: usize = 64;

/// The kinds of request. Each has room of its own, so that stalled ones hold up no others.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Search,
    Manage,
    Upload,
}

/// A tenant under one [`Plan`].
pub(crate) struct Tenant {
    plan: Arc<Plan>,
    pub(crate) repos: Repos,
    pub(crate) policies: Arc<Policies>,
    works: Arc<Works>,
    metrics: Arc<TenantMetrics>,
}

/// What outlasts a change of repositories or settings.
struct Works {
    engine: Engine,
    /// Threads of its own, so that its loops and scans stand in no other tenant's way.
    threads: Option<Runtime>,
    open_requests: [Arc<Semaphore>; 3],
    /// The bytes of the components that are being uploaded.
    upload_room: Arc<Semaphore>,
    /// One run in shadow at a time, so that those never take a search's slot.
    shadow: Arc<Semaphore>,
    rate: Option<Bucket>,
    meter: Meter,
    queue: Queue,
}

impl Tenant {
    /// It blocks while a model loads.
    pub(crate) fn new(
        plan: Arc<Plan>,
        before: Option<&Self>,
        commons: Arc<Commons>,
        metrics: Arc<TenantMetrics>,
    ) -> anyhow::Result<Self> {
        if let Some(refusal) = &plan.refusal {
            bail!("{refusal}");
        }
        let (works, policies) = match before {
            Some(before) if before.plan.has_the_works_of(&plan) => {
                (before.works.clone(), before.policies.clone())
            }
            _ => {
                let works = Works::new(&plan, &commons, &metrics)?;
                let (engine, before) = (works.engine.clone(), before.map(|it| &*it.policies));
                let policies = Policies::new(&plan, engine, commons, metrics.clone(), before);
                (Arc::new(works), Arc::new(policies))
            }
        };
        Ok(Self { repos: Repos(plan.clone()), plan, policies, works, metrics })
    }

    pub(crate) fn name(&self) -> &Name {
        &self.plan.name
    }

    pub(crate) fn default_policy(&self) -> &Name {
        &self.plan.settings.policy
    }

    /// The most bytes of one component, and the room for all that are being uploaded.
    pub(crate) fn upload_room(&self) -> (usize, &Arc<Semaphore>) {
        (self.works.engine.limits().component_bytes, &self.works.upload_room)
    }

    /// Counts a request as open, which bounds the bodies that are being read.
    pub(crate) fn open_request(&self, lane: Lane) -> Result<OwnedSemaphorePermit, Failure> {
        let open = self.works.open_requests[lane as usize].clone().try_acquire_owned();
        open.map_err(|_| Failure::overloaded("the tenant has too many such requests open", SOON))
    }

    /// Counts a search or an upload against the tenant's rate.
    pub(crate) fn charge_request(&self) -> Result<(), Failure> {
        let Some(rate) = &self.works.rate else { return Ok(()) };
        rate.take(1, Instant::now()).map_err(|wait| {
            Failure::overloaded("the tenant is over its rate (quota requests_per_minute)", wait)
        })
    }

    /// Lets a search into the queue.
    pub(crate) fn admit(&self) -> Result<Place, Failure> {
        let full = || Failure::overloaded("the tenant's queue is full (quota queue)", SOON);
        let place = self.works.queue.join().ok_or_else(full)?;
        self.charge_request()?;
        Ok(place)
    }

    /// Does `work` on the tenant's threads, and stops it if this future is dropped.
    pub(crate) async fn on_own_threads<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Failure>> + Send + 'static,
    ) -> Result<T, Failure> {
        let mut task = JoinSet::new();
        task.spawn_on(work, self.works.threads().handle());
        let ended = task.join_next().await.expect("the set holds a task");
        // A panic's message may quote anything, so it stays out of the structured log.
        ended.unwrap_or_else(|_| Err(Failure::internal("the server failed", "a task panicked")))
    }
}

impl Works {
    fn new(plan: &Plan, commons: &Commons, metrics: &TenantMetrics) -> anyhow::Result<Self> {
        let (settings, quotas) = (&plan.settings, &plan.settings.quotas);
        let meter = Meter::new(quotas.tokens_per_minute, metrics.model_tokens.clone());
        let limits = settings.limits.clone();
        let mut builder = Engine::builder()
            .cache(Some(plan.cache.clone()))
            .cache_bytes(quotas.cache_bytes.get())
            .limits(move |all| limits.apply(all));
        builder = settings.deny.iter().fold(builder.global_ignore(false), EngineBuilder::deny);
        if let Some((name, model)) = settings.model.as_ref().zip(plan.model.as_ref()) {
            let model = commons.models.language(model, &plan.shelf);
            let model = model.with_context(|| format!("cannot load the model {name}"))?;
            builder = builder.model(Arc::new(Metered(model, meter.clone())));
        }
        if let Some((name, model)) = settings.embedder.as_ref().zip(plan.embedder.as_ref()) {
            let embedder = crate::models::embedder(model, &plan.cache);
            let embedder = embedder.with_context(|| format!("cannot load the embedder {name}"))?;
            builder = builder.embedder(Arc::new(Metered(embedder, meter.clone())));
        }
        let engine = builder.build()?;
        check_deny(&engine)?;

        let (running, waiting) = (usize::from(quotas.concurrency.get()), usize::from(quotas.queue));
        let threads = Builder::new_multi_thread()
            .worker_threads(plan.threads)
            // Bounds the scans that are still winding down after their searches were cancelled.
            .max_blocking_threads(running * 2 + 2)
            .thread_name("tenant")
            .enable_all()
            .build()?;
        let room = |count: usize| Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)));
        Ok(Self {
            threads: Some(threads),
            open_requests: [running + waiting + OTHER_REQUESTS, OTHER_REQUESTS, UPLOADS].map(room),
            upload_room: room(engine.limits().component_bytes.saturating_mul(2)),
            shadow: room(1),
            rate: quotas.requests_per_minute.map(Bucket::full),
            queue: Queue::new(running, waiting, commons.slots.clone()),
            meter,
            engine,
        })
    }

    fn threads(&self) -> &Runtime {
        self.threads.as_ref().expect("they last until the drop")
    }
}

/// A wrong glob should show now, and not at the first search. Any folder brings it out.
pub(crate) fn check_deny(engine: &Engine) -> Result<(), codegrep::Error> {
    let folder = tempfile::tempdir().ok();
    let error = folder.and_then(|folder| engine.open(folder.path()).err());
    error.filter(|error| error.kind() == ErrorKind::Input).map_or(Ok(()), Err)
}

impl Drop for Works {
    /// Plainly dropped, a runtime would wait for its threads, and this may be one of them.
    fn drop(&mut self) {
        self.threads.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
