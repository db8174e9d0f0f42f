//! A language model that is a function of the caller's, from messages to text.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use codegrep::model::{
    Conversation, LanguageModel, Message, Prompt, Reply, Role, StopReason, async_trait,
};
use codegrep::support::system::lock;
use codegrep::support::with_plain_tools;
use codegrep::{CallError, CallErrorKind};
use serde_json::json;
use tokio::sync::oneshot;

const BYTES_PER_TOKEN: usize = 4;

tokio::task_local! {
    /// The id of the call that this task serves.
    pub(super) static CALL: u64;
}

/// The calls that wait for a reply. A policy waits for one at a time.
#[derive(Clone, Default)]
pub(super) struct CallersModel(Arc<Mutex<HashMap<u64, oneshot::Sender<Said>>>>);

type Said = Result<String, String>;

struct Chat {
    model: CallersModel,
    tools: Vec<String>,
    history: Vec<Message>,
}

impl CallersModel {
    pub(super) fn hear(&self, call: u64, said: Said) {
        let _ = lock(&self.0).remove(&call).map(|waiting| waiting.send(said));
    }

    async fn ask(&self, messages: &[Message]) -> Said {
        let (call, (sender, reply)) = (CALL.get(), oneshot::channel());
        // Those of calls that were cancelled, or ran out of time.
        lock(&self.0).retain(|_, waiting| !waiting.is_closed());
        lock(&self.0).insert(call, sender);
        super::send(&json!({"id": call, "messages": messages}));
        reply.await.map_err(|error| error.to_string())?
    }
}

impl LanguageModel for CallersModel {
    fn start(&self, tools: Vec<String>) -> Box<dyn Conversation> {
        Box::new(Chat { model: self.clone(), tools, history: Vec::new() })
    }
}

#[async_trait]
impl Conversation for Chat {
    async fn generate(&mut self, prompt: Prompt) -> Result<Reply, CallError> {
        let tokens =
            |bytes: usize| u32::try_from(bytes.div_ceil(BYTES_PER_TOKEN)).unwrap_or(u32::MAX);
        let prompt_tokens = tokens(prompt.messages.iter().map(|it| it.content.len()).sum());
        if prompt_tokens >= prompt.token_budget {
            return Err(CallError::new(CallErrorKind::OverBudget, "the run's tokens are used up"));
        }
        let mut history = [self.history.clone(), prompt.messages].concat();
        let said = self.model.ask(&with_plain_tools(&history, &self.tools)).await;
        let text = said.map_err(|cause| CallError::new(CallErrorKind::Other, cause))?;
        history.push(Message::new(Role::Assistant, &text));
        self.history = history;
        let completion_tokens = tokens(text.len());
        Ok(Reply::new(text, StopReason::End, prompt_tokens, completion_tokens))
    }
}
