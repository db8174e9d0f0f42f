use codegrep_core::call::DefinitionKind::{Class, Function};

use super::abridge::abridge;
use super::asides;
use super::syntax::{Item, Scope, Step, Syntax};

pub(super) const PYTHON: Syntax = Syntax {
    aside: asides::python,
    abridge,
    ..Syntax::new(|| tree_sitter_python::LANGUAGE.into(), rule)
};

fn rule(item: Item<'_>, scope: Scope) -> Step<'_> {
    match item.kind() {
        "function_definition" => item.define(Function),
        "class_definition" => item.define(Class),
        "decorated_definition" => Step::Wrap,
        "decorator" => Step::Lead,
        "expression_statement" if scope == Scope::Shared => Step::Descend,
        "assignment" if scope == Scope::Shared => Step::DefineValues(assigned_names(item)),
        "type_alias_statement" if scope == Scope::Shared => {
            item.field("left").map_or(Step::Skip, |left| {
                item.define_as(left.text().split('[').next().unwrap_or_default(), Class)
            })
        }
        "block" | "ERROR" | "if_statement" | "elif_clause" | "else_clause" | "for_statement"
        | "while_statement" | "with_statement" | "try_statement" | "except_clause"
        | "finally_clause" | "match_statement" | "case_clause" => Step::Descend,
        _ => Step::Skip,
    }
}

/// The names in `a = ...`, `a, b = ...` or `a = b = ...`.
fn assigned_names(assignment: Item<'_>) -> Vec<&str> {
    let chain = std::iter::successors(Some(assignment), |outer| {
        outer.field("right").filter(|right| right.kind() == "assignment")
    });
    let targets = chain.filter_map(|link| link.field("left")).flat_map(|left| match left.kind() {
        "pattern_list" | "tuple_pattern" | "list_pattern" => left.children().collect(),
        _ => vec![left],
    });
    targets.filter(|target| target.kind() == "identifier").map(Item::text).collect()
}
