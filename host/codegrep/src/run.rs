//! What a live run and a replay have in common.

use std::sync::Arc;

use codegrep_core::{Answer, Cancel, Draft, Error, ErrorKind, Status, Usage};
use codegrep_sandbox::{Instance, Job, Services};
use serde::{Deserialize, Serialize};

use crate::Policy;
use crate::check::Quotes;
use crate::source::Searched;

/// What the host counted and noticed while a policy ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) usage: Usage,
    pub(crate) warnings: Vec<String>,
}

/// Runs a fresh instance to its end, or gives `None` if `stop` comes first.
pub(crate) async fn run_until(
    stop: impl Future<Output = ()>,
    policy: &Policy,
    job: Job,
    services: Arc<dyn Services>,
) -> (Option<Result<Draft, Error>>, Tally) {
    let mut instance = Instance::new(&policy.component, job, services);
    let ended = tokio::select! {
        biased;
        () = stop => None,
        ended = instance.find() => Some(ended),
    };
    let (usage, warnings) = instance.finish();
    (ended, Tally { usage, warnings })
}

pub(crate) fn answer(policy: &Policy, draft: &Draft, quotes: Quotes, tally: Tally) -> Answer {
    let mut answer = Answer::default();
    answer.status = if quotes.files.is_empty() { Status::None } else { draft.status };
    answer.confidence = draft.confidence;
    answer.stopped = draft.stopped;
    answer.files = quotes.files;
    answer.alternatives = quotes.alternatives;
    answer.tests = quotes.tests;
    Searched { root: answer.root, commit: answer.commit, head: answer.head } = quotes.searched;
    answer.policy = policy.id().clone();
    answer.usage = tally.usage;
    answer.warnings = [tally.warnings, quotes.warnings].concat();
    answer
}

/// Does `work` on another thread, and tells it to stop if this future is dropped.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce(&Cancel) -> T + Send + 'static,
) -> Result<T, Error> {
    let cancel = Cancel::default();
    let _cancel_on_drop = cancel.on_drop();
    tokio::task::spawn_blocking(move || work(&cancel))
        .await
        .map_err(|error| Error::new(ErrorKind::Io, format!("the host's own work failed: {error}")))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn dropping_the_future_stops_its_thread() {
        let (started, has_started) = tokio::sync::oneshot::channel();
        let (stopped, has_stopped) = mpsc::channel();
        let work = blocking(move |cancel| {
            started.send(()).unwrap();
            while !cancel.is_cancelled() {
                std::thread::yield_now();
            }
            stopped.send(()).unwrap();
        });
        tokio::select! {
            _ = work => panic!("the work ended by itself"),
            _ = has_started => {}
        }
        has_stopped.recv().unwrap();
    }
}
