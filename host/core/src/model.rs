//! What the host asks of a model back end. Dropping a future cancels its work.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::CallError;
pub use crate::device::Device;

pub trait LanguageModel: Send + Sync {
    /// Starts a conversation. Each tool is the JSON of an OpenAI function tool.
    fn start(&self, tools: Vec<String>) -> Box<dyn Conversation>;
}

#[async_trait]
pub trait Conversation: Send {
    /// Appends the prompt's messages and generates the next turn. After an error the conversation
    /// is as it was before the call. A prompt that overflows the context or `token_budget` is an
    /// `OverBudget` error.
    async fn generate(&mut self, prompt: Prompt) -> Result<Reply, CallError>;
}

#[async_trait]
pub trait Embedder: Send + Sync {
    /// One vector of unit length for each text.
    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, CallError>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prompt {
    /// The messages since the last reply.
    pub messages: Vec<Message>,
    pub options: Options,
    pub seed: u64,
    /// The most that this turn's prompt and completion tokens may come to.
    pub token_budget: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    pub role: Role,
    pub content: String,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

/// Hermes-style tool use for a model that knows no tools: they join the system message, and each
/// run of results becomes one message from the user.
pub fn with_plain_tools(messages: &[Message], tools: &[String]) -> Vec<Message> {
    const OPENING: &str = "You can call these tools:\n<tools>";
    const CLOSING: &str = "</tools>\n\nWrite each call like this:\n<tool_call>\n\
        {\"name\": \"tool name\", \"arguments\": {\"argument name\": \"value\"}}\n</tool_call>";
    let mut plain = Vec::new();
    for run in messages.chunk_by(|a, b| a.role == Role::Tool && b.role == Role::Tool) {
        let wrap =
            |result: &Message| format!("<tool_response>\n{}\n</tool_response>", result.content);
        plain.push(match run[0].role {
            Role::Tool => {
                Message::new(Role::User, run.iter().map(wrap).collect::<Vec<_>>().join("\n"))
            }
            _ => run[0].clone(),
        });
    }
    if !tools.is_empty() {
        let guide = format!("{OPENING}\n{}\n{CLOSING}", tools.join("\n"));
        match plain.first_mut().filter(|first| first.role == Role::System) {
            Some(system) => system.content = format!("{}\n\n{guide}", system.content),
            None => plain.insert(0, Message::new(Role::System, guide)),
        }
    }
    plain
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    pub max_tokens: u32,
    /// 0 is greedy.
    pub temperature: f32,
    pub top_p: f32,
    /// 0 keeps every token.
    pub top_k: u32,
    pub thinking: bool,
    pub constraint: Option<Constraint>,
}

/// A reply of 1 to `max_blocks` blocks `<tag>JSON</tag>`, each of which fits `schema`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Constraint {
    pub tag: String,
    pub schema: String,
    pub max_blocks: u32,
}

impl Constraint {
    pub fn new(tag: impl Into<String>, schema: impl Into<String>, max_blocks: u32) -> Self {
        Self { tag: tag.into(), schema: schema.into(), max_blocks }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_tokens: 1024,
            temperature: 0.0,
            top_p: 1.0,
            top_k: 0,
            thinking: false,
            constraint: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    pub text: String,
    pub stop: StopReason,
    /// Tokens that the prompt added to the conversation.
    pub prompt_tokens: u32,
    pub completion_tokens: u32,
    /// The exact tokens, from a back end that has them.
    pub tokens: Option<Tokens>,
}

impl Reply {
    /// A reply without its exact tokens.
    pub fn new(
        text: impl Into<String>,
        stop: StopReason,
        prompt_tokens: u32,
        completion_tokens: u32,
    ) -> Self {
        Self { text: text.into(), stop, prompt_tokens, completion_tokens, tokens: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    End,
    Length,
    Other(String),
}

/// What one turn added to a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    pub prompt: Vec<u32>,
    pub completion: Vec<u32>,
    /// One for each token of `completion`, under the model's own distribution: at temperature 1,
    /// and before top-k, top-p and any constraint.
    pub log_probabilities: Vec<f32>,
}

impl Tokens {
    pub fn new(prompt: Vec<u32>, completion: Vec<u32>, log_probabilities: Vec<f32>) -> Self {
        Self { prompt, completion, log_probabilities }
    }
}
