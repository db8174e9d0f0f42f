//! Finds a name in a text, and tells code from comments and strings.

use codegrep_conventions::paths;
use memchr::{memchr, memchr_iter, memmem, memrchr};

use crate::{count, outline};

/// How far before a name, in a string, the start of code is looked for.
const MAX_CODE_BYTES: usize = 400;

pub(super) struct Spot<'a> {
    pub(super) number: u32,
    pub(super) line: &'a str,
    pub(super) column: usize,
    pub(super) is_code: bool,
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where `name` stands as a whole word.
pub(super) fn spots<'a>(path: &str, text: &'a str, name: &str) -> Vec<Spot<'a>> {
    let bytes = text.as_bytes();
    let is_whole = |&at: &usize| {
        !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
    };
    let lexicon = outline::lexicon_of(path, text);
    let mut asides = lexicon.iter().flat_map(|lexicon| lexicon.asides(text)).peekable();
    let (mut number, mut line) = (1, 0..0);
    let spots = memmem::find_iter(bytes, name).filter(is_whole).map(|at| {
        if at >= line.end {
            number += count(memchr_iter(b'\n', &bytes[line.start..at]).count());
            let end = memchr(b'\n', &bytes[at..]).map_or(text.len(), |length| at + length);
            line = memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1)..end;
        }
        while asides.next_if(|(aside, _)| aside.end <= at).is_some() {}
        let is_code = match asides.peek().filter(|(aside, _)| aside.start <= at) {
            Some((string, true)) => {
                is_interpolated(path, &text[..string.start], &text[string.start..at])
            }
            Some((_, false)) => false,
            None => lexicon.is_some() || paths::is_code(path),
        };
        Spot { number, line: &text[line.clone()], column: at - line.start, is_code }
    });
    spots.collect()
}

/// Whether code has begun in a string that goes as `inside` so far, and has `before` before it.
fn is_interpolated(path: &str, before: &str, inside: &str) -> bool {
    let extension = paths::extension(path);
    // A quoted name is an identifier in Kotlin, Scala and Swift.
    let is_identifier = inside == "`" && matches!(extension, "kt" | "kts" | "scala" | "swift");
    let inside = &inside[inside.ceil_char_boundary(inside.len().saturating_sub(MAX_CODE_BYTES))..];
    let prefix = before.rsplit(|c: char| !c.is_ascii_alphabetic() && c != '$').next();
    let is_format = prefix.is_some_and(|it| it.len() <= 2 && it.contains(['f', 'F', 't', '$']));
    let is_open = |open: char, close: char, starts: &dyn Fn(&str) -> bool| {
        let mut depth = 0;
        inside.rmatch_indices([open, close]).any(|(at, mark)| {
            depth += if mark.starts_with(close) { 1 } else { -1 };
            let is_unclosed = depth < 0;
            depth = depth.max(0);
            is_unclosed && starts(&inside[..at])
        })
    };
    is_identifier
        || inside.ends_with('$')
        || (extension == "rs" && inside.ends_with('{'))
        || is_open('{', '}', &|start| {
            is_format || extension == "php" || start.ends_with(['$', '#'])
        })
        || is_open('(', ')', &|start| {
            start.ends_with(if extension == "swift" { '\\' } else { '$' })
        })
}

/// A decorator or an attribute, and nothing else.
pub(super) fn is_ornament(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("#[") && line.ends_with(']')
        || line.starts_with('@') && (!line.contains(' ') || line.ends_with(')'))
}

/// The head of a block that adds to a type which is defined elsewhere.
pub(super) fn is_extension(line: &str) -> bool {
    let mut words = line.split(|c| !is_word(c)).filter(|word| !word.is_empty());
    let first = words.find(|word| !matches!(*word, "unsafe" | "public" | "private" | "internal"));
    matches!(first, Some("impl" | "extension" | "instance" | "defimpl"))
}
