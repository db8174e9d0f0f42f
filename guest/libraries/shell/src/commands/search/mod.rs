//! `rg` and `grep`. Each turns its flags into a [`Search`] and a list of files; the rest is shared.

mod file_types;
mod filter;
mod grep;
mod printer;
mod rg;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::rc::Rc;

use codegrep_guest::files::{FileMatches, Line};
use regex::Regex;

pub(super) use self::grep::grep;
use self::printer::{Mode, Printer, Style, Tool};
pub(super) use self::rg::rg;
use super::lines;
use crate::failure::{Exit, Failure, Refusal};
use crate::flags::Arguments;
use crate::host::Query;
use crate::operands::{Operand, Problem, Source};
use crate::session::Session;
use crate::tree::Node;

/// Lines listed from piped text.
const MAX_LINES: usize = 400_000;
const MAX_TARGETS: usize = 1_000_000;

struct Search {
    regex: Rc<Regex>,
    invert: bool,
    before: u32,
    after: u32,
    max_count: Option<u32>,
    style: Style,
    /// Words a problem with an operand. `None` keeps silent about it.
    describe: Option<Describe>,
}

type Describe = fn(&str, &Problem) -> String;

impl Search {
    fn new(
        regex: Rc<Regex>,
        style: Style,
        describe: Describe,
        arguments: &Arguments,
    ) -> Result<Self, Refusal> {
        let (before, after) = context(arguments)?;
        let (invert, max_count) = (arguments.has("-v"), arguments.number("-m")?);
        let describe = (!arguments.has("--no-messages")).then_some(describe);
        Ok(Self { regex, invert, before, after, max_count, style, describe })
    }

    fn run(self, session: &mut Session, targets: &[Operand]) -> Exit {
        if self.max_count == Some(0) {
            return Ok(1);
        }
        let query = self.query();
        let files = targets.iter().filter_map(|target| match target.source {
            Source::Node(node) if !node.is_folder => Some(node),
            _ => None,
        });
        let found = session.repository.search(&query, files.collect())?;
        let nothing = Rc::new(FileMatches { path: String::new(), count: 0, lines: Vec::new() });
        let mut printer = Printer::new(&self.style, &self.regex);
        let (mut succeeded, mut failed, mut cut) = (false, false, found.cut);
        for target in targets {
            let matches = match &target.source {
                Source::Node(node) if !node.is_folder => {
                    Rc::clone(found.files.get(node).unwrap_or(&nothing))
                }
                _ => match session.read(target)? {
                    Ok(text) => {
                        let (matches, text_cut) = search_text(&self.regex, &query, &text);
                        cut |= text_cut;
                        Rc::new(matches)
                    }
                    Err(problem) => {
                        if let Some(describe) = self.describe {
                            session.complain(&describe(&target.name, &problem));
                        }
                        failed = true;
                        continue;
                    }
                },
            };
            let count = matches.count.min(self.max_count.unwrap_or(u32::MAX));
            succeeded |= self.style.is_success(count);
            printer.print(
                &mut session.streams,
                &target.name,
                count,
                &self.listed(&matches.lines),
            )?;
        }
        if cut {
            session.streams.mark_cut();
        }
        if found.skipped > 0 {
            let (program, count) = (session.program(), found.skipped);
            session.streams.notice(&format!(
                "{program}: {count} too large or unreadable file(s) not searched"
            ));
        }
        Ok(match (succeeded, failed) {
            (true, _) if self.style.mode == Mode::Quiet => 0,
            (_, true) => 2,
            (false, false) if found.skipped > 0 => 2,
            _ => i32::from(!succeeded),
        })
    }

    /// The lines up to the last match that `-m` allows, and its context.
    fn listed<'a>(&self, lines: &'a [Line]) -> Cow<'a, [Line]> {
        let mut matches = lines.iter().filter(|line| line.matched);
        let Some(last) = self.max_count.and_then(|most| matches.nth(most as usize - 1)) else {
            return Cow::Borrowed(lines);
        };
        let end = last.number.saturating_add(self.after);
        let mut listed = lines[..lines.partition_point(|line| line.number <= end)].to_vec();
        if self.style.tool == Tool::Grep {
            listed.iter_mut().for_each(|line| line.matched &= line.number <= last.number);
        }
        Cow::Owned(listed)
    }

    fn query(&self) -> Query {
        let query = Query {
            pattern: self.regex.as_str().to_owned(),
            invert: self.invert,
            ..Query::default()
        };
        match self.style.mode {
            Mode::Lines => Query {
                before: self.before,
                after: self.after,
                // Further matches may stand in the context after the last one that counts.
                max_per_file: self.max_count.map(|most| most.saturating_add(self.after)),
                ..query
            },
            Mode::CountMatches => Query { max_per_file: self.max_count, ..query },
            _ => Query { max_per_file: Some(0), ..query },
        }
    }
}

/// Takes the patterns from `-e`, or else from the first operand.
fn take_patterns(arguments: &mut Arguments) -> Result<Vec<String>, Failure> {
    if arguments.has("-e") {
        return Ok(arguments.values("-e").map(str::to_owned).collect());
    }
    if arguments.operands.is_empty() {
        return Err(Failure::error(2, "a pattern is required"));
    }
    Ok(vec![arguments.operands.remove(0)])
}

/// One regex for several, with `-w`, `-x` and the case built in.
fn combine(patterns: &[String], arguments: &Arguments, ignore_case: bool) -> String {
    let choices: Vec<_> = patterns.iter().map(|pattern| format!("(?:{pattern})")).collect();
    let any = choices.join("|");
    let case = if ignore_case { "(?i)" } else { "" };
    match arguments.last_of(&["-w", "-x"]) {
        Some("-w") => format!(r"{case}\b{{start-half}}(?:{any})\b{{end-half}}"),
        Some(_) => format!("{case}^(?:{any})$"),
        None => format!("{case}{any}"),
    }
}

/// The lines of context before and after a match.
fn context(arguments: &Arguments) -> Result<(u32, u32), Refusal> {
    let both = arguments.number("-C")?.unwrap_or(0);
    Ok((arguments.number("-B")?.unwrap_or(both), arguments.number("-A")?.unwrap_or(both)))
}

/// Replaces each folder by the files under it that `admits` lets through, given each path as it
/// will be printed and its depth. What an operand names itself is never filtered.
fn descend(
    session: &mut Session,
    operands: Vec<Operand>,
    admits: impl Fn(Node, &str, usize) -> bool,
) -> Result<Vec<Operand>, Refusal> {
    let mut targets = Vec::new();
    for operand in operands {
        let Source::Node(top) = operand.source else {
            targets.push(operand);
            continue;
        };
        session.spend(top.file_count())?;
        if targets.len() + top.file_count() > MAX_TARGETS {
            return Err(Refusal::new("too many files; name a smaller folder"));
        }
        let tree = session.repository.tree()?;
        tree.walk(top, |node, depth| {
            let name = tree.spell(node, top, &operand.name);
            let admitted = depth == 0 || admits(node, &name, depth);
            if admitted && !node.is_folder {
                targets.push(Operand { name, source: Source::Node(node) });
            }
            Ok::<_, Refusal>(admitted)
        })?;
    }
    Ok(targets)
}

fn is_folder(operand: &Operand) -> bool {
    matches!(operand.source, Source::Node(node) if node.is_folder)
}

/// The working directory, for a search that names no path. Its files are printed with no `./`.
fn here(session: &mut Session) -> Result<Vec<Operand>, Refusal> {
    let source = session.locate(".")?.map_or_else(Source::Bad, Source::Node);
    Ok(vec![Operand { name: String::new(), source }])
}

/// Searches piped text as the host searches a file, and says whether lines were left out.
pub(crate) fn search_text(regex: &Regex, query: &Query, text: &str) -> (FileMatches, bool) {
    let mut found = FileMatches { path: String::new(), count: 0, lines: Vec::new() };
    let line = |(text, number): (&str, u32), matched| Line {
        number,
        text: text.to_owned(),
        matched,
        cut: false,
    };
    let mut earlier = VecDeque::new();
    let mut owed_after = 0;
    for numbered in lines(text).zip(1..) {
        let matched = regex.is_match(numbered.0) != query.invert;
        found.count += u32::from(matched);
        if matched && query.max_per_file.is_none_or(|most| found.count <= most) {
            found.lines.extend(earlier.drain(..).map(|numbered| line(numbered, false)));
            found.lines.push(line(numbered, true));
            owed_after = query.after;
        } else if owed_after > 0 {
            found.lines.push(line(numbered, false));
            owed_after -= 1;
        } else {
            earlier.push_back(numbered);
            if earlier.len() > MAX_LINES.min(query.before as usize) {
                earlier.pop_front();
            }
        }
        if found.lines.len() > MAX_LINES {
            return (found, true);
        }
    }
    (found, false)
}
