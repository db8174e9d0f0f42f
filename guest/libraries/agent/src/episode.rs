//! The turns of one search.

use codegrep_guest::model::{Conversation, Message, Role, StopReason};
use codegrep_guest::{Budget, Error, Request, log};
use serde_json::{Value, json};

use crate::dialogue::{self, Part};
use crate::{Call, Constrain, Finding, Location, Outcome, Reply, Repository, Settings, outcome};

const ISSUE_CHARS: usize = 32_000;
/// What a second conversation keeps of the issue, and of all the results together.
const RECAP_ISSUE_CHARS: usize = 4_000;
const RECAP_RESULTS_CHARS: usize = 12_000;

/// What one family of models expects.
pub trait Protocol {
    /// Finishes the sentence "Give your answer ...".
    const HOW_TO_ANSWER: &'static str;

    /// How many of the host's turns to keep for checking the answer.
    const ANSWER_TURNS: u32;

    /// Each is the JSON of an OpenAI function tool.
    fn tools(&self) -> Vec<String>;

    /// The form of a reply that may still explore.
    fn exploring(&self) -> Constraint;

    /// The form of a reply that must answer.
    fn answering(&self) -> Constraint;

    /// The checked answer in a reply, or what is wrong with it. `None` if it attempts none.
    fn answer(
        &self,
        reply: &Reply,
        repository: &mut Repository,
    ) -> Option<Result<Vec<Location>, String>>;

    /// Whether a call is an attempt to answer, and so is not to be run.
    fn is_answer(&self, call: &Call) -> bool;

    /// Runs one turn's calls, and gives what the model is shown for each.
    fn run(&mut self, calls: &[&Call], repository: &mut Repository) -> Vec<String>;

    /// Whether the model has been shown anything of this file.
    fn has_shown(&self, path: &str) -> bool;

    /// The files that the model has read.
    fn opened(&self) -> &[String];
}

/// Replies of the form `<tag>JSON</tag>`.
pub struct Constraint {
    pub tag: &'static str,
    pub schema: Value,
}

/// Lets the model search until it answers.
///
/// A `briefing` follows the task in the first message. A caller that has one is taken to have a
/// provisional answer too, which is left standing.
pub fn search(
    request: &Request,
    settings: &Settings,
    protocol: impl Protocol,
    briefing: &str,
) -> Outcome {
    let mut episode = Episode {
        request,
        settings,
        briefing,
        repository: Repository::new(request, settings.root),
        conversation: Conversation::new(&protocol.tools()),
        protocol,
        constrained: settings.constrain == Constrain::On,
        short_of: None,
        results: Vec::new(),
        calls_by_turn: Vec::new(),
    };
    let ending = episode.converse();
    log::emit("episode", &json!({"calls": episode.calls_by_turn}).to_string());

    let opened = episode.protocol.opened().to_vec();
    match ending {
        Ok(files) => {
            let grounded = files.iter().all(|file| episode.protocol.has_shown(&file.path));
            Outcome::Answered(Finding { files, grounded, stopped: episode.short_of, opened })
        }
        Err(Stop::TooLong(message)) => Outcome::TooLong(message),
        Err(Stop::Exhausted(budget)) => Outcome::Exhausted { budget, opened },
        Err(Stop::Overflow(_)) => Outcome::Exhausted { budget: Budget::Tokens, opened },
        Err(Stop::Failed(message)) => Outcome::Failed(message),
    }
}

enum Stop {
    Exhausted(Budget),
    /// The messages do not fit, however short.
    Overflow(String),
    TooLong(String),
    Failed(String),
}

struct Episode<'a, P> {
    request: &'a Request,
    settings: &'a Settings,
    briefing: &'a str,
    repository: Repository<'a>,
    conversation: Conversation,
    protocol: P,
    constrained: bool,
    /// The budget that has brought the last turn forward.
    short_of: Option<Budget>,
    /// Everything that the tools have shown, for a second conversation.
    results: Vec<String>,
    /// One count for each reply so far.
    calls_by_turn: Vec<usize>,
}

impl<P: Protocol> Episode<'_, P> {
    fn converse(&mut self) -> Result<Vec<Location>, Stop> {
        let mut parts = self.opening(ISSUE_CHARS);
        loop {
            if !self.is_last_turn() && self.request.turns_left() <= P::ANSWER_TURNS {
                self.short_of = Some(Budget::Turns);
            }
            let reply = match self.ask(&parts) {
                Err(Stop::Overflow(why)) => return self.after_overflow(&parts, &why),
                reply => reply?,
            };
            let complaint = match self.protocol.answer(&reply, &mut self.repository) {
                Some(Ok(files)) => {
                    self.calls_by_turn.push(0);
                    return Ok(files);
                }
                Some(Err(complaint)) => Some(complaint),
                None => None,
            };
            if self.is_last_turn() {
                self.calls_by_turn.push(0);
                let why = complaint.as_deref().unwrap_or("it attempted none");
                log::write(&format!("the model's last turn gave no answer: {why}"));
                return match reply.cut_off {
                    true => self.answer_afresh(),
                    false => Err(Stop::Exhausted(self.short_of.unwrap_or(Budget::Turns))),
                };
            }
            parts = self.respond(&reply, complaint);
            if self.briefing.is_empty() && !self.protocol.opened().is_empty() {
                outcome::answer(&[], false, self.protocol.opened()).submit();
            }
        }
    }

    fn is_last_turn(&self) -> bool {
        self.short_of.is_some() || self.calls_by_turn.len() + 1 >= self.settings.turns as usize
    }

    fn opening(&self, issue_chars: usize) -> Vec<Part> {
        let Settings { prompt, before_issue, after_issue, .. } = self.settings;
        let issue = dialogue::shorten(self.request.query().trim(), issue_chars).into_owned();
        let after = [after_issue, self.briefing].concat();
        vec![
            Part::fixed(Role::System, prompt),
            Part::framed(Role::User, before_issue, issue, after),
        ]
    }

    /// Sends `parts`, halving the longest until they fit. Once results have had to be cut, the
    /// context is nearly full, so the turn becomes the last.
    fn ask(&mut self, parts: &[Part]) -> Result<Reply, Stop> {
        let mut overflow = String::new();
        for length in dialogue::lengths(parts) {
            parts.iter().for_each(|part| self.conversation.append(&part.message(length)));
            let last = self.is_last_turn();
            if last {
                let how = P::HOW_TO_ANSWER;
                let content =
                    format!("This is your last turn. Stop searching and give your answer {how}");
                self.conversation.append(&Message { role: Role::User, content });
            }
            let options = self.settings.options(self.constrained);
            if self.constrained {
                let (Constraint { tag, schema }, blocks) = match last {
                    true => (self.protocol.answering(), 1),
                    false => (self.protocol.exploring(), self.settings.calls),
                };
                options.constrain(tag, &schema.to_string(), blocks);
            }
            match self.conversation.generate(&options) {
                Ok(reply) => {
                    return Ok(Reply::parse(
                        &reply.text(),
                        reply.stop_reason() == StopReason::Length,
                    ));
                }
                Err(Error::OverBudget(why)) => overflow = why,
                Err(error) => return Err(Stop::Failed(error.message().to_owned())),
            }
            log::write(&format!("messages of up to {length} characters do not fit: {overflow}"));
            if !last && !self.calls_by_turn.is_empty() {
                self.short_of = Some(Budget::Tokens);
            }
        }
        Err(Stop::Overflow(overflow))
    }

    /// Runs a reply's calls. Every call gets a result, and every mistake is explained.
    fn respond(&mut self, reply: &Reply, mut complaint: Option<String>) -> Vec<Part> {
        let limit = self.settings.calls as usize;
        let tool_calls = reply.calls().filter(|call| !self.protocol.is_answer(call));
        let to_run: Vec<_> = tool_calls.take(limit).collect();
        self.calls_by_turn.push(to_run.len());
        if to_run.is_empty() && self.settings.constrain == Constrain::Auto {
            self.constrained = true;
        }
        let outputs = self.protocol.run(&to_run, &mut self.repository);
        self.results.extend(outputs.iter().cloned());

        let refusal = |why: &str| format!("Error: the answer was not accepted: {why}.");
        let mut outputs = outputs.into_iter();
        let mut parts = Vec::new();
        for call in &reply.calls {
            parts.push(Part::result(match call {
                Err(why) => format!("Error: this call was not run: {why}."),
                Ok(call) if self.protocol.is_answer(call) => {
                    refusal(&complaint.take().unwrap_or_else(|| "give only one".to_owned()))
                }
                Ok(_) => outputs.next().unwrap_or_else(|| {
                    format!("Error: this call was not run: a turn has at most {limit} calls.")
                }),
            }));
        }
        let problem = match complaint {
            Some(why) => refusal(&why),
            None if !parts.is_empty() => return parts,
            None if reply.cut_off => "That reply reached its token limit, so be brief.".to_owned(),
            None => "That reply held neither a tool call nor an answer.".to_owned(),
        };
        let advice = format!(" Call a tool, or give your answer {}", P::HOW_TO_ANSWER);
        parts.push(Part::framed(Role::User, "", problem, advice));
        parts
    }

    fn after_overflow(&mut self, parts: &[Part], why: &str) -> Result<Vec<Location>, Stop> {
        if !self.calls_by_turn.is_empty() {
            return self.answer_afresh();
        }
        // A token is never less than a byte, so with this many left the fault is the model's.
        let text: usize = parts.iter().map(|part| part.message(0).content.len()).sum();
        let tools: usize = self.protocol.tools().iter().map(String::len).sum();
        Err(match self.request.tokens_left() as usize > text + tools {
            true => Stop::TooLong(format!("the model's context cannot hold the prompt: {why}")),
            false => Stop::Exhausted(Budget::Tokens),
        })
    }

    /// A conversation cannot be shortened, so one that has no room for an answer is replaced by a
    /// second, which holds a digest of the first and has one turn.
    fn answer_afresh(&mut self) -> Result<Vec<Location>, Stop> {
        self.short_of = Some(Budget::Tokens);
        self.constrained = self.settings.constrain != Constrain::Off;
        self.conversation = Conversation::new(&self.protocol.tools());
        let mut parts = self.opening(RECAP_ISSUE_CHARS);
        if !self.results.is_empty() {
            let share = RECAP_RESULTS_CHARS / self.results.len();
            let results = self.results.iter().map(|result| dialogue::shorten(result, share));
            let results = results.collect::<Vec<_>>().join("\n\n");
            parts.push(Part::framed(Role::User, "Your search so far showed:\n\n", results, ""));
        }
        let reply = self.ask(&parts)?;
        self.calls_by_turn.push(0);
        match self.protocol.answer(&reply, &mut self.repository) {
            Some(Ok(files)) => Ok(files),
            _ if reply.cut_off && self.request.tokens_left() >= self.settings.max_tokens => {
                Err(Stop::TooLong(format!(
                    "the model's reply reached its length limit before it answered; raise the \
                     setting `max-tokens` (now {}), or the model's context",
                    self.settings.max_tokens
                )))
            }
            _ => Err(Stop::Exhausted(Budget::Tokens)),
        }
    }
}
