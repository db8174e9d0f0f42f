//! A model's tokenizer, chat template and stop tokens, as its folder gives them.

use std::path::Path;
use std::sync::Arc;

use codegrep_core::model::{Message, Prompt};
use codegrep_core::{CallError, Error};
use serde_json::Value;

use super::Vocabulary;
use super::template::Template;
use crate::files::{optional, optional_text};
use codegrep_core::failure::{call_failure, failure, invalid};

/// How a model's conversations are written as tokens.
pub struct ChatFormat {
    pub vocabulary: Arc<Vocabulary>,
    template: Template,
    /// Not empty.
    pub stop_tokens: Vec<u32>,
}

/// How the last reply ended.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    NoReplyYet,
    Stop(u32),
    Cut,
}

impl ChatFormat {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let vocabulary = Arc::new(Vocabulary::read(folder)?);
        let settings = TokenizerConfig::read(folder)?;
        let tokens = ["bos_token", "eos_token", "pad_token", "unk_token"]
            .into_iter()
            .filter_map(|role| Some((role.to_owned(), settings.token(role)?.into())));
        let template =
            Template::new(&settings.chat_template(folder)?, tokens.collect()).map_err(|e| {
                failure(format!("cannot use the chat template in {}: {e}", folder.display()))
            })?;

        let mut stop_tokens = configured_stop_tokens(folder)?;
        stop_tokens
            .extend(settings.token("eos_token").and_then(|eos| vocabulary.control_token(eos)));
        stop_tokens.retain(|&token| (token as usize) < vocabulary.size());
        stop_tokens.sort_unstable();
        stop_tokens.dedup();
        if stop_tokens.is_empty() {
            return Err(failure(format!("{} names no stop token", folder.display())));
        }
        Ok(Self { vocabulary, template, stop_tokens })
    }

    /// The tokens that a prompt adds to a conversation.
    pub(super) fn encode(
        &self,
        prompt: &Prompt,
        tools: &[String],
        last: Ending,
    ) -> Result<Vec<u32>, CallError> {
        let guard =
            |message: &Message| Message::new(message.role, self.vocabulary.guard(&message.content));
        let messages: Vec<_> = prompt.messages.iter().map(guard).collect();
        let tools = tools.iter().map(|tool| match serde_json::from_str(tool) {
            Ok(tool) => Ok(self.guard_json(tool)),
            Err(error) => Err(invalid(format!("a tool is not JSON: {error}"))),
        });
        let tools = tools.collect::<Result<Vec<_>, _>>()?;
        // A constrained reply has no place for thoughts.
        let thinking = prompt.options.thinking && prompt.options.constraint.is_none();
        let text = match last {
            Ending::NoReplyYet if messages.is_empty() => {
                return Err(invalid("a conversation must start with a message"));
            }
            Ending::NoReplyYet => self.template.opening(&messages, &tools, thinking),
            _ => self.template.continuation(&messages, &tools, thinking),
        };
        let text = text.map_err(|error| invalid(format!("the chat template refused: {error}")))?;
        let mut tokens = self.vocabulary.encode(&text).map_err(call_failure)?;

        // The template closes the last turn, which the model may have done already.
        let closer = tokens.iter().position(|&token| self.vocabulary.is_control(token));
        if let (Ending::Stop(stop), Some(closer)) = (last, closer)
            && tokens[closer] == stop
        {
            tokens.drain(..=closer);
        }
        Ok(tokens)
    }

    fn guard_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.vocabulary.guard(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.guard_json(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, value)| (self.vocabulary.guard(&key), self.guard_json(value)))
                .collect(),
            other => other,
        }
    }
}

/// The ids that an exported model or a checkpoint gives for the end of a turn.
fn configured_stop_tokens(folder: &Path) -> Result<Vec<u32>, Error> {
    let read = |name| optional::<Value>(folder, name).map(Option::unwrap_or_default);
    let (exported, generation) = (read("genai_config.json")?, read("generation_config.json")?);
    let ids = [&exported["model"]["eos_token_id"], &generation["eos_token_id"]]
        .into_iter()
        .flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
    Ok(ids.filter_map(|id| u32::try_from(id.as_u64()?).ok()).collect())
}

/// tokenizer_config.json.
struct TokenizerConfig(Value);

impl TokenizerConfig {
    fn read(folder: &Path) -> Result<Self, Error> {
        Ok(Self(optional(folder, "tokenizer_config.json")?.unwrap_or_default()))
    }

    /// The text of a token that has a role, such as `eos_token`.
    fn token(&self, role: &str) -> Option<&str> {
        let token = &self.0[role];
        token.as_str().or(token["content"].as_str())
    }

    fn chat_template(&self, folder: &Path) -> Result<String, Error> {
        if let Some(source) = optional_text(&folder.join("chat_template.jinja"))? {
            return Ok(source);
        }
        let inline = &self.0["chat_template"];
        let named = |name: &str| {
            inline.as_array()?.iter().find(|entry| entry["name"] == name)?["template"].as_str()
        };
        let source = inline.as_str().or_else(|| named("default"));
        source.map(str::to_owned).ok_or_else(|| {
            failure(format!(
                "{} has no chat template: use an instruction-tuned model, or add a \
                 chat_template.jinja",
                folder.display()
            ))
        })
    }
}
