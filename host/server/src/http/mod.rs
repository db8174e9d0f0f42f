//! HTTP: which handler takes each request, behind the `guard` that all pass.

mod body;
mod connections;
mod guard;
mod mcp;
mod openapi;
mod routes;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{get, post, put};

use crate::app::App;
use crate::failure::{Failure, Kind};
pub(crate) use connections::serve;

/// For every body but a policy.
const BODY_BYTES: usize = 2 << 20;

const HEALTH: &str = "/healthz";
const READY: &str = "/readyz";
const METRICS: &str = "/metrics";
const POLICY: &str = "/v1/policies/{name}";

type Reply = Result<Response, Failure>;

pub(crate) fn routes(app: Arc<App>) -> Router {
    Router::new()
        .route("/v1/find", post(routes::find))
        .route("/v1/policies", get(routes::list_policies))
        .route(POLICY, put(routes::upload_policy).delete(routes::delete_policy))
        .route("/v1/policies/{name}/rollback", post(routes::roll_back_policy))
        .route("/mcp", post(mcp::post).with_state(Arc::<mcp::Endpoint>::default()))
        .route(HEALTH, get(routes::health))
        .route(READY, get(routes::readiness))
        .route(METRICS, get(routes::metrics))
        .route("/openapi.json", get(routes::openapi))
        .fallback(async || Failure::new(Kind::NotFound, "no such route; see /openapi.json"))
        .method_not_allowed_fallback(async || {
            Failure::new(Kind::MethodNotAllowed, "the route has no such method")
        })
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}
