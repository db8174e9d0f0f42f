//! The CodeGrep paper's agent: three turns of parallel `grep`, `glob` and `read`, then an answer.

mod choice;
mod claims;
mod ranges;
mod render;
mod tools;

use codegrep_guest::{Failure, Request, Span};
use serde_json::json;

pub use self::choice::Choice;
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
    temperature: 0.0,
    top_p: 1.0,
    top_k: 0,
};

/// A place for the model to start from.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub path: String,
    /// The likeliest first. A passage has no name.
    pub definitions: Vec<(Span, String)>,
    /// The lines that made it a candidate.
    pub lines: Vec<u32>,
}

impl Candidate {
    /// As in `"src/parser.py": 8-9 Parser.feed, 12-13 parse`.
    fn heading(&self) -> String {
        let definitions = self.definitions.iter().map(|(Span { start, end }, name)| {
            format!("{start}-{end} {}", choice::one_line(name)).trim_end().to_owned()
        });
        format!("{}: {}", json!(self.path), definitions.collect::<Vec<_>>().join(", "))
    }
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

    /// Asks in one call which of the candidates must change. They are shown in this order.
    pub fn choose(&self, candidates: &[&Candidate]) -> Choice {
        choice::ask(self.request, &self.settings, candidates)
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
    for candidate in candidates {
        text += &format!("\n- {}", candidate.heading());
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
        claims::constraint(schema::path(), 6)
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
