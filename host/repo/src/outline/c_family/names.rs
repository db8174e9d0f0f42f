//! Which name a heading defines.

use super::heading::{Heading, Piece, is_macro};
use crate::outline::tokens::lexer::Token;

/// These take brackets that hold no parameters.
const OPERATIONS: &str = "_Alignas _Pragma __asm__ __attribute __attribute__ __declspec __pragma \
    __typeof__ alignas asm catch decltype explicit for if noexcept requires switch throw typeof while";
const QUALIFIERS: [&str; 4] = ["const", "constexpr", "double", "volatile"];
const TYPE_KEYWORDS: [&str; 4] = ["class", "struct", "union", "enum"];

/// Such a word is seldom the name that a statement defines, if it has another.
fn is_reserved(word: &str) -> bool {
    is_macro(word) || word.starts_with("__")
}

fn is_operation(word: &str) -> bool {
    OPERATIONS.split_whitespace().any(|it| it == word)
}

impl Piece<'_, '_> {
    /// Brackets that open with a number or a string, as no parameters do.
    fn holds_literal(&self) -> bool {
        let is_literal = |it: &Token| it.text.starts_with(|c: char| c == '"' || c.is_ascii_digit());
        self.text == "(" && self.inside.first().is_some_and(is_literal)
    }
}

impl Heading<'_, '_> {
    /// The name that ends at this piece, with what qualifies it: `A<T>::~A` as `A.~A`.
    fn dotted(&self, last: usize) -> String {
        let text = |at: usize| self.pieces.get(at).map_or("", |piece| piece.text);
        let mut first = last - usize::from(text(last.wrapping_sub(1)) == "~");
        while first >= 2 && text(first - 1) == "::" && self.pieces[first - 2].is_word {
            first -= 2;
        }
        (first..=last).map(text).map(|text| if text == "::" { "." } else { text }).collect()
    }

    /// Of the words from `start` to `end`, the last that is no macro, or else the last.
    fn likeliest(&self, start: usize, end: usize) -> Option<usize> {
        let is_name = |&at: &usize| {
            let Piece { text, is_word, .. } = self.pieces[at];
            let is_keyword = text == "final" || TYPE_KEYWORDS.contains(&text);
            is_word && !self.is_called(at) && (!is_keyword || self.follows_struct(at))
        };
        (start..end).filter(is_name).max_by_key(|&at| !is_macro(self.pieces[at].text))
    }

    fn is_called(&self, at: usize) -> bool {
        self.pieces.get(at + 1).is_some_and(|next| next.text == "(")
    }

    fn end_of(&self, start: usize, ends: &[&str]) -> usize {
        let end = (start..self.pieces.len()).find(|&at| ends.contains(&self.pieces[at].text));
        end.unwrap_or(self.pieces.len())
    }

    /// The name of the class, union or enumeration that this opens. It is empty if it has none.
    pub(super) fn type_name(&self) -> Option<String> {
        let keyword = self.pieces.iter().position(|it| TYPE_KEYWORDS.contains(&it.text))?;
        let end = self.end_of(keyword, &[":"]);
        let is_annotation =
            |word: &Piece| word.is_word && (is_reserved(word.text) || is_operation(word.text));
        // Brackets that come last, after a type's name, hold a function's parameters.
        let name = self.likeliest(keyword, end);
        let has_parameters = (keyword..end).any(|at| {
            let is_late = name.is_some_and(|name| name < at);
            self.is_called(at) && (is_late || !is_annotation(&self.pieces[at]))
        });
        let is_type = !has_parameters && self.operator.is_none();
        is_type.then(|| name.map(|at| self.dotted(at)).unwrap_or_default())
    }

    /// The name after `keyword`, which is empty if none follows.
    pub(super) fn name_after(&self, keyword: &str) -> Option<String> {
        let start = self.position(keyword)? + 1;
        let name = self.likeliest(start, self.end_of(start, &["="]));
        Some(name.map(|at| self.dotted(at)).unwrap_or_default())
    }

    /// The name in `(*name)(...)`, `(&name)[2]` or `MACRO(name)(...)`.
    fn bracketed_name(&self, start: usize, end: usize) -> Option<String> {
        let is_it = |&at: &usize| match &self.pieces[at..] {
            [Piece { text: "(", .. }, Piece { text: "(", .. }, ..] => true,
            [Piece { text: "(", inside: [first, ..], .. }, Piece { text: "[", .. }, ..] => {
                first.text.starts_with(['*', '&'])
            }
            _ => false,
        };
        let inside = self.pieces[(start..end).find(is_it)?].inside.iter();
        let words = inside.take_while(|it| !matches!(it.text, "(" | "[")).filter(|it| it.is_word);
        words.last().map(|word| word.text.to_owned())
    }

    pub(super) fn function_name(&self) -> Option<String> {
        if let Some((start, Some(end))) = self.operator {
            let mut name = self.dotted(start);
            for piece in &self.pieces[start + 1..end] {
                let is_apart = piece.is_word && !name.ends_with(['.', '<']);
                name.extend(is_apart.then_some(' '));
                name.push_str(match piece.text {
                    "(" => "()",
                    "[" => "[]",
                    "::" => ".",
                    text => text,
                });
            }
            return Some(name);
        }
        let first = self.position("(")?;
        let end = self.end_of(first, &[":", "->", "="]);
        let is_called = |&at: &usize| {
            self.pieces[at].is_word && self.is_called(at) && !is_operation(self.pieces[at].text)
        };
        // Annotations stand on either side of the name, and are mostly marked as not the user's.
        let fitness = |&at: &usize| {
            let is_plain = !is_reserved(self.pieces[at].text);
            let follows_type = at > 0 && !matches!(self.pieces[at - 1].text, "(" | "const");
            (!self.pieces[at + 1].holds_literal(), is_plain, follows_type)
        };
        let called = || (0..end).filter(is_called).max_by_key(fitness).map(|at| self.dotted(at));
        self.bracketed_name(0, end).or_else(called)
    }

    /// Whether the types of parameters follow their brackets, as before C89.
    pub(super) fn is_old_style(&self) -> bool {
        self.pieces.windows(3).any(|it| it[1].text == "(" && it[0].is_word && it[2].is_word)
    }

    /// The name that the pieces from `start` declare, where a type comes before it.
    fn declared(&self, start: usize) -> Option<String> {
        let end = self.end_of(start, &["=", "{", ",", ":"]);
        let is_plain = |at: usize| self.pieces[at].is_word && !self.is_called(at);
        // The name of a constant may look like a macro.
        let last =
            (start..end).rev().find(|&at| is_plain(at) && !self.is_trailing_macro(start, at));
        self.bracketed_name(start, end).or_else(|| last.map(|at| self.dotted(at)))
    }

    /// As the last word of `int count UNUSED` or of `Row table[] __initdata`.
    fn is_trailing_macro(&self, start: usize, at: usize) -> bool {
        let ends_type = |it: &Piece| ["*", "bool", "char", "int", "long"].contains(&it.text);
        match &self.pieces[start..at] {
            [.., last] if last.text == "[" => true,
            [.., before, last] => {
                let is_name = last.is_word && !ends_type(last) && !QUALIFIERS.contains(&last.text);
                let word = self.pieces[at].text;
                ends_type(before) && is_name && !is_macro(last.text) && is_reserved(word)
            }
            _ => false,
        }
    }

    /// The name that a `typedef` gives, from the pieces after its keyword or its body.
    pub(super) fn alias(&self) -> Option<String> {
        let start = self.position("typedef").map_or(0, |at| at + 1);
        let is_function = self.last() == "(" && start > 0;
        let function = self.function_name().filter(|name| is_function && !is_macro(name));
        function.or_else(|| self.declared(start))
    }

    /// The variable of `Type name("text")`.
    pub(super) fn constructed(&self) -> Option<String> {
        let [.., kind, name, arguments] = &self.pieces[..] else { return None };
        let is_it = kind.is_word && !is_reserved(name.text) && arguments.holds_literal();
        is_it.then(|| name.text.to_owned()).filter(|_| !self.has_value && name.is_word)
    }

    /// The variables that are given a value. A prototype or a plain field is no definition.
    pub(super) fn values(&self) -> Vec<String> {
        let (mut names, mut start) = (Vec::new(), 0);
        while start < self.pieces.len() {
            let end = self.end_of(start, &[","]);
            let value = (start..end).find(|&at| matches!(self.pieces[at].text, "=" | "{"));
            names.extend(value.and_then(|_| self.declared(start)));
            start = end + 1;
        }
        names
    }

    /// Whether what has a value is a function, as in `f() const = 0`.
    pub(super) fn is_prototype(&self) -> bool {
        let end = self.end_of(0, &["=", "{"]);
        let has_parameters = self.function_name().is_some_and(|name| !is_macro(&name));
        self.operator.is_some()
            || has_parameters
                && self.pieces[..end].iter().any(|it| it.text == "(")
                && self.bracketed_name(0, end).is_none()
    }
}
