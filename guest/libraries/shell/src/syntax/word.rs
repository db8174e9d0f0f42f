//! Quoting: which characters of a word stand for themselves.

use std::iter::Peekable;
use std::str::Chars;

use crate::failure::Refusal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Letter {
    pub(crate) value: char,
    pub(crate) quoted: bool,
}

impl Letter {
    /// Whether this is `special`, with its special meaning.
    pub(crate) fn is(self, special: char) -> bool {
        self.value == special && !self.quoted
    }
}

pub(crate) fn text(letters: &[Letter]) -> String {
    letters.iter().map(|letter| letter.value).collect()
}

/// The letters of a pattern in which only a backslash quotes.
pub(crate) fn backslashed(pattern: &str) -> Vec<Letter> {
    let mut chars = pattern.chars();
    let next = || {
        let value = chars.next()?;
        let quoted = value == '\\';
        Some(Letter { value: if quoted { chars.next().unwrap_or(value) } else { value }, quoted })
    };
    std::iter::from_fn(next).collect()
}

#[derive(Debug, Default)]
pub(crate) struct Word {
    pub(crate) letters: Vec<Letter>,
    /// An empty word is an argument only if it was quoted.
    pub(crate) has_quotes: bool,
}

type Rest<'a> = Peekable<Chars<'a>>;

impl Word {
    /// Takes a word as written, whose quotes the parser has found to be closed.
    pub(crate) fn parse(written: &str) -> Result<Self, Refusal> {
        if written.starts_with('~') {
            return Err(Refusal::new(format!(
                "{written}: Permission denied; only paths under the repository can be read"
            )));
        }
        let mut word = Self::default();
        let mut rest = written.chars().peekable();
        while let Some(value) = rest.next() {
            match value {
                '\\' => word.quote(rest.next().or(Some('\\'))),
                '\'' => word.quote(rest.by_ref().take_while(|&c| c != '\'')),
                '"' => word.quote(double_quoted(&mut rest)?.chars()),
                '$' if rest.next_if_eq(&'\'').is_some() => word.quote(c_quoted(&mut rest).chars()),
                '$' if rest.peek() == Some(&'"') => {}
                '<' | '>' => return Err(substitution()),
                '(' => return Err(Refusal::new("syntax error near unexpected token '('")),
                _ => {
                    check_plain(value, &mut rest)?;
                    word.letters.push(Letter { value, quoted: false });
                }
            }
        }
        Ok(word)
    }

    pub(crate) fn text(&self) -> String {
        text(&self.letters)
    }

    fn quote(&mut self, values: impl IntoIterator<Item = char>) {
        self.has_quotes = true;
        self.letters.extend(values.into_iter().map(|value| Letter { value, quoted: true }));
    }
}

fn substitution() -> Refusal {
    Refusal::new(
        "substitutions and variables are not supported; \
         pipe into xargs instead, and put a literal $ or ` in single quotes",
    )
}

fn check_plain(value: char, rest: &mut Rest) -> Result<(), Refusal> {
    let expands = |next: &char| next.is_ascii_alphanumeric() || "_({[@*#?$!-".contains(*next);
    if value == '`' || (value == '$' && rest.peek().is_some_and(expands)) {
        return Err(substitution());
    }
    Ok(())
}

fn double_quoted(rest: &mut Rest) -> Result<String, Refusal> {
    let mut text = String::new();
    while let Some(value) = rest.next().filter(|&value| value != '"') {
        check_plain(value, rest)?;
        let escaped = rest.next_if(|next| value == '\\' && "$`\"\\".contains(*next));
        text.push(escaped.unwrap_or(value));
    }
    Ok(text)
}

/// The inside of `$'...'`.
fn c_quoted(rest: &mut Rest) -> String {
    let mut text = String::new();
    while let Some(value) = rest.next().filter(|&value| value != '\'') {
        text.push(match value {
            '\\' => rest.next_if(|next| "'\"".contains(*next)).unwrap_or_else(|| escape(rest, 3)),
            _ => value,
        });
    }
    text
}

/// Replaces escapes such as `\t`, as `echo -e` does.
pub(crate) fn unescape(text: &str) -> String {
    let mut rest = text.chars().peekable();
    let next = || rest.next().map(|value| if value == '\\' { escape(&mut rest, 4) } else { value });
    std::iter::from_fn(next).collect()
}

/// Reads what follows a backslash. If that is no escape, the backslash stands for itself.
fn escape(rest: &mut Rest, octal_digits: usize) -> char {
    let number = |rest: &mut Rest, radix: u32, most: usize| {
        let digits = std::iter::from_fn(|| rest.next_if(|c| c.is_digit(radix))?.to_digit(radix));
        let code = digits.take(most).fold(0, |code, digit| code * radix + digit);
        char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
    };
    if rest.peek().is_some_and(|next| next.is_digit(8)) {
        return number(rest, 8, octal_digits);
    }
    match rest.next_if(|next| "abefnrtuvx\\".contains(*next)) {
        Some('a') => '\x07',
        Some('b') => '\x08',
        Some('e') => '\x1b',
        Some('f') => '\x0c',
        Some('n') => '\n',
        Some('r') => '\r',
        Some('t') => '\t',
        Some('v') => '\x0b',
        Some('u') => number(rest, 16, 4),
        Some('x') => number(rest, 16, 2),
        _ => '\\',
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{Memory, seeded, shell};

    #[test]
    fn a_dollar_that_expands_nothing_is_a_letter() {
        assert_eq!(Word::parse(r#""a$|b$"$"#).unwrap().text(), "a$|b$$");
        assert_eq!(Word::parse(r#""$a""#).unwrap_err(), substitution());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_way_to_quote_a_text_gives_it_back(text in "x[ -~é]{0,12}") {
            let escaped = |special: fn(char) -> bool| -> String {
                text.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
            };
            for quoted in [
                format!("'{}'", text.replace('\'', r"'\''")),
                format!("\"{}\"", escaped(|c| "$`\"\\".contains(c))),
                format!("$'{}'", escaped(|c| "'\\".contains(c))),
                escaped(|_| true),
            ] {
                let output = shell(Memory::new([("xy", "")])).run(&format!("echo -n {quoted}"));
                prop_assert_eq!(&output.text, &text, "{}", quoted);
            }
        }
    }
}
