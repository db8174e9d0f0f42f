//! What every request passes through: Host, Origin, size and token, and then the log.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::sync::OwnedSemaphorePermit;

use super::{BODY_BYTES, HEALTH, METRICS, POLICY, READY, body};
use crate::app::{App, Bearer};
use crate::config::{Config, Right};
use crate::failure::{Failure, Kind};
use crate::tenant::Tenant;
use crate::token::TokenHash;

/// A tenant whose token may search.
pub(super) struct Searcher(pub(super) Arc<Tenant>, pub(super) OwnedSemaphorePermit);

/// A tenant whose token may manage policies.
pub(super) struct Manager(pub(super) Arc<Tenant>, pub(super) OwnedSemaphorePermit);

/// A token that may read the metrics, which name every tenant.
pub(super) struct Monitor;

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
    let bearer = token(request.headers()).and_then(|token| app.bearers.get(&TokenHash::of(token)));

    let response = match check(&app.config, &request, route) {
        Ok(()) => {
            if let Some(bearer) = bearer {
                request.extensions_mut().insert(bearer.clone());
            }
            next.run(request).await
        }
        Err(failure) => failure.into_response(),
    };

    let tenant = match bearer {
        Some(Bearer::Tenant(tenant, _)) => tenant.name.as_str(),
        _ => "",
    };
    let (status, seconds) = (response.status().as_u16(), started.elapsed().as_secs_f64());
    app.metrics.count_request(tenant, route, status);
    if !is_probe(route) {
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
    let is_upload = route == POLICY && request.method() == Method::PUT;
    if !is_upload && request.body().size_hint().lower() > BODY_BYTES as u64 {
        return Err(body::too_large(BODY_BYTES));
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

fn token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim()).filter(|token| !token.is_empty())
}

fn bearer(parts: &Parts) -> Result<&Bearer, Failure> {
    parts.extensions.get().ok_or_else(|| {
        let message = match token(&parts.headers) {
            Some(_) => "the token is not known",
            None => "give a token, as `Authorization: Bearer TOKEN`",
        };
        Failure::new(Kind::Unauthorized, message)
    })
}

fn tenant_with(
    right: Right,
    to: &str,
    parts: &Parts,
) -> Result<(Arc<Tenant>, OwnedSemaphorePermit), Failure> {
    match bearer(parts)? {
        Bearer::Tenant(tenant, rights) if rights.contains(&right) => {
            Ok((tenant.clone(), tenant.open_request()?))
        }
        _ => Err(Failure::new(Kind::Forbidden, format!("the token has no right to {to}"))),
    }
}

impl<S: Sync> FromRequestParts<S> for Searcher {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        tenant_with(Right::Search, "search", parts).map(|(tenant, open)| Self(tenant, open))
    }
}

impl<S: Sync> FromRequestParts<S> for Manager {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        tenant_with(Right::Manage, "manage policies", parts)
            .map(|(tenant, open)| Self(tenant, open))
    }
}

impl<S: Sync> FromRequestParts<S> for Monitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        match bearer(parts)? {
            Bearer::Monitor => Ok(Self),
            Bearer::Tenant(..) => {
                Err(Failure::new(Kind::Forbidden, "the token is not one of `metrics_tokens`"))
            }
        }
    }
}
