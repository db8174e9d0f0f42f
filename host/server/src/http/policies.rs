//! The routes with which a tenant changes its policies. All need the right `manage`.

use axum::body::Body;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::{StatusCode, Uri};
use axum::response::IntoResponse;
use codegrep::Policy;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::rights::{Manager, Uploader};
use super::{CANDIDATE, POLICY, Reply, body};
use crate::failure::Failure;
use crate::name::Name;
use crate::policies::{Rollback, Stored};
use crate::store::Digest;

pub(super) type NameInPath = Result<Path<String>, PathRejection>;

#[derive(Serialize, ToSchema)]
struct PolicyList {
    default: Name,
    built_in: Vec<&'static str>,
    stored: Vec<Stored>,
}

/// List the tenant's policies. Needs the right `manage`.
#[utoipa::path(get, path = "/v1/policies", operation_id = "listPolicies",
    responses((status = OK, body = PolicyList, description = "The policies.")))]
pub(super) async fn list(Manager(tenant, _open): Manager) -> Reply {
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
pub(super) async fn upload(uploader: Uploader, name: NameInPath, body: Body) -> Reply {
    add(uploader, name, body, None).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Trial {
    /// The share of the searches that it runs, from 0 to 1. In shadow it is 1 unless given.
    share: Option<f64>,
    /// Run it after the serving version, and give its answers to nobody.
    #[serde(default)]
    shadow: bool,
}

/// Try a component beside the version that serves. Needs the right `manage`.
#[utoipa::path(put, path = CANDIDATE, operation_id = "startTrial", params(("name" = Name, Path), Trial),
    request_body(content_type = "application/wasm"),
    responses((status = OK, body = Stored, description = "The policy as it now stands.")))]
pub(super) async fn start_trial(
    uploader: Uploader,
    name: NameInPath,
    uri: Uri,
    body: Body,
) -> Reply {
    let Trial { share, shadow } = body::parameters(&uri)?;
    let share = share.or(shadow.then_some(1.0)).filter(|share| (0.0..=1.0).contains(share));
    let share =
        share.ok_or_else(|| Failure::input("give `?share=` from 0 to 1, or `?shadow=true`"))?;
    add(uploader, name, body, Some((share, shadow))).await
}

/// The body is read before the tenant's turn to change is taken, so a stalled one holds up nothing.
async fn add(
    Uploader(tenant, _open): Uploader,
    name: NameInPath,
    body: Body,
    trial: Option<(f64, bool)>,
) -> Reply {
    let (name, policies) = (name_in(name)?, tenant.policies.clone());
    tenant.charge_request()?;
    let (component, _room) = body::read_component(body, &tenant).await?;
    let adding = tenant.on_own_threads(async move {
        let mut change = policies.change().await;
        match trial {
            Some((share, shadow)) => change.start_trial(name, component, share, shadow).await,
            None => change.upload(name, component, false).await,
        }
    });
    Ok(body::json(json!(adding.await?)))
}

/// End a trial, and drop its candidate. Needs the right `manage`.
#[utoipa::path(delete, path = CANDIDATE, operation_id = "endTrial", params(("name" = Name, Path)),
    responses((status = OK, body = Stored, description = "The policy as it now stands.")))]
pub(super) async fn end_trial(Manager(tenant, _open): Manager, name: NameInPath) -> Reply {
    let name = name_in(name)?;
    Ok(body::json(json!(tenant.policies.change().await.end_trial(name).await?)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Promotion {
    /// The candidate that is meant. With it, a retry changes nothing more.
    digest: Option<Digest>,
}

/// Let the candidate serve. Needs the right `manage`.
#[utoipa::path(post, path = "/v1/policies/{name}/promote", operation_id = "promotePolicy",
    params(("name" = Name, Path)), request_body = Option<Promotion>,
    responses((status = OK, body = Stored, description = "The policy as it now stands.")))]
pub(super) async fn promote(
    Manager(tenant, _open): Manager,
    name: NameInPath,
    body: Body,
) -> Reply {
    let (name, Promotion { digest }) = (name_in(name)?, body::read_json(body).await?);
    Ok(body::json(json!(tenant.policies.change().await.promote(name, digest).await?)))
}

/// Go back one version, or to any that is kept. Needs the right `manage`.
#[utoipa::path(post, path = "/v1/policies/{name}/rollback", operation_id = "rollBackPolicy",
    params(("name" = Name, Path)), request_body = Option<Rollback>,
    responses((status = OK, body = Stored, description = "The policy as it now stands.")))]
pub(super) async fn roll_back(
    Manager(tenant, _open): Manager,
    name: NameInPath,
    body: Body,
) -> Reply {
    let (name, asked) = (name_in(name)?, body::read_json(body).await?);
    Ok(body::json(json!(tenant.policies.change().await.roll_back(name, asked).await?)))
}

/// Delete a policy and all its versions. Needs the right `manage`.
#[utoipa::path(delete, path = POLICY, operation_id = "deletePolicy", params(("name" = Name, Path)),
    responses((status = NO_CONTENT, description = "It is deleted.")))]
pub(super) async fn delete(Manager(tenant, _open): Manager, name: NameInPath) -> Reply {
    let name = name_in(name)?;
    tenant.policies.change().await.delete(name).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) fn name_in(path: NameInPath) -> Result<Name, Failure> {
    Name::try_from(path.map(|Path(name)| name).unwrap_or_default()).map_err(Failure::input)
}
