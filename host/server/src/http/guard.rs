//! What every request passes through: Host, Origin, size and token, and then the log.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{CONNECTION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use opentelemetry::context::FutureExt;

use super::rights::token;
use super::{BODY_BYTES, CANDIDATE, DEBUG, HEALTH, METRICS, POLICY, READY, body};
use crate::app::App;
use crate::config::Config;
use crate::failure::{Failure, Kind};
use crate::roster::Bearer;
use crate::telemetry;
use crate::token::TokenHash;

pub(super) async fn guard(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let started = Instant::now();
    // A path or a strange method is the client's own text, and stays out of the log.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("", MatchedPath::as_str);
    let known = [Method::GET, Method::POST, Method::PUT, Method::DELETE];
    let method = known.iter().find(|&it| it == request.method()).map_or("", Method::as_str);
    let span = (!is_probe(route)).then(|| telemetry::request(method, route, request.headers()));

    let (mut roster, hash) = (app.roster(), token(request.headers()).map(TokenHash::of));
    if hash.as_ref().is_some_and(|hash| !roster.is_settled(hash)) {
        roster = app.fresh_roster().await;
    }
    let bearer = hash.as_ref().and_then(|hash| roster.bearers.get(hash)).cloned();
    // A client that is told 401 may well give its token up.
    let cannot_tell = hash.is_some() && bearer.is_none() && roster.stored.is_none();
    let checked = check(&roster.config, &request, route);
    // A long request must not keep other tenants alive.
    drop(roster);

    let has_body = !request.body().is_end_stream();
    let mut response = match checked {
        Err(failure) => failure.into_response(),
        Ok(()) if cannot_tell => {
            Failure::new(Kind::Starting, "the store's tenants have not been read").into_response()
        }
        Ok(()) => {
            if let Some(bearer) = &bearer {
                request.extensions_mut().insert(bearer.clone());
            }
            next.run(request).with_context(span.clone().unwrap_or_default()).await
        }
    };

    let (tenant, metrics) = match &bearer {
        Some(Bearer::Tenant(member, _)) => (member.name.as_str(), &member.metrics),
        _ => ("", &app.metrics),
    };
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    // A refusal may leave the body unread, which ends the connection. The client must know.
    if has_body && status >= 400 && status != 422 {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    metrics.count_request(route, status);
    if let Some(span) = &span {
        telemetry::end_request(span, tenant, status);
        tracing::info!(tenant, method, route, status, seconds, "request");
    }
    response
}

fn is_probe(route: &str) -> bool {
    route == HEALTH || route == READY
}

fn check(config: &Config, request: &Request, route: &str) -> Result<(), Failure> {
    let headers = request.headers();
    let named = headers.get_all(HOST).iter().map(|host| host.to_str().unwrap_or_default());
    let hosts: Vec<_> = named.chain(request.uri().authority().map(Authority::as_str)).collect();
    // A load balancer probes a server by its address, and Prometheus scrapes it so.
    let any_address = is_probe(route) || route == METRICS;
    if hosts.is_empty() || !hosts.iter().all(|host| is_own_host(config, host, any_address)) {
        let message = "the Host header is not one of this server's `hosts`";
        return Err(Failure::new(Kind::Forbidden, message));
    }
    let is_listed = |origin: &[u8]| {
        config.origins.iter().any(|listed| listed.as_bytes().eq_ignore_ascii_case(origin))
    };
    if !headers.get_all(ORIGIN).iter().all(|origin| is_listed(origin.as_bytes())) {
        let message = "the Origin header is not one of this server's `origins`";
        return Err(Failure::new(Kind::Forbidden, message));
    }
    // An upload has its tenant's limit.
    let is_upload = [POLICY, CANDIDATE].contains(&route) && request.method() == Method::PUT;
    if !is_upload && request.body().size_hint().lower() > BODY_BYTES as u64 {
        return Err(body::too_large(BODY_BYTES));
    }
    // The two that take parameters check them themselves.
    let takes_none = route != DEBUG && !(is_upload && route == CANDIDATE);
    let is_of_api = route.starts_with("/v1/") || route == "/mcp";
    if is_of_api && takes_none && request.uri().query().is_some_and(|query| !query.is_empty()) {
        return Err(Failure::input("this route takes no parameter in its URL; see /openapi.json"));
    }
    Ok(())
}

/// A web page can point a name of its own at this server, and so reach it from inside a network.
fn is_own_host(config: &Config, authority: &str, any_address: bool) -> bool {
    let Some(authority) = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@'))
    else {
        return false;
    };
    let host = authority.host();
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    address
        .is_ok_and(|address| any_address || address.is_loopback() || address == config.listen.ip())
        || host.eq_ignore_ascii_case("localhost")
        || config.hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host))
}
