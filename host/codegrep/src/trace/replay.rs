//! Serves a policy from a trace, for as long as it asks what the trace says it asked.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::future::pending;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use codegrep_core::call::{Call, CallResult};
use codegrep_core::model::{Conversation, Prompt, Reply};
use codegrep_core::system::lock;
use codegrep_core::{Answer, CallError, Draft, Error, ErrorKind, Stopped};
use codegrep_sandbox::{Component, Notice, Services};
use tokio::sync::Notify;

use super::difference::diverged;
use super::read::{Line, Trace};
use super::{Header, Step};
use crate::policy::BuiltIn;
use crate::run::{self, Tally, blocking};
use crate::{Engine, Policy};

/// Added to the recorded timeout, since this machine may be the slower one.
const EXTRA_TIME: Duration = Duration::from_secs(30);

pub(crate) async fn replay(
    engine: &Engine,
    path: PathBuf,
    policy: Option<&Policy>,
) -> Result<Answer, Error> {
    let Trace { header, steps } = blocking(move |_| Trace::read(&path)).await??;
    if let Some(Line { step: Step::Error(error), .. }) = steps.front()
        && came_before_the_policy(error)
    {
        return Err(error.clone());
    }
    let policy = match policy {
        Some(policy) => policy.clone(),
        None => load_recorded(engine, &header).await?,
    };
    let allowed = Duration::try_from_secs_f64(header.timeout_seconds).unwrap_or_default();

    let player = Player::new(engine.clone(), steps);
    let stop = async {
        let allowed = allowed.saturating_add(EXTRA_TIME);
        let _ = tokio::time::timeout(allowed, player.0.stop.notified()).await;
    };
    let services = Arc::new(player.clone());
    let (ended, tally) = run::run_until(stop, &policy, header.job.into_owned(), services).await;
    let mut answer = lock(&player.0.tape).conclude(&policy, ended, tally)?;
    if policy.id().digest != header.policy.digest {
        answer.warnings.push(format!("the trace is of another policy: {}", header.policy.digest));
    }
    Ok(answer)
}

/// A deadline that passes while the policy runs has a step of its own, ahead of its error.
fn came_before_the_policy(error: &Error) -> bool {
    use ErrorKind::{Deadline, Input, Io, Repository};
    matches!(error.kind(), Input | Repository | Io | Deadline)
}

/// Another release may word its own errors in another way. A policy's words must stay the same.
fn is_reworded(recorded: &Error, replayed: &Error) -> bool {
    let is_the_policy_s = matches!(recorded.kind(), ErrorKind::PolicyFailed | ErrorKind::Panic);
    recorded.kind() == replayed.kind() && !is_the_policy_s
}

async fn load_recorded(engine: &Engine, header: &Header<'_>) -> Result<Policy, Error> {
    let source = header.policy_file.as_ref().unwrap_or(&header.policy.name);
    engine.load(source).await.map_err(|error| {
        Error::new(error.kind(), format!("name the policy that the trace needs: {error}"))
    })
}

#[derive(Clone)]
struct Player(Arc<Shared>);

struct Shared {
    engine: Engine,
    tape: Mutex<Tape>,
    stop: Notify,
    conversations: AtomicU32,
}

struct Tape {
    steps: VecDeque<Line>,
    provisional: Option<Draft>,
    failure: Option<Error>,
}

impl Player {
    fn new(engine: Engine, steps: VecDeque<Line>) -> Self {
        let tape = Mutex::new(Tape { steps, provisional: None, failure: None });
        let player = Self(Arc::new(Shared {
            engine,
            tape,
            stop: Notify::new(),
            conversations: AtomicU32::new(0),
        }));
        // The deadline may be the very first step.
        player.advance(|_| Ok(()));
        player
    }

    /// Moves the tape on. Once the recorded run is over, or left, this stops the policy instead.
    fn advance<T>(&self, play: impl FnOnce(&mut Tape) -> Result<T, Error>) -> Option<T> {
        let mut tape = lock(&self.0.tape);
        let mut played = None;
        if !tape.has_stopped() {
            played = play(&mut tape).map_err(|error| tape.failure = Some(error)).ok();
        }
        if tape.has_stopped() {
            self.0.stop.notify_one();
        }
        played
    }

    /// Checks a question and gives its recorded reply. Without one, it waits to be stopped.
    async fn ask<T>(&self, question: Step<'_>, reply: fn(Step<'static>) -> Option<T>) -> T {
        self.advance(|tape| tape.expect(&question));
        match self.advance(|tape| tape.take(reply)) {
            Some(reply) => reply,
            None => pending().await,
        }
    }
}

impl Tape {
    fn has_stopped(&self) -> bool {
        let next = self.steps.front().map(|line| &line.step);
        self.failure.is_some() || matches!(next, Some(Step::Deadline(_)))
    }

    fn next(&mut self) -> Result<Line, Error> {
        self.steps.pop_front().ok_or_else(|| Error::new(ErrorKind::Input, "the trace ends early"))
    }

    fn expect(&mut self, replayed: &Step) -> Result<(), Error> {
        let Line { number, step } = self.next()?;
        if step == *replayed { Ok(()) } else { Err(diverged(number, &step, replayed)) }
    }

    /// Takes what the host did next. A recorded error is the host's own failure to do it.
    fn take<T>(&mut self, contents: fn(Step<'static>) -> Option<T>) -> Result<T, Error> {
        match self.next()? {
            Line { step: Step::Error(error), .. } => Err(error),
            Line { number, step } => contents(step).ok_or_else(|| {
                Error::new(ErrorKind::Input, format!("line {number} of the trace is out of place"))
            }),
        }
    }

    fn conclude(
        &mut self,
        policy: &Policy,
        ended: Option<Result<Draft, Error>>,
        mut tally: Tally,
    ) -> Result<Answer, Error> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let draft = match (self.steps.front().map(|line| &line.step), ended) {
            // Whatever the policy did after this step came too late in the recorded run.
            (Some(Step::Deadline(recorded)), _) => {
                tally = recorded.clone();
                self.next()?;
                let provisional = self.provisional.take().unwrap_or_default();
                Draft { stopped: Some(Stopped::Deadline), ..provisional }
            }
            (_, Some(Ok(draft))) => {
                self.expect(&Step::Draft(draft.clone()))?;
                draft
            }
            (Some(Step::Error(recorded)), Some(Err(error))) if is_reworded(recorded, &error) => {
                return Err(recorded.clone());
            }
            (_, Some(Err(error))) => {
                self.expect(&Step::Error(error.clone()))?;
                return Err(error);
            }
            (_, None) => {
                let Line { number, step } = self.next()?;
                return Err(diverged(number, &step, &Step::Deadline(tally)));
            }
        };
        let quotes = self.take(|step| if let Step::Quotes(it) = step { Some(it) } else { None })?;
        let mut answer = run::answer(policy, &draft, quotes, tally);
        let model_calls = answer.usage.model_calls;
        if let Some(Line { step: Step::Answer(recorded), .. }) = self.steps.front() {
            // The first release did not count these.
            answer.usage.model_calls = recorded.usage.model_calls;
            answer.usage.elapsed_ms = recorded.usage.elapsed_ms;
            answer.policy = recorded.policy.clone();
            answer.warnings = recorded.warnings.clone();
        }
        self.expect(&Step::Answer(Cow::Borrowed(&answer)))?;
        (answer.policy, answer.usage.model_calls) = (policy.id().clone(), model_calls);
        Ok(answer)
    }
}

#[async_trait]
impl Services for Player {
    async fn run(&self, calls: Vec<Call>) -> Vec<CallResult> {
        let results = |step| if let Step::Results(it) = step { Some(it) } else { None };
        self.ask(Step::Calls(calls.into()), results).await.into_owned()
    }

    fn converse(&self, tools: Vec<String>) -> Box<dyn Conversation> {
        let conversation = self.0.conversations.fetch_add(1, Ordering::Relaxed);
        self.advance(|tape| tape.expect(&Step::Conversation { conversation, tools }));
        Box::new(Replayed { conversation, player: self.clone() })
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, CallError> {
        let vectors = |step| if let Step::Vectors(it) = step { Some(it) } else { None };
        self.ask(Step::Texts(texts.into()), vectors).await.into_owned()
    }

    async fn built_in(&self, name: &str) -> Result<Component, CallError> {
        BuiltIn::component(&self.0.engine, name).await
    }

    fn notice(&self, notice: Notice) {
        if let Notice::Provisional(draft) = notice {
            self.advance(|tape| {
                tape.provisional = Some(draft.clone());
                tape.expect(&Step::Provisional(draft))
            });
        }
    }
}

struct Replayed {
    conversation: u32,
    player: Player,
}

#[async_trait]
impl Conversation for Replayed {
    async fn generate(&mut self, prompt: Prompt) -> Result<Reply, CallError> {
        let question = Step::Prompt { conversation: self.conversation, prompt };
        let reply = |step| if let Step::Reply(it) = step { Some(it) } else { None };
        self.player.ask(question, reply).await.into_owned()
    }
}
