//! C and C++, from their tokens. Macros and `#if` stand where no grammar allows them, as in
//! `class EXPORT Name : Base`, and a parse then goes wrong for the rest of the class.

mod directives;
mod heading;
mod names;
#[cfg(test)]
mod tests;

use std::mem::take;

use codegrep_core::Cancel;
use codegrep_core::call::DefinitionKind::{self, Class, Function, Module, Value};
use codegrep_core::call::Lines;
use tree_sitter::Parser;

use super::language::Outliner;
use super::tokens::lexer::{self, Lexicon, Token, usual_bracket};
use super::{Definitions, asides};
use heading::Heading;

const LABELS: [&str; 7] =
    ["public", "protected", "private", "signals", "slots", "Q_SIGNALS", "Q_SLOTS"];

pub(super) struct Declarations;
pub(super) const C: Declarations = Declarations;

impl Outliner for Declarations {
    fn lexicon(&self) -> Lexicon {
        Lexicon { aside: asides::c, in_words: b"", bracket: usual_bracket }
    }

    fn outline(&self, text: &str, _: &mut Parser, cancel: &Cancel) -> Option<Definitions> {
        let lexicon = Lexicon { aside: directives::aside, ..self.lexicon() };
        let mut tokens = lexer::tokens(text, &lexicon);
        let pruned = directives::without_rival_branches(text, &tokens);
        if let Some(pruned) = &pruned {
            tokens = lexer::tokens(pruned, &lexicon);
        }
        let (mut walk, mut at) = (Walk { tokens: &tokens, ..Walk::default() }, 0);
        while at < tokens.len() {
            if cancel.is_cancelled() {
                return None;
            }
            at += walk.step(at);
        }
        Some(walk.found)
    }
}

#[derive(Default)]
struct Walk<'t, 'a> {
    tokens: &'t [Token<'a>],
    found: Definitions,
    /// For each block that is being read, the definition that its members belong to.
    parents: Vec<Option<u32>>,
    heading: Heading<'t, 'a>,
    /// The last statement since any definition that may be a function whose body is yet to come.
    old_style: Option<Heading<'t, 'a>>,
}

impl Walk<'_, '_> {
    /// Reads the token at `at`, and gives the distance to the next one to read.
    fn step(&mut self, at: usize) -> usize {
        let token = &self.tokens[at];
        if let Some((keyword, rest)) = directives::read(token) {
            // One between a heading and its body is the body's own.
            let is_local = self.tokens.get(at + 1).is_some_and(|next| next.text == "{");
            if keyword == "define"
                && !is_local
                && let Some((name, kind)) = directives::defined(rest)
            {
                self.heading = Heading::default();
                self.add(name, kind, token.line, token.last_line);
            }
            return 1;
        }
        match token.text {
            _ if token.closes.is_some() => {
                self.parents.pop();
                self.heading = Heading::default();
            }
            ";" => self.end_statement(token.line),
            ":" if LABELS.contains(&self.heading.last()) => self.heading = Heading::default(),
            "{" if !self.heading.takes_braces(token.reach == 2) => return self.block(at),
            _ => {
                if self.follows_lone_macro(at) {
                    self.heading = Heading::default();
                }
                self.heading.push(&self.tokens[at..at + token.reach]);
                return token.reach;
            }
        }
        1
    }

    /// A macro may be a whole statement with no `;`. One on the line above may as well be a type.
    fn follows_lone_macro(&self, at: usize) -> bool {
        let token = &self.tokens[at];
        self.heading.is_only_macros() && token.is_word && token.indent.is_some() && {
            let before = &self.tokens[at - 1];
            let takes_no_type =
                matches!(token.text, "namespace" | "class" | "template" | "typedef");
            takes_no_type || !before.is_word || before.last_line + 1 < token.line
        }
    }

    fn add(&mut self, name: &str, kind: DefinitionKind, start: u32, end: u32) -> Option<u32> {
        self.old_style = None;
        self.found.add(name, kind, Lines { start, end }, self.parent())
    }

    fn parent(&self) -> Option<u32> {
        *self.parents.last()?
    }

    /// Reads the braces at `at`. Only those of a namespace or a class are entered.
    fn block(&mut self, at: usize) -> usize {
        let mut heading = take(&mut self.heading);
        if heading.is_empty() {
            heading = self.old_style.take().unwrap_or(heading);
        }
        let reach = self.tokens[at].reach;
        let (start, end) = (heading.first_line, self.tokens[at + reach - 1].line);
        let scope = if let Some(name) = heading.name_after("namespace") {
            self.add(&name, Module, start, end)
        } else if let Some(name) = heading.type_name() {
            let alias = heading.has("typedef").then(|| self.alias_at(at + reach)).flatten();
            if let Some((_, end)) = alias.as_ref().filter(|(alias, _)| *alias != name) {
                self.add(&name, Class, start, *end);
            }
            let (name, end) = alias.unwrap_or((name, end));
            let added = self.add(&name, Class, start, end);
            if heading.has("enum") {
                return reach;
            }
            added
        } else if heading.last().starts_with('"') {
            // `extern "C"`.
            None
        } else {
            if let Some(name) = heading.function_name() {
                let after = self.after_handlers(at + reach);
                self.add(&name, Function, start, self.tokens[after - 1].line);
                return after - at;
            }
            if self.tokens.get(at + reach).is_some_and(|it| it.text == ";") {
                heading.push(&self.tokens[at..at + reach]);
                self.heading = heading;
            }
            return reach;
        };
        if reach > 1 {
            self.parents.push(scope.or(self.parent()));
        }
        1
    }

    /// A function's whole body may be a `try`, with any `catch (...) {...}` after it.
    fn after_handlers(&self, mut at: usize) -> usize {
        let after = |at: usize| self.tokens.get(at).map_or(at, |token| at + token.reach);
        while self.tokens.get(at).is_some_and(|token| token.text == "catch") {
            at = after(after(at + 1));
        }
        at
    }

    /// The name that follows the body of a `typedef`, and the statement's last line.
    fn alias_at(&self, mut at: usize) -> Option<(String, u32)> {
        let mut rest = Heading::default();
        loop {
            let token = self.tokens.get(at).filter(|it| !matches!(it.text, "{" | "}"))?;
            if token.text == ";" {
                return Some((rest.alias()?, token.line));
            }
            rest.push(&self.tokens[at..at + token.reach]);
            at += token.reach;
        }
    }

    fn end_statement(&mut self, end: u32) {
        let heading = take(&mut self.heading);
        let alias = || heading.name_after("using").or_else(|| heading.name_after("concept"));
        let (names, kind) = if heading.has("typedef") {
            (Vec::from_iter(heading.alias()), Class)
        } else if let Some(name) = heading.constructed() {
            (vec![name], Value)
        } else if !heading.has_value && heading.last() != "{" || heading.has("namespace") {
            if heading.is_old_style() {
                self.old_style = Some(heading);
            }
            return;
        } else if let Some(name) = alias() {
            (vec![name], Class)
        } else if matches!(heading.last(), "default" | "delete") {
            (Vec::from_iter(heading.function_name()), Function)
        } else if heading.is_prototype() {
            return;
        } else {
            (heading.values(), Value)
        };
        for name in names {
            self.add(&name, kind, heading.first_line, end);
        }
    }
}
