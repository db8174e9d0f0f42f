//! The OpenAPI document, from the routes' own attributes and types.

use std::sync::LazyLock;

use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Ref, RefOr};

use super::body::{Cause, Problem};
use super::{mcp, routes};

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
        routes::find, mcp::post, routes::list_policies, routes::upload_policy,
        routes::delete_policy, routes::roll_back_policy, routes::health, routes::readiness,
        routes::metrics, routes::openapi,
    ),
    components(responses(Problem), schemas(Cause))
)]
struct Api;

pub(super) static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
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
