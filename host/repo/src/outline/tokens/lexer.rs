//! Cuts a text into words and marks, leaves its comments out, and pairs its brackets.

use std::ops::Range;

/// Code inside a string inside code, deeper than this, counts as text.
const MAX_NESTING: usize = 16;
const OPERATORS: &[u8] = b"!#$%&*+-./:<=>?\\^|~";

/// What in a language is not code, and what nests.
#[derive(Clone, Copy)]
pub(crate) struct Lexicon {
    /// The length of the comment or string that starts at this offset, if one does.
    pub(crate) aside: fn(&str, usize) -> Option<Aside>,
    /// What a word may hold besides letters, digits and `_`.
    pub(crate) in_words: &'static [u8],
    /// The kind of bracket that the token at this range opens or closes.
    pub(crate) bracket: fn(&str, Range<usize>) -> Option<Bracket>,
}

pub(crate) enum Aside {
    Comment(usize),
    Text(usize),
}

impl Aside {
    pub(crate) fn length(&self) -> usize {
        let (Self::Comment(length) | Self::Text(length)) = self;
        *length
    }
}

impl Lexicon {
    /// The comments and strings of a text, each with whether it is a string.
    pub(crate) fn asides(&self, text: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
        let mut end = 0;
        std::iter::from_fn(move || {
            while end < text.len() {
                let (start, piece);
                (start, (end, piece)) = (end, next(text, end, self));
                if matches!(piece, Piece::Comment | Piece::Text) {
                    return Some((start..end, piece == Piece::Text));
                }
            }
            None
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Space,
    Comment,
    Text,
    Word,
    Mark,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bracket {
    Opens(Pair),
    Closes(Pair),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pair {
    Round,
    Square,
    /// Braces, or `do` and `end`.
    Block,
}

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    pub(crate) is_word: bool,
    pub(crate) line: u32,
    pub(crate) last_line: u32,
    /// The indentation of its line, if it comes first there.
    pub(crate) indent: Option<usize>,
    /// How many pairs of brackets are around it.
    pub(crate) depth: usize,
    /// The innermost of those are round.
    pub(crate) is_in_parentheses: bool,
    /// The number of tokens from here to the end of the brackets that it opens; else 1.
    pub(crate) reach: usize,
    pub(crate) closes: Option<Pair>,
}

pub(crate) fn tokens<'a>(text: &'a str, lexicon: &Lexicon) -> Vec<Token<'a>> {
    let (mut tokens, mut open): (Vec<Token>, Vec<(Pair, usize)>) = Default::default();
    let mut open_counts = [0_usize; 3];
    let (mut at, mut line, mut line_start) = (0, 1, 0);
    while at < text.len() {
        let (end, kind) = next(text, at, lexicon);
        let (piece, first_line) = (&text[at..end], line);
        let indent = tokens.last().is_none_or(|it| it.last_line < line).then(|| at - line_start);
        let last_line = line + crate::count(piece.trim_end().matches('\n').count());
        if let Some(last) = piece.rfind('\n') {
            (line, line_start) = (line + crate::count(piece.matches('\n').count()), at + last + 1);
        }
        if !matches!(kind, Piece::Space | Piece::Comment) {
            let mut closes = None;
            let is_in_parentheses = matches!(open.last(), Some((Pair::Round, _)));
            match (lexicon.bracket)(text, at..end) {
                Some(Bracket::Opens(pair)) => {
                    open.push((pair, tokens.len()));
                    open_counts[pair as usize] += 1;
                }
                // A bracket without a partner is no bracket, so one mistake spoils little.
                Some(Bracket::Closes(pair)) if open_counts[pair as usize] > 0 => {
                    while let Some((inner, start)) = open.pop() {
                        open_counts[inner as usize] -= 1;
                        if inner == pair {
                            (tokens[start].reach, closes) = (tokens.len() + 1 - start, Some(pair));
                            break;
                        }
                    }
                }
                _ => {}
            }
            tokens.push(Token {
                text: piece,
                is_word: kind == Piece::Word,
                line: first_line,
                last_line,
                indent,
                depth: 0,
                is_in_parentheses,
                reach: 1,
                closes,
            });
        }
        at = end;
    }
    let mut depth = 0;
    for token in &mut tokens {
        depth -= usize::from(token.closes.is_some());
        token.depth = depth;
        depth += usize::from(token.reach > 1);
    }
    tokens
}

/// Where the piece at `at` ends, and what it is.
fn next(text: &str, at: usize, lexicon: &Lexicon) -> (usize, Piece) {
    let bytes = text.as_bytes();
    let run = |holds: &dyn Fn(usize) -> bool| {
        (at + 1..bytes.len()).find(|&at| !holds(at)).unwrap_or(bytes.len())
    };
    let starts_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    let within = |length: usize| text.ceil_char_boundary(at + length.max(1));
    if bytes[at].is_ascii_whitespace() {
        return (run(&|at| bytes[at].is_ascii_whitespace()), Piece::Space);
    }
    match (lexicon.aside)(text, at) {
        Some(Aside::Comment(length)) => (within(length), Piece::Comment),
        Some(Aside::Text(length)) => (within(length), Piece::Text),
        None if starts_word(bytes[at]) => (
            run(&|at| starts_word(bytes[at]) || lexicon.in_words.contains(&bytes[at])),
            Piece::Word,
        ),
        None if OPERATORS.contains(&bytes[at]) => {
            let goes_on =
                |at| OPERATORS.contains(&bytes[at]) && (lexicon.aside)(text, at).is_none();
            (run(&goes_on), Piece::Mark)
        }
        None => (at + 1, Piece::Mark),
    }
}

/// The brackets of most languages.
pub(crate) fn usual_bracket(text: &str, token: Range<usize>) -> Option<Bracket> {
    Some(match &text[token] {
        "(" => Bracket::Opens(Pair::Round),
        ")" => Bracket::Closes(Pair::Round),
        "[" => Bracket::Opens(Pair::Square),
        "]" => Bracket::Closes(Pair::Square),
        "{" => Bracket::Opens(Pair::Block),
        "}" => Bracket::Closes(Pair::Block),
        _ => return None,
    })
}

pub(crate) fn to_line_end(rest: &str) -> usize {
    rest.find('\n').unwrap_or(rest.len())
}

/// The length of a comment that starts with `open`, and may hold others of its kind.
pub(crate) fn nested(rest: &str, open: &str, close: &str) -> Option<usize> {
    let (bytes, mut at, mut depth) = (rest.as_bytes(), open.len(), 1);
    rest.starts_with(open).then_some(())?;
    while depth > 0 && at < bytes.len() {
        let step = [(open, 1), (close, -1)].map(|(mark, change)| {
            bytes[at..].starts_with(mark.as_bytes()).then_some((mark.len(), change))
        });
        let (length, change) = step[0].or(step[1]).unwrap_or((1, 0));
        (at, depth) = (at + length, depth + change);
    }
    Some(at)
}

/// One way to write a string.
#[derive(Clone, Copy)]
pub(crate) struct Quote {
    pub(crate) open: &'static str,
    pub(crate) close: &'static str,
    pub(crate) has_escapes: bool,
    pub(crate) spans_lines: bool,
    /// What starts code inside it, ending in `(` or `{`.
    pub(crate) code: Option<&'static str>,
}

impl Quote {
    /// On one line, with escapes.
    pub(crate) const fn short(mark: &'static str) -> Self {
        Self { open: mark, close: mark, has_escapes: true, spans_lines: false, code: None }
    }

    pub(crate) const fn long(mark: &'static str) -> Self {
        Self { spans_lines: true, ..Self::short(mark) }
    }

    pub(crate) const fn until(self, close: &'static str) -> Self {
        Self { close, ..self }
    }

    pub(crate) const fn raw(self) -> Self {
        Self { has_escapes: false, ..self }
    }

    pub(crate) const fn with_code(self, start: &'static str) -> Self {
        Self { code: Some(start), ..self }
    }

    fn length(self, rest: &[u8], all: &[Quote], nesting: usize) -> usize {
        let mut at = self.open.len();
        while let Some(ahead) = rest.get(at..).filter(|ahead| !ahead.is_empty()) {
            let code = self.code.filter(|start| ahead.starts_with(start.as_bytes()));
            // In `""""`, the first is the string's own.
            let is_early = self.close == "\"\"\"" && ahead.get(3) == Some(&b'"');
            at += match code {
                _ if ahead.starts_with(self.close.as_bytes()) && !is_early => {
                    return at + self.close.len();
                }
                _ if ahead[0] == b'\n' && !self.spans_lines => return at,
                Some(start) if nesting < MAX_NESTING => {
                    start.len() - 1 + code_length(&ahead[start.len() - 1..], all, nesting + 1)
                }
                _ => 1 + usize::from(self.has_escapes && ahead[0] == b'\\'),
            };
        }
        rest.len()
    }
}

/// The string that `rest` starts with, by the first of `quotes` that fits.
pub(crate) fn quoted(rest: &str, quotes: &[Quote]) -> Option<Aside> {
    string_length(rest.as_bytes(), quotes, 0).map(Aside::Text)
}

fn string_length(rest: &[u8], quotes: &[Quote], nesting: usize) -> Option<usize> {
    let quote = quotes.iter().find(|quote| rest.starts_with(quote.open.as_bytes()))?;
    Some(quote.length(rest, quotes, nesting))
}

/// From a bracket inside a string to its partner.
fn code_length(rest: &[u8], quotes: &[Quote], nesting: usize) -> usize {
    let (open, mut at, mut depth) = (rest[0], 1, 1);
    let close = if open == b'(' { b')' } else { b'}' };
    while depth > 0 && at < rest.len() {
        depth += i32::from(rest[at] == open) - i32::from(rest[at] == close);
        at += string_length(&rest[at..], quotes, nesting).unwrap_or(1);
    }
    at
}

/// `'a'` or `'\n'`, where a single `'` means something else.
pub(crate) fn character(rest: &str) -> Option<Aside> {
    let inside = rest.strip_prefix('\'')?;
    let is_one = inside.starts_with('\\') || inside.chars().nth(1) == Some('\'');
    is_one.then(|| quoted(rest, &[Quote::short("'")]))?
}
