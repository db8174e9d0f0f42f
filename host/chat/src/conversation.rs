//! A conversation as a list of token ids that only grows.

use std::sync::Arc;

use async_trait::async_trait;
use codegrep_core::model::{Conversation, Prompt, Reply, StopReason, Tokens};
use codegrep_core::{CallError, CallErrorKind};

use super::format::{ChatFormat, Ending};
use codegrep_core::failure::{call_failure, invalid};

#[async_trait]
pub trait Generator: Send {
    /// What follows `tokens`, the whole conversation, with the prompt's options and seed.
    async fn sample(&mut self, tokens: &[u32], prompt: Prompt) -> Result<Sampled, CallError>;
}

pub struct Sampled {
    pub tokens: Vec<u32>,
    pub log_probabilities: Vec<f32>,
    /// Whether the last token is a stop token.
    pub stopped: bool,
}

/// How many of the `wanted` tokens fit after `tokens`. `bound` names what sets the `context`.
pub fn room_for_reply(
    tokens: &[u32],
    wanted: usize,
    context: usize,
    bound: &str,
) -> Result<usize, CallError> {
    let length = tokens.len();
    if length == 0 || wanted == 0 {
        return Err(invalid("a prompt and its reply must each have room for a token"));
    }
    if length >= context {
        let message = format!("the conversation has {length} tokens, and {bound} holds {context}");
        return Err(CallError::new(CallErrorKind::OverBudget, message));
    }
    Ok(wanted.min(context - length))
}

pub struct Chat<G> {
    generator: G,
    format: Arc<ChatFormat>,
    tools: Arc<[String]>,
    tokens: Vec<u32>,
    ending: Ending,
}

impl<G> Chat<G> {
    pub fn new(generator: G, format: Arc<ChatFormat>, tools: Vec<String>) -> Self {
        let (tools, ending) = (tools.into(), Ending::NoReplyYet);
        Self { generator, format, tools, tokens: Vec::new(), ending }
    }
}

#[async_trait]
impl<G: Generator> Conversation for Chat<G> {
    async fn generate(&mut self, prompt: Prompt) -> Result<Reply, CallError> {
        let (format, tools, ending) = (self.format.clone(), self.tools.clone(), self.ending);
        let encode = move || format.encode(&prompt, &tools, ending).map(|added| (added, prompt));
        let (added, mut prompt) =
            tokio::task::spawn_blocking(encode).await.map_err(call_failure)??;
        let budget = prompt.token_budget;
        if added.len() >= budget as usize {
            return Err(CallError::new(
                CallErrorKind::OverBudget,
                format!("the prompt has {} tokens, and the run has {budget} left", added.len()),
            ));
        }
        prompt.options.max_tokens = prompt.options.max_tokens.min(budget - added.len() as u32);

        let whole = [&self.tokens[..], &added].concat();
        let sampled = self.generator.sample(&whole, prompt).await?;
        let (spoken, ending, stop) = match sampled.tokens.split_last() {
            Some((&last, spoken)) if sampled.stopped => {
                (spoken, Ending::Stop(last), StopReason::End)
            }
            _ => (&sampled.tokens[..], Ending::Cut, StopReason::Length),
        };
        let text = self.format.vocabulary.decode(spoken).map_err(call_failure)?;

        self.tokens = whole;
        self.tokens.extend(&sampled.tokens);
        self.ending = ending;
        let mut reply = Reply::new(text, stop, added.len() as u32, sampled.tokens.len() as u32);
        reply.tokens = Some(Tokens::new(added, sampled.tokens, sampled.log_probabilities));
        Ok(reply)
    }
}
