//! The routes that search.

use std::sync::Arc;

use axum::body::Body;
use axum::http::Uri;
use codegrep::Answer;
use serde::Deserialize;
use serde_json::json;

use super::rights::{Debugger, Searcher};
use super::{DEBUG, Reply, body};
use crate::tenant::{Debugged, Question};

/// Search a repository. Needs the right `search`.
#[utoipa::path(post, path = "/v1/find", request_body = Question,
    responses((status = OK, body = Answer, description = "The answer, whatever its status.")))]
pub(super) async fn find(Searcher(tenant, _open): Searcher, body: Body) -> Reply {
    let place = Arc::new(tenant.admit()?);
    let question = body::read_json(body).await?;
    Ok(body::json(json!(tenant.search(place, question, drop).await?)))
}

#[derive(Default, Deserialize, utoipa::IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Which {
    /// Run the policy's candidate, and not its serving version.
    candidate: bool,
}

/// Search, and get the policy's log, error and trace. Needs both rights.
#[utoipa::path(post, path = DEBUG, params(Which), request_body = Question,
    responses((status = OK, body = Debugged, description = "The run, whether or not it failed.")))]
pub(super) async fn debug(Debugger(tenant, _open): Debugger, uri: Uri, body: Body) -> Reply {
    let (Which { candidate }, place) = (body::parameters(&uri)?, Arc::new(tenant.admit()?));
    let question = body::read_json(body).await?;
    Ok(body::json(json!(tenant.debug(place, question, candidate).await?)))
}
