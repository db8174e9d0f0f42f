//! The tenants of a configuration, and the tokens that reach them.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::num::NonZero;
use std::sync::Arc;

use anyhow::Context;
use codegrep::support::folders;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, Quotas, Right};
use crate::metrics::Metrics;
use crate::models::Models;
use crate::policies::{BuiltIn, Compiler, Loaders};
use crate::tenant::{Commons, Tenant};
use crate::token::TokenHash;

/// Whom a token stands for.
#[derive(Clone)]
pub(crate) enum Bearer {
    Tenant(Arc<Tenant>, BTreeSet<Right>),
    Monitor,
}

/// What the routes share.
pub(crate) struct App {
    pub(crate) config: Config,
    pub(crate) tenants: Vec<Arc<Tenant>>,
    pub(crate) bearers: HashMap<TokenHash, Bearer>,
    pub(crate) metrics: Metrics,
    pub(crate) stopping: CancellationToken,
}

impl App {
    /// The tenants' threads go to `runtimes`, since a runtime cannot be dropped inside another.
    pub(crate) fn new(config: Config, runtimes: &mut Vec<Runtime>) -> anyhow::Result<Self> {
        let cache = config.cache.clone().or_else(folders::cache);
        let cache = cache.context("there is no home folder, so the configuration needs `cache`")?;
        std::fs::create_dir_all(&cache)
            .with_context(|| format!("cannot make the cache {}", cache.display()))?;
        let metrics = Metrics::new();
        let mut commons = Commons {
            config: &config,
            metrics: &metrics,
            models: Models::new(&config.models),
            loaders: Loaders {
                built_in: Arc::new(BuiltIn::new(cache.clone())?),
                compiler: Compiler::new(&config.server, (cores() / 4).max(2)),
            },
            slots: Arc::new(Semaphore::new(config.server.concurrency.get().into())),
            cache,
        };
        let mut tenants = Vec::new();
        let mut bearers: HashMap<_, _> =
            config.metrics_tokens.iter().map(|hash| (hash.clone(), Bearer::Monitor)).collect();
        for (name, settings) in &config.tenants {
            let runtime = tenant_threads(&settings.quotas, config.tenants.len())?;
            let tenant = Tenant::new(name, runtime.handle().clone(), &mut commons);
            let tenant = Arc::new(tenant.with_context(|| format!("tenant {name}"))?);
            for token in &settings.tokens {
                let bearer = Bearer::Tenant(tenant.clone(), token.rights.clone());
                bearers.insert(token.hash.clone(), bearer);
            }
            runtimes.push(runtime);
            tenants.push(tenant);
        }
        Ok(Self { config, tenants, bearers, metrics, stopping: CancellationToken::new() })
    }

    pub(crate) fn is_ready(&self) -> bool {
        !self.stopping.is_cancelled() && self.tenants.iter().all(|it| it.policies.is_ready())
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// Unless it is alone, a tenant's policies can keep only half of the cores busy.
fn tenant_threads(quotas: &Quotas, tenants: usize) -> io::Result<Runtime> {
    let concurrency = usize::from(quotas.concurrency.get());
    let share = if tenants == 1 { cores() } else { cores() / 2 };
    Builder::new_multi_thread()
        .worker_threads(quotas.threads.map_or(share.clamp(1, concurrency), |n| n.get().into()))
        // Bounds the scans that are still winding down after their searches were cancelled.
        .max_blocking_threads(concurrency * 2)
        .thread_name("tenant")
        .enable_all()
        .build()
}
