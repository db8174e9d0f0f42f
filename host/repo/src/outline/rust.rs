use codegrep_core::call::DefinitionKind::{Class, Function, Module, Value};

use super::asides;
use super::syntax::{Item, Scope, Step, Syntax};

pub(super) const RUST: Syntax =
    Syntax { aside: asides::rust, ..Syntax::new(|| tree_sitter_rust::LANGUAGE.into(), rule) };

const ITEM_KEYWORDS: &[&str] =
    &["const", "enum", "fn", "impl", "macro_rules", "mod", "static", "struct", "trait", "type"];

fn rule(item: Item<'_>, scope: Scope) -> Step<'_> {
    match item.kind() {
        "function_item" | "function_signature_item" => item.define(Function),
        // A macro's rules are patterns, not items.
        "macro_definition" => item.field("name").map_or(Step::Skip, |name| Step::Define {
            name: name.text().into(),
            kind: Function,
            inside: None,
        }),
        "struct_item" | "enum_item" | "union_item" | "trait_item" | "type_item" => {
            item.define(Class)
        }
        "impl_item" => item.field("type").map_or(Step::Descend, |implementer| {
            item.define_as(bare_type(implementer).text(), Class)
        }),
        "mod_item" if item.field("body").is_some() => item.define(Module),
        "const_item" | "static_item" if scope == Scope::Shared => item.define(Value),
        "attribute_item" => Step::Lead,
        "macro_invocation" if scope == Scope::Local => Step::Skip,
        "token_tree" if item.tokens().any(|token| ITEM_KEYWORDS.contains(&token.text())) => {
            Step::Reparse
        }
        "use_declaration"
        | "inner_attribute_item"
        | "parameters"
        | "type_parameters"
        | "field_declaration_list"
        | "enum_variant_list"
        | "let_declaration" => Step::Skip,
        _ => Step::Descend,
    }
}

/// The `Name` of `&'a path::Name<T>`.
fn bare_type(full: Item<'_>) -> Item<'_> {
    let layers = std::iter::successors(Some(full), |outer| {
        outer.field("type").or_else(|| outer.field("name"))
    });
    layers.last().unwrap_or(full)
}
