//! Reads an issue: which lines are what, and what they point at.

mod asked;
mod frames;
mod mentions;
mod question;
mod spots;

use codegrep_guest::paths::{self, Role};
use codegrep_guest::words;

pub(crate) use mentions::{Mentions, PathMention};
pub(crate) use question::Question;
pub(crate) use spots::Spot;

/// A longer line is data, and its start says as much as the rest.
const MAX_LINE_BYTES: usize = 2000;
/// A longer line is an issue, however it is worded.
const QUESTION_WORDS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Title,
    Prose,
    Code,
    /// A stack trace, with the source lines that it quotes.
    Trace,
    /// A line that reports an error or a warning.
    Message,
}

impl Field {
    pub(crate) const COUNT: usize = 5;
}

pub(crate) struct Line {
    pub(crate) field: Field,
    /// Folded, and without its web addresses.
    pub(crate) text: String,
}

#[derive(Default)]
pub(crate) struct Issue {
    pub(crate) lines: Vec<Line>,
    pub(crate) mentions: Mentions,
    /// The most telling first. Only a query that says little else has any.
    pub(crate) spots: Vec<Spot>,
    /// It is mostly what a failed test printed. That matches the test and the settings that run it,
    /// but shows a fault of other code.
    pub(crate) is_test_report: bool,
    pub(crate) words: usize,
    pub(crate) question: Option<Question>,
}

impl Issue {
    pub(crate) fn parse(query: &str) -> Self {
        let mut issue = Self::default();
        let (mut fenced, mut in_trace) = (false, false);
        let mut lines = query.lines().filter(|line| !line.trim().is_empty()).peekable();
        let (mut function_above, mut spots) = (None, spots::Reader::default());
        while let Some(raw) = lines.next() {
            let raw = &with_plain_breaks(&raw[..raw.floor_char_boundary(MAX_LINE_BYTES)]);
            let line = raw.trim();
            let first = issue.lines.is_empty();
            if is_fence(line) {
                (fenced, in_trace) = (!fenced, false);
                continue;
            }
            let function = function_above.take();
            function_above = lines.peek().and_then(|next| frames::function_above(line, next));
            let is_frame = function_above.is_some() || mentions::is_frame(line);
            let indented = raw.starts_with([' ', '\t']) || line.starts_with('-');
            in_trace = is_frame || (in_trace && indented);
            let field = if first && !is_frame {
                Field::Title
            } else if in_trace {
                Field::Trace
            } else if is_message(line) {
                Field::Message
            } else if fenced || looks_like_code(raw) {
                Field::Code
            } else {
                Field::Prose
            };
            let is_form = match first {
                true => is_bare_heading(line),
                false => {
                    is_version(line)
                        || is_goroutine(line)
                        || (!fenced && !is_frame && is_template(line))
                }
            };
            if is_form {
                continue;
            }
            spots.read(line, field, function.is_some());
            issue.mentions.read(line, field, function);
            let text = words::fold(line);
            issue.words += length(&text);
            issue.lines.push(Line { field, text: without_addresses(&text) });
        }
        let is_test = |it: &PathMention| paths::role(&it.path) == Role::Test;
        issue.is_test_report = spots.has_failure && issue.mentions.paths.iter().any(is_test);
        issue.spots = spots.finish(issue.lines.len());
        if let [Line { field: Field::Title, text }] = &issue.lines[..]
            && issue.words <= QUESTION_WORDS
        {
            issue.question = Question::read(text);
        }
        issue
    }

    /// The kind of file that the title speaks of, if it is not source code.
    pub(crate) fn role_asked_for(&self) -> Option<Role> {
        asked::role(&self.lines.first().filter(|line| line.field == Field::Title)?.text)
    }
}

/// The words in folded text, where two letters of a script without spaces make one.
pub(crate) fn length(text: &str) -> usize {
    let halves =
        words::split(text).map(|word| if word.starts_with(words::is_unspaced) { 1 } else { 2 });
    halves.sum::<usize>().div_ceil(2)
}

/// Curly quotes, dashes and the writing of languages without spaces would run into the paths
/// beside them.
fn with_plain_breaks(line: &str) -> String {
    let mut plain = String::with_capacity(line.len());
    let mut previous = ' ';
    for c in line.chars() {
        let c = match c {
            '‘' | '’' => '\'',
            '“' | '”' => '"',
            '：' => ':',
            // Accents, in decomposed text.
            '\u{300}'..='\u{36F}' | '\u{3099}' | '\u{309A}' => c,
            c if c.is_ascii() || c.is_alphanumeric() => c,
            _ => ' ',
        };
        if words::is_unspaced(c) != words::is_unspaced(previous) && previous != ' ' && c != ' ' {
            plain.push(' ');
        }
        plain.push(c);
        previous = c;
    }
    plain
}

/// A form's first heading, which is no title. An issue's body alone starts with one.
fn is_bare_heading(line: &str) -> bool {
    const WORDS: &[&str] = &[
        "bug",
        "describe",
        "description",
        "feature",
        "happened",
        "issue",
        "problem",
        "report",
        "request",
        "summary",
        "the",
        "what",
    ];
    let is_marked = line.starts_with(['#', '*']) || line.ends_with(':');
    is_marked && words::split(line).all(|word| WORDS.contains(&word.to_ascii_lowercase().as_str()))
}

fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.starts_with(fence) && line.matches(fence).count() == 1)
        || matches!(line, "{{{" | "}}}")
}

fn is_message(line: &str) -> bool {
    let mut label =
        line.trim_start_matches("E ").split(": ").take(2).filter(|part| part.len() < line.len());
    let reports = |part: &str| {
        let part = part.trim().to_ascii_lowercase();
        part.split(' ').count() <= 3
            && ["error", "exception", "warning"].iter().any(|word| part.contains(word))
    };
    label.any(reports) || line.contains("panicked at") || line.starts_with("panic: ")
}

/// Code that is not fenced, as some trackers deliver it.
fn looks_like_code(raw: &str) -> bool {
    let line = raw.trim();
    let starts =
        [">>>", "...", "$ ", "In [", "Out[", "import ", "def ", "return ", "#include", "@"];
    let few_words = line.split(' ').count() <= 8;
    (raw.starts_with("    ") || raw.starts_with('\t')) && !line.starts_with(['-', '*'])
        || starts.iter().any(|start| line.starts_with(start)) && few_words
        || line.starts_with("from ") && line.contains(" import ")
        || line.starts_with("class ") && line.ends_with(':')
        || line.ends_with([';', '{', '}'])
        || line.split(' ').nth(1) == Some("=")
}

/// A heading or a tick box from the tracker's form, which every issue has.
fn is_template(line: &str) -> bool {
    let bare = line.trim_end_matches([':', '?', ' ']);
    let heading = line.starts_with('#') || (bare.starts_with("**") && bare.ends_with("**"));
    let ticked = ["- [x]", "- [X]", "- [ ]"].iter().any(|tick| line.starts_with(tick));
    (ticked || (heading && line.split(' ').count() <= 12)) && !line.contains(['`', '_'])
}

fn is_goroutine(line: &str) -> bool {
    line.starts_with("goroutine ") && line.ends_with("]:")
}

/// A line of an environment report, such as `numpy: 1.21.0`.
fn is_version(line: &str) -> bool {
    let parts = line.split([' ', '\t', ':', '=']).filter(|part| !part.is_empty());
    let is_number = |part: &str| {
        let part = part.trim_start_matches('v');
        part.starts_with(|c: char| c.is_ascii_digit()) && part.contains('.')
    };
    let Some(last) = parts.clone().next_back() else { return false };
    let spaced_assignment = line.contains(" = ") || line.contains(['(', ',']);
    parts.count() <= 4 && !spaced_assignment && (is_number(last) || line.ends_with(": None"))
}

fn without_addresses(line: &str) -> String {
    let pieces = line.split(' ').map(|piece| match piece.find("://") {
        Some(at) => piece[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic()),
        None => piece,
    });
    pieces.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn lines_are_sorted_into_fields_and_the_form_is_dropped() {
        let issue = Issue::parse(
            "Parser hangs\n### Describe the bug\nSee https://example.invalid/a for more.\n```\n\
             parse(text)\nTraceback (most recent call last):\n  File \"a/b.py\", line 3, in feed\n    \
             self.step()\nValueError: no end\n```\nnumpy: 1.21.0\n",
        );
        let fields: Vec<_> = issue.lines.iter().map(|line| line.field).collect();
        use Field::*;
        assert_eq!(fields, [Title, Prose, Code, Code, Trace, Trace, Message]);
        assert_eq!(issue.lines[1].text, "See  for more.");
    }

    #[test]
    fn names_are_freed_from_typography_and_the_title_from_the_form() {
        let issue = Issue::parse("### Describe the bug\n“load_all”—调用parse_url时 in Zoë’s café");
        assert_eq!(issue.lines[0].field, Field::Title);
        assert_eq!(issue.lines[0].text, "\"load_all\" 调 用  parse_url 时  in zoë's café");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn line_endings_change_nothing(
            text in r#"(File "|at |a/é\.py|:1|, line 2|#L3|#45|```|from | import |::|[ -~é]|\n){0,40}"#
        ) {
            let summary = |issue: Issue| {
                let lines: Vec<_> = issue.lines.into_iter().map(|line| (line.field, line.text)).collect();
                (lines, issue.mentions)
            };
            let windows = Issue::parse(&text.replace('\n', "\r\n"));
            prop_assert_eq!(summary(Issue::parse(&text)), summary(windows));
        }
    }
}
