//! Outlines from tokens, for languages whose grammars would make the program far larger.
//!
//! The [`lexer`] knows comments, strings and brackets. A language's [`Heading`] says which
//! statements are definitions. One lasts until the next statement that is not indented under it.

pub(super) mod lexer;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use codegrep_core::Cancel;
use codegrep_core::call::{DefinitionKind, Lines};
use tree_sitter::Parser;

use super::Definitions;
use super::language::Outliner;
use lexer::{Lexicon, Pair, Token};

/// A heading is looked for in this many steps, of a token or a pair of brackets each.
const MAX_HEADING_STEPS: usize = 64;

pub(super) struct Reader {
    pub(super) lexicon: Lexicon,
    pub(super) heading: Heading,
    /// What may start a line that goes on with the statement above, besides an operator.
    pub(super) continuations: &'static [&'static str],
    /// Indentation alone can make a body, so a closing brace need not end a definition.
    pub(super) has_layout: bool,
}

pub(super) type Heading = for<'a> fn(Statement<'_, 'a>) -> Option<Found<'a>>;
pub(super) type Found<'a> = (Cow<'a, str>, DefinitionKind);

/// The tokens from a statement's start to the end of the file.
#[derive(Clone, Copy)]
pub(super) struct Statement<'t, 'a> {
    tokens: &'t [Token<'a>],
    /// It stands right in the file, a module or a class.
    pub(super) is_member: bool,
}

impl<'t, 'a> Statement<'t, 'a> {
    /// Its tokens, with each pair of brackets as the opening one alone. They may run on into the
    /// next statements.
    pub(super) fn steps(self) -> impl Iterator<Item = Statement<'t, 'a>> {
        let after = |it: &Self| it.from(it.tokens[0].reach);
        let inside = |it: &Self| it.tokens[0].closes.is_none();
        std::iter::successors(Some(self), after).take_while(inside).take(MAX_HEADING_STEPS)
    }

    /// Like [`steps`](Self::steps), to the end of the line.
    pub(super) fn on_line(self) -> impl Iterator<Item = Statement<'t, 'a>> {
        let steps = self.steps().enumerate();
        steps.take_while(|(at, it)| *at == 0 || !it.starts_line()).map(|(_, it)| it)
    }

    /// Like [`steps`](Self::steps), to the end of the lines that are indented under this one.
    pub(super) fn with_lines_under(self) -> impl Iterator<Item = Statement<'t, 'a>> {
        let own = self.tokens[0].indent;
        let is_under = move |it: &Self| !it.starts_line() || it.tokens[0].indent > own;
        std::iter::once(self).chain(self.steps().skip(1).take_while(is_under))
    }

    /// The token so many places on; empty past the end.
    pub(super) fn text(self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    pub(super) fn word(self, at: usize) -> Option<&'a str> {
        self.tokens.get(at).filter(|token| token.is_word).map(|token| token.text)
    }

    pub(super) fn from(self, at: usize) -> Option<Self> {
        Some(Self { tokens: self.tokens.get(at..).filter(|rest| !rest.is_empty())?, ..self })
    }

    pub(super) fn starts_line(self) -> bool {
        self.tokens[0].indent.is_some()
    }

    /// A name such as `a.b:c`, with dots for its `marks`, and what follows it.
    pub(super) fn dotted(self, marks: &[&str]) -> Option<(String, Option<Self>)> {
        let (mut name, mut at) = (self.word(0)?.to_owned(), 1);
        while let Some(part) = self.word(at + 1)
            && marks.contains(&self.text(at))
            && at < MAX_HEADING_STEPS
        {
            name.extend([".", part]);
            at += 2;
        }
        Some((name, self.from(at)))
    }

    /// What follows any annotations such as `@a.B(c)`, and any of `modifiers` with their arguments.
    pub(super) fn after_modifiers(self, modifiers: &str) -> Option<Self> {
        let mut before = "";
        self.steps().find(|it| {
            let is_modifier = || modifiers.split(' ').any(|modifier| modifier == it.text(0));
            let is_part = match it.text(0) {
                "@" => true,
                "." | ":" | "(" | "[" => !before.is_empty() && !it.starts_line(),
                _ => matches!(before, "@" | "." | ":") || is_modifier(),
            };
            before = it.text(0);
            !is_part
        })
    }
}

struct Open {
    index: u32,
    kind: DefinitionKind,
    depth: usize,
    indent: usize,
    /// The tokens before this one are annotations, which may stand on lines of their own, and the
    /// first word after them.
    heading_end: usize,
}

impl Outliner for Reader {
    fn lexicon(&self) -> Lexicon {
        self.lexicon
    }

    fn outline(&self, text: &str, _: &mut Parser, cancel: &Cancel) -> Option<Definitions> {
        let tokens = lexer::tokens(text, &self.lexicon);
        let (mut found, mut open, mut indent) = (Definitions::default(), Vec::<Open>::new(), 0);
        for (at, token) in tokens.iter().enumerate().take_while(|_| !cancel.is_cancelled()) {
            indent = token.indent.unwrap_or(indent);
            while let Some(ended) = open.pop_if(|it| self.ends(it, &tokens, at)) {
                found.0[ended.index as usize].lines.end = tokens[at - 1].last_line;
            }
            let starts = token.indent.is_some() || matches!(tokens[at - 1].text, "{" | ";");
            if !starts || open.last().is_some_and(|it| at < it.heading_end) {
                continue;
            }
            let is_member = open.last().map_or(token.depth == 0, |it| {
                matches!(it.kind, DefinitionKind::Class | DefinitionKind::Module)
                    && (token.depth == it.depth + 1 && !token.is_in_parentheses
                        || self.has_layout && token.depth == it.depth)
            });
            let statement = Statement { tokens: &tokens[at..], is_member };
            let Some((name, kind)) = (self.heading)(statement) else { continue };
            let lines = Lines { start: token.line, end: token.line };
            let added = found.add(&name, kind, lines, open.last().map(|it| it.index));
            let rest = statement.after_modifiers("").unwrap_or(statement).tokens.len();
            let (depth, heading_end) = (token.depth, tokens.len() + 1 - rest);
            open.extend(added.map(|index| Open { index, kind, depth, indent, heading_end }));
        }
        for ended in open {
            found.0[ended.index as usize].lines.end = tokens.last()?.last_line;
        }
        Some(if self.has_layout { joined(found) } else { found })
    }
}

impl Reader {
    /// Whether the token at `at` is the first after a definition.
    fn ends(&self, open: &Open, tokens: &[Token], at: usize) -> bool {
        let (before, token) = (&tokens[at - 1], &tokens[at]);
        if token.depth != open.depth || at < open.heading_end || token.closes.is_some() {
            return token.depth < open.depth;
        }
        let is_operator = token.text.starts_with(|c| ".:=|&?{".contains(c));
        let is_heading = || open.kind == DefinitionKind::Class && before.closes.is_none();
        let statement = Statement { tokens: &tokens[at..], is_member: false };
        let goes_on = || {
            is_operator
                || self.continuations.contains(&token.text)
                || before.closes != Some(Pair::Block) && token.text.starts_with('>')
                || is_heading() && is_constructor(statement)
        };
        let is_closed = before.closes == Some(Pair::Block) && !self.has_layout;
        let is_new = |indent| (indent <= open.indent || is_closed) && !goes_on();
        before.text == ";" || token.indent.is_some_and(is_new)
    }
}

/// Kotlin's first constructor may stand under the name of its class, with no indentation.
fn is_constructor(statement: Statement) -> bool {
    let head = statement.after_modifiers("actual internal private protected public");
    head.is_some_and(|it| it.text(0) == "constructor")
}

/// Makes one function of a signature and the equations below it, or of neighbouring overloads.
fn joined(all: Definitions) -> Definitions {
    let (mut kept, mut places) = (Definitions::default(), Vec::new());
    for mut next in all.0 {
        next.parent = next.parent.map(|parent| places[parent as usize]);
        match kept.0.last_mut() {
            Some(last) if last.name == next.name && last.kind == DefinitionKind::Function => {
                last.lines.end = next.lines.end;
            }
            _ => kept.0.push(next),
        }
        places.push(crate::count(kept.0.len() - 1));
    }
    kept
}
