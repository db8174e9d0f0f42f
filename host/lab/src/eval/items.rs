//! The modules and functions that some lines belong to, as CodeScout counts them: a module is a
//! class or a top-level function, and a function is a top-level function or a method.

use codegrep::tools::{Definition, DefinitionKind, Lines};
use serde::{Deserialize, Serialize};

/// A definition. Those of one name in one file, such as overloads, score as one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub path: String,
    pub name: String,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Items {
    pub modules: Vec<Item>,
    pub functions: Vec<Item>,
}

impl Items {
    /// Adds every definition that holds a changed line.
    pub(super) fn add_changed(&mut self, path: &str, outline: &[Definition], hunks: &[Lines]) {
        self.add(path, outline, |definition| {
            hunks.iter().any(|hunk| meet(hunk, &definition.lines))
        });
    }

    /// Adds what an answer's spans point at. A span of a whole class names the class alone, as a
    /// location without `function_name` does for CodeScout.
    pub(super) fn add_named(&mut self, path: &str, outline: &[Definition], spans: &[Lines]) {
        let names = |span: &Lines, definition: &Definition| {
            let mut classes =
                around(outline, definition).filter(|d| d.kind == DefinitionKind::Class);
            *span == definition.lines
                || meet(span, &definition.lines) && !classes.any(|class| holds(span, &class.lines))
        };
        self.add(path, outline, |definition| spans.iter().any(|span| names(span, definition)));
    }

    fn add(&mut self, path: &str, outline: &[Definition], chosen: impl Fn(&Definition) -> bool) {
        for definition in outline.iter().filter(|definition| chosen(definition)) {
            let inside = |kind| around(outline, definition).any(|outer| outer.kind == kind);
            // Whatever is defined in a function is part of that function.
            if inside(DefinitionKind::Function) {
                continue;
            }
            let item = |name: &str| {
                let Lines { start, end } = definition.lines;
                Item { path: path.to_owned(), name: name.to_owned(), start, end }
            };
            let is_function = definition.kind == DefinitionKind::Function;
            if is_function {
                self.functions.push(item(&definition.name));
            }
            if (is_function || definition.kind == DefinitionKind::Class)
                && !inside(DefinitionKind::Class)
            {
                let receiver = receiver(outline, definition).filter(|_| is_function);
                self.modules.push(item(receiver.unwrap_or(&definition.name)));
            }
        }
    }
}

/// The type of a method that is written outside it, as in Go and C++.
fn receiver<'a>(outline: &'a [Definition], function: &'a Definition) -> Option<&'a str> {
    let (qualifier, _) = function.name.rsplit_once('.')?;
    let namespace = around(outline, function).next().map(|outer| outer.name.as_str());
    (namespace != Some(qualifier)).then_some(qualifier)
}

/// The definitions around this one, innermost first.
fn around<'a>(
    outline: &'a [Definition],
    definition: &Definition,
) -> impl Iterator<Item = &'a Definition> + use<'a> {
    let parent = |definition: &Definition| outline.get(definition.parent? as usize);
    std::iter::successors(parent(definition), move |outer| parent(outer))
}

fn meet(a: &Lines, b: &Lines) -> bool {
    a.start <= b.end && b.start <= a.end
}

fn holds(outer: &Lines, inner: &Lines) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[cfg(test)]
mod tests {
    use DefinitionKind::{Class, Function, Module, Value};

    use super::*;

    fn outline() -> Vec<Definition> {
        let definitions = [
            ("LIMIT", Value, 1, 1, None),
            ("load", Function, 3, 9, None),
            ("load.retry", Function, 4, 6, Some(1)),
            ("Parser", Class, 12, 30, None),
            ("Parser.feed", Function, 15, 18, Some(3)),
            ("Parser.close", Function, 20, 22, Some(3)),
            ("Parser.State", Class, 24, 30, Some(3)),
            ("Parser.State.reset", Function, 26, 30, Some(6)),
            ("net", Module, 33, 40, None),
            ("net.dial", Function, 34, 36, Some(8)),
            ("Server.Close", Function, 42, 44, None),
        ];
        let definition = |(name, kind, start, end, parent): (&str, _, _, _, _)| Definition {
            name: name.to_owned(),
            kind,
            lines: Lines { start, end },
            parent,
        };
        definitions.into_iter().map(definition).collect()
    }

    /// `modules / functions`
    fn names(add: fn(&mut Items, &str, &[Definition], &[Lines]), start: u32, end: u32) -> String {
        let mut items = Items::default();
        add(&mut items, "a", &outline(), &[Lines { start, end }]);
        let join =
            |items: Vec<Item>| items.into_iter().map(|i| i.name).collect::<Vec<_>>().join(" ");
        format!("{} / {}", join(items.modules), join(items.functions))
    }

    #[test]
    fn a_changed_line_belongs_to_its_outermost_class_and_function() {
        let cases = [
            (1, " / "),
            (5, "load / load"),
            (10, " / "),
            (13, "Parser / "),
            (16, "Parser / Parser.feed"),
            (19, "Parser / "),
            (27, "Parser / Parser.State.reset"),
            (35, "net.dial / net.dial"),
            (38, " / "),
            (43, "Server / Server.Close"),
        ];
        for (line, expected) in cases {
            assert_eq!(names(Items::add_changed, line, line), expected, "line {line}");
        }
    }

    #[test]
    fn a_span_of_a_whole_class_names_none_of_its_methods() {
        assert_eq!(names(Items::add_named, 12, 30), "Parser / ");
        assert_eq!(names(Items::add_named, 15, 18), "Parser / Parser.feed");
        assert_eq!(names(Items::add_named, 17, 20), "Parser / Parser.feed Parser.close");
        assert_eq!(names(Items::add_named, 1, 31), "load Parser / load");
        assert_eq!(
            names(Items::add_changed, 12, 22),
            "Parser / Parser.feed Parser.close",
            "a change does name them"
        );
    }
}
