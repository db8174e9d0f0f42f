//! `rg`. Like the real one, it prints headings and line numbers only to a terminal.

use std::rc::Rc;

use regex::Regex;

use super::filter::Filter;
use super::printer::{Mode, Style, Tool};
use super::{Search, combine, context, descend, file_types, here, is_folder, take_patterns};
use crate::failure::{Exit, Failure, Refusal};
use crate::flags::{Arguments, Spec};
use crate::operands::{Operand, Problem, Source};
use crate::session::Session;
use crate::streams::{Input, Sink};

const RG: Spec = Spec {
    switches: &[
        "-n --line-number",
        "-N --no-line-number",
        "-i --ignore-case",
        "-s --case-sensitive",
        "-S --smart-case",
        "-F --fixed-strings",
        "-P --pcre2",
        "-v --invert-match",
        "-w --word-regexp",
        "-x --line-regexp",
        "-l --files-with-matches",
        "--files-without-match",
        "-c --count",
        "--count-matches",
        "-o --only-matching",
        "-q --quiet",
        "-H --with-filename",
        "-I --no-filename",
        "--heading",
        "--no-heading",
        "--files",
        "--type-list",
        "--hidden -.",
        "-u --unrestricted",
        "--no-ignore --no-ignore-vcs",
        "--no-messages",
        "-L --follow",
        "-a --text",
        "-0 --null",
    ],
    valued: &[
        "-e --regexp",
        "-t --type",
        "-T --type-not",
        "-g --glob",
        "--iglob",
        "-A --after-context",
        "-B --before-context",
        "-C --context",
        "-m --max-count",
        "-d --max-depth --maxdepth",
        "-M --max-columns",
        "-r --replace",
        "--sort",
        "--color",
    ],
};

const NOTHING_SEARCHED: &str = "No files were searched, which means ripgrep probably applied a \
    filter you didn't expect.\nRunning with --debug will show why files are being skipped.";

pub(in crate::commands) fn rg(session: &mut Session, words: &[String]) -> Exit {
    let mut arguments = RG.parse(words)?;
    // Unlike GNU's programs, ripgrep reads `-t=py` as `-t py`.
    for (flag, value) in &mut arguments.flags {
        if !matches!(*flag, "-e" | "-r") && value.starts_with('=') {
            value.remove(0);
        }
    }
    if arguments.value("--sort").is_some_and(|order| !matches!(order, "path" | "none")) {
        return Err(Failure::refused("only --sort path is supported"));
    }
    if arguments.has("--type-list") {
        file_types::listing().for_each(|line| session.streams.print_line(&line));
        return Ok(0);
    }
    if arguments.last_of(&["-u", "--no-ignore"]).is_some() {
        session.streams.notice("rg: note: ignored files cannot be seen here, whatever the flags");
    }
    if arguments.has("--files") {
        return list_files(session, &arguments);
    }
    let regex = regex(session, &mut arguments)?;
    let has_input = matches!(session.streams.input, Input::Pipe(_) | Input::File(_));
    let implicit = arguments.operands.is_empty() && !has_input;
    let operands = if implicit { here(session)? } else { session.open(&arguments.operands)? };
    let style = style(&arguments, &operands, session.streams.output == Sink::Terminal)?;
    let targets = targets(session, operands, &arguments)?;
    if implicit && targets.is_empty() {
        return Err(Failure::error(2, NOTHING_SEARCHED));
    }
    Search::new(regex, style, describe, &arguments)?.run(session, &targets)
}

fn describe(name: &str, problem: &Problem) -> String {
    let code = if *problem == Problem::NotAFolder { 20 } else { 2 };
    format!("{name}: IO error for operation on {name}: {problem} (os error {code})")
}

fn list_files(session: &mut Session, arguments: &Arguments) -> Exit {
    let operands = if arguments.operands.is_empty() {
        here(session)?
    } else {
        session.open(&arguments.operands)?
    };
    let targets = targets(session, operands, arguments)?;
    let mut status = i32::from(targets.is_empty());
    for target in targets {
        if let Source::Bad(problem) = &target.source {
            session.complain(&describe(&target.name, problem));
            status = 2;
        } else {
            session.streams.print(&target.name);
            session.streams.print(if arguments.has("-0") { "\0" } else { "\n" });
        }
    }
    Ok(status)
}

fn targets(
    session: &mut Session,
    operands: Vec<Operand>,
    arguments: &Arguments,
) -> Result<Vec<Operand>, Failure> {
    let filter = Filter::new(arguments, &session.cwd)?;
    Ok(descend(session, operands, |node, path, depth| filter.admits(path, node.is_folder, depth))?)
}

fn style(arguments: &Arguments, operands: &[Operand], to_terminal: bool) -> Result<Style, Refusal> {
    let mode = match arguments.last_of(&["-l", "--files-without-match", "-c", "--count-matches"]) {
        _ if arguments.has("-q") => Mode::Quiet,
        Some("-l") => Mode::FilesWithMatches,
        Some("--files-without-match") => Mode::FilesWithoutMatch,
        Some("-c") if !arguments.has("-o") => Mode::Count,
        Some(_) => Mode::CountMatches,
        None => Mode::Lines,
    };
    let several = operands.len() > 1 || operands.iter().any(is_folder);
    let only_input = operands.iter().all(|operand| operand.name == "-");
    let either =
        |on, off, default| arguments.last_of(&[on, off]).map_or(default, |flag| flag == on);
    Ok(Style {
        tool: Tool::Ripgrep,
        mode,
        names: either("-H", "-I", several),
        heading: either("--heading", "--no-heading", to_terminal),
        numbers: either("-n", "-N", to_terminal && !only_input),
        separators: context(arguments)? != (0, 0),
        null: arguments.has("-0"),
        only_matching: arguments.has("-o"),
        replacement: arguments.value("-r").map(str::to_owned),
        max_columns: arguments.number("-M")?.filter(|&most| most > 0),
    })
}

fn regex(session: &mut Session, arguments: &mut Arguments) -> Result<Rc<Regex>, Failure> {
    let mut patterns = take_patterns(arguments)?;
    if arguments.has("-F") {
        patterns = patterns.iter().map(|pattern| regex::escape(pattern)).collect();
    }
    // Errors quote the pattern without what the flags add to it.
    if let Err(error) = session.regex(&combine(&patterns, &Arguments::default(), false))? {
        let message = error.to_string();
        let is_real_error = !arguments.has("-P") && !message.contains("Unicode property");
        return Err(if is_real_error {
            Failure::error(2, message)
        } else {
            Failure::refused(message)
        });
    }
    let tokens = || patterns.iter().flat_map(|pattern| tokens(pattern));
    if tokens().any(|token| matches!(token, Token::Plain('\n') | Token::Escaped('n'))) {
        return Err(Failure::refused("a pattern cannot span lines; match one line and add -A NUM"));
    }
    let ignore_case = match arguments.last_of(&["-i", "-s", "-S"]) {
        Some("-S") => !tokens().any(|token| matches!(token, Token::Plain(c) if c.is_uppercase())),
        flag => flag == Some("-i"),
    };
    let regex = session.regex(&combine(&patterns, arguments, ignore_case))?;
    regex.map_err(|error| Failure::refused(error.to_string()))
}

enum Token {
    Plain(char),
    Escaped(char),
    /// An escape inside brackets, such as the `\n` of `[^\n]`.
    InClass,
}

fn tokens(pattern: &str) -> impl Iterator<Item = Token> {
    let mut chars = pattern.chars();
    let mut in_class = false;
    std::iter::from_fn(move || match chars.next()? {
        '\\' => chars.next().map(|c| if in_class { Token::InClass } else { Token::Escaped(c) }),
        value => {
            in_class = value == '[' || (in_class && value != ']');
            Some(Token::Plain(value))
        }
    })
}
