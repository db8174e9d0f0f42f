//! The OpenAPI document, from the routes' own attributes and types.

use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Ref, RefOr};

use super::body::Problem;
use super::{mcp, operator, policies, probes, searches};
use crate::failure::Cause;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "codegrep",
        version = "1",
        description = "Finds the few places in a repository that an issue is about. A token \
                       decides the tenant. Responses may gain fields, and errors may gain kinds."
    ),
    security(("token" = [])),
    paths(
        searches::find, searches::debug, mcp::post,
        policies::list, policies::upload, policies::delete, policies::roll_back,
        policies::start_trial, policies::end_trial, policies::promote,
        operator::list, operator::show, operator::put, operator::delete, operator::put_repo,
        operator::delete_repo, operator::make_token, operator::revoke_token, operator::put_quotas,
        probes::health, probes::readiness, probes::metrics, document,
    ),
    components(responses(Problem), schemas(Cause))
)]
struct Api;

/// This document.
#[utoipa::path(get, path = "/openapi.json", operation_id = "openapi", security(()),
    responses((status = OK, body = Object, description = "The document.")))]
pub(super) async fn document() -> Response {
    ([(CONTENT_TYPE, "application/json")], DOCUMENT.as_str()).into_response()
}

static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut document = Api::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            let failure = RefOr::Ref(Ref::from_response_name("Problem"));
            operation.responses.responses.insert("default".into(), failure);
        }
    }
    document.to_pretty_json().expect("the document has only strings for keys")
});
