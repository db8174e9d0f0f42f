//! The routes that say how the server is.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;

use super::rights::Monitor;
use super::{HEALTH, METRICS, READY, Reply, body};
use crate::app::App;
use crate::failure::{Failure, Kind};
use crate::member::Readiness;
use crate::metrics;
use crate::name::Name;
use crate::roster::Bearer;

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

/// Whether the process answers.
#[utoipa::path(get, path = HEALTH, security(()),
    responses((status = OK, body = Health, description = "It does.")))]
pub(super) async fn health() -> Response {
    body::json(json!(Health { status: "ok" }))
}

#[derive(Serialize, ToSchema)]
struct Ready {
    /// `ok`, or `degraded` if a tenant or the store has a fault.
    status: &'static str,
    /// How many tenants are not ready.
    not_ready: usize,
    /// Those that the token may see: its own, or for an operator's or a monitor's, all.
    #[schema(value_type = BTreeMap<String, Readiness>)]
    tenants: BTreeMap<Name, Readiness>,
}

/// Whether the server is of use. It is 503 while it starts or stops, or if every tenant has a fault.
#[utoipa::path(get, path = READY, security(()),
    responses((status = OK, body = Ready, description = "It is, perhaps not for all.")))]
pub(super) async fn readiness(State(app): State<Arc<App>>, request: Request) -> Reply {
    let roster = app.roster();
    let mut tenants: BTreeMap<_, _> =
        roster.members.iter().map(|(name, member)| (name.clone(), member.readiness())).collect();
    // A tenant that is added later must not take the server from the others while it starts.
    let has_started = app.has_started(|| {
        let has_read = roster.stored.is_some() || !(app.registry.is_well() || tenants.is_empty());
        has_read && tenants.values().all(|tenant| tenant.has_started)
    });
    if !has_started || app.stopping.is_cancelled() {
        return Err(Failure::new(Kind::Starting, "the server is starting or stopping"));
    }
    let faulty = tenants.values().filter(|tenant| tenant.has_fault).count();
    let not_ready = tenants.values().filter(|tenant| !tenant.ready).count();
    let is_of_no_use = faulty > 0 && faulty == tenants.len();
    tenants.retain(|name, _| match request.extensions().get() {
        Some(Bearer::Tenant(member, _)) => member.name == *name,
        other => other.is_some(),
    });
    if is_of_no_use {
        let causes = tenants.iter().map(|(name, it)| format!("; {name}: {}", it.causes.join(", ")));
        let message = format!("no tenant is ready{}", causes.collect::<String>());
        return Err(Failure::new(Kind::Starting, message));
    }
    let status = if faulty == 0 && app.registry.is_well() { "ok" } else { "degraded" };
    Ok(body::json(json!(Ready { status, not_ready, tenants })))
}

/// Metrics for Prometheus. Needs one of `metrics_tokens`.
#[utoipa::path(get, path = METRICS, responses((status = OK, body = String,
    content_type = "application/openmetrics-text", description = "The metrics.")))]
pub(super) async fn metrics(_: Monitor, State(app): State<Arc<App>>) -> Reply {
    let text = metrics::text(app.roster(), app.metrics.clone());
    let text = text.map_err(|error| Failure::internal("no metrics", error))?;
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response())
}
