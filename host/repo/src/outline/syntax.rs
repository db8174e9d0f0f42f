//! Walks a syntax tree, asking a language's [`Rule`] what each node is.
//!
//! Tree-sitter's queries would say the same in fewer lines, but compiling one takes longer than
//! parsing most files.

use std::borrow::Cow;
use std::ops::ControlFlow;

use codegrep_core::Cancel;
use codegrep_core::call::{DefinitionKind, Lines};
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Range, Tree};

use super::language::{Outliner, head};
use super::tokens::lexer::{Aside, Lexicon, usual_bracket};
use super::{Definitions, asides};
use crate::count;

/// How deep macro bodies are parsed inside each other.
const MAX_REPARSES: u8 = 4;

/// How one language is outlined.
#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub(super) grammar: fn() -> Language,
    pub(super) rule: Rule,
    /// Another syntax that a file's first lines call for.
    pub(super) dialect: fn(&str) -> Option<Syntax>,
    /// A text with the same definitions on the same lines, which is quicker to parse.
    pub(super) abridge: fn(&str) -> Option<String>,
    /// As in a [`Lexicon`].
    pub(super) aside: fn(&str, usize) -> Option<Aside>,
}

impl Syntax {
    pub(super) const fn new(grammar: fn() -> Language, rule: Rule) -> Self {
        Self { grammar, rule, dialect: |_| None, abridge: |_| None, aside: asides::c_like }
    }
}

impl Outliner for Syntax {
    fn lexicon(&self) -> Lexicon {
        Lexicon { aside: self.aside, in_words: b"", bracket: usual_bracket }
    }

    fn outline(&self, text: &str, parser: &mut Parser, cancel: &Cancel) -> Option<Definitions> {
        let syntax = (self.dialect)(head(text)).unwrap_or(*self);
        outline(&syntax, (syntax.abridge)(text).as_deref().unwrap_or(text), parser, cancel)
    }
}

pub(super) type Rule = for<'a> fn(Item<'a>, Scope) -> Step<'a>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The top of a file, a module or a class.
    Shared,
    /// The body of a function, whose variables are not definitions.
    Local,
}

pub(super) enum Step<'a> {
    /// No definition can be in here.
    Skip,
    Descend,
    /// A function with no name.
    DescendLocally,
    /// The definitions right inside start where this does, as after `export` or a decorator.
    Wrap,
    /// The definition that follows starts here, as after an attribute.
    Lead,
    /// Further definitions may be among the children of `inside`.
    Define {
        name: Cow<'a, str>,
        kind: DefinitionKind,
        inside: Option<Item<'a>>,
    },
    /// One statement that names several values.
    DefineValues(Vec<&'a str>),
    /// Tokens between two brackets that the grammar left unparsed, and that hold definitions.
    Reparse,
}

/// A node with its text.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    node: Node<'a>,
    source: &'a str,
}

impl<'a> Item<'a> {
    pub(super) fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub(super) fn text(self) -> &'a str {
        self.source.get(self.node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field(self, name: &str) -> Option<Self> {
        Some(Self { node: self.node.child_by_field_name(name)?, ..self })
    }

    pub(super) fn fields(self, name: &str) -> Vec<Self> {
        let mut cursor = self.node.walk();
        let nodes = self.node.children_by_field_name(name, &mut cursor).filter(Node::is_named);
        nodes.map(|node| Self { node, ..self }).collect()
    }

    /// The children that are more than a keyword or a mark.
    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.tokens().filter(|child| child.node.is_named())
    }

    pub(super) fn tokens(self) -> impl Iterator<Item = Self> {
        let mut cursor = self.node.walk();
        let mut has_next = cursor.goto_first_child();
        std::iter::from_fn(move || {
            let node = has_next.then(|| cursor.node())?;
            has_next = cursor.goto_next_sibling();
            Some(Self { node, ..self })
        })
    }

    /// This item as a definition called `name`.
    pub(super) fn define_as(self, name: impl Into<Cow<'a, str>>, kind: DefinitionKind) -> Step<'a> {
        let inside = (kind != DefinitionKind::Value).then_some(self);
        Step::Define { name: name.into(), kind, inside }
    }

    /// This item as a definition, if it has a `name` field.
    pub(super) fn define(self, kind: DefinitionKind) -> Step<'a> {
        self.field("name").map_or(Step::Descend, |name| self.define_as(name.text(), kind))
    }

    fn lines(self) -> Lines {
        let (start, end) = (self.node.start_position(), self.node.end_position());
        // A node that takes in its line feed ends at the start of the next line.
        let last_row = if end.column == 0 && end.row > start.row { end.row - 1 } else { end.row };
        Lines { start: count(start.row + 1), end: count(last_row + 1) }
    }
}

pub(super) fn outline(
    syntax: &Syntax,
    source: &str,
    parser: &mut Parser,
    cancel: &Cancel,
) -> Option<Definitions> {
    parser.set_language(&(syntax.grammar)()).ok()?;
    let mut walk =
        Walk { rule: syntax.rule, source, parser, cancel, found: Definitions::default() };
    let top = Context { parent: None, scope: Scope::Shared, first_line: None, reparses: 0 };
    walk.parse_and_visit(&[], top)?;
    Some(walk.found)
}

struct Walk<'a> {
    rule: Rule,
    source: &'a str,
    parser: &'a mut Parser,
    cancel: &'a Cancel,
    found: Definitions,
}

#[derive(Clone, Copy)]
struct Context {
    parent: Option<u32>,
    scope: Scope,
    /// Where the next definition starts, if something before it belongs to it.
    first_line: Option<u32>,
    reparses: u8,
}

impl Walk<'_> {
    /// With no `ranges`, the whole source is parsed.
    fn parse(&mut self, ranges: &[Range]) -> Option<Tree> {
        let (bytes, cancel) = (self.source.as_bytes(), self.cancel);
        let mut check = |_: &ParseState| {
            if cancel.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut check);
        let mut read = |offset: usize, _| bytes.get(offset..).unwrap_or_default();
        self.parser.set_included_ranges(ranges).ok()?;
        self.parser.parse_with_options(&mut read, None, Some(options))
    }

    /// Keeps a stack of its own, since a file can nest as deep as it is long.
    fn parse_and_visit(&mut self, ranges: &[Range], context: Context) -> Option<()> {
        let tree = self.parse(ranges)?;
        let root = Item { node: tree.root_node(), source: self.source };
        let mut stack = vec![(root.children(), context)];
        while let Some((siblings, context)) = stack.last_mut() {
            if self.cancel.is_cancelled() {
                return None;
            }
            match siblings.next() {
                Some(item) => {
                    let inner = self.visit(item, context);
                    stack.extend(inner.map(|(item, context)| (item.children(), context)));
                }
                None => drop(stack.pop()),
            }
        }
        Some(())
    }

    /// Returns the item whose children come next, if any, with their context.
    fn visit<'a>(&mut self, item: Item<'a>, outer: &mut Context) -> Option<(Item<'a>, Context)> {
        if item.node.is_extra() && !item.node.is_error() {
            return None;
        }
        let first_line = outer.first_line.take();
        let lines = || Lines { start: first_line.unwrap_or(item.lines().start), ..item.lines() };
        let context = *outer;
        match (self.rule)(item, context.scope) {
            Step::Skip => None,
            Step::Descend => Some((item, context)),
            Step::DescendLocally => Some((item, Context { scope: Scope::Local, ..context })),
            Step::Wrap => Some((item, Context { first_line: Some(lines().start), ..context })),
            Step::Lead => {
                outer.first_line = Some(lines().start);
                None
            }
            Step::Define { name, kind, inside } => {
                let parent =
                    self.found.add(&name, kind, lines(), context.parent).or(context.parent);
                let is_function = kind == DefinitionKind::Function;
                let scope = if is_function { Scope::Local } else { Scope::Shared };
                Some((inside?, Context { parent, scope, ..context }))
            }
            Step::DefineValues(names) => {
                for name in names {
                    self.found.add(name, DefinitionKind::Value, lines(), context.parent);
                }
                None
            }
            Step::Reparse => {
                if context.reparses < MAX_REPARSES {
                    let context = Context { reparses: context.reparses + 1, ..context };
                    self.parse_and_visit(&[between_brackets(item.node)?], context);
                }
                None
            }
        }
    }
}

fn between_brackets(node: Node) -> Option<Range> {
    let (open, close) = (node.child(0)?, node.child(node.child_count().checked_sub(1)?)?);
    Some(Range {
        start_byte: open.end_byte(),
        start_point: open.end_position(),
        end_byte: close.start_byte(),
        end_point: close.start_position(),
    })
}
