//! The comments and strings of C and the languages that have grammars. A parse would take far
//! too long for every file that holds a name. Where these are in doubt, text counts as code.

use codegrep_conventions::words::is_identifier_char;

use super::tokens::lexer::{Aside, Quote, character, nested, quoted, to_line_end};

/// One that is not closed on its line is an apostrophe, a division or the like.
fn short(rest: &str, quotes: &[Quote]) -> Option<Aside> {
    let is_closed =
        |it: &Aside| it.length() > 1 && rest.as_bytes()[it.length() - 1] == rest.as_bytes()[0];
    quoted(rest, quotes).filter(is_closed)
}

fn line_comment(rest: &str, start: &str) -> Option<Aside> {
    rest.starts_with(start).then(|| Aside::Comment(to_line_end(rest)))
}

fn between(rest: &str, open: &str, close: &str) -> Option<Aside> {
    let inside = rest.strip_prefix(open)?;
    Some(Aside::Comment(inside.find(close).map_or(rest.len(), |at| open.len() + at + close.len())))
}

fn slashed(rest: &str) -> Option<Aside> {
    line_comment(rest, "//").or_else(|| between(rest, "/*", "*/"))
}

const QUOTES: &[Quote] = &[Quote::short("\""), Quote::short("'")];

/// C and C++.
pub(super) fn c(text: &str, at: usize) -> Option<Aside> {
    let (before, rest) = text.split_at(at);
    match rest.as_bytes()[0] {
        b'/' => slashed(rest),
        b'"' => raw_in_cpp(before, rest).or_else(|| quoted(rest, QUOTES)),
        b'\'' => character(rest),
        _ => None,
    }
}

/// `R"mark(...)mark"`, from its first quote.
fn raw_in_cpp(before: &str, rest: &str) -> Option<Aside> {
    let prefix = before.strip_suffix('R')?.rsplit(|c| !is_identifier_char(c)).next();
    prefix.filter(|prefix| ["", "L", "u", "U", "u8"].contains(prefix))?;
    let mark = &rest[1..rest.bytes().take(18).position(|byte| byte == b'(')?];
    let close = format!("){mark}\"");
    Some(Aside::Text(rest.find(&close).map_or(rest.len(), |at| at + close.len())))
}

/// C#, Go and Java.
pub(super) fn c_like(text: &str, at: usize) -> Option<Aside> {
    const LONG: &[Quote] =
        &[Quote::long("\"\"\""), Quote::long("@\"").until("\"").raw(), Quote::long("`").raw()];
    let rest = &text[at..];
    let string = || quoted(rest, LONG).or_else(|| short(rest, &QUOTES[..1]));
    slashed(rest).or_else(string).or_else(|| character(rest))
}

pub(super) fn rust(text: &str, at: usize) -> Option<Aside> {
    const STRINGS: &[Quote] = &[
        Quote::long("r###\"").until("\"###").raw(),
        Quote::long("r##\"").until("\"##").raw(),
        Quote::long("r#\"").until("\"#").raw(),
        Quote::long("br#\"").until("\"#").raw(),
        Quote::long("r\"").until("\"").raw(),
        Quote::long("br\"").until("\"").raw(),
        Quote::long("\""),
    ];
    let rest = &text[at..];
    let comment = line_comment(rest, "//").or_else(|| nested(rest, "/*", "*/").map(Aside::Comment));
    comment.or_else(|| quoted(rest, STRINGS)).or_else(|| character(rest))
}

pub(super) fn python(text: &str, at: usize) -> Option<Aside> {
    const STRINGS: &[Quote] = &[Quote::long("\"\"\""), Quote::long("'''"), QUOTES[0], QUOTES[1]];
    line_comment(&text[at..], "#").or_else(|| quoted(&text[at..], STRINGS))
}

pub(super) fn javascript(text: &str, at: usize) -> Option<Aside> {
    const TEMPLATE: &[Quote] = &[Quote::long("`").with_code("${"), QUOTES[0], QUOTES[1]];
    let (before, rest) = text.split_at(at);
    match rest.as_bytes()[0] {
        b'`' => quoted(rest, TEMPLATE),
        // A web address in JSX is no comment.
        b'/' if before.ends_with("http:") || before.ends_with("https:") => None,
        b'/' => slashed(rest).or_else(|| pattern(before, rest)),
        _ => short(rest, QUOTES),
    }
}

/// A regular expression, which stands where a value must.
fn pattern(before: &str, rest: &str) -> Option<Aside> {
    let before = before.trim_end();
    let needs_value = before.ends_with(|c| "(,=:[!&|?;~".contains(c)) || before.ends_with("return");
    needs_value.then(|| short(rest, &[Quote::short("/")]))?
}

pub(super) fn ruby(text: &str, at: usize) -> Option<Aside> {
    let (before, rest) = text.split_at(at);
    match rest.as_bytes() {
        // Code inside a here-document.
        [b'#', b'{', ..] => None,
        [b'/', ..] => pattern(before, rest),
        _ => line_comment(rest, "#").or_else(|| short(rest, QUOTES)),
    }
}

pub(super) fn php(text: &str, at: usize) -> Option<Aside> {
    let rest = &text[at..];
    let hashed = || line_comment(rest, "#").filter(|_| !rest.starts_with("#["));
    slashed(rest).or_else(hashed).or_else(|| short(rest, QUOTES))
}

/// In a template, the values of attributes are code.
pub(super) fn markup(text: &str, at: usize) -> Option<Aside> {
    let (before, rest) = text.split_at(at);
    let stands_alone = before.is_empty() || before.ends_with(char::is_whitespace);
    between(rest, "<!--", "-->").or_else(|| stands_alone.then(|| slashed(rest))?)
}
