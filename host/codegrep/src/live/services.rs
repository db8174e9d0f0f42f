//! Serves a policy from the repository and the models, and records each exchange.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use codegrep_core::call::{Call, CallResult};
use codegrep_core::model::{Conversation, Prompt, Reply};
use codegrep_core::system::lock;
use codegrep_core::{CallError, CallErrorKind, Draft};
use codegrep_repo::Repo;
use codegrep_sandbox::{Component, Notice, Services};

use crate::policy::BuiltIn;
use crate::request::Listener;
use crate::run::blocking;
use crate::trace::{Recorder, Step};
use crate::{Engine, Event};

pub(super) struct Live {
    engine: Engine,
    repo: Arc<Repo>,
    recorder: Recorder,
    listener: Listener,
    conversations: AtomicU32,
    provisional: Mutex<Option<Draft>>,
}

impl Live {
    pub(super) fn new(
        engine: Engine,
        repo: Arc<Repo>,
        recorder: Recorder,
        listener: Listener,
    ) -> Self {
        let (conversations, provisional) = Default::default();
        Self { engine, repo, recorder, listener, conversations, provisional }
    }

    pub(super) fn provisional(&self) -> Option<Draft> {
        lock(&self.provisional).take()
    }

    fn tell(&self, event: Event) {
        (self.listener)(event);
    }
}

#[async_trait]
impl Services for Live {
    async fn run(&self, calls: Vec<Call>) -> Vec<CallResult> {
        self.recorder.write(|| Step::Calls(Cow::Borrowed(&calls)));
        let (repo, count) = (self.repo.clone(), calls.len());
        self.tell(Event::Searching { calls: count });
        let results = blocking(move |cancel| repo.run(&calls, cancel))
            .await
            .unwrap_or_else(|error| vec![Err(failure(error.to_string())); count]);
        self.recorder.write(|| Step::Results(Cow::Borrowed(&results)));
        results
    }

    fn converse(&self, tools: Vec<String>) -> Box<dyn Conversation> {
        let conversation = self.conversations.fetch_add(1, Ordering::Relaxed);
        self.recorder.write(|| Step::Conversation { conversation, tools: tools.clone() });
        let inner = self.engine.0.model.as_ref().map(|model| model.start(tools));
        let (recorder, listener) = (self.recorder.clone(), self.listener.clone());
        Box::new(Recorded { conversation, inner, recorder, listener })
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, CallError> {
        let embedder = self.engine.0.embedder.as_ref().ok_or_else(no_back_end)?;
        self.recorder.write(|| Step::Texts(Cow::Borrowed(&texts)));
        let count = texts.len();
        self.tell(Event::Embedding { texts: count });
        let vectors = embedder.embed(texts).await.and_then(|vectors| {
            let sound = vectors.len() == count && vectors.iter().flatten().all(|x| x.is_finite());
            sound.then_some(vectors).ok_or_else(|| failure("it gave no finite vector for a text"))
        });
        self.recorder.write(|| Step::Vectors(Cow::Borrowed(&vectors)));
        vectors
    }

    async fn built_in(&self, name: &str) -> Result<Component, CallError> {
        BuiltIn::component(&self.engine, name).await
    }

    fn notice(&self, notice: Notice) {
        match notice {
            Notice::Log(line) => {
                self.recorder.write(|| Step::Log(line.clone()));
                self.tell(Event::Log(line));
            }
            Notice::Record { name, json } => {
                self.recorder.write(|| Step::Record { name: name.clone(), json: json.clone() });
                self.tell(Event::Record { name, json });
            }
            Notice::Refused { call, error } => {
                self.recorder.write(|| Step::Refused { call, error })
            }
            Notice::Provisional(draft) => {
                self.recorder.write(|| Step::Provisional(draft.clone()));
                *lock(&self.provisional) = Some(draft);
            }
        }
    }
}

struct Recorded {
    conversation: u32,
    inner: Option<Box<dyn Conversation>>,
    recorder: Recorder,
    listener: Listener,
}

#[async_trait]
impl Conversation for Recorded {
    async fn generate(&mut self, prompt: Prompt) -> Result<Reply, CallError> {
        let inner = self.inner.as_mut().ok_or_else(no_back_end)?;
        let conversation = self.conversation;
        self.recorder.write(|| Step::Prompt { conversation, prompt: prompt.clone() });
        (self.listener)(Event::Generating {});
        let mut reply = inner.generate(prompt).await;
        if let Ok(Reply { tokens: Some(tokens), .. }) = &mut reply {
            // JSON has no infinity or NaN.
            for value in tokens.log_probabilities.iter_mut().filter(|value| !value.is_finite()) {
                *value = f32::MIN;
            }
        }
        self.recorder.write(|| Step::Reply(Cow::Borrowed(&reply)));
        reply
    }
}

fn failure(message: impl Into<String>) -> CallError {
    CallError::new(CallErrorKind::Other, message)
}

fn no_back_end() -> CallError {
    CallError::new(CallErrorKind::NotGranted, "no such model is attached")
}
