//! HTTP: which handler takes each request, behind the `guard` that all pass.

mod body;
mod connections;
mod guard;
mod mcp;
mod openapi;
mod operator;
mod policies;
mod probes;
mod rights;
mod searches;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{delete, get, post, put};

use crate::app::App;
use crate::failure::{Failure, Kind};
pub(crate) use connections::serve;

/// For every body but a policy.
const BODY_BYTES: usize = 2 << 20;

const HEALTH: &str = "/healthz";
const READY: &str = "/readyz";
const METRICS: &str = "/metrics";
const DEBUG: &str = "/v1/debug";
const POLICY: &str = "/v1/policies/{name}";
const CANDIDATE: &str = "/v1/policies/{name}/candidate";
const TENANT: &str = "/v1/tenants/{tenant}";
const REPO: &str = "/v1/tenants/{tenant}/repos/{repo}";

type Reply = Result<Response, Failure>;

pub(crate) fn routes(app: Arc<App>) -> Router {
    Router::new()
        .route("/v1/find", post(searches::find))
        .route(DEBUG, post(searches::debug))
        .route("/mcp", post(mcp::post).with_state(Arc::<mcp::Endpoint>::default()))
        .route("/v1/policies", get(policies::list))
        .route(POLICY, put(policies::upload).delete(policies::delete))
        .route("/v1/policies/{name}/rollback", post(policies::roll_back))
        .route(CANDIDATE, put(policies::start_trial).delete(policies::end_trial))
        .route("/v1/policies/{name}/promote", post(policies::promote))
        .route("/v1/tenants", get(operator::list))
        .route(TENANT, get(operator::show).put(operator::put).delete(operator::delete))
        .route(REPO, put(operator::put_repo).delete(operator::delete_repo))
        .route("/v1/tenants/{tenant}/tokens", post(operator::make_token))
        .route("/v1/tenants/{tenant}/tokens/{hash}", delete(operator::revoke_token))
        .route("/v1/tenants/{tenant}/quotas", put(operator::put_quotas))
        .route(HEALTH, get(probes::health))
        .route(READY, get(probes::readiness))
        .route(METRICS, get(probes::metrics))
        .route("/openapi.json", get(openapi::document))
        .fallback(async || Failure::new(Kind::NotFound, "no such route; see /openapi.json"))
        .method_not_allowed_fallback(async || {
            Failure::new(Kind::MethodNotAllowed, "the route has no such method")
        })
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}
