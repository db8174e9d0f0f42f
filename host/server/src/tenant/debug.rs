//! A search for a policy's author, who gets all that the run did.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex};

use codegrep::support::system::lock;
use codegrep::{Answer, Event, Request};
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::search::Role;
use super::{Place, Question, Tenant};
use crate::failure::{Cause, Failure};

const MAX_TRACE_BYTES: u64 = 32 << 20;

/// It has either an `answer` or an `error`.
#[derive(Serialize, utoipa::ToSchema)]
pub(crate) struct Debugged {
    #[schema(required)]
    answer: Option<Answer>,
    #[schema(required)]
    error: Option<Cause>,
    /// The policy's own lines.
    log: Vec<String>,
    /// JSON Lines for `codegrep replay`. It is `null` if it would take over 32 MiB.
    #[schema(required)]
    trace: Option<String>,
}

impl Tenant {
    /// It fails only if the run never began.
    pub(crate) async fn debug(
        self: &Arc<Self>,
        place: Arc<Place>,
        question: Question,
        of_candidate: bool,
    ) -> Result<Debugged, Failure> {
        let repo = self.repos.get(question.repo.as_deref())?.0.to_owned();
        let unkept = |error: io::Error| Failure::internal("the trace cannot be kept", error);
        let made = std::fs::create_dir_all(&self.plan.cache);
        let file = made.and_then(|()| NamedTempFile::new_in(&self.plan.cache)).map_err(unkept)?;
        let (path, log) = (file.path().to_owned(), Arc::new(Mutex::new(Vec::new())));
        let lines = log.clone();
        let record = move |request: Request| {
            request.trace(path).on_event(move |event| {
                if let Event::Log(line) = event {
                    lock(&lines).push(line);
                }
            })
        };
        let role = if of_candidate { Role::Candidate } else { Role::Serving };
        let ended = self.search_as(role, place, question, record).await;
        let bytes = file.as_file().metadata().map_err(unkept)?.len();
        let (answer, error) = match ended {
            Ok(answer) => (Some(answer), None),
            Err(failure) if bytes == 0 => return Err(failure),
            Err(failure) => (None, Some(Cause::from(failure))),
        };
        let told = json!(error);
        let reading = self.on_own_threads(async move {
            let is_small = bytes <= MAX_TRACE_BYTES;
            is_small.then(|| for_tenant(file.as_file(), &repo, &told)).transpose().map_err(unkept)
        });
        let trace = reading.await?;
        Ok(Debugged { answer, error, log: std::mem::take(&mut lock(&log)), trace })
    }
}

/// The trace, with the repository's name and the tenant's `error` in place of the server's paths.
fn for_tenant(trace: impl Read, repo: &str, error: &Value) -> io::Result<String> {
    let mut text = String::new();
    for line in BufReader::new(trace).lines() {
        let mut step: Value = serde_json::from_str(&line?)?;
        for pointer in ["/root", "/quotes/root", "/answer/root"] {
            step.pointer_mut(pointer).into_iter().for_each(|root| *root = repo.into());
        }
        step.get_mut("error").into_iter().for_each(|own| *own = error.clone());
        text += &format!("{step}\n");
    }
    Ok(text)
}
