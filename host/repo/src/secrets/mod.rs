//! Keeps secrets in: [`files`] that are credentials as a whole, and values beside wanted text.
//!
//! Text is masked before it is searched, so a pattern cannot guess its way to a secret either. That
//! puts this on the path of every scan. Hence a search for a few short anchors, and a closer look
//! only where one stands.

mod assignments;
mod blocks;
pub(crate) mod files;
mod keys;
#[cfg(test)]
mod tests;
mod tokens;
mod values;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use codegrep_conventions::paths;

const MASK: &str = "[REDACTED]";
/// How far any rule looks along a line, so that a huge one costs no more than many short ones.
const REACH: usize = 512;

/// How a file writes values.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// A value without quotes is an expression.
    Code,
    /// A colon may be followed by a sentence.
    Prose,
    /// Values need no quotes: configuration, shell scripts, and whatever is unknown.
    Settings,
}

#[derive(Clone, Copy)]
enum Anchor {
    /// Part of a name such as `db_password`.
    Key,
    Url,
    /// An HTTP scheme or a flag, which credentials follow.
    Login,
    Sql,
    /// The start of a token that is too short for [`tokens::in_long_runs`].
    Token,
}

/// Parted by `|`. A first letter is left out where that covers `secret` and `Secret` at once.
///
/// A searcher tells its patterns apart by as many bytes as the shortest has. With three it stops at
/// so many other words that a pass of their own costs less.
const ANCHORS: [&[(Anchor, &str)]; 2] = [
    &[
        (Anchor::Key, "key|Key|KEY|pwd|Pwd|PWD|psk"),
        (Anchor::Url, "://"),
        (Anchor::Login, " -u "),
        (Anchor::Token, "AKIA|ASIA|glpat-"),
    ],
    &[
        (Anchor::Key, "pass|Pass|PASS|ecret|ECRET|oken|OKEN|edential|EDENTIAL|salt|SALT|sig="),
        (Anchor::Key, "auth\"|auth:|auth=|auth =|Auth\"|AUTH|authoriz|Authoriz"),
        (Anchor::Login, "earer |Basic |-user "),
        (Anchor::Sql, "BY '|BY \"|by '|by \""),
    ],
];

static SEARCHERS: LazyLock<[(AhoCorasick, Vec<Anchor>); 2]> = LazyLock::new(|| {
    ANCHORS.map(|anchors| {
        let (kinds, patterns): (Vec<_>, Vec<_>) = (anchors.iter())
            .flat_map(|&(kind, patterns)| patterns.split('|').map(move |pattern| (kind, pattern)))
            .unzip();
        let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(patterns);
        (searcher.expect("the anchors are constants"), kinds)
    })
});

/// Masks the secrets in a message, such as an issue or a commit's.
pub fn mask_message(text: &str) -> Cow<'_, str> {
    mask(text, Syntax::Prose)
}

/// Masks the secrets in a file. Every line keeps its number.
pub(crate) fn mask_file<'a>(path: &str, text: &'a str) -> Cow<'a, str> {
    let syntax = if paths::is_code(path) && !paths::is_shell(path) {
        Syntax::Code
    } else if paths::is_prose(path) || paths::is_translation(path) {
        Syntax::Prose
    } else {
        Syntax::Settings
    };
    mask(text, syntax)
}

fn mask(text: &str, syntax: Syntax) -> Cow<'_, str> {
    let mut secrets = tokens::in_long_runs(text);
    SEARCHERS.iter().for_each(|searcher| find(text, searcher, syntax, &mut secrets));
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.extend([&text[done..secret.start], MASK]);
        }
        done = done.max(secret.end);
    }
    masked.push_str(&text[done..]);
    Cow::Owned(masked)
}

/// No range holds a line's end.
fn find(
    text: &str,
    (searcher, kinds): &(AhoCorasick, Vec<Anchor>),
    syntax: Syntax,
    secrets: &mut Vec<Range<usize>>,
) {
    // Neither a name nor a value is looked at twice, which keeps the work linear.
    let (mut name, mut value) = (0..0, 0..0);
    for anchor in searcher.find_iter(text) {
        if name.contains(&anchor.start()) || value.contains(&anchor.start()) {
            continue;
        }
        let before = secrets.len();
        match kinds[anchor.pattern()] {
            Anchor::Key => {
                name = keys::name_around(text, anchor.range());
                blocks::find(text, name.clone(), secrets);
                assignments::find(text, name.clone(), syntax, secrets);
            }
            Anchor::Url => secrets.extend(tokens::in_url(text, anchor.end())),
            Anchor::Login => secrets.extend(tokens::in_login(text, anchor.range())),
            Anchor::Sql => secrets.extend(assignments::in_sql(text, anchor.end() - 1)),
            Anchor::Token => secrets.extend(tokens::starting(text, anchor.start())),
        }
        if let Some(long) = secrets[before..].last_mut().filter(|it| is_out_of_reach(it.len())) {
            let ends = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '<');
            long.end += until(&text[long.end..], ends).len();
        }
        value = secrets.get(before).cloned().unwrap_or(value);
    }
}

/// Whether a value of this length may go on past where a rule stopped looking.
fn is_out_of_reach(length: usize) -> bool {
    length > REACH - 32
}

/// The text from the start of the line to `at`.
fn line_before(text: &str, at: usize) -> &str {
    let near = &text[text.ceil_char_boundary(at.saturating_sub(REACH))..at];
    memchr::memrchr(b'\n', near.as_bytes()).map_or(near, |end| &near[end + 1..])
}

/// The text from `at` to the end of the line.
fn line_after(text: &str, at: usize) -> &str {
    let near = &text[at..text.floor_char_boundary(at + REACH)];
    memchr::memchr(b'\n', near.as_bytes()).map_or(near, |end| &near[..end])
}

/// Where `part`, a slice of `text`, lies in it.
fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    start..start + part.len()
}

/// The start of `text`, up to the first character that `ends` it.
fn until(text: &str, ends: impl Fn(char) -> bool) -> &str {
    &text[..text.find(ends).unwrap_or(text.len())]
}
