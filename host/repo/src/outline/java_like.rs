//! Java, C# and PHP, whose grammars use the same names for the same things.

use codegrep_core::call::DefinitionKind::{Class, Function, Module};

use super::asides;
use super::syntax::{Item, Scope, Step, Syntax};

pub(super) const JAVA: Syntax = Syntax::new(|| tree_sitter_java::LANGUAGE.into(), rule);
pub(super) const C_SHARP: Syntax = Syntax::new(|| tree_sitter_c_sharp::LANGUAGE.into(), rule);
pub(super) const PHP: Syntax =
    Syntax { aside: asides::php, ..Syntax::new(|| tree_sitter_php::LANGUAGE_PHP.into(), rule) };

fn rule(item: Item<'_>, _scope: Scope) -> Step<'_> {
    match item.kind() {
        "method_declaration"
        | "constructor_declaration"
        | "compact_constructor_declaration"
        | "annotation_type_element_declaration"
        | "local_function_statement"
        | "function_definition" => item.define(Function),
        "destructor_declaration" => prefixed(item, "~", "name"),
        "operator_declaration" => prefixed(item, "operator", "operator"),
        "conversion_operator_declaration" => prefixed(item, "operator ", "type"),
        "indexer_declaration" => item.define_as("this[]", Function),
        // A C# property has a name of its own and may hold code. PHP's is a list of fields.
        "property_declaration" | "event_declaration" if item.field("name").is_some() => {
            item.define(Function)
        }
        "field_declaration"
        | "event_field_declaration"
        | "constant_declaration"
        | "const_declaration"
        | "property_declaration" => Step::DefineValues(declared_names(item)),
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "struct_declaration"
        | "trait_declaration"
        | "delegate_declaration"
        | "annotation_type_declaration" => item.define(Class),
        "namespace_declaration" | "namespace_definition" if item.field("body").is_some() => {
            let name = item.field("name").map_or("", Item::text);
            item.define_as(name.replace('\\', "."), Module)
        }
        // The constant's own methods, in Java.
        "enum_constant" if item.field("body").is_some() => item.define(Class),
        _ => Step::Descend,
    }
}

fn prefixed<'a>(item: Item<'a>, prefix: &str, field: &str) -> Step<'a> {
    item.define_as([prefix, item.field(field).map_or("", Item::text)].concat(), Function)
}

fn declared_names(declaration: Item<'_>) -> Vec<&str> {
    // C# puts its declarators one level further down.
    let list = declaration.children().find(|child| child.kind() == "variable_declaration");
    let names = list.unwrap_or(declaration).children().filter_map(|child| match child.kind() {
        "variable_declarator" | "property_element" => child.field("name"),
        "const_element" => child.children().next(),
        _ => None,
    });
    names.map(|name| name.text().trim_start_matches('$')).collect()
}
