//! The value that is given to a name, in any common syntax.

use std::ops::Range;

use super::values::{Bar, is_random, is_secret};
use super::{Syntax, blocks, is_out_of_reach, keys, line_after, line_before, place, until};

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// Longest first.
const OPERATORS: &[&str] =
    &["===", "!==", "||=", "=>", ":=", "==", "!=", "?=", "<-", "||", "??", "?:", "or ", "=", ":"];

/// A value as it is written, and the least that it must clear for being tied so to its name.
type Value<'a> = (&'a str, Bar);

pub(super) fn find(text: &str, name: Range<usize>, syntax: Syntax, found: &mut Vec<Range<usize>>) {
    let site = Site { text, name, syntax };
    // Most names are given no value, so that is looked for first.
    if let Some((value, least)) = site.value() {
        let value = default_of(value).unwrap_or(value);
        if is_secret(value, least, syntax)
            && keys::bar(site.name(), syntax).is_some_and(|bar| is_secret(value, bar, syntax))
        {
            found.push(place(text, value));
        }
    } else if site.opens_block()
        && let Some(bar) = keys::bar(site.name(), syntax)
    {
        blocks::below(text, site.name.start, bar, found);
    }
}

/// The string after SQL's `IDENTIFIED BY`.
pub(super) fn in_sql(text: &str, at: usize) -> Option<Range<usize>> {
    let is_clause = line_before(text, at).to_ascii_lowercase().ends_with("identified by ");
    let value = quoted(&text[at..]).filter(|_| is_clause)?;
    is_secret(value, Bar::Literal, Syntax::Settings).then(|| place(text, value))
}

/// One occurrence of a name.
struct Site<'a> {
    text: &'a str,
    name: Range<usize>,
    syntax: Syntax,
}

impl<'a> Site<'a> {
    fn name(&self) -> &'a str {
        &self.text[self.name.clone()]
    }

    fn before(&self) -> &'a str {
        line_before(self.text, self.name.start)
    }

    /// What follows the name, and the quotes and brackets that close around it.
    fn after(&self) -> &'a str {
        let rest = &self.text[self.name.end..];
        let rest = rest.strip_prefix('\\').filter(|it| it.starts_with(QUOTES)).unwrap_or(rest);
        let rest = rest.strip_prefix(QUOTES).unwrap_or(rest);
        rest.strip_prefix("[]").or(rest.strip_prefix([']', ')'])).unwrap_or(rest)
    }

    fn value(&self) -> Option<Value<'a>> {
        let after = self.after();
        let next = blanks_off(after);
        if let Some(operator) = OPERATORS.iter().find(|operator| next.starts_with(**operator)) {
            return self.assigned(operator, &next[operator.len()..]);
        }
        if let Some(value) = self.paired(next) {
            return Some((value, Bar::Literal));
        }
        match next.as_bytes().first()? {
            b'(' => {
                let bar = if self.name().starts_with("set") { Bar::Literal } else { Bar::Opaque };
                Some((quoted(blanks_off(&next[1..]))?, bar))
            }
            b'>' if self.syntax != Syntax::Code => {
                let (value, _) = line_after(next, 1).split_once("</")?;
                let opens = !self.is_quoted() && !self.before().ends_with('/');
                let value = value.trim().trim_start_matches("<![CDATA[").trim_end_matches("]]>");
                (opens && !value.contains('<')).then_some((value, Bar::Literal))
            }
            b',' => {
                let value = quoted(blanks_off(&next[1..]))?;
                let is_argument = self.before().trim_end_matches(QUOTES).ends_with('(');
                // `("PASSWORD", "EXPIRE")` is a list, and `("DB_PASSWORD", "x")` is not.
                let may_be_list =
                    self.name().contains(char::is_lowercase) || !self.name().contains('_');
                let bar = if may_be_list { Bar::Opaque } else { Bar::Literal };
                (is_argument && self.is_quoted()).then_some((value, bar))
            }
            _ if next.len() < after.len() => self.spaced(next),
            _ => None,
        }
    }

    fn assigned(&self, operator: &str, rest: &'a str) -> Option<Value<'a>> {
        let next = blanks_off(rest);
        if let Some(value) = quoted(next).filter(|_| !self.closes_a_string(next)) {
            let is_markup = self.syntax == Syntax::Prose && next.starts_with('`');
            return Some((value, if is_markup { Bar::Opaque } else { Bar::Literal }));
        }
        if self.text[..self.name.start].ends_with("${") && operator.starts_with(':') {
            let default = until(line_after(rest, 0), |c| c == '}').trim_start_matches('-');
            return Some((default, Bar::Literal)).filter(|_| !default.starts_with(['?', '+']));
        }
        let is_tight = operator == "=" && next.len() == rest.len();
        if self.syntax != Syntax::Code {
            let gives = matches!(operator, "=" | ":" | ":=" | "?=");
            let opens_more = operator == ":" && next.starts_with(['|', '>', '[', ':', '&']);
            return self.bare(next, is_tight).filter(|_| gives && !opens_more);
        }
        let typed = (operator == ":").then(|| after_type(next)).flatten();
        // A formatter moves a long value to a line of its own.
        let wrapped = next.strip_prefix('(').unwrap_or(next).strip_prefix('\n');
        let wrapped = wrapped.filter(|_| operator == "=").and_then(|it| quoted(blanks_off(it)));
        let literal = typed.or(wrapped).map(|value| (value, Bar::Literal));
        literal.or_else(|| self.bare_in_code(word(next), is_tight))
    }

    fn bare(&self, next: &'a str, is_tight: bool) -> Option<Value<'a>> {
        let line = line_after(next, 0);
        let line = line.split_once(" #").map_or(line, |(value, _)| value).trim_end();
        let starts_line = self.starts_line();
        let value = match self.syntax {
            _ if line.is_empty() || line.starts_with(QUOTES) => return None,
            // YAML's tags, such as `!Ref Name`.
            _ if line.starts_with('!') && line.contains(' ') => return None,
            _ if line.starts_with(['{', '<']) || line.starts_with("${") => line,
            Syntax::Settings if starts_line && !is_tight => line.trim_end_matches([',', ';']),
            _ if starts_line => until(line, char::is_whitespace),
            _ => word(next),
        };
        let is_call = value.contains('(') && value.ends_with([')', '(', ',']);
        let is_whole_line = starts_line && value == line;
        let may_be_sentence = self.syntax == Syntax::Prose || self.before().contains("# ");
        let is_doubtful = is_call || (may_be_sentence && !is_tight && !is_whole_line);
        Some((value, if is_doubtful { Bar::Opaque } else { Bar::Literal }))
    }

    /// In code, only a string or a comment holds a value without quotes of its own.
    fn bare_in_code(&self, value: &'a str, is_tight: bool) -> Option<Value<'a>> {
        if value.len() < 3 || value.contains(['(', '[', '{']) {
            return None;
        }
        let before = self.before();
        let is_parameter = is_tight && !self.is_quoted() && !before.ends_with([' ', '(']);
        let is_comment = before.trim_start().starts_with(['#', '/', '*'])
            || [" # ", " // "].iter().any(|mark| before.contains(mark));
        if is_parameter && is_in_string(before) {
            Some((value, Bar::Literal))
        } else if is_comment || is_in_string(before) && !self.is_quoted() {
            Some((value, Bar::Opaque))
        } else {
            let has_digits = value.bytes().filter(u8::is_ascii_digit).count() > 2;
            (has_digits && !value.contains('.') && is_random(value)).then_some((value, Bar::Random))
        }
    }

    /// The value of a record that has the name in another field: `name="password" value="..."`,
    /// the same in JSON or YAML, or the default of a Terraform variable.
    fn paired(&self, next: &'a str) -> Option<&'a str> {
        if !next.starts_with([',', '{', '\n', '>', '<', 'v']) {
            return None;
        }
        let near = &next[..next.floor_char_boundary(300)];
        let field = if near.starts_with('{') && self.before().starts_with("variable ") {
            until(near, |c| c == '}').split_once("default")?.1
        } else {
            let start = near.strip_prefix("</name>").unwrap_or(near);
            let start = start.trim_start_matches([',', '>', '<', '"', ' ', '\t', '\n']);
            start.strip_prefix("value").or(start.strip_prefix("Value"))?.trim_start_matches('"')
        };
        let rest = blanks_off(field).strip_prefix([':', '=', '>'])?;
        let rest = blanks_off(&self.text[place(self.text, rest).start..]);
        let bare = || until(line_after(rest, 0), |c| c == '<').trim_end();
        quoted(rest).or_else(|| (self.syntax != Syntax::Code).then(bare))
    }

    /// `--password x`, `ENV PASSWORD x`, `#define PASSWORD "x"`, `password string = "x"`.
    fn spaced(&self, next: &'a str) -> Option<Value<'a>> {
        if let Some(value) = quoted(next).or_else(|| after_type(next)) {
            let is_sql = self.name() == "PASSWORD" && next.starts_with('\'');
            let is_sentence = is_in_string(self.before()) || self.syntax == Syntax::Prose;
            let bar = if is_sentence && !is_sql { Bar::Opaque } else { Bar::Literal };
            return Some((value, bar)).filter(|_| !self.closes_a_string(next));
        }
        let is_flag = self.name().starts_with("--");
        if next.starts_with('-') || (self.syntax == Syntax::Code && !is_flag) {
            return None;
        }
        let value = word(next);
        let is_directive = self.syntax == Syntax::Settings
            && !self.before().contains('#')
            && self.starts_line()
            && line_after(next, 0).trim_end().trim_end_matches(';') == value;
        let bar = if is_flag { Bar::Opaque } else { Bar::Random };
        Some((value, if is_directive { Bar::Literal } else { bar }))
    }

    /// The lines below belong to the name, as after YAML's `password: |`.
    fn opens_block(&self) -> bool {
        self.syntax != Syntax::Code
            && self.after().strip_prefix(':').is_some_and(|rest| {
                line_after(rest, 0).trim_matches([' ', '|', '>', '-', '+']).is_empty()
            })
    }

    fn is_quoted(&self) -> bool {
        self.text[self.name.end..].trim_start_matches('\\').starts_with(QUOTES)
    }

    /// In `"password=" + value`, the quote after the operator opens nothing.
    fn closes_a_string(&self, next: &str) -> bool {
        let quote = next.chars().next().filter(|c| QUOTES.contains(c));
        let is_open = |quote| self.before().matches(quote).count() % 2 == 1;
        // An apostrophe earlier on the line must not hide a value.
        let ends_there = || next[1..].starts_with([' ', ')', ',', ';', '.', '+', '%', '}', ']']);
        !self.is_quoted() && quote.is_some_and(is_open) && ends_there()
    }

    /// Only a dotted prefix, a keyword or a list's or a comment's mark comes before the name.
    fn starts_line(&self) -> bool {
        let is_prefix = |c: char| c == '.' || (c.is_ascii() && keys::is_name_byte(c as u8));
        let before = self.before().trim_end_matches(is_prefix).trim_matches([' ', '\t', '-', '#']);
        matches!(before, "" | "export" | "set" | "ENV" | "ARG")
    }
}

fn blanks_off(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

fn is_in_string(before: &str) -> bool {
    QUOTES.iter().any(|&quote| before.matches(quote).count() % 2 == 1)
}

/// A value without quotes among other text.
fn word(text: &str) -> &str {
    let ends = |c: char| {
        c.is_whitespace()
            || QUOTES.contains(&c)
            || matches!(c, '&' | ';' | ',' | ')' | '}' | '<' | '\\')
    };
    until(line_after(text, 0), ends)
}

/// The contents of the string that `text` starts with, if it ends on its line.
fn quoted(text: &str) -> Option<&str> {
    let text = text.strip_prefix(['b', 'r', 'u', 'L', '@']).unwrap_or(text);
    let marks = ["\"\"\"", "'''", "\\\"", "\"", "'", "`"];
    let quote = marks.into_iter().find(|quote| text.starts_with(quote))?;
    let inside = line_after(text, quote.len());
    let mut values = inside.match_indices(quote).map(|(end, _)| &inside[..end]);
    let closed = values.find(|value| !value.ends_with('\\') || value.ends_with("\\\\"));
    closed.or(Some(inside).filter(|inside| is_out_of_reach(inside.len())))
}

/// The string in `str = "..."`.
fn after_type(text: &str) -> Option<&str> {
    let near = &text[..text.floor_char_boundary(40)];
    let name = until(near, |c| {
        !c.is_ascii_alphanumeric()
            && !matches!(c, ' ' | '&' | '\'' | '[' | ']' | '<' | '>' | '?' | '|' | '_')
    });
    let rest = text[name.len()..].strip_prefix('=')?;
    quoted(blanks_off(rest)).filter(|_| name.contains("str") || name.contains("Str"))
}

/// What `${NAME:default}` and `${NAME:-default}` fall back on.
fn default_of(value: &str) -> Option<&str> {
    let (name, default) = until(value.strip_prefix("${")?, |c| c == '}').split_once(':')?;
    let is_variable = !name.contains(char::is_lowercase) || name.contains('.');
    (is_variable && !default.starts_with('?')).then(|| default.trim_start_matches(['-', '=']))
}
