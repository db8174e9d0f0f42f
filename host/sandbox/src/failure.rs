//! Gives each way in which a policy can die its [`ErrorKind`].

use std::borrow::Cow;

use codegrep_core::{Error, ErrorKind};
use wasmtime::component::ResourceTableError;

use crate::memory::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLES};
use crate::state::State;

/// How much of a policy's own text an error repeats.
const MAX_MESSAGE_BYTES: usize = 2000;

pub(crate) fn name(trap: &wasmtime::Error, state: &State) -> Error {
    if let Some(error) = trap.downcast_ref::<Error>() {
        return error.clone();
    }
    if let Some(message) = &state.panic {
        return Error::new(ErrorKind::Panic, format!("the policy panicked: {message}"));
    }
    // Wasmtime has no public types for the limits that it enforces. A test pins each text.
    let cause = trap.root_cause().to_string();
    let limits = &state.job.limits;
    let table_is_full = matches!(trap.downcast_ref(), Some(ResourceTableError::Full));
    let (kind, what) = if table_is_full || cause.ends_with("store handle limit exceeded") {
        (ErrorKind::ByteLimit, format!("held more than {} handles (limit handles)", limits.handles))
    } else if cause.ends_with("fuel allocated for hostcalls has been exhausted") {
        let bytes = limits.call_bytes;
        (ErrorKind::ByteLimit, format!("sent more than {bytes} bytes at once (limit call_bytes)"))
    } else if cause.starts_with("resource limit exceeded") {
        let most = format!("{MAX_MEMORIES} memories, {MAX_TABLES} tables or {MAX_INSTANCES}");
        (ErrorKind::MemoryLimit, format!("has more than {most} instances"))
    } else if cause.contains("mmap failed") || cause.contains("Cannot allocate memory") {
        (ErrorKind::Io, format!("could not be given memory; is `ulimit -v` too low? {cause}"))
    } else {
        (
            ErrorKind::Trap,
            format!("trapped: {}", shortened(cause.trim_start_matches("wasm trap: "))),
        )
    };
    Error::new(kind, format!("the policy {what}"))
}

/// Ends the run because the policy broke a rule of the interface.
pub(crate) fn misuse(what: &str) -> wasmtime::Error {
    Error::new(ErrorKind::Trap, format!("the policy misused the interface: it {what}")).into()
}

pub(crate) fn shortened(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_MESSAGE_BYTES {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}...", &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)]))
}
