//! `xargs`.

use std::num::NonZeroUsize;

use super::{lines, spawn};
use crate::failure::{Exit, Failure};
use crate::flags::{Arguments, Spec};
use crate::operands::plainly;
use crate::session::Session;
use crate::syntax::word::unescape;

const XARGS: Spec = Spec {
    switches: &["-0 --null", "-r --no-run-if-empty"],
    valued: &["-I", "-n --max-args", "-L", "-d --delimiter", "-P --max-procs", "-i --replace ="],
};

const MAX_ITEMS: usize = 200_000;
const MAX_ITEM_BYTES: usize = 4096;
const MAX_COMMAND_BYTES: usize = 8 << 20;

pub(super) fn xargs(session: &mut Session, words: &[String]) -> Exit {
    let arguments = XARGS.parse_leading(words)?;
    let placeholder = (arguments.value("-I").or(arguments.value("-i")))
        .map(|placeholder| if placeholder.is_empty() { "{}" } else { placeholder });
    let command =
        if arguments.operands.is_empty() { &["echo".to_owned()] } else { &arguments.operands[..] };
    let (input, _) = session.read_lines(&[], plainly)?;
    let runs = runs(&input, &arguments, placeholder.is_some())?;

    if runs.iter().flatten().any(|item| item.len() > MAX_ITEM_BYTES) {
        return Err(Failure::refused("argument line too long"));
    }
    if runs.len() > 1 {
        for item in runs.iter().flatten() {
            let node = session.look_up(item)?.and_then(Result::ok);
            session.repository.expect(node);
        }
    }
    let mut status = 0;
    for items in &runs {
        let words = match placeholder {
            Some(placeholder) => fill(command, placeholder, &items[0])?,
            None => [command, items].concat(),
        };
        if spawn(session, &words)? != 0 {
            status = 123;
        }
        if session.streams.is_full() {
            break;
        }
    }
    Ok(status)
}

/// Puts `item` wherever the words have `placeholder`.
pub(super) fn fill(
    words: &[String],
    placeholder: &str,
    item: &str,
) -> Result<Vec<String>, Failure> {
    let places: usize = words.iter().map(|word| word.matches(placeholder).count()).sum();
    if places.saturating_mul(item.len()) > MAX_COMMAND_BYTES {
        return Err(Failure::refused("argument list too long"));
    }
    Ok(words.iter().map(|word| word.replace(placeholder, item)).collect())
}

/// The items for each run of the command.
fn runs(input: &str, arguments: &Arguments, one_each: bool) -> Result<Vec<Vec<String>>, Failure> {
    let delimiter = arguments.has("-0").then_some("\0").or(arguments.value("-d")).map(unescape);
    let most_items = match &delimiter {
        Some(delimiter) if delimiter.len() != 1 => {
            return Err(Failure::error(1, "the delimiter must be a single character"));
        }
        Some(delimiter) => input.matches(delimiter).count(),
        None => input.split_whitespace().count(),
    };
    if most_items > MAX_ITEMS {
        return Err(Failure::refused("too many arguments; narrow the list, or name a folder"));
    }
    let by_line: Vec<Vec<String>> = match &delimiter {
        Some(delimiter) => input.split_terminator(delimiter).map(|i| vec![i.to_owned()]).collect(),
        None => (lines(input).map(str::trim_start))
            .filter(|line| !line.is_empty())
            .map(|line| split(line, one_each))
            .collect::<Result<_, _>>()?,
    };
    let count = |flag| arguments.number(flag).map(|count| count.map(NonZeroUsize::get));
    let mut runs = if one_each {
        by_line
    } else if let Some(lines) = count("-L")? {
        by_line.chunks(lines).map(<[_]>::concat).collect()
    } else {
        by_line.concat().chunks(count("-n")?.unwrap_or(usize::MAX)).map(<[_]>::to_vec).collect()
    };
    runs.retain(|items| !items.is_empty());
    if runs.is_empty() && !one_each && !arguments.has("-r") {
        runs.push(Vec::new());
    }
    Ok(runs)
}

/// Removes quotes and backslashes, and splits at blanks unless the line is to stay `whole`.
fn split(line: &str, whole: bool) -> Result<Vec<String>, Failure> {
    let mut items = Vec::new();
    let mut item: Option<String> = None;
    let mut chars = line.chars();
    while let Some(value) = chars.next() {
        match value {
            ' ' | '\t' if !whole => items.extend(item.take()),
            '\\' => item.get_or_insert_default().extend(chars.next()),
            '\'' | '"' => {
                let (quoted, rest) = chars.as_str().split_once(value).ok_or_else(|| {
                    let kind = if value == '"' { "double" } else { "single" };
                    Failure::error(1, format!("unmatched {kind} quote; use -d '\\n' or -0"))
                })?;
                item.get_or_insert_default().push_str(quoted);
                chars = rest.chars();
            }
            _ => item.get_or_insert_default().push(value),
        }
    }
    items.extend(item);
    Ok(items)
}
