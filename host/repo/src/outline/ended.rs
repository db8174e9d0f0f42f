//! Lua and Elixir, whose blocks close with `end`.

use std::ops::Range;

use codegrep_core::call::DefinitionKind::{Class, Function, Module, Value};

use super::tokens::lexer::{
    Aside, Bracket, Lexicon, Pair, Quote, quoted, to_line_end, usual_bracket,
};
use super::tokens::{Found, Reader, Statement};

pub(super) const LUA: Reader = Reader {
    lexicon: Lexicon {
        aside: lua_aside,
        in_words: b"",
        bracket: |text, token| {
            bracket(text, token, &["function", "do", "if", "repeat"], &["end", "until"])
        },
    },
    heading: lua,
    continuations: &[],
    has_layout: false,
};

pub(super) const ELIXIR: Reader = Reader {
    lexicon: Lexicon {
        aside: elixir_aside,
        in_words: b"?!",
        bracket: |text, token| bracket(text, token, &["do", "fn"], &["end"]),
    },
    heading: elixir,
    continuations: &["do", "when"],
    has_layout: false,
};

/// `openers` and `closers` are keywords, unless they name a field or an atom.
fn bracket(text: &str, token: Range<usize>, openers: &[&str], closers: &[&str]) -> Option<Bracket> {
    let (before, word, after) = (&text[..token.start], &text[token.clone()], &text[token.end..]);
    let is_keyword = || !before.ends_with(['.', ':', '@']) && !after.starts_with(':');
    match word {
        _ if openers.contains(&word) && is_keyword() => Some(Bracket::Opens(Pair::Block)),
        _ if closers.contains(&word) && is_keyword() => Some(Bracket::Closes(Pair::Block)),
        _ => usual_bracket(text, token),
    }
}

fn lua_aside(text: &str, at: usize) -> Option<Aside> {
    let rest = &text[at..];
    if let Some(rest) = rest.strip_prefix("--") {
        return Some(Aside::Comment(2 + long_brackets(rest).unwrap_or_else(|| to_line_end(rest))));
    }
    let short = || quoted(rest, &[Quote::short("\""), Quote::short("'")]);
    long_brackets(rest).map(Aside::Text).or_else(short)
}

/// The length of `[[...]]`, or of `[==[...]==]`.
fn long_brackets(rest: &str) -> Option<usize> {
    let inside = rest.strip_prefix('[')?;
    let level = inside.len() - inside.trim_start_matches('=').len();
    inside[level..].starts_with('[').then_some(())?;
    let close = format!("]{}]", &inside[..level]);
    Some(rest.find(&close).map_or(rest.len(), |at| at + close.len()))
}

fn lua<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    let head = statement.from(usize::from(statement.text(0) == "local"))?;
    if head.text(0) == "function" {
        return Some((head.from(1)?.dotted(&[".", ":"])?.0.into(), Function));
    }
    let (name, rest) = head.dotted(&["."])?;
    match rest.filter(|rest| rest.text(0) == "=")?.text(1) {
        "function" => Some((name.into(), Function)),
        "require" => None,
        _ => statement.is_member.then(|| (name.into(), Value)),
    }
}

fn elixir_aside(text: &str, at: usize) -> Option<Aside> {
    const QUOTES: &[Quote] = &[
        Quote::long("\"\"\""),
        Quote::long("'''"),
        Quote::long("\"").with_code("#{"),
        Quote::short("'"),
    ];
    let rest = &text[at..];
    match rest.as_bytes() {
        [b'#', ..] => Some(Aside::Comment(to_line_end(rest))),
        [b'?', b'\\', ..] => Some(Aside::Text(3)),
        [b'?', _, ..] => Some(Aside::Text(2)),
        [b'~', letter, ..] if letter.is_ascii_alphabetic() => sigil(rest),
        _ => quoted(rest, QUOTES),
    }
}

/// As in `~r/a"b/`.
fn sigil(rest: &str) -> Option<Aside> {
    let body = rest[1..].trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let quotes = ["\"\"\"", "'''", "\"", "'", "/", "|"].map(Quote::long).into_iter();
    let paired = [("(", ")"), ("[", "]"), ("{", "}"), ("<", ">")];
    let paired = paired.map(|(open, close)| Quote::long(open).until(close));
    let length = quoted(body, &quotes.chain(paired).collect::<Vec<_>>())?.length();
    Some(Aside::Text(rest.len() - body.len() + length))
}

fn elixir<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    let kind = match statement.text(0) {
        "defmodule" => Module,
        "defimpl" | "defprotocol" => Class,
        "def" | "defp" | "defdelegate" | "defguard" | "defguardp" | "defmacro" | "defmacrop" => {
            Function
        }
        "test" if statement.text(1).starts_with('"') => return Some(("test".into(), Function)),
        _ => return None,
    };
    Some((statement.from(1)?.dotted(&["."])?.0.into(), kind))
}
