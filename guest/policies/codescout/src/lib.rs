//! The protocol that the released CodeScout models were trained on: a `terminal` to search with,
//! and `localization_finish` to answer with.

mod finish;
mod terminal;

use agent::{
    Call, Constrain, Constraint, Defaults, Location, Protocol, Reply, Repository, Settings,
};
use codegrep_guest::{Answer, Failure, Request};
use serde_json::json;

use crate::terminal::Terminal;

/// Where the model is told that the repository is. Its real place is not the model's business.
const ROOT: &str = "/workspace/repo";

const DEFAULTS: Defaults = Defaults {
    prompt: include_str!("prompt.txt"),
    task_prompt: include_str!("task.txt"),
    root: ROOT,
    turns: 4,
    calls: 5,
    max_tokens: 2048,
    // The trained models do best in their own words.
    constrain: Constrain::Auto,
    temperature: 0.7,
    top_p: 0.8,
    top_k: 20,
};

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    let settings = Settings::read(request, &DEFAULTS)?;
    let protocol = CodeScout { request, terminal: Terminal::new() };
    agent::search(request, &settings, protocol, "").into_answer()
}

struct CodeScout<'a> {
    request: &'a Request,
    terminal: Terminal,
}

impl Protocol for CodeScout<'_> {
    const HOW_TO_ANSWER: &'static str = "by calling `localization_finish`.";
    /// One to find the files, and one to outline them.
    const ANSWER_TURNS: u32 = 2;

    fn tools(&self) -> Vec<String> {
        vec![terminal::definition(), finish::definition()]
    }

    fn exploring(&self) -> Constraint {
        let schema = json!({"anyOf": [terminal::call_schema(), finish::call_schema()]});
        Constraint { tag: "tool_call", schema }
    }

    fn answering(&self) -> Constraint {
        Constraint { tag: "tool_call", schema: finish::call_schema() }
    }

    fn answer(
        &self,
        reply: &Reply,
        repository: &mut Repository,
    ) -> Option<Result<Vec<Location>, String>> {
        Some(finish::read(reply)?.and_then(|places| finish::resolve(places, repository)))
    }

    fn is_answer(&self, call: &Call) -> bool {
        call.name == finish::NAME
    }

    fn run(&mut self, calls: &[&Call], repository: &mut Repository) -> Vec<String> {
        let has_turns = || self.request.turns_left() > Self::ANSWER_TURNS;
        let observations = calls.iter().map(|call| match has_turns() {
            true => self.terminal.observe(call),
            false => "Error: this call was not run: the search has used up its budget.".to_owned(),
        });
        let observations = observations.collect();
        // Finding out which files were read takes up to three turns, and is the first thing to go.
        if self.request.turns_left() > Self::ANSWER_TURNS + 3 {
            self.terminal.note_opened(repository);
        }
        observations
    }

    fn has_shown(&self, path: &str) -> bool {
        self.terminal.has_named(path)
    }

    fn opened(&self) -> &[String] {
        self.terminal.opened()
    }
}
