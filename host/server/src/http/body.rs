//! Bodies, in and out.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Query;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Uri};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::BODY_BYTES;
use crate::failure::{Cause, Failure, Kind};
use crate::tenant::{SOON, Tenant};

const READ_TIME: Duration = Duration::from_secs(120);

/// Holds no more than `limit` bytes, whatever length the request declares.
pub(super) async fn read(body: Body, limit: usize) -> Result<Vec<u8>, Failure> {
    read_as_allowed(body, limit, |_| Ok(())).await
}

/// A component, and its share of the tenant's room for those. A stalled one holds only what it sent.
pub(super) async fn read_component(
    body: Body,
    tenant: &Tenant,
) -> Result<(Arc<[u8]>, Vec<OwnedSemaphorePermit>), Failure> {
    let ((limit, room), mut held) = (tenant.upload_room(), Vec::<OwnedSemaphorePermit>::new());
    let allow = |bytes: usize| {
        let share = room.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        let full =
            |_| Failure::overloaded("the tenant's other uploads fill its room for them", SOON);
        let share = share.map_err(full)?;
        match held.first_mut() {
            Some(first) => first.merge(share),
            None => held.push(share),
        }
        Ok(())
    };
    Ok((read_as_allowed(body, limit, allow).await?.into(), held))
}

async fn read_as_allowed(
    mut body: Body,
    limit: usize,
    mut allow: impl FnMut(usize) -> Result<(), Failure>,
) -> Result<Vec<u8>, Failure> {
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large(limit));
    }
    let reading = async {
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Failure::input("the body broke off"))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > limit {
                return Err(too_large(limit));
            }
            allow(data.len())?;
            bytes.extend_from_slice(&data);
        }
        Ok(bytes)
    };
    tokio::time::timeout(READ_TIME, reading).await.unwrap_or_else(|_| {
        let message = format!("the body took over {} s to arrive", READ_TIME.as_secs());
        Err(Failure::new(Kind::SlowRequest, message))
    })
}

pub(super) fn too_large(limit: usize) -> Failure {
    Failure::new(Kind::TooLarge, format!("the body is over {limit} bytes"))
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Failure> {
    let text = codegrep::support::text::decode_whole(bytes)
        .map_err(|error| Failure::input(format!("the body is wrong: {error}")))?;
    // Serde would also fill a struct from an array.
    if !text.trim_start().starts_with('{') {
        return Err(Failure::input("the body is not a JSON object"));
    }
    serde_json::from_str(&text)
        .map_err(|error| Failure::input(format!("the body is wrong: {error}")))
}

/// An empty body is one with no field.
pub(super) async fn read_json<T: DeserializeOwned>(body: Body) -> Result<T, Failure> {
    let bytes = read(body, BODY_BYTES).await?;
    parse(if bytes.is_empty() { b"{}" } else { &bytes })
}

pub(super) fn parameters<T: DeserializeOwned>(uri: &Uri) -> Result<T, Failure> {
    Query::try_from_uri(uri).map(|Query(it)| it).map_err(|error| Failure::input(error.body_text()))
}

pub(super) fn json(value: Value) -> Response {
    ([(CONTENT_TYPE, "application/json")], format!("{value}\n")).into_response()
}

/// Why the request failed.
#[derive(serde::Serialize, utoipa::ToResponse)]
#[response(headers(("Retry-After" = u64, description = "With 429, the seconds to wait.")))]
pub(super) struct Problem {
    error: Cause,
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (kind, retry_after) = (self.kind, self.retry_after);
        let mut response = json(json!(Problem { error: self.into() }));
        *response.status_mut() = kind.status();
        if let Some(wait) = retry_after {
            let seconds = wait.as_secs_f64().ceil().max(1.0) as u64;
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if kind == Kind::Unauthorized {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
