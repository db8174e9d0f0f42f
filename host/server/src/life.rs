//! Starts a server, and stops it.

use std::io;
use std::sync::Arc;

use anyhow::Context;
use futures::future::try_join_all;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::app::App;
use crate::config::Config;
use crate::http;
use crate::policies::Follower;
use crate::tenant::Tenant;

/// Serves until the process is told to stop. Logs go to standard error.
pub fn run(config: Config) -> anyhow::Result<()> {
    start_logging();
    codegrep::support::allow_more_open_files();
    let mut runtimes = Vec::new();
    let served = App::new(config, &mut runtimes).and_then(|app| {
        let front = Builder::new_multi_thread().thread_name("http").enable_all().build()?;
        let served = front.block_on(serve(Arc::new(app)));
        runtimes.push(front);
        served
    });
    // A scan that was cancelled may still be winding down.
    runtimes.into_iter().for_each(Runtime::shutdown_background);
    served
}

async fn serve(app: Arc<App>) -> anyhow::Result<()> {
    let mut signals = Signals::new()?;
    let address = app.config.listen;
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address = %listener.local_addr()?, "listening");

    let server = &app.config.server;
    let routes = http::routes(app.clone());
    let serving = http::serve(listener, routes, server.connections.get().into(), &app.stopping);
    let out_of_patience = async {
        signals.next().await;
        tracing::info!("stopping");
        app.stopping.cancel();
        let _ = tokio::time::timeout(server.stop_seconds.0, signals.next()).await;
    };
    let following = try_join_all(app.tenants.iter().map(|tenant| follow(&app, tenant)));
    tokio::select! {
        () = serving => tracing::info!("stopped"),
        () = out_of_patience => tracing::warn!("stopped with requests still open"),
        Err(error) = following => return Err(error),
    }
    Ok(())
}

/// Loads a tenant's policies and keeps them current. It ends only if the start fails.
async fn follow(app: &App, tenant: &Tenant) -> anyhow::Result<()> {
    let (name, policy) = (&tenant.name, tenant.default_policy());
    let follower = Follower::start(&tenant.policies, &app.config.tenants[name].watch).await;
    let follower = follower.with_context(|| format!("tenant {name}"))?;
    // It may be uploaded later.
    if let Err(failure) = tenant.policies.get(policy).await {
        tracing::warn!(tenant = %name, %policy, cause = failure.message, "no default policy");
    }
    follower.follow(app.config.server.poll_seconds.0).await;
    Ok(())
}

/// Only this crate's events are kept, since a library's may quote a request.
fn start_logging() {
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false)
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(io::stderr);
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    tracing_subscriber::registry().with(lines).with(own).init();
}

/// The requests to stop: SIGTERM and SIGINT, or Ctrl-C.
struct Signals {
    #[cfg(unix)]
    streams: [tokio::signal::unix::Signal; 2],
}

impl Signals {
    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { streams: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?] })
    }

    #[cfg(unix)]
    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.streams;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }

    #[cfg(not(unix))]
    fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    #[cfg(not(unix))]
    async fn next(&mut self) {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}
