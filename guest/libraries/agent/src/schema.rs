//! JSON schemas for tools and constraints.
//!
//! The schemas of constraints bound every string, list and number, or a small model would repeat
//! itself until its tokens ran out.

use serde_json::{Value, json};

/// The JSON of an OpenAI function tool.
pub fn tool(name: &str, description: &str, parameters: Value) -> String {
    let function = json!({"name": name, "description": description, "parameters": parameters});
    json!({"type": "function", "function": function}).to_string()
}

/// A call of one tool.
pub fn call(name: &str, arguments: Value) -> Value {
    object(json!({"name": {"const": name}, "arguments": arguments}), &["name", "arguments"])
}

/// An object with no properties but these.
pub fn object(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

pub fn list(item: Value, max_items: u32) -> Value {
    json!({"type": "array", "items": item, "maxItems": max_items})
}

pub fn text(max_chars: u32) -> Value {
    json!({"type": "string", "minLength": 1, "maxLength": max_chars})
}

pub fn path() -> Value {
    text(200)
}

pub(crate) fn line() -> Value {
    json!({"type": "integer", "minimum": 1, "maximum": 999_999})
}
