//! Matches a pattern in lines so long that the search must be able to stop inside one.

use std::sync::OnceLock;

use codegrep_core::Cancel;
use codegrep_core::call::Grep;
use grep_matcher::{Match, Matcher, NoCaptures, NoError};
use grep_regex::RegexMatcher;
use regex_automata::util::syntax;
use regex_cursor::engines::meta::Regex;
use regex_cursor::{Cursor, Input};

/// A shorter line is matched in one go.
const LONG_LINE_BYTES: usize = 16 << 10;
/// How much of a long line is matched between two looks at the cancel flag.
const PIECE_BYTES: usize = 1 << 10;

pub(crate) fn has_long_line(text: &[u8]) -> bool {
    let mut start = 0;
    while let Some(next) = text.get(start..start + LONG_LINE_BYTES) {
        let Some(end) = memchr::memrchr(b'\n', next) else { return true };
        start += end + 1;
    }
    false
}

/// It names no line terminator, so a searcher hands it one line at a time.
pub(crate) struct LineMatcher<'a> {
    pub(crate) call: &'a Grep,
    pub(crate) usual: &'a RegexMatcher,
    /// The same pattern, compiled when it is first needed.
    pub(crate) piecewise: &'a OnceLock<Option<Regex>>,
    pub(crate) cancel: &'a Cancel,
}

impl Matcher for LineMatcher<'_> {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_at(&self, line: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        if self.cancel.is_cancelled() {
            return Ok(None);
        }
        if line.len() >= LONG_LINE_BYTES
            && at == 0
            && let Ok(line) = str::from_utf8(line)
            && let Some(regex) = self.piecewise.get_or_init(|| compile(self.call))
        {
            let pieces = Pieces { line, number: 0, cancel: self.cancel };
            let found = regex.find(Input::new(pieces));
            return Ok(found.map(|found| Match::new(found.start(), found.end())));
        }
        self.usual.find_at(line, at)
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }
}

/// The usual matcher has been built, so the pattern is sound and within the limits.
fn compile(call: &Grep) -> Option<Regex> {
    let mut pattern = call.pattern.clone();
    if call.fixed_string {
        pattern = pattern.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))).collect();
    }
    if call.whole_word {
        pattern = format!(r"\b{{start-half}}(?:{pattern})\b{{end-half}}");
    }
    let syntax =
        syntax::Config::new().case_insensitive(call.ignore_case).multi_line(true).utf8(false);
    // A search for literals would run ahead through the whole line, again and again.
    let config = Regex::config().auto_prefilter(false).nfa_size_limit(None).dfa(false);
    Regex::builder().syntax(syntax).configure(config).build(&pattern).ok()
}

/// A line that seems to end once the turn is cancelled.
struct Pieces<'a> {
    line: &'a str,
    number: usize,
    cancel: &'a Cancel,
}

impl Pieces<'_> {
    fn start_of(&self, number: usize) -> usize {
        self.line.floor_char_boundary(number * PIECE_BYTES)
    }
}

impl Cursor for Pieces<'_> {
    fn chunk(&self) -> &[u8] {
        &self.line.as_bytes()[self.offset()..self.start_of(self.number + 1)]
    }

    fn advance(&mut self) -> bool {
        let goes_on =
            self.start_of(self.number + 1) < self.line.len() && !self.cancel.is_cancelled();
        self.number += usize::from(goes_on);
        goes_on
    }

    fn backtrack(&mut self) -> bool {
        let goes_back = self.number > 0;
        self.number -= usize::from(goes_back);
        goes_back
    }

    fn total_bytes(&self) -> Option<usize> {
        None
    }

    fn offset(&self) -> usize {
        self.start_of(self.number)
    }
}
