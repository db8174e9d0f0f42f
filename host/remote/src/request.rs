//! The body of a request for a reply.

use codegrep_core::model::{Constraint, Options};
use codegrep_core::{CallError, CallErrorKind};
use serde_json::{Value, json};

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
    if let Some(body) = body.as_object_mut().filter(|_| options.temperature == 0.0) {
        // They change nothing then, and hosted models refuse them.
        body.retain(|field, _| !matches!(field.as_str(), "top_p" | "top_k"));
    }
    body["messages"] = json!(messages);
    body["chat_template_kwargs"] = json!({"enable_thinking": options.thinking});
    if !options.thinking {
        body["reasoning_effort"] = json!("none");
        body["thinking"] = json!({"type": "disabled"});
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
