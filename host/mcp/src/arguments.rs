//! What an agent passes to the tools.

use codegrep::render::AGENT_CODE_BYTES;
use rmcp::model::JsonObject;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Failure;

/// Gemini CLI adds this to the arguments of every tool, for its own scheduling.
const OF_THE_CLIENT: &str = "wait_for_previous";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    pub query: String,
    pub repo: Option<String>,
    pub path: Option<String>,
    #[serde(default = "default_code_bytes", deserialize_with = "count")]
    pub code_bytes: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SymbolArguments {
    pub name: String,
    pub repo: Option<String>,
    pub path: Option<String>,
}

pub(crate) fn read<T: DeserializeOwned>(given: Option<JsonObject>) -> Result<T, Failure> {
    let mut given = given.unwrap_or_default();
    // Models often fill an optional argument with nothing.
    given.retain(|name, value| {
        name != OF_THE_CLIENT && !value.is_null() && (name != "path" || value != "")
    });
    serde_json::from_value(given.into())
        .map_err(|error| Failure::input(&format!("the arguments are wrong: {error}")))
}

fn default_code_bytes() -> usize {
    AGENT_CODE_BYTES
}

/// Models often send a number as a string.
fn count<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    let digits = match Value::deserialize(from)? {
        Value::String(text) => text,
        other => other.to_string(),
    };
    let count = digits.trim().trim_end_matches(".0").parse();
    count.map_err(|_| D::Error::custom("`code_bytes` is a whole number, 0 or more"))
}
