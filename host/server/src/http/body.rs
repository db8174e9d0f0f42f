//! Bodies, in and out.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::HeaderValue;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::failure::{Failure, Kind};

const READ_TIME: Duration = Duration::from_secs(120);

/// Holds no more than `limit` bytes, whatever length the request declares.
pub(super) async fn read(mut body: Body, limit: usize) -> Result<Vec<u8>, Failure> {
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

pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Failure> {
    let text = codegrep::support::text::decode_whole(bytes)
        .map_err(|error| Failure::input(format!("the body is wrong: {error}")))?;
    // Serde would also fill a struct from an array.
    if !text.trim_start().starts_with('{') {
        return Err(Failure::input("the body is not a JSON object"));
    }
    serde_json::from_str(&text)
        .map_err(|error| Failure::input(format!("the body is wrong: {error}")))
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

#[derive(serde::Serialize, utoipa::ToSchema)]
pub(super) struct Cause {
    /// Such as `input`, `unauthorized`, `overloaded` or `deadline`.
    kind: String,
    /// For people. It may quote the policy.
    message: String,
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let error = Cause { kind: self.kind.name(), message: self.message };
        let mut response = json(json!(Problem { error }));
        *response.status_mut() = self.kind.status();
        if let Some(wait) = self.retry_after {
            let seconds = wait.as_secs_f64().ceil().max(1.0) as u64;
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if self.kind == Kind::Unauthorized {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
