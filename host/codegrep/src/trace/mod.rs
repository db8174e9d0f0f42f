//! The record of a run, as JSON Lines. `docs/embed/policies.md` describes it.

mod difference;
mod format;
mod read;
mod replay;
mod write;

use std::borrow::Cow;
use std::time::Duration;

use codegrep_sandbox::Job;
use format::{FORMAT, VERSION};
pub(crate) use format::{Header, Step};
pub(crate) use replay::replay;
pub(crate) use write::Recorder;

use crate::{Engine, Policy, Request};

impl<'a> Header<'a> {
    pub(crate) fn new(
        engine: &Engine,
        policy: &Policy,
        request: &Request,
        job: &'a Job,
        timeout: Duration,
    ) -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            host: env!("CARGO_PKG_VERSION").into(),
            policy: policy.id().clone(),
            policy_file: policy.file.as_ref().map(|file| file.display().to_string()),
            root: request.source.to_string(),
            deny: engine.0.access.deny.clone(),
            timeout_seconds: timeout.as_secs_f64(),
            code_bytes: request.code_bytes,
            job: Cow::Borrowed(job),
        }
    }
}
