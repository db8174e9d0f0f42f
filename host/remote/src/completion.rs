//! Reads a server's chat completion as the text that the model wrote.

use codegrep_core::model::{Constraint, StopReason};
use serde_json::{Map, Value};

/// Where servers put the thinking, or its signature, that they want back with the message or call:
/// Gemini, OpenRouter, and DeepSeek with many others.
const THINKING_FIELDS: [&str; 3] = ["extra_content", "reasoning_details", "reasoning_content"];

pub(super) struct Completion {
    pub(super) content: String,
    /// The calls that the server parsed out of the content.
    pub(super) calls: Vec<NativeCall>,
    pub(super) thinking: Map<String, Value>,
    pub(super) stop: StopReason,
    /// The whole conversation's, not only this turn's.
    pub(super) prompt_tokens: Option<u32>,
    pub(super) completion_tokens: Option<u32>,
}

pub(super) struct NativeCall {
    pub(super) id: Option<String>,
    pub(super) name: String,
    /// As the model wrote them, so not always JSON.
    pub(super) arguments: String,
    pub(super) thinking: Map<String, Value>,
}

impl Completion {
    /// `None` if the body holds no message.
    pub(super) fn read(body: &Value, constraint: Option<&Constraint>) -> Option<Self> {
        let choice = &body["choices"][0];
        let message = choice.get("message").filter(|message| message.is_object())?;
        let calls = message["tool_calls"].as_array().into_iter().flatten();
        let calls: Vec<_> = calls.map(NativeCall::read).collect();
        let stop = match choice["finish_reason"].as_str() {
            None | Some("stop" | "tool_calls" | "eos") => StopReason::End,
            Some("length") => StopReason::Length,
            Some(other) => StopReason::Other(other.to_owned()),
        };

        let mut content = text_of(&message["content"]);
        if content.trim().is_empty() && calls.is_empty() {
            // A reasoning parser that waits for `</think>` files the whole reply as reasoning.
            let reasoning = ["reasoning_content", "reasoning"].map(|name| text_of(&message[name]));
            content = reasoning.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
            if stop == StopReason::Length && constraint.is_none() && !content.is_empty() {
                content.insert_str(0, "<think>");
            }
        }
        if let Some(blocks) = constraint.and_then(|constraint| blocks(&content, &constraint.tag)) {
            content = blocks;
        }

        let count = |name: &str| u32::try_from(body["usage"][name].as_u64()?).ok();
        // Gemini counts thinking only in the total.
        let written = || count("total_tokens")?.checked_sub(count("prompt_tokens")?);
        Some(Self {
            content,
            calls,
            thinking: thinking_of(message),
            stop,
            prompt_tokens: count("prompt_tokens").filter(|&count| count > 0),
            completion_tokens: count("completion_tokens").max(written()),
        })
    }

    /// The content, then each call as a `<tool_call>` block.
    pub(super) fn text(&self) -> String {
        let content = Some(self.content.clone()).filter(|content| !content.trim().is_empty());
        let calls = self.calls.iter().map(|NativeCall { name, arguments, .. }| {
            let name = Value::from(name.as_str());
            block("tool_call", &format!(r#"{{"name": {name}, "arguments": {arguments}}}"#))
        });
        content.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
    }
}

impl NativeCall {
    fn read(call: &Value) -> Self {
        let function = &call["function"];
        Self {
            id: call["id"].as_str().filter(|id| !id.is_empty()).map(str::to_owned),
            name: function["name"].as_str().unwrap_or_default().to_owned(),
            arguments: match &function["arguments"] {
                Value::String(text) if !text.trim().is_empty() => text.clone(),
                Value::String(_) | Value::Null => "{}".to_owned(),
                parsed => parsed.to_string(),
            },
            thinking: thinking_of(call),
        }
    }
}

fn thinking_of(part: &Value) -> Map<String, Value> {
    let given = THINKING_FIELDS.into_iter().filter(|&field| !part[field].is_null());
    given.map(|field| (field.to_owned(), part[field].clone())).collect()
}

/// Content is a string, or a list of parts.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn block(tag: &str, json: &str) -> String {
    format!("<{tag}>\n{json}\n</{tag}>")
}

/// Turns `{"TAG": [A, B]}` into the blocks that it stands for, of which the last may be cut short.
/// `None` for any other text, which is what a server that ignores constraints sends.
fn blocks(content: &str, tag: &str) -> Option<String> {
    let key = Value::from(tag).to_string();
    let mut rest = content;
    for token in ["{", &key, ":", "["] {
        rest = rest.trim_start().strip_prefix(token)?;
    }
    let mut blocks = Vec::new();
    loop {
        rest = rest.trim_start();
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => blocks.push(block(tag, &value.to_string())),
            Some(Err(error)) if error.is_eof() => {
                blocks.push(format!("<{tag}>\n{rest}"));
                break;
            }
            _ => break,
        }
        let Some(next) = rest[values.byte_offset()..].trim_start().strip_prefix(',') else { break };
        rest = next;
    }
    (!blocks.is_empty()).then(|| blocks.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constrained_reply_keeps_its_whole_blocks_wherever_it_is_cut() {
        let reply = r#"{ "t" : [{"a": "é]"} , {"b": 2}]}"#;
        let first_ends = reply.find(" ,").unwrap();
        for (cut, _) in reply.char_indices() {
            let whole = blocks(&reply[..cut], "t").unwrap_or_default();
            assert_eq!(whole.starts_with("<t>\n{\"a\":\"é]\"}\n</t>"), cut >= first_ends, "{cut}");
        }
        assert_eq!(blocks(reply, "t").unwrap().matches("</t>").count(), 2);
    }

    #[test]
    fn other_text_is_not_taken_for_blocks() {
        for text in ["<t>{}</t>", r#"{"u": [1]}"#, r#"{"t": []}"#, ""] {
            assert_eq!(blocks(text, "t"), None);
        }
    }
}
