use std::fmt::Display;
use std::time::Duration;

use axum::http::StatusCode;
use codegrep::ErrorKind;
use serde_json::json;

/// Why a request got no answer, in words that its sender may read.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) kind: Kind,
    pub(crate) message: String,
    pub(crate) retry_after: Option<Duration>,
}

/// A [`Failure`] as it is sent.
#[derive(serde::Serialize, utoipa::ToSchema)]
pub(crate) struct Cause {
    /// Such as `input`, `unauthorized`, `overloaded` or `deadline`.
    kind: String,
    /// For people. It may quote the policy.
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    SlowRequest,
    Conflict,
    TooLarge,
    Overloaded,
    Starting,
    Library(ErrorKind),
}

impl Failure {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(Kind::Library(ErrorKind::Input), message)
    }

    pub(crate) fn overloaded(message: impl Into<String>, retry_after: Duration) -> Self {
        Self { retry_after: Some(retry_after), ..Self::new(Kind::Overloaded, message) }
    }

    /// A fault of the server's. Only the log gets its cause, which may name the server's paths.
    pub(crate) fn internal(what: &str, cause: impl Display) -> Self {
        tracing::error!(cause = format!("{cause:#}"), "{what}");
        Self::new(Kind::Library(ErrorKind::Io), format!("{what}; the server's log says why"))
    }

    /// Whether the same request may well succeed later.
    pub(crate) fn is_passing(&self) -> bool {
        self.kind.status().is_server_error()
    }
}

impl From<codegrep::Error> for Failure {
    fn from(error: codegrep::Error) -> Self {
        Self::new(Kind::Library(error.kind()), error.to_string())
    }
}

impl From<Failure> for Cause {
    fn from(Failure { kind, message, .. }: Failure) -> Self {
        Self { kind: kind.name(), message }
    }
}

impl Kind {
    pub(crate) fn name(self) -> String {
        let name = match self {
            Kind::Unauthorized => "unauthorized",
            Kind::Forbidden => "forbidden",
            Kind::NotFound => "not_found",
            Kind::MethodNotAllowed => "method_not_allowed",
            Kind::SlowRequest => "slow_request",
            Kind::Conflict => "conflict",
            Kind::TooLarge => "too_large",
            Kind::Overloaded => "overloaded",
            Kind::Starting => "starting",
            Kind::Library(kind) => return json!(kind).as_str().unwrap_or_default().to_owned(),
        };
        name.to_owned()
    }

    pub(crate) fn status(self) -> StatusCode {
        match self {
            Kind::Unauthorized => StatusCode::UNAUTHORIZED,
            Kind::Forbidden => StatusCode::FORBIDDEN,
            Kind::NotFound => StatusCode::NOT_FOUND,
            Kind::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Kind::SlowRequest => StatusCode::REQUEST_TIMEOUT,
            Kind::Conflict => StatusCode::CONFLICT,
            Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Kind::Overloaded => StatusCode::TOO_MANY_REQUESTS,
            Kind::Starting => StatusCode::SERVICE_UNAVAILABLE,
            Kind::Library(ErrorKind::Input) => StatusCode::BAD_REQUEST,
            Kind::Library(ErrorKind::Repository | ErrorKind::Io) => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            Kind::Library(ErrorKind::Model) => StatusCode::BAD_GATEWAY,
            // A policy's faults are the tenant's. With a 5xx, one tenant could make a load
            // balancer drop a healthy server.
            Kind::Library(_) => StatusCode::UNPROCESSABLE_ENTITY,
        }
    }
}
