//! The preprocessor's lines: macros, and branches that cannot both be read.

use codegrep_conventions::words::is_identifier_char;
use codegrep_core::call::DefinitionKind::{self, Function, Value};

use crate::outline::asides;
use crate::outline::tokens::lexer::{Aside, Token};

/// Makes one token of a directive, with all the lines that it runs over.
pub(super) fn aside(text: &str, start: usize) -> Option<Aside> {
    if text.as_bytes()[start] != b'#' {
        return asides::c(text, start);
    }
    let mut at = start;
    loop {
        at += match text.as_bytes()[at..] {
            [] | [b'\n', ..] => return Some(Aside::Text(at - start)),
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'/' | b'"' | b'\'', ..] => asides::c(text, at).map_or(1, |it| it.length()),
            _ => 1,
        }
        .min(text.len() - at);
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c| !is_identifier_char(c)).unwrap_or(text.len()))
}

/// A directive's keyword, and what follows it.
pub(super) fn read<'a>(token: &Token<'a>) -> Option<(&'a str, &'a str)> {
    token.text.strip_prefix('#').map(first_word)
}

/// The macro of a `#define`. With no value it is a flag or an include guard, and no definition.
pub(super) fn defined(rest: &str) -> Option<(&str, DefinitionKind)> {
    let (name, value) = first_word(rest);
    if value.starts_with('(') {
        return Some((name, Function));
    }
    (!is_blank(value)).then_some((name, Value))
}

fn is_blank(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || matches!(asides::c(text, 0), Some(Aside::Comment(length)) if length == text.len())
}

/// The text with some branches emptied, if it has any such: `#if 0`, and the alternatives to one
/// that leaves a bracket open or closes another's.
pub(super) fn without_rival_branches(text: &str, tokens: &[Token]) -> Option<String> {
    // The depths of round brackets and of braces at each open `#if`.
    let mut conditions = Vec::new();
    let mut depth = [0_i64; 2];
    // The first line to empty, the number of its condition, and whether an `#else` ends it.
    let mut skipping = None;
    let mut skipped = Vec::new();
    for token in tokens {
        let Some((keyword, rest)) = read(token) else {
            match token.text {
                _ if skipping.is_some() => {}
                "(" => depth[0] += 1,
                ")" => depth[0] -= 1,
                "{" => depth[1] += 1,
                "}" => depth[1] -= 1,
                _ => {}
            }
            continue;
        };
        let is_alternative = keyword == "else" || keyword.starts_with("elif");
        if keyword.starts_with("if") {
            conditions.push(depth);
        }
        let (level, next_line) = (conditions.len(), token.last_line + 1);
        match skipping {
            Some((first, own, is_dead))
                if own == level && (keyword == "endif" || is_dead && is_alternative) =>
            {
                skipped.push(first..token.line);
                skipping = None;
            }
            None if keyword == "if" && rest.trim().strip_prefix('0').is_some_and(is_blank) => {
                skipping = Some((next_line, level, true));
            }
            None if is_alternative && conditions.last().is_some_and(|&it| it != depth) => {
                skipping = Some((next_line, level, false));
            }
            _ => {}
        }
        if keyword == "endif" {
            conditions.pop();
        }
    }
    let mut skipped = skipped.into_iter().peekable();
    skipped.peek()?;
    let kept = (1..).zip(text.split_inclusive('\n')).map(|(number, line)| {
        while skipped.next_if(|lines| lines.end <= number).is_some() {}
        if skipped.peek().is_some_and(|lines| lines.contains(&number)) { "\n" } else { line }
    });
    Some(kept.collect())
}
