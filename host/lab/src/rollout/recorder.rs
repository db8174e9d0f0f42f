//! Stands between a policy and the model for one episode: sets the sampling, and keeps the tokens.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use codegrep::model::{Conversation, LanguageModel, Prompt, Reply, Tokens};
use codegrep::support::system::lock;
use codegrep::{CallError, CallErrorKind, Error, ErrorKind};
use serde::Serialize;

/// How the model is asked, whatever the policy would like.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub temperature: f32,
    pub top_p: f32,
    pub top_k: u32,
    /// Whether the policy's constraints are kept.
    pub constrained: bool,
    pub max_conversations: Option<NonZeroUsize>,
}

/// One conversation. The lists are of one length.
#[derive(Debug, Default, Serialize)]
pub struct Sequence {
    pub token_ids: Vec<u32>,
    /// 1 for a token that the model sampled.
    pub loss_mask: Vec<u8>,
    /// 0 where the mask is.
    pub logprobs: Vec<f32>,
}

impl Sequence {
    fn extend(&mut self, turn: &Tokens) {
        self.token_ids.extend(&turn.prompt);
        self.loss_mask.resize(self.token_ids.len(), 0);
        self.logprobs.resize(self.token_ids.len(), 0.0);
        self.token_ids.extend(&turn.completion);
        self.loss_mask.resize(self.token_ids.len(), 1);
        self.logprobs.extend(&turn.log_probabilities);
    }
}

#[derive(Default)]
pub(super) struct Transcript {
    pub(super) sequences: Vec<Sequence>,
    pub(super) turns: u32,
    /// The model's first failure. A policy may carry on after one, and give no sign of it.
    pub(super) fault: Option<Error>,
}

#[derive(Clone)]
pub(super) struct Recorder {
    model: Arc<dyn LanguageModel>,
    sampling: Sampling,
    transcript: Arc<Mutex<Transcript>>,
}

impl Recorder {
    pub(super) fn new(model: Arc<dyn LanguageModel>, sampling: Sampling) -> Self {
        Self { model, sampling, transcript: Arc::default() }
    }

    pub(super) fn finish(self) -> Transcript {
        std::mem::take(&mut self.transcript())
    }

    fn transcript(&self) -> MutexGuard<'_, Transcript> {
        lock(&self.transcript)
    }
}

impl LanguageModel for Recorder {
    fn start(&self, tools: Vec<String>) -> Box<dyn Conversation> {
        Box::new(Recorded { inner: self.model.start(tools), recorder: self.clone(), place: None })
    }
}

struct Recorded {
    inner: Box<dyn Conversation>,
    recorder: Recorder,
    /// Which of the sequences this is, from its first reply on.
    place: Option<usize>,
}

impl Recorded {
    fn keep(&mut self, reply: Reply) -> Result<Reply, CallError> {
        let tokens = reply.tokens.as_ref().filter(|tokens| {
            tokens.log_probabilities.len() == tokens.completion.len()
                && tokens.log_probabilities.iter().all(|value| value.is_finite())
        });
        let lacking = "the model gave no exact tokens with finite log-probabilities";
        let tokens = tokens.ok_or_else(|| CallError::new(CallErrorKind::Other, lacking))?;
        let mut transcript = self.recorder.transcript();
        let place = *self.place.get_or_insert_with(|| {
            transcript.sequences.push(Sequence::default());
            transcript.sequences.len() - 1
        });
        transcript.sequences[place].extend(tokens);
        transcript.turns += 1;
        Ok(reply)
    }
}

#[async_trait]
impl Conversation for Recorded {
    async fn generate(&mut self, mut prompt: Prompt) -> Result<Reply, CallError> {
        let Sampling { temperature, top_p, top_k, constrained, max_conversations } =
            self.recorder.sampling;
        let held = self.recorder.transcript().sequences.len();
        if self.place.is_none() && max_conversations.is_some_and(|most| held >= most.get()) {
            let message = format!("an episode may hold only {held} conversation(s)");
            return Err(CallError::new(CallErrorKind::OverBudget, message));
        }
        let options = &mut prompt.options;
        (options.temperature, options.top_p, options.top_k) = (temperature, top_p, top_k);
        options.constraint.take_if(|_| !constrained);

        let reply = self.inner.generate(prompt).await.and_then(|reply| self.keep(reply));
        if let Err(error) = &reply
            && error.kind != CallErrorKind::OverBudget
        {
            let fault = Error::new(ErrorKind::Model, &error.message);
            self.recorder.transcript().fault.get_or_insert(fault);
        }
        reply
    }
}
