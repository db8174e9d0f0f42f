//! Reads the tool calls and tagged blocks in a model's reply, in the forms that models really use.

use serde_json::{Map, Value};

use crate::json;

/// Calls past this many are not even refused.
const MAX_CALLS: usize = 128;

/// A model's reply, without its thinking.
pub struct Reply {
    text: String,
    /// Whether the model was stopped at its token limit.
    pub(crate) cut_off: bool,
    /// Each call in order, or what is wrong with it.
    pub(crate) calls: Vec<Result<Call, String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// In lower case.
    pub name: String,
    pub arguments: Arguments,
}

/// A JSON object whose fields are read by meaning: each has several likely names and types.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments(Map<String, Value>);

impl Reply {
    pub fn parse(text: &str, cut_off: bool) -> Self {
        let text = without_thinking(text).to_owned();
        let mut reply = Self { text, cut_off, calls: Vec::new() };
        let blocks = reply.blocks("tool_call");
        reply.calls = if blocks.is_empty() {
            // Without tags, only what has the shape of a call is one.
            let shaped = |value: &Value| {
                ["arguments", "parameters", "function"].iter().any(|key| value.get(key).is_some())
            };
            reply.objects().filter(shaped).map(Call::read).filter(Result::is_ok).collect()
        } else {
            blocks.into_iter().map(|block| block.and_then(Call::read)).collect()
        };
        reply.calls.truncate(MAX_CALLS);
        reply
    }

    /// The well-formed calls.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls.iter().flatten()
    }

    /// The well-formed objects, tagged or not.
    pub fn objects(&self) -> impl DoubleEndedIterator<Item = Value> {
        json::objects(&self.text, self.cut_off).into_iter().flatten()
    }

    /// Each JSON value after a `<tag>`, or what is wrong with it. A block may hold several
    /// values, and need not be closed.
    pub(crate) fn blocks(&self, tag: &str) -> Vec<Result<Value, String>> {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        let end_of_block = |text: &str| {
            let mut tags = text.match_indices('<').map(|(at, _)| at);
            let ends =
                |&at: &usize| text[at..].starts_with(&open) || text[at..].starts_with(&close);
            tags.find(ends).unwrap_or(text.len())
        };
        let mut found = Vec::new();
        let mut rest = self.text.as_str();
        while let Some((_, block)) = rest.split_once(&open) {
            rest = block;
            let before = found.len();
            while let Some(start) = rest[..end_of_block(rest)].find(['{', '[']) {
                rest = &rest[start..];
                let (value, length) = json::leading(rest, end_of_block(rest), self.cut_off);
                found.push(value);
                rest = &rest[length..];
            }
            if found.len() == before {
                found.push(Err("the block holds no JSON object".to_owned()));
            }
        }
        // A list of calls in one block stands for a block each.
        let spread = |block| match block {
            Ok(Value::Array(items)) if items.first().is_some_and(is_named) => {
                items.into_iter().map(Ok).collect()
            }
            block => vec![block],
        };
        found.into_iter().flat_map(spread).collect()
    }
}

fn is_named(value: &Value) -> bool {
    value.get("name").or(value.get("function")).is_some()
}

/// Drafts in a model's thinking do not count, unless it ended its turn with nothing else. Some chat
/// templates write the opening tag themselves.
fn without_thinking(text: &str) -> &str {
    let text = text.trim();
    let opened = text.starts_with("<think>");
    match text.split_once("</think>") {
        Some((thinking, "")) => thinking,
        Some((thinking, rest)) if opened || !thinking.contains("<tool_call>") => rest,
        None if opened => "",
        _ => text,
    }
}

impl Call {
    fn read(value: Value) -> Result<Self, String> {
        let malformed = || r#"a call has the form {"name": ..., "arguments": {...}}"#.to_owned();
        let Value::Object(mut call) = value else { return Err(malformed()) };
        if let Some(Value::Object(function)) = call.remove("function") {
            call = function;
        }
        let Some(Value::String(name)) = call.remove("name") else { return Err(malformed()) };
        let arguments = match call.remove("arguments").or_else(|| call.remove("parameters")) {
            None | Some(Value::Null) => Value::Object(call),
            Some(Value::String(text)) => {
                json::objects(&text, false).into_iter().next().ok_or_else(malformed)??
            }
            Some(arguments) => arguments,
        };
        let arguments = Arguments::of(&arguments).ok_or_else(malformed)?;
        Ok(Self { name: name.trim().to_ascii_lowercase(), arguments })
    }
}

impl Arguments {
    /// `None` unless `value` is an object.
    pub fn of(value: &Value) -> Option<Self> {
        value.as_object().cloned().map(Self)
    }

    /// The first of these fields that holds anything.
    pub fn value(&self, names: &[&str]) -> Option<&Value> {
        let mut values = names.iter().filter_map(|name| self.0.get(*name));
        values.find(|value| !value.is_null() && value.as_str() != Some(""))
    }

    pub fn text(&self, names: &[&str]) -> Option<String> {
        match self.value(names)? {
            // JSON reads the `\b` of a regular expression as a backspace.
            Value::String(text) => Some(text.replace('\u{8}', r"\b")),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    /// A list, a list written as a string, or a single item.
    pub fn list(&self, names: &[&str]) -> Option<Vec<Value>> {
        Some(match self.value(names)? {
            Value::Array(items) => items.clone(),
            Value::String(text) if text.trim_start().starts_with('[') => {
                serde_json::from_str(text).unwrap_or_else(|_| vec![text.as_str().into()])
            }
            item => vec![item.clone()],
        })
    }

    pub fn flag(&self, names: &[&str]) -> bool {
        self.value(names).is_some_and(|value| {
            value == true || value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
        })
    }

    /// An error if the field holds something other than a whole number.
    pub(crate) fn number(&self, names: &[&str]) -> Result<Option<i64>, String> {
        let read = |value| {
            number(value).ok_or_else(|| format!("`{}` must be a number, not {value}", names[0]))
        };
        self.value(names).map(read).transpose()
    }
}

/// A whole number, which may be written as a string or with `.0`.
pub(crate) fn number(value: &Value) -> Option<i64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.fract() == 0.0).then_some(number as i64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const CALL: &str = r#"{"name": "grep", "arguments": {"pattern": "x"}}"#;

    /// The pattern of each call, or `!` for a broken one.
    fn patterns(text: &str, cut_off: bool) -> Vec<String> {
        let calls = Reply::parse(&text.replace("CALL", CALL), cut_off).calls.into_iter();
        calls
            .map(|call| call.map_or("!".into(), |call| call.arguments.text(&["pattern"]).unwrap()))
            .collect()
    }

    #[test]
    fn one_call_is_read_in_every_form() {
        for text in [
            "Let me look.\n<tool_call>\nCALL\n</tool_call>",
            "<tool_call>CALL",
            "<tool_call>[CALL]</tool_call>",
            "<tool_call>```json\nCALL\n```</tool_call>",
            "I call {this}: ```json\nCALL\n```",
            "<think>Or <tool_call>CALL</tool_call>?</think><tool_call>CALL</tool_call>",
            "<think><tool_call>CALL</tool_call></think>\n",
            r#"{"type": "function", "function": CALL}"#,
            r#"<tool_call>{"name": "grep", "arguments": {"pattern": "x"}</tool_call>"#,
            r#"<tool_call>{"name": "grep", "arguments": "{\"pattern\": \"x\"}"}</tool_call>"#,
            r#"<tool_call>{"name": "Grep", "pattern": "x"}</tool_call>"#,
        ] {
            assert_eq!(patterns(text, false), ["x"], "{text}");
        }
    }

    #[test]
    fn a_broken_call_spoils_no_other() {
        let text = r#"<tool_call>{"name": "grep</tool_call><tool_call>CALL CALL {}</tool_call>
                      <tool_call>grep x</tool_call>"#;
        assert_eq!(patterns(text, false), ["!", "x", "x", "!", "!"]);
    }

    #[test]
    fn a_call_that_was_cut_off_is_not_run() {
        let text = r#"<tool_call>CALL</tool_call><tool_call>{"name": "read", "end_line": 1"#;
        assert_eq!(patterns(text, true), ["x", "!"]);
        assert!(patterns("<think>Perhaps CALL, or", true).is_empty());
    }

    #[test]
    fn fields_are_read_by_meaning() {
        let arguments = json!({"a": "12", "b": 3.0, "c": "ten", "d": null, "e": "\u{8}x"});
        let arguments = Arguments::of(&arguments).unwrap();
        assert_eq!(arguments.number(&["d", "a"]), Ok(Some(12)));
        assert_eq!(arguments.number(&["b"]), Ok(Some(3)));
        assert_eq!(arguments.number(&["c"]), Err(r#"`c` must be a number, not "ten""#.into()));
        assert_eq!(arguments.text(&["e"]).unwrap(), r"\bx");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_pattern_survives(pattern in r#"(</?tool_call>|</?think>|[{}\[\]"\\aé ]){1,8}"#) {
            let call = json!({"name": "grep", "arguments": {"pattern": pattern}});
            prop_assert_eq!(patterns(&format!("<tool_call>{call}</tool_call>"), false), [pattern]);
        }

        #[test]
        fn no_noise_hides_a_later_call(noise in r#"(</?tool_call>|[{}\[\]"\\:,`<1é \n]){0,30}"#) {
            let reply = Reply::parse(&format!("{noise}\n<tool_call>{CALL}</tool_call>"), false);
            prop_assert_eq!(reply.calls().count(), 1);
        }
    }
}
