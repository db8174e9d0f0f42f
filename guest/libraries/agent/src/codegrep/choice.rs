//! One model call that chooses among candidates, in the form of the agent's answer.

use codegrep_guest::files::Read;
use codegrep_guest::model::{Conversation, Role, StopReason};
use codegrep_guest::{Batch, Error, Request, Span, log};
use serde_json::json;

use super::{Candidate, DEFAULTS, claims};
use crate::dialogue::{self, Part};
use crate::{Constrain, Constraint, Location, Reply, Repository, Settings};

const PROMPT: &str = include_str!("choice.txt");
const ISSUE_CHARS: usize = 3000;
const LINES_EACH: usize = 2;
const LINE_CHARS: usize = 90;
const MAX_FILES: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    /// Candidates, the likeliest first. Empty if the model says that none fits.
    Files(Vec<Location>),
    /// The reply is no answer, or names only what was not offered.
    Unusable,
    /// The prompt does not fit, or the reply was cut off.
    TooLong,
    /// The host has added the cause to the answer's warnings.
    Failed,
}

pub(super) fn ask(request: &Request, settings: &Settings, candidates: &[&Candidate]) -> Choice {
    let issue = dialogue::shorten(request.query().trim(), ISSUE_CHARS).into_owned();
    let fence = fence_for(&issue);
    let after = format!("\n{fence}\n\nCandidates:\n{}", evidence(candidates));
    let parts = [
        Part::fixed(Role::System, PROMPT.trim_end()),
        Part::framed(Role::User, format!("Issue:\n{fence}\n"), issue, after),
    ];
    let is_constrained = settings.constrain == Constrain::On;
    let options = settings.options(is_constrained);
    if is_constrained {
        let paths: Vec<_> = candidates.iter().map(|candidate| &candidate.path).collect();
        let Constraint { tag, schema } =
            claims::constraint(json!({"type": "string", "enum": paths}), MAX_FILES);
        options.constrain(tag, &schema.to_string(), 1);
    }

    let conversation = Conversation::new(&[]);
    for length in dialogue::lengths(&parts) {
        parts.iter().for_each(|part| conversation.append(&part.message(length)));
        match conversation.generate(&options) {
            Ok(reply) => {
                let reply = Reply::parse(&reply.text(), reply.stop_reason() == StopReason::Length);
                return read(request, &reply, candidates);
            }
            Err(Error::OverBudget(why)) => log::write(&format!("the choice does not fit: {why}")),
            Err(error) => {
                log::write(&format!("the choice failed: {}", error.message()));
                return Choice::Failed;
            }
        }
    }
    Choice::TooLong
}

fn read(request: &Request, reply: &Reply, candidates: &[&Candidate]) -> Choice {
    let mut repository = Repository::new(request, DEFAULTS.root);
    match claims::read(reply).map(|claims| claims?.check(&mut repository)) {
        Some(Ok(files)) if files.is_empty() => Choice::Files(files),
        Some(Ok(mut files)) => {
            files.retain(|file| candidates.iter().any(|candidate| candidate.path == file.path));
            files.truncate(MAX_FILES as usize);
            if files.is_empty() { Choice::Unusable } else { Choice::Files(files) }
        }
        _ if reply.cut_off => Choice::TooLong,
        _ => Choice::Unusable,
    }
}

/// Each candidate's heading, and under it those of its lines that can be read.
fn evidence(candidates: &[&Candidate]) -> String {
    let batch = Batch::new();
    let reads_of = |candidate: &&Candidate| {
        let reads = candidate.lines.iter().take(LINES_EACH).map(|&line| {
            let read = Read::new(&batch, &candidate.path);
            read.set_span(Span { start: line, end: line });
            read
        });
        reads.collect::<Vec<_>>()
    };
    let reads: Vec<_> = candidates.iter().map(reads_of).collect();
    let has_run = batch.run().is_ok();
    let mut text = String::new();
    for (candidate, reads) in candidates.iter().zip(reads) {
        text += &format!("{}\n", candidate.heading());
        for line in reads.iter().filter(|_| has_run).filter_map(|read| read.outcome().ok()) {
            text += &format!("  {}| {}\n", line.span.start, one_line(&line.text));
        }
    }
    text
}

/// The start of a text, such that it cannot pass for a further line of the prompt.
pub(super) fn one_line(text: &str) -> String {
    let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    let line: String = words.filter(|c| !c.is_control()).take(LINE_CHARS).collect();
    line.trim_end().to_owned()
}

/// One that nothing in the text can close.
fn fence_for(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest_run.max(2) + 1)
}
