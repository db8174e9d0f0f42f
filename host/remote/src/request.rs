//! The body of a request for a reply.

use std::sync::atomic::{AtomicBool, Ordering};

use codegrep_core::model::{Constraint, Options};
use codegrep_core::{CallError, CallErrorKind};
use serde_json::{Map, Value, json};

use super::transport::Failure;

/// Fields that not every server knows, each with the words by which a server refuses it.
const EXTENSIONS: [(&str, &[&str]); 7] = [
    ("chat_template_kwargs", &["chat_template_kwargs", "enable_thinking"]),
    (
        "reasoning_effort",
        &["reasoning_effort", "reasoning effort", "reasoning value", "think value"],
    ),
    ("response_format", &["response_format", "json_schema", "json schema", "grammar"]),
    ("parallel_tool_calls", &["parallel_tool_calls"]),
    ("top_k", &["top_k"]),
    ("seed", &["seed"]),
    ("max_tokens", &["use 'max_completion_tokens'"]),
];

/// The extensions that a server has refused, so that it is not sent them again.
#[derive(Default)]
pub(super) struct Extensions([AtomicBool; EXTENSIONS.len()]);

impl Extensions {
    pub(super) fn remove_refused(&self, body: &mut Value) {
        for ((field, _), refused) in EXTENSIONS.iter().zip(&self.0) {
            if let (true, Some(body)) = (refused.load(Ordering::Relaxed), body.as_object_mut()) {
                withdraw(body, field);
            }
        }
    }

    /// Removes the fields that a failure blames from `body`, and says whether there were any.
    pub(super) fn learn(&self, failure: &Failure, body: &mut Value) -> bool {
        let (Failure::Status { status, message, .. }, Value::Object(body)) = (failure, body) else {
            return false;
        };
        if !matches!(status.as_u16(), 400 | 422) || failure.is_context_overflow() {
            return false;
        }
        let message = message.to_lowercase();
        let mut blamed = false;
        for ((field, signs), refused) in EXTENSIONS.iter().zip(&self.0) {
            let named = signs.iter().any(|sign| message.contains(sign));
            if named && withdraw(body, field) {
                blamed = true;
                // One policy's bad schema must not take constraints away from all the others.
                refused.store(*field != "response_format", Ordering::Relaxed);
            }
        }
        blamed
    }
}

/// Says whether the field was there. The reply's limit stays, under OpenAI's newer name.
fn withdraw(body: &mut Map<String, Value>, field: &str) -> bool {
    let Some(value) = body.shift_remove(field) else { return false };
    if field == "max_tokens" {
        body.insert("max_completion_tokens".to_owned(), value);
    }
    true
}

/// The fields that a chat completion and a plain one share.
pub(super) fn sampling(model: &str, options: &Options, seed: u64) -> Value {
    json!({
        "model": model,
        "stream": false,
        "max_tokens": options.max_tokens,
        "temperature": decimal(options.temperature),
        // vLLM and SGLang refuse 0.
        "top_p": decimal(options.top_p).max(1e-6),
        // Some servers hold a seed in 32 bits, and take a negative one to mean "random".
        "seed": seed % (1 << 31),
        // Left out, it is 40 for llama.cpp, and the model's own for vLLM. SGLang refuses 0.
        "top_k": if options.top_k == 0 { -1 } else { i64::from(options.top_k) },
    })
}

pub(super) fn chat(
    model: &str,
    messages: &[Value],
    tools: &[String],
    options: &Options,
    seed: u64,
) -> Result<Value, CallError> {
    let mut body = sampling(model, options, seed);
    body["messages"] = json!(messages);
    body["chat_template_kwargs"] = json!({"enable_thinking": options.thinking});
    if !options.thinking {
        body["reasoning_effort"] = json!("none");
    }
    if !tools.is_empty() {
        body["tools"] = tools.iter().map(|tool| parse("a tool", tool)).collect::<Result<_, _>>()?;
        body["parallel_tool_calls"] = json!(true);
    }
    if let Some(constraint) = &options.constraint {
        body["response_format"] = response_format(constraint)?;
    }
    Ok(body)
}

/// Servers agree only on constraining a whole reply to one JSON object, so the blocks are asked
/// for as `{"TAG": [BLOCK, ...]}`.
fn response_format(constraint: &Constraint) -> Result<Value, CallError> {
    let mut block = parse("the constraint's schema", &constraint.schema)?;
    // References start from the root, so what they refer to has to move there.
    let definitions = block.as_object_mut().and_then(|block| block.shift_remove("$defs"));
    let mut schema = json!({
        "type": "object",
        "properties": {&constraint.tag: {
            "type": "array", "items": block, "minItems": 1, "maxItems": constraint.max_blocks,
        }},
        "required": [constraint.tag],
        "additionalProperties": false,
    });
    if let Some(definitions) = definitions {
        schema["$defs"] = definitions;
    }
    Ok(json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}))
}

fn parse(what: &str, text: &str) -> Result<Value, CallError> {
    serde_json::from_str(text).map_err(|error| {
        CallError::new(CallErrorKind::Invalid, format!("{what} is not JSON: {error}"))
    })
}

/// Keeps 0.9 from being sent as 0.8999999761581421.
fn decimal(value: f32) -> f64 {
    (f64::from(value) * 1e6).round() / 1e6
}
