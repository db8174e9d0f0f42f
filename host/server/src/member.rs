//! Keeps one tenant as its settings say, through changes and faults, which so stay its own.

use std::sync::Arc;
use std::time::Duration;

use codegrep::ErrorKind;
use serde::Serialize;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::app::Commons;
use crate::failure::{Failure, Kind};
use crate::metrics::TenantMetrics;
use crate::name::Name;
use crate::policies::Follower;
use crate::tenant::{Plan, SOON, Tenant};

/// How long a request waits for its tenant to start, or to take new settings.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(30);
/// The cause may name the server's paths.
const CANNOT_START: &str = "it cannot start with its settings; the server's log says why";

/// The tenant ends once this is dropped.
pub(crate) struct Member {
    pub(crate) name: Name,
    pub(crate) metrics: Arc<TenantMetrics>,
    plan: watch::Sender<Arc<Plan>>,
    state: watch::Receiver<Option<State>>,
}

#[derive(Clone)]
struct State {
    plan: Arc<Plan>,
    /// `None` if it cannot start.
    tenant: Option<Arc<Tenant>>,
    faults: Vec<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct Readiness {
    pub(crate) ready: bool,
    /// Why not.
    pub(crate) causes: Vec<String>,
    #[serde(skip)]
    pub(crate) has_started: bool,
    /// A default policy that is yet to be uploaded is none.
    #[serde(skip)]
    pub(crate) has_fault: bool,
}

struct Keeper {
    plan: watch::Receiver<Arc<Plan>>,
    state: watch::Sender<Option<State>>,
    commons: Arc<Commons>,
    metrics: Arc<TenantMetrics>,
}

impl Member {
    pub(crate) fn start(plan: Plan, commons: Arc<Commons>) -> Arc<Self> {
        let (name, metrics) = (plan.name.clone(), Arc::new(TenantMetrics::default()));
        let ((plan, plans), (states, state)) = (watch::channel(plan.into()), watch::channel(None));
        tokio::spawn(
            Keeper { plan: plans, state: states, commons, metrics: metrics.clone() }.run(),
        );
        Arc::new(Self { name, metrics, plan, state })
    }

    pub(crate) fn plan(&self) -> Arc<Plan> {
        self.plan.borrow().clone()
    }

    pub(crate) fn following(self: &Arc<Self>, plan: Plan) -> Arc<Self> {
        if *self.plan() != plan {
            self.plan.send_replace(plan.into());
        }
        self.clone()
    }

    /// The tenant under its latest settings, so that what they take away is gone at once.
    pub(crate) async fn tenant(&self) -> Result<Arc<Tenant>, Failure> {
        let is_latest = |state: &Option<State>| {
            state.as_ref().is_some_and(|it| Arc::ptr_eq(&it.plan, &self.plan()))
        };
        let mut state = self.state.clone();
        let Ok(Ok(state)) = timeout(PATIENCE, state.wait_for(is_latest)).await else {
            let starting = Failure::new(Kind::Starting, "the tenant is still starting");
            return Err(Failure { retry_after: Some(SOON), ..starting });
        };
        let broken = || {
            Failure::new(
                Kind::Library(ErrorKind::Io),
                format!("the tenant is down: {CANNOT_START}"),
            )
        };
        state.as_ref().and_then(|state| state.tenant.clone()).ok_or_else(broken)
    }

    /// As it is now, whatever it is about to become.
    pub(crate) fn running(&self) -> Option<Arc<Tenant>> {
        self.state.borrow().as_ref()?.tenant.clone()
    }

    pub(crate) fn readiness(&self) -> Readiness {
        let Some(State { plan, tenant, faults: mut causes }) = self.state.borrow().clone() else {
            let causes = vec!["it is starting".to_owned()];
            return Readiness { ready: false, causes, has_started: false, has_fault: false };
        };
        let (has_fault, policy) = (!causes.is_empty(), &plan.settings.policy);
        if !has_fault && tenant.is_some_and(|tenant| !tenant.policies.has(policy)) {
            causes.push(format!("its default policy `{policy}` has not been uploaded"));
        }
        Readiness { ready: causes.is_empty(), causes, has_started: true, has_fault }
    }
}

impl Keeper {
    async fn run(mut self) {
        let mut changes = self.plan.clone();
        loop {
            let plan = changes.borrow_and_update().clone();
            tokio::select! {
                changed = changes.changed() => if changed.is_err() { break },
                () = self.keep(plan) => {}
            }
        }
        self.clear_away().await;
    }

    /// It ends only to be tried again.
    async fn keep(&self, plan: Arc<Plan>) {
        let before = self.state.borrow().as_ref().and_then(|state| state.tenant.clone());
        let has_served = before.is_some();
        let (wanted, commons, metrics) = (plan.clone(), self.commons.clone(), self.metrics.clone());
        let making =
            spawn_blocking(move || Tenant::new(wanted, before.as_deref(), commons, metrics));
        let tenant = match async { making.await? }.await {
            Ok(tenant) => Arc::new(tenant),
            Err(error) => {
                let (tenant, cause) = (&plan.name, format!("{error:#}"));
                tracing::error!(%tenant, cause, "tenant not started");
                self.tell(&plan, None, vec![CANNOT_START.to_owned()]);
                return sleep(RETRY).await;
            }
        };
        if has_served {
            let faults =
                self.state.borrow().iter().flat_map(|state| state.faults.clone()).collect();
            self.tell(&plan, Some(&tenant), faults);
        }
        let mut follower = Follower::new(&tenant.policies, &plan.settings.watch).await;
        loop {
            let faults = [follower.poll().await, tenant.repos.faults().await].concat();
            self.tell(&plan, Some(&tenant), faults);
            sleep(plan.poll).await;
        }
    }

    fn tell(&self, plan: &Arc<Plan>, tenant: Option<&Arc<Tenant>>, faults: Vec<String>) {
        let state = State { plan: plan.clone(), tenant: tenant.cloned(), faults: faults.clone() };
        let before = self.state.send_replace(Some(state)).map(|state| state.faults);
        for cause in faults.iter().filter(|fault| before.iter().flatten().all(|old| old != *fault))
        {
            tracing::warn!(tenant = %plan.name, cause, "tenant not ready");
        }
    }

    /// A tenant of the file may come back, and so keeps its cache.
    async fn clear_away(&mut self) {
        let plan = self.plan.borrow().clone();
        let tenant = self.state.send_replace(None).and_then(|state| state.tenant);
        let tenant = tenant.map(|tenant| Arc::downgrade(&tenant));
        // Its searches would fill the cache again.
        while tenant.as_ref().is_some_and(|tenant| tenant.strong_count() > 0) {
            sleep(SOON).await;
        }
        if plan.cache.starts_with(&self.commons.stored_caches) {
            let _ = tokio::fs::remove_dir_all(&plan.cache).await;
        }
        tracing::info!(tenant = %plan.name, "tenant removed");
    }
}
