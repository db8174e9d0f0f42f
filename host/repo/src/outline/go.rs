use codegrep_core::call::DefinitionKind::{Class, Function};

use super::syntax::{Item, Scope, Step, Syntax};

pub(super) const GO: Syntax = Syntax::new(|| tree_sitter_go::LANGUAGE.into(), rule);

fn rule(item: Item<'_>, _scope: Scope) -> Step<'_> {
    match item.kind() {
        "function_declaration" | "method_elem" => item.define(Function),
        "method_declaration" => match (receiver_type(item), item.field("name")) {
            (Some(owner), Some(name)) => {
                item.define_as(format!("{owner}.{}", name.text()), Function)
            }
            _ => item.define(Function),
        },
        "type_spec" | "type_alias" => item.define(Class),
        "var_spec" if is_function(item) => item.define(Function),
        "const_spec" | "var_spec" => {
            let names = item.fields("name").into_iter().map(Item::text);
            Step::DefineValues(names.filter(|&name| name != "_").collect())
        }
        "type_declaration" | "const_declaration" | "var_declaration" | "var_spec_list"
        | "interface_type" | "ERROR" => Step::Descend,
        _ => Step::Skip,
    }
}

/// The `Name` of `(n *Name[T])`.
fn receiver_type(method: Item<'_>) -> Option<&str> {
    let full = method.field("receiver")?.children().next()?.field("type")?.text();
    full.trim_start_matches(['*', ' ']).split('[').next()
}

fn is_function(variable: Item<'_>) -> bool {
    let value = variable.field("value").and_then(|values| values.children().next());
    value.is_some_and(|value| value.kind() == "func_literal")
}
