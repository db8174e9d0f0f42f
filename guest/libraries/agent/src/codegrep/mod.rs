//! The CodeGrep paper's agent: three turns of parallel `grep`, `glob` and `read`, then an answer.

mod claims;
mod ranges;
mod render;
mod tools;

use codegrep_guest::{Failure, Request, Span};
use serde_json::json;

use self::tools::Tools;
use crate::{
    Call, Constrain, Constraint, Defaults, Location, Outcome, Protocol, Reply, Repository,
    Settings, schema,
};

const DEFAULTS: Defaults = Defaults {
    prompt: include_str!("prompt.txt"),
    task_prompt: "Find the code for this issue.\n\n<issue>\n{issue}\n</issue>",
    root: ".",
    turns: 4,
    calls: 8,
    max_tokens: 1024,
    constrain: Constrain::On,
};

/// A place for the model to start from.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub path: String,
    pub spans: Vec<Span>,
    pub symbols: Vec<String>,
}

pub struct Agent<'a> {
    request: &'a Request,
    settings: Settings,
}

impl<'a> Agent<'a> {
    /// Checks the settings and that there is a model, without calling it.
    pub fn new(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self { request, settings: Settings::read(request, &DEFAULTS)? })
    }

    /// With `candidates`, best first, it submits no provisional answer, so the caller's stands.
    pub fn search(&self, candidates: &[Candidate]) -> Outcome {
        crate::search(self.request, &self.settings, CodeGrep::default(), &briefing(candidates))
    }
}

fn briefing(candidates: &[Candidate]) -> String {
    if candidates.is_empty() {
        return String::new();
    }
    let mut text = "\n\nA quick search suggests these places, likeliest first. \
                    It may be wrong, so check them and look further if need be."
        .to_owned();
    for Candidate { path, spans, symbols } in candidates {
        let lines = spans.iter().map(|span| format!("lines {}-{}", span.start, span.end));
        let details: Vec<_> = symbols.iter().cloned().chain(lines).collect();
        text += &match details.is_empty() {
            true => format!("\n- {path}"),
            false => format!("\n- {path} ({})", details.join(", ")),
        };
    }
    text
}

#[derive(Default)]
struct CodeGrep {
    tools: Tools,
}

impl Protocol for CodeGrep {
    const HOW_TO_ANSWER: &'static str = concat!(
        r#"as <answer>{"files": [PATH, ...], "#,
        r#""line_ranges": [{"path": PATH, "start": LINE, "end": LINE}, ...]}</answer>"#,
    );
    const ANSWER_TURNS: u32 = 1;

    fn tools(&self) -> Vec<String> {
        tools::definitions()
    }

    fn exploring(&self) -> Constraint {
        Constraint { tag: "tool_call", schema: tools::call_schema() }
    }

    fn answering(&self) -> Constraint {
        let range = json!({"path": schema::path(), "start": schema::line(), "end": schema::line()});
        let answer = json!({
            "files": schema::list(schema::path(), 6),
            "line_ranges": schema::list(schema::object(range, &["path", "start", "end"]), 6),
        });
        Constraint { tag: "answer", schema: schema::object(answer, &["files", "line_ranges"]) }
    }

    fn answer(
        &self,
        reply: &Reply,
        repository: &mut Repository,
    ) -> Option<Result<Vec<Location>, String>> {
        Some(claims::read(reply)?.and_then(|claims| claims.check(repository)))
    }

    fn is_answer(&self, call: &Call) -> bool {
        call.name == claims::TAG
    }

    fn run(&mut self, calls: &[&Call], repository: &mut Repository) -> Vec<String> {
        self.tools.run(calls, repository)
    }

    fn has_shown(&self, path: &str) -> bool {
        self.tools.shown.contains(path)
    }

    fn opened(&self) -> &[String] {
        &self.tools.opened
    }
}
