//! What each route does, and what the OpenAPI document says of it.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use codegrep::{Answer, Policy};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::guard::{Manager, Monitor, Searcher};
use super::openapi::DOCUMENT;
use super::{BODY_BYTES, HEALTH, METRICS, POLICY, READY, Reply, body};
use crate::app::App;
use crate::failure::{Failure, Kind};
use crate::name::Name;
use crate::policies::{Digest, Stored};
use crate::tenant::Question;

type NameInPath = Result<Path<String>, PathRejection>;

/// Search a repository. Needs the right `search`.
#[utoipa::path(post, path = "/v1/find", request_body = Question,
    responses((status = OK, body = Answer, description = "The answer, whatever its status.")))]
pub(super) async fn find(Searcher(tenant, _open): Searcher, body: Body) -> Reply {
    let place = Arc::new(tenant.admit()?);
    let question = body::parse(&body::read(body, BODY_BYTES).await?)?;
    Ok(body::json(json!(tenant.search(place, question, drop).await?)))
}

#[derive(Serialize, ToSchema)]
struct PolicyList {
    default: Name,
    built_in: Vec<&'static str>,
    stored: Vec<Stored>,
}

/// List the tenant's policies. Needs the right `manage`.
#[utoipa::path(get, path = "/v1/policies", operation_id = "listPolicies",
    responses((status = OK, body = PolicyList, description = "The policies.")))]
pub(super) async fn list_policies(Manager(tenant, _open): Manager) -> Reply {
    Ok(body::json(json!(PolicyList {
        default: tenant.default_policy().clone(),
        built_in: Policy::built_in_names().collect(),
        stored: tenant.policies.list().await?,
    })))
}

/// Compile, store and serve a component. Needs the right `manage`.
#[utoipa::path(put, path = POLICY, operation_id = "uploadPolicy", params(("name" = Name, Path)),
    request_body(content_type = "application/wasm"),
    responses((status = OK, body = Stored, description = "The policy as it now stands.")))]
pub(super) async fn upload_policy(
    Manager(tenant, _open): Manager,
    name: NameInPath,
    body: Body,
) -> Reply {
    let name = policy_name(name)?;
    tenant.charge_request()?;
    let owner = tenant.clone();
    let uploading = tenant.on_own_threads(async move {
        // The body is read in its turn, so that a tenant has one in memory at a time.
        let change = owner.policies.change().await;
        let component = body::read(body, owner.component_bytes()).await?;
        change.upload(name, component).await
    });
    Ok(body::json(json!(uploading.await?)))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rollback {
    digest: Option<Digest>,
}

/// Go back one version, or to `digest`, and drop the later ones. Needs the right `manage`.
#[utoipa::path(post, path = "/v1/policies/{name}/rollback", operation_id = "rollBackPolicy",
    params(("name" = Name, Path)), request_body = Option<Rollback>,
    responses((status = OK, body = Stored, description = "The policy as it now stands.")))]
pub(super) async fn roll_back_policy(
    Manager(tenant, _open): Manager,
    name: NameInPath,
    body: Body,
) -> Reply {
    let name = policy_name(name)?;
    let body = body::read(body, BODY_BYTES).await?;
    let to = if body.is_empty() { Rollback::default() } else { body::parse(&body)? };
    let stored = tenant.policies.change().await.roll_back(name, to.digest).await?;
    Ok(body::json(json!(stored)))
}

/// Delete a policy and all its versions. Needs the right `manage`.
#[utoipa::path(delete, path = POLICY, operation_id = "deletePolicy", params(("name" = Name, Path)),
    responses((status = NO_CONTENT, description = "It is deleted.")))]
pub(super) async fn delete_policy(Manager(tenant, _open): Manager, name: NameInPath) -> Reply {
    let name = policy_name(name)?;
    tenant.policies.change().await.delete(name).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

fn policy_name(name: NameInPath) -> Result<Name, Failure> {
    Name::try_from(name.map(|Path(name)| name).unwrap_or_default()).map_err(Failure::input)
}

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

/// Whether every tenant's policies are loaded. If not, the status is 503.
#[utoipa::path(get, path = READY, security(()),
    responses((status = OK, body = Health, description = "They are.")))]
pub(super) async fn readiness(State(app): State<Arc<App>>) -> Reply {
    if !app.is_ready() {
        return Err(Failure::new(Kind::Starting, "the server is starting or stopping"));
    }
    Ok(health().await)
}

/// Metrics for Prometheus. Needs one of `metrics_tokens`.
#[utoipa::path(get, path = METRICS, responses((status = OK, body = String,
    content_type = "application/openmetrics-text", description = "The metrics.")))]
pub(super) async fn metrics(_: Monitor, State(app): State<Arc<App>>) -> Reply {
    let text = app.metrics.text().map_err(|error| Failure::internal("no metrics", error))?;
    Ok(([(CONTENT_TYPE, crate::metrics::CONTENT_TYPE)], text).into_response())
}

/// This document.
#[utoipa::path(get, path = "/openapi.json", security(()),
    responses((status = OK, body = Object, description = "The document.")))]
pub(super) async fn openapi() -> Response {
    ([(CONTENT_TYPE, "application/json")], DOCUMENT.as_str()).into_response()
}
