//! JSON Lines as people really save them: also as one array, indented, or joined from several files.

use std::borrow::Cow;
use std::io::{self, Read};

use serde::de::DeserializeOwned;
use serde_json::Deserializer;

use crate::text;

/// Enough to see that a file is something else.
const START_BYTES: u64 = 64 << 10;

/// The text of a file, or only its start if that is no JSON: a wrong file may be of any size.
pub fn read(mut file: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
    let first = text::decode(&bytes).chars().find(|&c| !is_gap(c));
    if !matches!(first, None | Some('{' | '[')) {
        return Ok(text::decode(&bytes).into_owned());
    }
    file.read_to_end(&mut bytes)?;
    match text::decode_whole(&bytes).map_err(io::Error::other)? {
        // Plain UTF-8 needs no copy.
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).map_err(io::Error::other)
        }
        text => Ok(text.into_owned()),
    }
}

/// Reads value after value, so that each has a line number however the text is laid out.
#[derive(Clone)]
pub struct Values<'a> {
    rest: &'a str,
    line: usize,
    /// The line on which an array of the values was opened.
    array_from: Option<usize>,
}

impl<'a> Values<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, array_from: None }
    }

    /// The line on which the next value starts, and the value or what is wrong with it. Nothing
    /// follows an error.
    pub fn read<T: DeserializeOwned>(&mut self) -> Option<(usize, Result<T, String>)> {
        while let Some(next) = self.rest.chars().next() {
            match next {
                '[' if self.array_from.is_none() => self.array_from = Some(self.line),
                ']' if self.array_from.is_some() => self.array_from = None,
                _ if is_gap(next) => {}
                _ => return self.value(),
            }
            self.skip(next.len_utf8());
        }
        Some((self.array_from.take()?, Err("this array never ends".into())))
    }

    fn value<T: DeserializeOwned>(&mut self) -> Option<(usize, Result<T, String>)> {
        let line = self.line;
        let mut values = Deserializer::from_str(self.rest).into_iter();
        let value = values.next()?.map_err(|error| describe(&error, line));
        match value {
            Ok(_) => self.skip(values.byte_offset()),
            Err(_) => *self = Self::new(""),
        }
        Some((line, value))
    }

    fn skip(&mut self, bytes: usize) {
        let (skipped, rest) = self.rest.split_at(bytes);
        self.line += skipped.matches('\n').count();
        self.rest = rest;
    }
}

/// Files that were joined have byte-order marks in the middle.
fn is_gap(c: char) -> bool {
    c.is_whitespace() || matches!(c, ',' | '\u{FEFF}' | '\u{1A}')
}

/// The error of a value that starts on `line`, with its position counted from the top of the text.
fn describe(error: &serde_json::Error, line: usize) -> String {
    if error.is_eof() {
        return "the JSON is cut short".into();
    }
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let kind = if error.is_syntax() { "not valid JSON: " } else { "" };
    let line = line + error.line().saturating_sub(1);
    format!("{kind}{cause} at line {line}, column {}", error.column())
}
