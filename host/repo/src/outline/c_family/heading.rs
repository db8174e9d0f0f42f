//! What a statement says before its body or its `;`.

use crate::outline::tokens::lexer::Token;

/// Marks of two characters, neither of which means what it does alone.
const PAIRS: [&str; 5] = ["::", "->", "<<", "<=", ">="];

/// A word, one mark, or a pair of brackets with what is in them.
#[derive(Clone, Copy)]
pub(super) struct Piece<'t, 'a> {
    pub(super) text: &'a str,
    pub(super) is_word: bool,
    pub(super) inside: &'t [Token<'a>],
}

/// The pieces outside a template's angle brackets.
#[derive(Default)]
pub(super) struct Heading<'t, 'a> {
    pub(super) first_line: u32,
    pub(super) pieces: Vec<Piece<'t, 'a>>,
    angles: usize,
    /// Where the name of an operator starts, and where it ends once that is known.
    pub(super) operator: Option<(usize, Option<usize>)>,
    /// A `=` has been read.
    pub(super) has_value: bool,
    /// Whether the first `:` after brackets began a constructor's list of members.
    has_initialisers: Option<bool>,
    has_brackets: bool,
    /// It has more than macros and their arguments.
    has_code: bool,
}

/// Macros are told by their capitals alone.
pub(super) fn is_macro(word: &str) -> bool {
    !word.contains(char::is_lowercase)
}

impl<'t, 'a> Heading<'t, 'a> {
    /// `tokens` are one token, or a pair of brackets.
    pub(super) fn push(&mut self, tokens: &'t [Token<'a>]) {
        let Token { text, is_word, line, .. } = tokens[0];
        if self.pieces.is_empty() {
            self.first_line = line;
        }
        self.has_code |= text != "(" && !(is_word && is_macro(text));
        if is_word || tokens.len() > 1 || text.starts_with(['"', '\'']) {
            return self.add(Piece { text, is_word, inside: &tokens[1..] });
        }
        let mut marks = text;
        while !marks.is_empty() {
            let is_pair = PAIRS.iter().any(|pair| marks.starts_with(pair));
            let text;
            (text, marks) = marks.split_at(marks.ceil_char_boundary(1 + usize::from(is_pair)));
            self.add(Piece { text, is_word, inside: &[] });
        }
    }

    fn add(&mut self, piece: Piece<'t, 'a>) {
        let at = self.pieces.len();
        let follows_word = self.pieces.last().is_some_and(|it| it.is_word);
        let is_tag = self.follows_struct(at);
        match (piece.text, &mut self.operator) {
            // The first brackets of `operator()` are its name.
            ("(", Some((start, end @ None))) if at > *start + 1 => *end = Some(at),
            (_, Some((_, None))) => {}
            ("<", _) if follows_word && !self.has_value => return self.angles += 1,
            (">", _) if self.angles > 0 => return self.angles -= 1,
            _ if self.angles > 0 => return,
            ("operator", None) if !self.has_value && !is_tag => self.operator = Some((at, None)),
            ("=", _) => self.has_value = true,
            (":", _) if self.has_brackets && self.has_initialisers.is_none() => {
                self.has_initialisers = Some(self.type_name().is_none());
            }
            _ => {}
        }
        self.has_brackets |= piece.text == "(";
        self.pieces.push(piece);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub(super) fn last(&self) -> &'a str {
        self.pieces.last().map_or("", |piece| piece.text)
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.position(word).is_some()
    }

    pub(super) fn position(&self, word: &str) -> Option<usize> {
        (0..self.pieces.len()).find(|&at| self.pieces[at].text == word && !self.follows_struct(at))
    }

    /// In C a keyword of C++ may stand there, as in `struct class`.
    pub(super) fn follows_struct(&self, at: usize) -> bool {
        at > 0 && self.pieces[at - 1].text == "struct"
    }

    pub(super) fn is_only_macros(&self) -> bool {
        !self.has_code && !self.is_empty()
    }

    /// Whether braces that come next are part of an expression, and no body.
    pub(super) fn takes_braces(&self, are_empty: bool) -> bool {
        let follows_word = self.pieces.last().is_some_and(|it| it.is_word);
        let mut before = self.pieces.iter().rev().skip(usize::from(self.last() == "("));
        let is_requirement = before.next().is_some_and(|it| it.text == "requires")
            && before.next().is_some_and(|it| matches!(it.text, "requires" | "&" | "|"));
        self.has_value
            || is_requirement
            || self.angles > 0 && are_empty
            || follows_word && self.has_initialisers == Some(true)
    }
}
