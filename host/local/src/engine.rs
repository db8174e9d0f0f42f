//! A loaded language model, and the way to its scheduler.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::{self, JoinHandle};

use async_trait::async_trait;
use codegrep_core::model::{Conversation, LanguageModel, Options, Prompt};
use codegrep_core::system::lock;
use codegrep_core::{CallError, Error};
use ort::session::RunOptions;
use tokio::sync::oneshot;

use super::constraint::Grammars;
use super::decoder::{Decoder, Room};
use super::folder::GenaiConfig;
use super::rows::Owner;
use super::sampler::Sampler;
use super::scheduler::{Completion, Job, Scheduler, Work};
use super::{Placement, Runtime, Settings};
use crate::runtime::run_failure;
use codegrep_chat::{Chat, ChatFormat, Generator, Sampled, room_for_reply};
use codegrep_core::failure::{call_failure, failure};

/// A language model on ONNX Runtime. Clones share the weights, the KV cache and the queue.
#[derive(Clone)]
pub struct Engine {
    shared: Arc<Shared>,
    tenant: Arc<str>,
}

struct Shared {
    // Dropped before `_thread`, which it tells to end.
    jobs: mpsc::Sender<Job>,
    _thread: JoinOnDrop,
    format: Arc<ChatFormat>,
    /// Built on first use, since it indexes the whole vocabulary.
    grammars: Arc<OnceLock<Result<Grammars, CallError>>>,
    placement: Placement,
    room: Room,
    work: Arc<Mutex<Work>>,
}

/// A process that exits while a thread is inside ONNX Runtime can crash.
struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        // A panic there has been printed, and has failed its jobs.
        let _ = self.0.take().map(JoinHandle::join);
    }
}

impl Engine {
    pub fn load(runtime: &Runtime, folder: &Path, settings: &Settings) -> Result<Self, Error> {
        let config = GenaiConfig::read(folder)?;
        let format = Arc::new(ChatFormat::read(folder)?);
        let (decoder, placement, room) = Decoder::load(runtime, folder, &config, settings)?;
        let work = Arc::new(Mutex::default());
        let scheduler = Scheduler::new(decoder, room, settings, work.clone());
        let (jobs, queue) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("model".to_owned())
            .spawn(move || scheduler.run(&queue))
            .map_err(|error| failure(format!("cannot start the model's thread: {error}")))?;
        let shared = Shared {
            jobs,
            _thread: JoinOnDrop(Some(thread)),
            format,
            grammars: Arc::default(),
            placement,
            room,
            work,
        };
        Ok(Self { shared: Arc::new(shared), tenant: "".into() })
    }

    /// The same model for one tenant. Cached prefixes are never shared between tenants, since the
    /// time that a reply takes would tell one what another has asked.
    pub fn for_tenant(&self, tenant: &str) -> Self {
        Self { shared: self.shared.clone(), tenant: tenant.into() }
    }

    pub fn placement(&self) -> &Placement {
        &self.shared.placement
    }

    /// The KV memory that one token takes.
    pub fn token_bytes(&self) -> usize {
        self.shared.room.token_bytes
    }

    pub fn work(&self) -> Work {
        *lock(&self.shared.work)
    }

    /// A conversation in bare token ids, for measuring and checking the engine.
    pub fn sequence(&self) -> Sequence {
        let owner = Arc::new(Owner { tenant: self.tenant.clone() });
        Sequence { shared: self.shared.clone(), owner }
    }
}

impl LanguageModel for Engine {
    fn start(&self, tools: Vec<String>) -> Box<dyn Conversation> {
        Box::new(Chat::new(self.sequence(), self.shared.format.clone(), tools))
    }
}

/// One conversation's claim on the KV cache.
pub struct Sequence {
    shared: Arc<Shared>,
    owner: Arc<Owner>,
}

/// Interrupts a job's prefill when its future is dropped.
struct InterruptOnDrop(Arc<RunOptions>);

impl Drop for InterruptOnDrop {
    fn drop(&mut self) {
        // At worst, the job ends with its chunk.
        let _ = self.0.terminate();
    }
}

impl Sequence {
    /// The `count` greedy tokens after `prompt`, which is the whole text so far. Stop tokens do not
    /// end it.
    pub async fn complete(
        &mut self,
        prompt: &[u32],
        count: usize,
    ) -> Result<Completion, CallError> {
        let sampler = Sampler::new(&Options::default(), 0, self.shared.format.vocabulary.size())?;
        self.run(prompt, count, sampler).await
    }

    async fn run(
        &mut self,
        prompt: &[u32],
        max_tokens: usize,
        sampler: Sampler,
    ) -> Result<Completion, CallError> {
        let Room { context, model_context, .. } = self.shared.room;
        let bound = if context < model_context {
            "the KV cache (--kv-memory)"
        } else {
            "the model's context"
        };
        let max_tokens = room_for_reply(prompt, max_tokens, context, bound)?;
        let run_options = Arc::new(RunOptions::new().map_err(|error| run_failure(&error))?);
        let _interrupt = InterruptOnDrop(run_options.clone());
        let (reply, outcome) = oneshot::channel();
        let job = Job {
            owner: self.owner.clone(),
            prompt: prompt.into(),
            max_tokens,
            sampler,
            run_options,
            completion: Completion::default(),
            reply,
        };
        let stopped = || call_failure("the model's thread has stopped");
        self.shared.jobs.send(job).map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?
    }
}

#[async_trait]
impl Generator for Sequence {
    async fn sample(&mut self, tokens: &[u32], prompt: Prompt) -> Result<Sampled, CallError> {
        let (format, grammars) = (self.shared.format.clone(), self.shared.grammars.clone());
        let max_tokens = prompt.options.max_tokens as usize;
        let prepare = move || -> Result<_, CallError> {
            let ChatFormat { vocabulary, stop_tokens, .. } = &*format;
            let sampler = Sampler::new(&prompt.options, prompt.seed, vocabulary.size())?;
            let guide = prompt.options.constraint.as_ref().map(|constraint| {
                let build = || Grammars::new(vocabulary.clone(), stop_tokens);
                grammars.get_or_init(build).as_ref().map_err(Clone::clone)?.guide(constraint)
            });
            Ok(sampler.until(stop_tokens, guide.transpose()?))
        };
        let sampler = tokio::task::spawn_blocking(prepare).await.map_err(call_failure)??;
        let Completion { tokens, log_probabilities, stopped, .. } =
            self.run(tokens, max_tokens, sampler).await?;
        Ok(Sampled { tokens, log_probabilities, stopped })
    }
}
