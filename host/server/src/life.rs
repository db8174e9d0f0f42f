//! Starts a server, keeps its settings current, and stops it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::time::{sleep, timeout};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::app::App;
use crate::config::Config;
use crate::stamp::Watch;
use crate::{http, telemetry};

/// Serves until the process is told to stop. Logs go to standard error.
///
/// Call it before the process has other threads.
pub fn run(config: Config) -> anyhow::Result<()> {
    // SAFETY: no other thread runs yet. A model that loads later would set these beside them.
    #[allow(unsafe_code)]
    unsafe {
        std::env::set_var("ORT_DISABLE_TELEMETRY", "1");
        const PLAIN_ATTENTION: &str = "ORT_GQA_DISABLE_FLASH_ATTENTION";
        if std::env::var_os(PLAIN_ATTENTION).is_none() {
            std::env::set_var(PLAIN_ATTENTION, "1");
        }
    }
    start_logging();
    codegrep::support::allow_more_open_files();
    #[allow(deprecated, reason = "the other provider needs a larger C toolchain to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let spans = telemetry::start().context("cannot export to OpenTelemetry")?;
    let front = Builder::new_multi_thread().thread_name("http").enable_all().build()?;
    let served = front.block_on(serve(config));
    // A scan that was cancelled may still be winding down.
    front.shutdown_background();
    spans.inspect(|spans| drop(spans.shutdown()));
    served
}

async fn serve(config: Config) -> anyhow::Result<()> {
    let (mut stops, mut hangups) = (Signals::of_stop()?, Signals::of_reload()?);
    let mut file = Watch::start(config.file.clone()).await;
    let (address, connections) = (config.listen, config.server.connections.get().into());
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let app = Arc::new(App::new(config)?);
    tracing::info!(address = %listener.local_addr()?, "listening");

    let poll = || sleep(app.roster().config.server.poll_seconds.0);
    let serving = http::serve(listener, http::routes(app.clone()), connections, &app.stopping);
    let out_of_patience = async {
        stops.next().await;
        tracing::info!("stopping");
        app.stopping.cancel();
        let _ = timeout(app.roster().config.server.stop_seconds.0, stops.next()).await;
    };
    let reloading = async {
        loop {
            tokio::select! {
                () = hangups.next() => file = Watch::start(file.path).await,
                () = poll() => if !file.has_settled_anew().await { continue },
            }
            app.reload().await;
        }
    };
    let following = async {
        app.read_registry(Duration::ZERO, true).await;
        sweep_caches(&app).await;
        loop {
            poll().await;
            app.read_registry(Duration::ZERO, true).await;
        }
    };
    tokio::select! {
        () = serving => tracing::info!("stopped"),
        () = out_of_patience => tracing::warn!("stopped with requests still open"),
        () = reloading => {}
        () = following => {}
    }
    Ok(())
}

/// Removes the caches of tenants that were removed while this server was down.
async fn sweep_caches(app: &App) {
    let Ok(mut caches) = tokio::fs::read_dir(&app.commons.stored_caches).await else { return };
    while let Ok(Some(cache)) = caches.next_entry().await {
        // Another server may share this cache, and have made the tenant a moment ago.
        let is_stored = || {
            let stored = app.roster().stored.clone();
            stored
                .is_none_or(|all| all.iter().any(|(name, it)| cache.file_name() == *it.shelf(name)))
        };
        if !is_stored() {
            app.read_registry(Duration::ZERO, false).await;
        }
        if !is_stored() {
            let _ = tokio::fs::remove_dir_all(cache.path()).await;
        }
    }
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

#[cfg(unix)]
struct Signals(Vec<tokio::signal::unix::Signal>);

#[cfg(unix)]
impl Signals {
    fn of_stop() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(vec![signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    fn of_reload() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(vec![signal(SignalKind::hangup())?]))
    }

    async fn next(&mut self) {
        futures::future::select_all(self.0.iter_mut().map(|it| Box::pin(it.recv()))).await;
    }
}

/// Only Ctrl-C, which stops.
#[cfg(not(unix))]
struct Signals(bool);

#[cfg(not(unix))]
impl Signals {
    fn of_stop() -> io::Result<Self> {
        Ok(Self(true))
    }

    fn of_reload() -> io::Result<Self> {
        Ok(Self(false))
    }

    async fn next(&mut self) {
        if !self.0 || tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}
