use codegrep_core::call::DefinitionKind::{self, Class, Function, Module, Value};

use super::asides;
use super::syntax::{Item, Scope, Step, Syntax};

pub(super) const RUBY: Syntax =
    Syntax { aside: asides::ruby, ..Syntax::new(|| tree_sitter_ruby::LANGUAGE.into(), rule) };

fn rule(item: Item<'_>, scope: Scope) -> Step<'_> {
    match item.kind() {
        "method" | "singleton_method" => item.define(Function),
        "class" => scoped(item, Class),
        "module" => scoped(item, Module),
        "assignment" if scope == Scope::Shared => match item.field("left") {
            // The value may hold methods, as in `Point = Struct.new(:x) do ... end`.
            Some(left) if left.kind() == "constant" => {
                Step::Define { name: left.text().into(), kind: Value, inside: Some(item) }
            }
            _ => Step::Descend,
        },
        "string" | "method_parameters" => Step::Skip,
        _ => Step::Descend,
    }
}

/// `A::B` as `A.B`.
fn scoped(item: Item<'_>, kind: DefinitionKind) -> Step<'_> {
    item.field("name").map_or(Step::Descend, |name| {
        item.define_as(name.text().trim_start_matches(':').replace("::", "."), kind)
    })
}
