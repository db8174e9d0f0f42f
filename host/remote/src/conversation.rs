//! One conversation with a server: its turns, its token counts, and whether it was all read.

use async_trait::async_trait;
use codegrep_core::model::{Conversation, Prompt, Reply};
use codegrep_core::{CallError, CallErrorKind};
use serde_json::Value;

use super::completion::Completion;
use super::{Server, history, request};

/// For estimates, since only the server has the tokenizer.
const BYTES_PER_TOKEN: usize = 4;
/// No model's context is smaller, so a smaller count or shortfall proves nothing.
const SMALLEST_CONTEXT: u32 = 256;

pub(super) struct RemoteConversation {
    server: Server,
    tools: Vec<String>,
    /// The messages of the last request that succeeded.
    sent: Vec<Value>,
    /// The reply to them. How it goes back depends on the messages that follow it.
    reply: Option<Completion>,
    /// The tokens of the replies in `sent`.
    replied: u32,
}

impl RemoteConversation {
    pub(super) fn new(server: Server, tools: Vec<String>) -> Self {
        Self { server, tools, sent: Vec::new(), reply: None, replied: 0 }
    }

    /// `room` is what the run's budget leaves for the reply.
    async fn complete(&self, body: &Value, room: u32) -> Result<Value, CallError> {
        let mut attempt = self.server.dialect.attempt();
        // Each round that goes on has given up a field, so this ends.
        loop {
            let body = attempt.adapt(body, room);
            match self.server.transport.send("chat/completions", Some(&body)).await {
                Ok(completion) => return self.server.unless_abandoned(completion),
                Err(failure) if attempt.learn(&failure, &body) => {}
                Err(failure) => return Err(self.server.refusal(failure)),
            }
        }
    }

    /// Some servers drop the oldest text without a word when the context is full. The only sign
    /// is a count that has shrunk, or has grown by fewer tokens than there are new words.
    fn check_all_was_read(&self, prompt: &Prompt, counted: u32) -> Result<(), CallError> {
        let before = self.reply.as_ref().and_then(|reply| reply.prompt_tokens).unwrap_or(0);
        // A chat template may take the thinking out of earlier replies.
        let before = before.saturating_sub(self.replied);
        let words = prompt.messages.iter().flat_map(|message| {
            message.content.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
        });
        let at_least = before.saturating_add(saturate(words.count()));
        let falls_short =
            counted >= SMALLEST_CONTEXT && at_least.saturating_sub(counted) > SMALLEST_CONTEXT;
        if counted < before || falls_short {
            return Err(self.server.error(format_args!(
                "dropped part of the conversation: it read {counted} tokens of at least \
                 {at_least}. Raise its context length (Ollama: num_ctx or OLLAMA_CONTEXT_LENGTH; \
                 llama.cpp: --ctx-size; vLLM: --max-model-len)"
            )));
        }
        Ok(())
    }

    /// The tokens of the conversation so far, by the server's own count.
    fn counted_so_far(&self) -> Option<u32> {
        let Some(reply) = &self.reply else { return Some(0) };
        Some(reply.prompt_tokens?.saturating_add(reply.completion_tokens?))
    }
}

#[async_trait]
impl Conversation for RemoteConversation {
    async fn generate(&mut self, mut prompt: Prompt) -> Result<Reply, CallError> {
        let new_tools = if self.reply.is_none() { self.tools.as_slice() } else { &[] };
        let new_text = prompt.messages.iter().map(|message| &message.content).chain(new_tools);
        let estimate = estimate_tokens(new_text.map(String::len).sum());
        let budget = prompt.token_budget;
        if estimate >= budget {
            let message =
                format!("the prompt adds about {estimate} tokens, and the run has {budget} left");
            return Err(CallError::new(CallErrorKind::OverBudget, message));
        }
        prompt.options.max_tokens = prompt.options.max_tokens.min(budget - estimate);

        let mut messages = self.sent.clone();
        history::extend(&mut messages, self.reply.as_ref(), &prompt.messages);
        let model = self.server.model().await?;
        let body = request::chat(model, &messages, &self.tools, &prompt.options, prompt.seed)?;
        let answer = self.complete(&body, budget - estimate).await?;
        let completion = Completion::read(&answer, prompt.options.constraint.as_ref())
            .ok_or_else(|| self.server.error("sent JSON with no `choices[0].message`"))?;
        if let Some(counted) = completion.prompt_tokens {
            self.check_all_was_read(&prompt, counted)?;
        }

        let text = completion.text();
        let counts = completion.prompt_tokens.zip(self.counted_so_far());
        let read = counts.and_then(|(now, before)| now.checked_sub(before)).unwrap_or(estimate);
        let written = completion.completion_tokens.unwrap_or(estimate_tokens(text.len()));
        let reply = Reply::new(text, completion.stop.clone(), read, written);
        self.sent = messages;
        let earlier = self.reply.replace(completion).and_then(|reply| reply.completion_tokens);
        self.replied = self.replied.saturating_add(earlier.unwrap_or(0));
        Ok(reply)
    }
}

fn estimate_tokens(bytes: usize) -> u32 {
    saturate(bytes.div_ceil(BYTES_PER_TOKEN))
}

fn saturate(count: usize) -> u32 {
    u32::try_from(count).unwrap_or(u32::MAX)
}
