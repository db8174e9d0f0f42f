//! Shorthands for errors.

use std::fmt::Display;

use crate::{CallError, CallErrorKind, Error, ErrorKind};

/// A model could not be installed or loaded.
pub fn failure(message: impl Display) -> Error {
    Error::new(ErrorKind::Model, message.to_string())
}

pub fn call_failure(message: impl Display) -> CallError {
    CallError::new(CallErrorKind::Other, message.to_string())
}

pub fn invalid(message: impl Display) -> CallError {
    CallError::new(CallErrorKind::Invalid, message.to_string())
}

/// An error with all that caused it, on one line.
pub fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// What to say of something that was left out of this build.
pub fn needs_feature(what: impl Display, feature: &str) -> String {
    format!(
        "{what} needs the `{feature}` feature, which this build lacks: build again with \
         `--features {feature}`"
    )
}
