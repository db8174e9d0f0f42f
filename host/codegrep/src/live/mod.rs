//! A run on a real repository.

mod services;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use codegrep_core::{Answer, Capability, Draft, Error, ErrorKind, Stopped};
use codegrep_repo::{Repo, mask_message};
use codegrep_sandbox::Job;
use tokio::time::{sleep, timeout};

use crate::check::{Quotes, check};
use crate::run::{self, blocking};
use crate::trace::{Header, Recorder, Step};
use crate::{Engine, Policy, Request, query};
use services::Live;

/// The least time allowed for checking an answer, which may start at the deadline.
const CHECK_TIME: Duration = Duration::from_secs(5);

pub(crate) async fn find(
    engine: &Engine,
    policy: &Policy,
    request: Request,
) -> Result<Answer, Error> {
    let started = Instant::now();
    let shared = &engine.0;
    let query = query::clean(&request.query, shared.limits.query_bytes);
    let mut grants = request.grants.clone();
    grants.retain(|capability| match capability {
        Capability::Model => shared.model.is_some(),
        Capability::Embed => shared.embedder.is_some(),
        _ => true,
    });
    let job = Job {
        query: mask_message(query.as_deref().unwrap_or_default()).into_owned(),
        settings: request.settings.clone(),
        grants,
        limits: shared.limits.clone(),
        seed: request.seed,
    };
    let allowed = request.timeout.unwrap_or(shared.timeout);
    let recorder = match &request.trace {
        Some(file) => {
            Recorder::create(file, &Header::new(engine, policy, &request, &job, allowed))?
        }
        None => Recorder::default(),
    };

    let search = Search { engine, policy, request, recorder: recorder.clone(), started, allowed };
    let ended = match query {
        Ok(_) => search.run(job).await,
        Err(error) => Err(error),
    };
    recorder.finish(ended)
}

struct Search<'a> {
    engine: &'a Engine,
    policy: &'a Policy,
    request: Request,
    recorder: Recorder,
    started: Instant,
    allowed: Duration,
}

impl Search<'_> {
    async fn run(&self, job: Job) -> Result<Answer, Error> {
        let repo = Arc::new(self.open().await?);
        let listener = self.request.listener.clone();
        let live = Live::new(self.engine.clone(), repo.clone(), self.recorder.clone(), listener);
        let live = Arc::new(live);
        let (deadline, query) = (sleep(self.time_left()), job.query.clone());
        let (ended, tally) = run::run_until(deadline, self.policy, job, live.clone()).await;
        let draft = match ended {
            Some(ended) => {
                let draft = ended?;
                self.recorder.write(|| Step::Draft(draft.clone()));
                draft
            }
            None => {
                self.recorder.write(|| Step::Deadline(tally.clone()));
                let late = || self.late("before the policy had an answer");
                Draft { stopped: Some(Stopped::Deadline), ..live.provisional().ok_or_else(late)? }
            }
        };
        let quotes = self.check(repo, draft.clone(), query).await?;
        self.recorder.write(|| Step::Quotes(quotes.clone()));
        let mut answer = run::answer(self.policy, &draft, quotes, tally);
        answer.warnings.extend(query::warning(&self.request.query));
        answer.usage.elapsed_ms = self.started.elapsed().as_millis() as u64;
        Ok(answer)
    }

    async fn open(&self) -> Result<Repo, Error> {
        let (engine, root) = (self.engine.clone(), self.request.root.clone());
        // A trace holds the query, so a search would find its own.
        let hidden: Vec<PathBuf> =
            self.request.hidden.iter().chain(&self.request.trace).cloned().collect();
        let opening = blocking(move |_| {
            let mut repo = engine.open(root)?.0;
            hidden.iter().for_each(|place| repo.hide(place));
            Ok(repo)
        });
        let opened = timeout(self.time_left(), opening).await;
        opened.map_err(|_| self.late("while the repository was opened"))??
    }

    async fn check(&self, repo: Arc<Repo>, draft: Draft, query: String) -> Result<Quotes, Error> {
        let code_bytes = self.request.code_bytes;
        let checking = blocking(move |cancel| check(&repo, &draft, &query, code_bytes, cancel));
        let checked = timeout(self.time_left().max(CHECK_TIME), checking).await;
        checked.map_err(|_| self.late("while the answer was checked"))??
    }

    fn time_left(&self) -> Duration {
        self.allowed.saturating_sub(self.started.elapsed())
    }

    fn late(&self, when: &str) -> Error {
        let seconds = self.allowed.as_secs_f64();
        Error::new(ErrorKind::Deadline, format!("the timeout of {seconds} s passed {when}"))
    }
}
