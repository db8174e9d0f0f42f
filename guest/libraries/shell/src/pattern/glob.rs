//! Shell wildcards.

use crate::failure::Refusal;
use crate::syntax::braces;
use crate::syntax::word::{Letter, backslashed, text};

/// A pattern with `*`, `?` and `[...]`, to which `/` is an ordinary character.
pub(crate) struct Glob(Vec<Part<Test>>);

enum Part<T> {
    AnyRun,
    One(T),
}

enum Test {
    Is(char),
    Set { negated: bool, ranges: Vec<(char, char)> },
}

impl Glob {
    pub(crate) fn new(mut letters: &[Letter]) -> Self {
        let mut parts = Vec::new();
        while let Some(&letter) = letters.split_off_first() {
            parts.push(if letter.is('*') {
                Part::AnyRun
            } else if letter.is('?') {
                Part::One(Test::Set { negated: true, ranges: Vec::new() })
            } else if letter.is('[')
                && let Some((set, rest)) = set(letters)
            {
                letters = rest;
                Part::One(set)
            } else {
                Part::One(Test::Is(letter.value))
            });
        }
        Self(parts)
    }

    pub(crate) fn parse(pattern: &str) -> Self {
        Self::new(&backslashed(pattern))
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.0.iter().all(|part| matches!(part, Part::One(Test::Is(_))))
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        matches(&self.0, text.chars(), |test, value| match test {
            Test::Is(expected) => value == *expected,
            Test::Set { negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&value)) != *negated
            }
        })
    }
}

/// Reads what follows a `[`, and returns what follows its `]`.
fn set(letters: &[Letter]) -> Option<(Test, &[Letter])> {
    let negated = letters.first().is_some_and(|first| first.is('!') || first.is('^'));
    let mut rest = &letters[usize::from(negated)..];
    let mut ranges = Vec::new();
    loop {
        rest = match rest {
            [] => return None,
            [end, rest @ ..] if end.is(']') && !ranges.is_empty() => {
                return Some((Test::Set { negated, ranges }, rest));
            }
            [open, colon, rest @ ..] if open.is('[') && colon.is(':') => {
                let end = rest.windows(2).position(|end| end[0].is(':') && end[1].is(']'))?;
                ranges.extend(class(&text(&rest[..end]))?);
                &rest[end + 2..]
            }
            [low, dash, high, rest @ ..] if dash.is('-') && !high.is(']') => {
                ranges.push((low.value, high.value));
                rest
            }
            [one, rest @ ..] => {
                ranges.push((one.value, one.value));
                rest
            }
        };
    }
}

fn class(name: &str) -> Option<&'static [(char, char)]> {
    Some(match name {
        "alnum" => &[('0', '9'), ('A', 'Z'), ('a', 'z')],
        "alpha" => &[('A', 'Z'), ('a', 'z')],
        "digit" => &[('0', '9')],
        "lower" => &[('a', 'z')],
        "punct" => &[('!', '/'), (':', '@'), ('[', '`'), ('{', '~')],
        "space" => &[('\t', '\r'), (' ', ' ')],
        "upper" => &[('A', 'Z')],
        _ => return None,
    })
}

/// Only the latest run ever needs to grow, which keeps the time quadratic at worst.
fn matches<T, I: Iterator + Clone>(
    mut parts: &[Part<T>],
    mut items: I,
    accepts: impl Fn(&T, I::Item) -> bool,
) -> bool {
    let mut latest_run = None;
    loop {
        match parts.split_off_first() {
            Some(Part::AnyRun) => latest_run = Some((parts, items.clone())),
            Some(Part::One(test)) if items.next().is_some_and(|item| accepts(test, item)) => {}
            None if items.next().is_none() => return true,
            _ => {
                let Some((after_run, run_end)) = &mut latest_run else { return false };
                if run_end.next().is_none() {
                    return false;
                }
                (parts, items) = (*after_run, run_end.clone());
            }
        }
    }
}

/// A pattern as in `.gitignore` and `rg --glob`: without a `/` it matches a name at any depth.
pub(crate) struct PathGlob {
    choices: Vec<Vec<Part<Glob>>>,
    folders_only: bool,
}

impl PathGlob {
    pub(crate) fn parse(pattern: &str) -> Result<Self, Refusal> {
        let folders_only = pattern.ends_with('/');
        let pattern = pattern.trim_end_matches('/');
        let anchored = pattern.contains('/');
        let parts = |letters: &Vec<Letter>| {
            let mut parts = Vec::from_iter((!anchored).then_some(Part::AnyRun));
            parts.extend(letters.split(|letter| letter.value == '/').map(|name| match name {
                [a, b] if a.is('*') && b.is('*') => Part::AnyRun,
                _ => Part::One(Glob::new(name)),
            }));
            // `a/**` is what is inside `a`, and not `a` itself.
            if matches!(parts.last(), Some(Part::AnyRun)) {
                parts.push(Part::One(Glob::parse("*")));
            }
            parts
        };
        let choices = braces::expand(&backslashed(pattern.strip_prefix('/').unwrap_or(pattern)))?;
        Ok(Self { choices: choices.iter().map(parts).collect(), folders_only })
    }

    /// How many patterns its braces stand for.
    pub(crate) fn size(&self) -> usize {
        self.choices.len()
    }

    pub(crate) fn matches(&self, path: &str, is_folder: bool) -> bool {
        (is_folder || !self.folders_only)
            && self.choices.iter().any(|parts| matches(parts, path.split('/'), Glob::matches))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use regex::Regex;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_path_glob_is_anchored_by_a_slash() {
        let matches = |glob, path| PathGlob::parse(glob).unwrap().matches(path, false);
        assert!(matches("*.{py,rs}", "a/b/c.rs") && matches("a/**/c", "a/c"));
        assert!(!matches("b/*.rs", "a/b/c.rs") && !matches("a/*", "a/b/c"));
        assert!(!matches("a/**", "a") && !matches("a/", "a"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_glob_matches_what_its_regex_does(
            glob in r"([abé*?]|\[!?(a-b|é)\]){0,5}",
            texts in prop::collection::vec("[abé/]{0,5}", 20),
        ) {
            let regex = glob.replace('?', ".").replace('*', ".*").replace('!', "^");
            let regex = Regex::new(&format!("^{regex}$")).unwrap();
            for text in texts {
                prop_assert_eq!(Glob::parse(&glob).matches(&text), regex.is_match(&text), "{}", text);
            }
        }
    }
}
