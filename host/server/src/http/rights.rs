//! What a route asks of a token. Each of these, as a handler's argument, refuses all others.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use tokio::sync::OwnedSemaphorePermit;

use crate::config::Right;
use crate::failure::{Failure, Kind};
use crate::roster::Bearer;
use crate::tenant::{Lane, Tenant};

/// Makes the argument that stands for a tenant whose token has some rights.
macro_rules! tenant_that_may {
    ($name:ident, $to:literal, $lane:ident, $($right:ident),+) => {
        pub(super) struct $name(pub(super) Arc<Tenant>, pub(super) OwnedSemaphorePermit);

        impl<S: Sync> FromRequestParts<S> for $name {
            type Rejection = Failure;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
                let tenant = tenant_with(&[$(Right::$right),+], $to, bearer(parts)?).await?;
                tenant.open_request(Lane::$lane).map(|open| Self(tenant, open))
            }
        }
    };
}

tenant_that_may!(Searcher, "search", Search, Search);
tenant_that_may!(Manager, "manage policies", Manage, Manage);
tenant_that_may!(Uploader, "manage policies", Upload, Manage);
// A trace holds code.
tenant_that_may!(Debugger, "both search and manage policies", Search, Search, Manage);

/// A token that may read the metrics, which name every tenant.
pub(super) struct Monitor;

/// A token that may change the tenants.
pub(super) struct Operator;

pub(super) fn token(headers: &HeaderMap) -> Option<&str> {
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

async fn tenant_with(needed: &[Right], to: &str, bearer: &Bearer) -> Result<Arc<Tenant>, Failure> {
    match bearer {
        Bearer::Tenant(member, rights) if needed.iter().all(|right| rights.contains(right)) => {
            member.tenant().await
        }
        _ => Err(Failure::new(Kind::Forbidden, format!("the token has no right to {to}"))),
    }
}

impl<S: Sync> FromRequestParts<S> for Monitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        match bearer(parts)? {
            Bearer::Monitor => Ok(Self),
            _ => Err(Failure::new(Kind::Forbidden, "the token is not one of `metrics_tokens`")),
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Operator {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        match bearer(parts)? {
            Bearer::Operator => Ok(Self),
            _ => Err(Failure::new(Kind::Forbidden, "the token is not one of `operator_tokens`")),
        }
    }
}
