//! Renders messages with a model's chat template, as transformers does.

use std::io;

use codegrep_core::model::{Message, Role, with_plain_tools};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{AutoEscape, Environment, Error, ErrorKind};
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

use super::vocabulary::PLACEHOLDER;

const NAME: &str = "chat template";
/// Far more steps than a real template takes. It stops one that loops.
const FUEL: u64 = 200_000_000;

pub(super) struct Template {
    environment: Environment<'static>,
    /// Variables such as `bos_token`.
    tokens: Map<String, Value>,
    /// Whether the template shows tools and their results, and asks for `<tool_call>` blocks.
    knows_tools: bool,
}

impl Template {
    pub(super) fn new(source: &str, tokens: Map<String, Value>) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.set_fuel(Some(FUEL));
        environment.add_filter("tojson", tojson);
        environment.add_function("raise_exception", |message: String| -> Result<String, Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_template_owned(NAME, without_generation_tags(source))?;

        let mut template = Self { environment, tokens, knows_tools: true };
        let question = Message::new(Role::User, "question");
        template.opening(std::slice::from_ref(&question), &[], false)?;
        let tool = json!({"type": "function", "function": {"name": "probe_name",
            "description": "", "parameters": {"type": "object", "properties": {}}}});
        let turns = [
            question,
            Message::new(Role::Assistant, "reply"),
            Message::new(Role::Tool, "probe_result"),
        ];
        template.knows_tools = template.render(&turns, &[tool], false).is_ok_and(|text| {
            ["probe_name", "probe_result", "<tool_call>"].iter().all(|part| text.contains(part))
        });
        Ok(template)
    }

    /// The text of a conversation's first prompt.
    pub(super) fn opening(
        &self,
        messages: &[Message],
        tools: &[Value],
        thinking: bool,
    ) -> Result<String, Error> {
        if self.knows_tools {
            return self.render(messages, tools, thinking);
        }
        let tools =
            tools.iter().map(|tool| to_json(tool, Spaced)).collect::<Result<Vec<_>, _>>()?;
        self.render(&with_plain_tools(messages, &tools), &[], thinking)
    }

    /// The text that follows a reply, from the end of its turn to the start of the next reply.
    /// Stand-ins take the place of earlier turns, which some templates would rewrite.
    pub(super) fn continuation(
        &self,
        messages: &[Message],
        tools: &[Value],
        thinking: bool,
    ) -> Result<String, Error> {
        let earlier =
            [Message::new(Role::User, "question"), Message::new(Role::Assistant, PLACEHOLDER)];
        let text = self.opening(&[&earlier, messages].concat(), tools, thinking)?;
        let (_, rest) = text.split_once(PLACEHOLDER).ok_or_else(|| {
            Error::new(ErrorKind::InvalidOperation, "it leaves out the assistant's turns")
        })?;
        Ok(rest.to_owned())
    }

    fn render(
        &self,
        messages: &[Message],
        tools: &[Value],
        thinking: bool,
    ) -> Result<String, Error> {
        let mut variables = self.tokens.clone();
        variables.extend([
            ("messages".to_owned(), json!(messages)),
            ("tools".to_owned(), if tools.is_empty() { Value::Null } else { json!(tools) }),
            ("add_generation_prompt".to_owned(), json!(true)),
            ("enable_thinking".to_owned(), json!(thinking)),
        ]);
        self.environment.get_template(NAME)?.render(Serde(&variables))
    }
}

/// transformers' `{% generation %}` block only marks text for training.
fn without_generation_tags(source: &str) -> String {
    let mut source = source.to_owned();
    for (tag, neutral) in [("generation", "if true"), ("endgeneration", "endif")] {
        for (open, close) in [("{%", "%}"), ("{%-", "%}"), ("{%", "-%}"), ("{%-", "-%}")] {
            source = source
                .replace(&format!("{open} {tag} {close}"), &format!("{open} {neutral} {close}"));
        }
    }
    source
}

/// Python's `json.dumps`, which transformers puts in place of Jinja's HTML-safe filter.
fn tojson(value: &minijinja::Value, options: Kwargs) -> Result<String, Error> {
    match options.get::<Option<usize>>("indent")? {
        Some(width) => to_json(value, PrettyFormatter::with_indent(&b" ".repeat(width.min(64)))),
        None => to_json(value, Spaced),
    }
}

fn to_json(value: &impl Serialize, formatter: impl Formatter) -> Result<String, Error> {
    let mut bytes = Vec::new();
    value
        .serialize(&mut Serializer::with_formatter(&mut bytes, formatter))
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// One line, with a space after each comma and colon.
struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "{% for m in messages %}[{{ m.role }}]{% generation %}{{ m.content }}\
        {%- endgeneration %}[end]{% endfor %}[assistant]";

    #[test]
    fn a_template_without_tools_gets_hermes_style_text() {
        let template = Template::new(PLAIN, Map::new()).unwrap();
        let tools = [json!({"name": "grep", "required": ["a", "<b>"]})];
        let listed = r#"{"name": "grep", "required": ["a", "<b>"]}"#;
        let guide = format!(
            "You can call these tools:\n<tools>\n{listed}\n</tools>\n\nWrite each call like this:\n\
             <tool_call>\n{{\"name\": \"tool name\", \"arguments\": {{\"argument name\": \"value\"}}}}\n\
             </tool_call>"
        );
        let messages =
            [Message::new(Role::System, "Be brief."), Message::new(Role::User, "Where?")];
        assert_eq!(
            template.opening(&messages, &tools, false).unwrap(),
            format!("[system]Be brief.\n\n{guide}[end][user]Where?[end][assistant]")
        );
        assert_eq!(
            template.opening(&messages[1..], &tools, false).unwrap(),
            format!("[system]{guide}[end][user]Where?[end][assistant]")
        );
        let results = [Message::new(Role::Tool, "one"), Message::new(Role::Tool, "two")];
        assert_eq!(
            template.continuation(&results, &tools, false).unwrap(),
            "[end][user]<tool_response>\none\n</tool_response>\n\
             <tool_response>\ntwo\n</tool_response>[end][assistant]"
        );
    }

    #[test]
    fn a_broken_template_is_refused_with_its_cause() {
        let refusal = |source| Template::new(source, Map::new()).err().unwrap().to_string();
        assert!(refusal("{% for %}").contains("syntax error"));
        assert!(refusal("{{ raise_exception('no users here') }}").contains("no users here"));
    }
}
