//! Which grammar reads a file.

use super::syntax::Rule;
use super::{c_family, go, java_like, javascript, python, ruby, rust};
use crate::names;

pub(super) struct Language {
    pub(super) grammar: tree_sitter::Language,
    pub(super) rule: Rule,
    pub(super) is_python: bool,
}

impl Language {
    pub(super) fn of(path: &str, text: &str) -> Option<Self> {
        let name = names::split(path).1.to_ascii_lowercase();
        let head = &text[..text.floor_char_boundary(1024)];
        let kind = match name.rsplit_once('.') {
            Some((_, extension)) => extension,
            None => interpreter(head).unwrap_or(&name),
        };
        let is_python = matches!(kind, "py" | "pyi" | "pyw" | "ipynb" | "python");
        let (grammar, rule): (_, Rule) = match kind {
            _ if is_python => (tree_sitter_python::LANGUAGE, python::rule),
            // Flow's types are close to TypeScript's, and JavaScript's grammar knows neither.
            "js" | "jsx" | "mjs" | "cjs" if head.contains("@flow") => {
                (tree_sitter_typescript::LANGUAGE_TSX, javascript::rule)
            }
            "js" | "jsx" | "mjs" | "cjs" | "node" => {
                (tree_sitter_javascript::LANGUAGE, javascript::rule)
            }
            "ts" | "mts" | "cts" => (tree_sitter_typescript::LANGUAGE_TYPESCRIPT, javascript::rule),
            "tsx" => (tree_sitter_typescript::LANGUAGE_TSX, javascript::rule),
            "rs" => (tree_sitter_rust::LANGUAGE, rust::rule),
            "go" => (tree_sitter_go::LANGUAGE, go::rule),
            "java" => (tree_sitter_java::LANGUAGE, java_like::rule),
            "cs" => (tree_sitter_c_sharp::LANGUAGE, java_like::rule),
            "php" | "phtml" => (tree_sitter_php::LANGUAGE_PHP, java_like::rule),
            "c" => (tree_sitter_c::LANGUAGE, c_family::rule),
            // A `.h` file may be either, and the C++ grammar reads most C.
            "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "ipp"
            | "tcc" | "cu" | "cuh" => (tree_sitter_cpp::LANGUAGE, c_family::rule),
            "rb" | "rake" | "gemspec" | "rakefile" | "ruby" => {
                (tree_sitter_ruby::LANGUAGE, ruby::rule)
            }
            _ => return None,
        };
        Some(Self { grammar: grammar.into(), rule, is_python })
    }
}

fn interpreter(head: &str) -> Option<&'static str> {
    let line = head.strip_prefix("#!")?.lines().next()?;
    ["python", "node", "ruby", "php"].into_iter().find(|name| line.contains(name))
}
