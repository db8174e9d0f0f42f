//! A server that is sent token ids and gives token ids, by vLLM's `/v1/completions`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use codegrep_core::model::{Conversation, LanguageModel, Prompt};
use codegrep_core::{CallError, Error};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Server, request};
use codegrep_chat::{Chat, ChatFormat, Generator, Sampled, room_for_reply};

/// A reply may wait behind those of a whole training step.
const TIMEOUT: Duration = Duration::from_secs(3600);

/// A model on a server, with the tokenizer and chat template in this process. Its replies have
/// their exact tokens. It does not apply constraints.
#[derive(Clone)]
pub struct TokenServer {
    server: Server,
    format: Arc<ChatFormat>,
    listed: Arc<OnceCell<Listed>>,
}

struct Listed {
    name: String,
    context: usize,
}

#[derive(Deserialize)]
struct Choice {
    token_ids: Vec<u32>,
    logprobs: LogProbabilities,
    finish_reason: String,
    prompt_token_ids: Option<Vec<u32>>,
}

#[derive(Deserialize)]
struct LogProbabilities {
    token_logprobs: Vec<f32>,
}

impl TokenServer {
    /// `tokenizer` is the folder of the model's checkpoint or export.
    pub fn new(server: Server, tokenizer: &Path) -> Result<Self, Error> {
        let format = Arc::new(ChatFormat::read(tokenizer)?);
        Ok(Self { server: server.with_timeout(TIMEOUT), format, listed: Arc::default() })
    }

    async fn list(&self) -> Result<Listed, CallError> {
        let server = &self.server;
        let list = server.transport.send("models", None).await;
        let list = list.map_err(|failure| server.error(failure))?;
        let models = list["data"].as_array().map(Vec::as_slice).unwrap_or_default();
        let first = || models.first()?["id"].as_str();
        let name = server.model.get().map(String::as_str).or_else(first);
        let name =
            name.ok_or_else(|| server.error("lists no model; name one with --model-name"))?;
        // vLLM lists an adapter with its base model as `parent`, and gives only that a length.
        let entry = |name: &str| models.iter().find(|model| model["id"] == name);
        let length = |model: &Value| model["max_model_len"].as_u64();
        let context = entry(name)
            .and_then(|model| length(model).or_else(|| length(entry(model["parent"].as_str()?)?)));
        Ok(Listed { name: name.to_owned(), context: context.map_or(usize::MAX, |n| n as usize) })
    }

    /// A fault ends a sentence that starts with the server.
    fn read(&self, body: &Value, sent: &[u32], max_tokens: usize) -> Result<Sampled, String> {
        let Choice { token_ids: tokens, logprobs, finish_reason, prompt_token_ids } =
            Choice::deserialize(&body["choices"][0]).map_err(|error| {
                format!(
                    "sent no token ids with log-probabilities ({error}); --tokenizer needs a \
                     server that knows `return_token_ids`, as vLLM does"
                )
            })?;
        let (count, log_probabilities) = (tokens.len(), logprobs.token_logprobs);
        if prompt_token_ids.is_some_and(|read| read != sent) {
            return Err("read other tokens than it was sent".to_owned());
        }
        if !(1..=max_tokens).contains(&count) {
            return Err(format!("sent {count} tokens when asked for 1 to {max_tokens}"));
        }
        if log_probabilities.len() != count {
            let given = log_probabilities.len();
            return Err(format!("sent {given} log-probabilities for {count} tokens"));
        }
        // A server adds stop tokens of its own to those that it is sent.
        let last = tokens[count - 1];
        let stopped = self.format.stop_tokens.contains(&last)
            || finish_reason == "stop" && self.format.vocabulary.is_control(last);
        if finish_reason == "stop" && !stopped {
            return Err("stopped without a stop token; is --tokenizer this model's?".to_owned());
        }
        Ok(Sampled { tokens, log_probabilities, stopped })
    }
}

impl LanguageModel for TokenServer {
    fn start(&self, tools: Vec<String>) -> Box<dyn Conversation> {
        Box::new(Chat::new(self.clone(), self.format.clone(), tools))
    }
}

#[async_trait]
impl Generator for TokenServer {
    async fn sample(&mut self, tokens: &[u32], prompt: Prompt) -> Result<Sampled, CallError> {
        let Listed { name, context } = self.listed.get_or_try_init(|| self.list()).await?;
        let wanted = prompt.options.max_tokens as usize;
        let max_tokens = room_for_reply(tokens, wanted, *context, "the server's context")?;
        let mut body = request::sampling(name, &prompt.options, prompt.seed);
        for (field, value) in [
            ("prompt", json!(tokens)),
            ("max_tokens", json!(max_tokens)),
            ("stop_token_ids", json!(self.format.stop_tokens)),
            ("logprobs", json!(0)),
            ("return_token_ids", json!(true)),
            // What is left out comes from the model's generation_config.json.
            ("min_p", json!(0)),
            ("repetition_penalty", json!(1)),
            ("presence_penalty", json!(0)),
            ("frequency_penalty", json!(0)),
        ] {
            body[field] = value;
        }
        let answer = self.server.transport.send("completions", Some(&body)).await;
        let answer = answer.map_err(|failure| self.server.refusal(failure))?;
        let answer = self.server.unless_abandoned(answer)?;
        self.read(&answer, tokens, max_tokens).map_err(|fault| self.server.error(fault))
    }
}
