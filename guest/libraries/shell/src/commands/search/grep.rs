//! `grep`, `egrep` and `fgrep`.

use std::rc::Rc;

use regex::Regex;

use super::printer::{Mode, Style};
use super::{Search, combine, descend, here, is_folder, take_patterns};
use crate::failure::{Exit, Failure, Refusal};
use crate::flags::{Arguments, Spec};
use crate::operands::{Operand, Source, plainly};
use crate::pattern::Glob;
use crate::pattern::posix::{Dialect, idle_operators, translate};
use crate::session::Session;

const GREP: Spec = Spec {
    switches: &[
        "-r -R --recursive --dereference-recursive",
        "-n --line-number",
        "-i --ignore-case",
        "-v --invert-match",
        "-w --word-regexp",
        "-x --line-regexp",
        "-l --files-with-matches",
        "-L --files-without-match",
        "-c --count",
        "-o --only-matching",
        "-q --quiet --silent",
        "--no-messages -s",
        "-H --with-filename",
        "-h --no-filename",
        "-E --extended-regexp",
        "-F --fixed-strings",
        "-G --basic-regexp",
        "-P --perl-regexp",
        "-I",
        "-a --text",
        "-Z --null",
        "--no-group-separator",
    ],
    valued: &[
        "-e --regexp",
        "-A --after-context",
        "-B --before-context",
        "-C --context -NUM",
        "-m --max-count",
        "--include",
        "--exclude",
        "--exclude-dir",
        "--binary-files",
        "--color --colour =",
    ],
};

pub(in crate::commands) fn grep(session: &mut Session, words: &[String]) -> Exit {
    let mut arguments = GREP.parse(words)?;
    let regex = regex(session, &mut arguments)?;
    let operands = if arguments.has("-r") && arguments.operands.is_empty() {
        here(session)?
    } else {
        session.open(&arguments.operands)?
    };
    let several = operands.len() > 1 || (arguments.has("-r") && operands.iter().any(is_folder));
    let targets = targets(session, operands, &arguments)?;

    let mode = match arguments.last_of(&["-l", "-L"]) {
        _ if arguments.has("-q") => Mode::Quiet,
        Some("-l") => Mode::FilesWithMatches,
        Some(_) => Mode::FilesWithoutMatch,
        None if arguments.has("-c") => Mode::Count,
        None => Mode::Lines,
    };
    let style = Style {
        mode,
        names: arguments.last_of(&["-H", "-h"]).map_or(several, |flag| flag == "-H"),
        numbers: arguments.has("-n"),
        separators: arguments.last_of(&["-A", "-B", "-C"]).is_some()
            && !arguments.has("--no-group-separator"),
        null: arguments.has("-Z"),
        only_matching: arguments.has("-o"),
        ..Style::default()
    };
    Search::new(regex, style, plainly, &arguments)?.run(session, &targets)
}

fn regex(session: &mut Session, arguments: &mut Arguments) -> Result<Rc<Regex>, Failure> {
    let syntax = arguments.last_of(&["-E", "-F", "-G", "-P"]).unwrap_or(match session.program() {
        "egrep" => "-E",
        "fgrep" => "-F",
        _ => "-G",
    });
    let to_rust = |pattern: &str| match syntax {
        "-F" => Ok(regex::escape(pattern)),
        "-P" => Ok(pattern.to_owned()),
        "-E" => translate(pattern, Dialect::Extended),
        _ => translate(pattern, Dialect::Basic),
    };
    let written = take_patterns(arguments)?.join("\n");
    let patterns: Result<Vec<_>, _> = written.split('\n').map(to_rust).collect();
    let patterns = patterns.map_err(|error| error.into_failure(2))?;
    if syntax == "-E" {
        for operator in written.split('\n').flat_map(idle_operators) {
            session.complain(&format!("warning: {operator} at start of expression"));
        }
    }
    let regex = session.regex(&combine(&patterns, arguments, arguments.has("-i")))?;
    regex.map_err(|error| Failure::refused(error.to_string()))
}

fn targets(
    session: &mut Session,
    mut operands: Vec<Operand>,
    arguments: &Arguments,
) -> Result<Vec<Operand>, Refusal> {
    let folder_globs: Vec<_> = arguments
        .values("--exclude-dir")
        .map(|glob| Glob::parse(glob.trim_end_matches('/')))
        .collect();
    let file_rules: Vec<_> = (arguments.flags.iter())
        .filter(|(flag, _)| matches!(*flag, "--include" | "--exclude"))
        .map(|(flag, glob)| (*flag == "--include", Glob::parse(glob)))
        .collect();
    let admits = |is_folder: bool, names: &[&str]| {
        let matches = |glob: &Glob| names.iter().any(|name| glob.matches(name));
        if is_folder {
            return !folder_globs.iter().any(matches);
        }
        // The last rule that matches decides. If none does, the opposite of the first holds.
        let unmatched = file_rules.first().is_none_or(|(includes, _)| !includes);
        file_rules.iter().rfind(|(_, glob)| matches(glob)).map_or(unmatched, |rule| rule.0)
    };
    let tree = session.repository.tree()?;
    operands.retain(|operand| match operand.source {
        Source::Node(node) if !matches!(operand.name.as_str(), "" | "-") => {
            admits(node.is_folder, &[&operand.name, operand.name.rsplit('/').next().unwrap_or("")])
        }
        _ => true,
    });
    if !arguments.has("-r") {
        return Ok(operands);
    }
    descend(session, operands, |node, _, _| admits(node.is_folder, &[tree.name(node)]))
}
