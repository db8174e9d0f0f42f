//! JavaScript and TypeScript, where most functions take their name from what they are assigned to.

use codegrep_core::call::DefinitionKind::{self, Class, Function, Module, Value};

use super::asides;
use super::syntax::{Item, Scope, Step, Syntax};

pub(super) const SCRIPT: Syntax = Syntax {
    // Flow's types are close to TypeScript's, and JavaScript's grammar knows neither.
    dialect: |head| head.contains("@flow").then_some(TSX),
    aside: asides::javascript,
    ..Syntax::new(|| tree_sitter_javascript::LANGUAGE.into(), rule)
};
pub(super) const TYPESCRIPT: Syntax = Syntax {
    aside: asides::javascript,
    ..Syntax::new(|| tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), rule)
};
pub(super) const TSX: Syntax = Syntax {
    aside: asides::javascript,
    ..Syntax::new(|| tree_sitter_typescript::LANGUAGE_TSX.into(), rule)
};

fn rule(item: Item<'_>, scope: Scope) -> Step<'_> {
    match item.kind() {
        "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "method_definition"
        | "method_signature"
        | "abstract_method_signature" => named(item, Function),
        "class_declaration"
        | "abstract_class_declaration"
        | "class"
        | "interface_declaration"
        | "enum_declaration"
        | "type_alias_declaration" => named(item, Class),
        "internal_module" | "module" => named(item, Module),
        "function_expression" | "generator_function" if item.field("name").is_some() => {
            named(item, Function)
        }
        "function_expression"
        | "generator_function"
        | "arrow_function"
        | "class_static_block"
        | "for_statement"
        | "for_in_statement" => Step::DescendLocally,

        "variable_declarator" | "public_field_definition" => {
            binding(item, item.field("name"), item.field("value"), scope)
        }
        "field_definition" => binding(item, item.field("property"), item.field("value"), scope),
        // Listing each key of an object would bury the rest, so only its functions count.
        "pair" => binding(item, item.field("key"), item.field("value"), Scope::Local),
        "assignment_expression" => assignment(item, scope),
        "export_statement" => match item.field("value") {
            Some(value) if value.field("name").is_none() => {
                bind(item, "default".into(), Some(value), Scope::Local)
            }
            _ => Step::Wrap,
        },
        "decorator" => Step::Lead,
        "import_statement" | "string" | "template_string" | "formal_parameters"
        | "type_annotation" | "type_arguments" | "type_parameters" => Step::Skip,
        _ => Step::Descend,
    }
}

fn named(item: Item<'_>, kind: DefinitionKind) -> Step<'_> {
    item.field("name").map_or(Step::Descend, |name| item.define_as(unquoted(name), kind))
}

fn unquoted(name: Item<'_>) -> &str {
    name.text().trim_matches(['"', '\''])
}

fn binding<'a>(
    item: Item<'a>,
    name: Option<Item<'a>>,
    value: Option<Item<'a>>,
    scope: Scope,
) -> Step<'a> {
    match name {
        Some(name) if !name.kind().ends_with("_pattern") => {
            bind(item, unquoted(name).into(), value, scope)
        }
        _ => Step::Descend,
    }
}

fn assignment(item: Item<'_>, scope: Scope) -> Step<'_> {
    let (Some(left), Some(right)) = (item.field("left"), item.field("right")) else {
        return Step::Descend;
    };
    let target = left.text();
    if !target.chars().all(|c| c.is_alphanumeric() || "._$#".contains(c)) {
        return Step::Descend;
    }
    if matches!(target, "module.exports" | "exports") {
        let has_own_names = right.field("name").is_some() || right.kind() == "object";
        let default = || bind(item, "default".into(), Some(right), Scope::Local);
        return if has_own_names { Step::Descend } else { default() };
    }
    let owners = ["module.exports.", "exports.", "this."];
    let name = owners.iter().find_map(|owner| target.strip_prefix(owner)).unwrap_or(target);
    let name: Vec<_> = name.split('.').filter(|&part| part != "prototype").collect();
    bind(item, name.join("."), Some(right), scope)
}

/// Gives `name` to `value`. Plain data is a definition only in a shared scope.
fn bind<'a>(item: Item<'a>, name: String, value: Option<Item<'a>>, scope: Scope) -> Step<'a> {
    let name = name.into();
    match value.map(without_wrappers) {
        Some(value) if is_function(value) => {
            Step::Define { name, kind: Function, inside: Some(value) }
        }
        Some(value) if value.kind() == "class" || has_methods(value) => {
            Step::Define { name, kind: Class, inside: Some(value) }
        }
        Some(value) if is_import(value) => Step::Skip,
        _ if scope == Scope::Local => Step::Descend,
        _ => Step::Define { name, kind: Value, inside: Some(item) },
    }
}

/// Looks through brackets, casts, further assignments, and calls such as `memo(() => ...)`.
fn without_wrappers(value: Item<'_>) -> Item<'_> {
    let layers = std::iter::successors(Some(value), |value| match value.kind() {
        "parenthesized_expression" | "as_expression" | "satisfies_expression" => {
            value.children().next()
        }
        "assignment_expression" => value.field("right"),
        "call_expression" => {
            let callee = value.field("function")?;
            let may_wrap = callee.kind() == "identifier" || callee.text().starts_with("React.");
            let argument = value.field("arguments")?.children().next()?;
            (may_wrap && is_function(argument)).then_some(argument)
        }
        _ => None,
    });
    layers.take(8).last().unwrap_or(value)
}

fn is_function(value: Item<'_>) -> bool {
    matches!(value.kind(), "arrow_function" | "function_expression" | "generator_function")
}

fn has_methods(value: Item<'_>) -> bool {
    let is_method = |member: Item| {
        member.kind() == "method_definition" || member.field("value").is_some_and(is_function)
    };
    value.kind() == "object" && value.children().any(is_method)
}

fn is_import(value: Item<'_>) -> bool {
    value.text().starts_with("require(")
}
