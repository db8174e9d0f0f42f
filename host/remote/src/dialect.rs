//! Which optional fields a server takes. It is learnt from refusals, since that differs even
//! between the models of one provider.

use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::{Map, Value};

use super::provider::Provider;
use super::transport::Failure;

/// Fields that not every server knows, each with the words by which a server refuses it.
const FIELDS: [(&str, &[&str]); 10] = [
    ("chat_template_kwargs", &["chat_template_kwargs", "enable_thinking"]),
    (
        "reasoning_effort",
        &[
            "reasoning_effort",
            "reasoning effort",
            "reasoning value",
            "reasoning is mandatory",
            "think value",
            "thinking ",
            "thinking_",
            "support thinking",
        ],
    ),
    ("thinking", &["thinking"]),
    ("response_format", &["response_format", "json_schema", "json schema", "grammar", "mime type"]),
    ("parallel_tool_calls", &["parallel_tool_calls"]),
    ("top_k", &["top_k"]),
    ("seed", &["seed"]),
    ("max_tokens", &["use 'max_completion_tokens'"]),
    ("top_p", &["top_p"]),
    ("temperature", &["temperature"]),
];
/// After so many refusals, nothing is left of any field.
const GONE: u8 = 2;
/// Thinking counts against the limit of a reply, so a model that insists on it gets these too.
const THINKING_TOKENS: u64 = 4096;

pub(super) struct Dialect {
    /// How often the server has refused each field.
    refusals: [AtomicU8; FIELDS.len()],
    /// It cuts the choice of tokens by defaults of its own, unless it is told not to.
    has_defaults: bool,
}

/// The same for one request.
pub(super) struct Attempt<'a> {
    dialect: &'a Dialect,
    refusals: [u8; FIELDS.len()],
}

impl Dialect {
    pub(super) fn of(provider: Option<&Provider>) -> Self {
        let unknown = provider.map_or(&["thinking"][..], |provider| provider.unknown_fields);
        let refusals = FIELDS.map(|(field, _)| if unknown.contains(&field) { GONE } else { 0 });
        Self { refusals: refusals.map(AtomicU8::new), has_defaults: provider.is_none() }
    }

    pub(super) fn attempt(&self) -> Attempt<'_> {
        let refusals = self.refusals.each_ref().map(|count| count.load(Ordering::Relaxed));
        Attempt { dialect: self, refusals }
    }
}

impl Attempt<'_> {
    /// The body as this server is to get it. The reply may have up to `room` tokens.
    pub(super) fn adapt(&self, body: &Value, room: u32) -> Value {
        let mut body = body.as_object().cloned().unwrap_or_default();
        let refusals = || FIELDS.iter().map(|(field, _)| *field).zip(self.refusals);
        let must_think = refusals().any(|(field, count)| {
            count == 1
                && matches!(field, "reasoning_effort" | "thinking")
                && body.contains_key(field)
        });
        if must_think && let Some(limit) = body["max_tokens"].as_u64() {
            body["max_tokens"] = (limit + THINKING_TOKENS).min(room.into()).into();
        }
        for (field, count) in refusals() {
            (0..count).for_each(|_| withdraw(&mut body, field));
        }
        if !self.dialect.has_defaults {
            body.retain(|field, value| match field.as_str() {
                "top_p" => *value != 1.0,
                "top_k" => *value != -1,
                _ => true,
            });
        }
        body.into()
    }

    /// Notes the fields of `sent` that a failure blames, and says whether there were any.
    pub(super) fn learn(&mut self, failure: &Failure, sent: &Value) -> bool {
        let Failure::Status { status, message, .. } = failure else { return false };
        if !matches!(status.as_u16(), 400 | 422) || failure.is_context_overflow() {
            return false;
        }
        let (message, before) = (message.to_lowercase(), self.refusals);
        for (at, (field, signs)) in FIELDS.into_iter().enumerate() {
            if sent.get(field).is_none() || !signs.iter().any(|sign| message.contains(sign)) {
                continue;
            }
            self.refusals[at] += 1;
            // One policy's bad schema must not take constraints away from all the others.
            if field != "response_format" {
                self.dialect.refusals[at].fetch_max(self.refusals[at], Ordering::Relaxed);
            }
            // Where only one of the two may be given, the temperature stays.
            if field == "top_p" {
                break;
            }
        }
        self.refusals != before
    }
}

/// Takes a field out, or puts the next best thing in its place.
fn withdraw(body: &mut Map<String, Value>, field: &str) {
    match (field, body.shift_remove(field)) {
        ("max_tokens", Some(limit)) => body.insert("max_completion_tokens".to_owned(), limit),
        ("reasoning_effort", Some(effort)) if effort == "none" => {
            body.insert(field.to_owned(), "low".into())
        }
        _ => None,
    };
}
