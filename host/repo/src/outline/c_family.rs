//! C and C++, where a name sits at the bottom of a declarator.

use codegrep_core::call::DefinitionKind::{Class, Function, Module, Value};

use super::syntax::{Item, Scope, Step, Syntax};

pub(super) const C: Syntax = Syntax::new(|| tree_sitter_c::LANGUAGE.into(), rule);
pub(super) const CPP: Syntax = Syntax::new(|| tree_sitter_cpp::LANGUAGE.into(), rule);

fn rule(item: Item<'_>, scope: Scope) -> Step<'_> {
    match item.kind() {
        // The grammar takes `class EXPORT Name { ... }` for a function with no parameters.
        "function_definition" if !declares_function(item) && has_type_keyword(item) => {
            declared_name(item).map_or(Step::Descend, |name| item.define_as(name, Class))
        }
        // An unknown macro can make any block look like a function.
        "function_definition" if !declares_function(item) && scope == Scope::Shared => {
            declared_name(item)
                .filter(|name| name.starts_with("operator"))
                .map_or(Step::Descend, |name| item.define_as(name, Function))
        }
        "function_definition" => {
            declared_name(item).map_or(Step::Descend, |name| item.define_as(name, Function))
        }
        "compound_statement" if scope == Scope::Local => Step::Skip,
        "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
            match (item.field("name"), item.field("body")) {
                (Some(name), Some(_)) => item.define_as(dotted(name), Class),
                (None, Some(_)) => Step::Descend,
                (_, None) => Step::Skip,
            }
        }
        "namespace_definition" => {
            item.field("name").map_or(Step::Descend, |name| item.define_as(dotted(name), Module))
        }
        "type_definition" => declared_name(item).map_or(Step::Descend, |name| Step::Define {
            name: name.into(),
            kind: Class,
            inside: item.field("type").and_then(|defined| defined.field("body")),
        }),
        "alias_declaration" | "concept_definition" => item.define(Class),
        "template_declaration" => Step::Wrap,
        "template_parameter_list" => Step::Lead,
        "preproc_function_def" => item.define(Function),
        // With no value it is a flag or an include guard.
        "preproc_def" if item.field("value").is_some() => item.define(Value),
        "declaration" | "field_declaration" => declaration(item, scope),
        "parameter_list"
        | "initializer_list"
        | "expression_statement"
        | "enumerator_list"
        | "field_initializer_list"
        | "preproc_include" => Step::Skip,
        _ => Step::Descend,
    }
}

/// A prototype or a plain field is not a definition. A variable with a value is.
fn declaration(item: Item<'_>, scope: Scope) -> Step<'_> {
    if item.field("type").is_some_and(|declared| declared.field("body").is_some()) {
        return Step::Descend;
    }
    if scope == Scope::Local || declares_function(item) {
        return Step::Skip;
    }
    let has_default = item.field("default_value").is_some();
    let declarators = item.fields("declarator").into_iter();
    let with_values = declarators.filter(|one| has_default || one.kind() == "init_declarator");
    Step::DefineValues(with_values.filter_map(|one| layers(one).last()).map(Item::text).collect())
}

/// A declarator and those inside it, down to the name.
fn layers(declarator: Item<'_>) -> impl Iterator<Item = Item<'_>> {
    std::iter::successors(Some(declarator), |outer| match outer.kind() {
        "reference_declarator" | "parenthesized_declarator" | "attributed_declarator" => {
            outer.children().next()
        }
        "operator_cast" => None,
        _ => outer.field("declarator"),
    })
}

fn declares_function(item: Item<'_>) -> bool {
    let is_function = |layer: Item| {
        layer.kind() == "function_declarator"
            || (layer.kind() == "qualified_identifier" && layer.text().contains("operator "))
    };
    item.field("declarator").is_some_and(|declarator| layers(declarator).any(is_function))
}

fn has_type_keyword(item: Item<'_>) -> bool {
    item.field("type").is_some_and(|it| matches!(it.kind(), "class_specifier" | "struct_specifier"))
}

fn declared_name(item: Item<'_>) -> Option<String> {
    layers(item.field("declarator")?).last().map(dotted)
}

/// `A<T>::b` as `A.b`.
fn dotted(name: Item<'_>) -> String {
    let mut parts = Vec::new();
    let mut rest = Some(name);
    while let Some(part) = rest.take() {
        if part.kind() == "qualified_identifier" {
            parts.extend(part.field("scope").map(bare));
            rest = part.field("name");
        } else {
            parts.push(bare(part));
        }
    }
    parts.join(".").replace("::", ".")
}

fn bare(name: Item<'_>) -> &str {
    match name.kind() {
        "operator_cast" => name.text().split('(').next().unwrap_or_default().trim_end(),
        _ => name.field("name").unwrap_or(name).text(),
    }
}
