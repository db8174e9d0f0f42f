//! What lasts as long as the server, and how it comes by new settings.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use codegrep::support::system::lock;
use codegrep::support::{digest, folders};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::metrics::TenantMetrics;
use crate::models::Models;
use crate::policies::{BuiltIn, Compiler};
use crate::registry::Registry;
use crate::roster::Roster;
use crate::store::Shelf;

/// A request waits no longer for the store, and then goes by what was last read.
const STORE_PATIENCE: Duration = Duration::from_secs(2);

/// What the routes share.
pub(crate) struct App {
    pub(crate) commons: Arc<Commons>,
    pub(crate) registry: Registry,
    roster: Mutex<Arc<Roster>>,
    /// For the requests that are no tenant's.
    pub(crate) metrics: Arc<TenantMetrics>,
    has_started: AtomicBool,
    pub(crate) stopping: CancellationToken,
}

/// What all tenants share.
pub(crate) struct Commons {
    pub(crate) store: Shelf,
    pub(crate) cache: PathBuf,
    /// Where the caches of the store's tenants lie. Servers with other stores may have the same cache.
    pub(crate) stored_caches: PathBuf,
    pub(crate) models: Models,
    pub(crate) built_in: Arc<BuiltIn>,
    pub(crate) compiler: Compiler,
    pub(crate) slots: Arc<Semaphore>,
}

impl App {
    pub(crate) fn new(config: Config) -> anyhow::Result<Self> {
        let cache = config.cache.clone().or_else(folders::cache);
        let cache = cache.context("there is no home folder, so the configuration needs `cache`")?;
        std::fs::create_dir_all(&cache)
            .with_context(|| format!("cannot make the cache {}", cache.display()))?;
        let store = Shelf::of_all(&config)?;
        let of_store = digest(store.to_string().as_bytes()).replace(':', "-");
        let commons = Arc::new(Commons {
            stored_caches: cache.join("stores").join(of_store),
            models: Models::default(),
            built_in: Arc::new(BuiltIn::new(cache.clone())?),
            compiler: Compiler::new((cores() / 4).max(2)),
            slots: Arc::new(Semaphore::new(config.server.concurrency.get().into())),
            store,
            cache,
        });
        commons.compiler.configure(&config.server);
        Ok(Self {
            registry: Registry::new(&commons.store),
            roster: Mutex::new(Arc::new(Roster::new(Arc::new(config), None, None, &commons))),
            commons,
            metrics: Arc::default(),
            has_started: AtomicBool::new(false),
            stopping: CancellationToken::new(),
        })
    }

    pub(crate) fn roster(&self) -> Arc<Roster> {
        lock(&self.roster).clone()
    }

    /// Once that is so, it stays so.
    pub(crate) fn has_started(&self, is_so_now: impl FnOnce() -> bool) -> bool {
        let has_started = self.has_started.load(Ordering::Relaxed) || is_so_now();
        self.has_started.fetch_or(has_started, Ordering::Relaxed);
        has_started
    }

    /// The roster, with every change to the store's tenants that any server has acknowledged.
    pub(crate) async fn fresh_roster(self: &Arc<Self>) -> Arc<Roster> {
        let (app, age) = (self.clone(), self.allowed_age());
        let reading = tokio::spawn(async move { app.read_registry(age, false).await });
        if self.registry.is_well() {
            let _ = tokio::time::timeout(STORE_PATIENCE, reading).await;
        } else {
            reading.abort();
        }
        self.roster()
    }

    /// How old this server's copy of the registry may be when a request uses it. A change is
    /// acknowledged only after so long.
    pub(crate) fn allowed_age(&self) -> Duration {
        if self.commons.store.is_near() {
            return Duration::ZERO;
        }
        self.roster().config.server.poll_seconds.0
    }

    pub(crate) async fn read_registry(&self, allowed_age: Duration, is_poll: bool) {
        let adopt = |stored| {
            let mut roster = lock(&self.roster);
            let new =
                Roster::new(roster.config.clone(), Some(stored), Some(&roster), &self.commons);
            *roster = Arc::new(new);
        };
        self.registry.read(allowed_age, is_poll, adopt).await;
    }

    /// Reads the file again. If it is bad, the old one serves on.
    pub(crate) async fn reload(&self) {
        let running = self.roster().config.clone();
        let file = running.file.clone();
        let read = async { tokio::task::spawn_blocking(move || Config::read(&file)).await? }.await;
        let mut config = match read {
            Ok(config) => config,
            Err(error) => {
                return tracing::error!(cause = format!("{error:#}"), "configuration refused");
            }
        };
        for setting in config.keep_fixed(&running) {
            tracing::warn!(setting, "this change takes a restart");
        }
        self.commons.compiler.configure(&config.server);
        let [before, now] = [&*running, &config].map(|it| it.server.concurrency.get());
        self.commons.slots.add_permits(now.saturating_sub(before).into());
        let surplus =
            self.commons.slots.clone().acquire_many_owned(before.saturating_sub(now).into());
        tokio::spawn(async { surplus.await.map(|permits| permits.forget()) });

        let mut roster = lock(&self.roster);
        let new =
            Roster::new(Arc::new(config), roster.stored.clone(), Some(&roster), &self.commons);
        *roster = Arc::new(new);
        tracing::info!("configuration reloaded");
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}
