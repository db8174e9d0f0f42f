//! Where a name is defined and used.

use codegrep_conventions::paths::{self, Role};
use codegrep_core::call::{Call, OccurrenceKind, Occurrences, Outcome};
use codegrep_core::{Cancel, Error, ErrorKind};
use codegrep_repo::Repo;
use serde::Serialize;

use crate::source::Searched;

/// The lines that have a name, from [`Engine::symbol`](crate::Engine::symbol). It matches names, not
/// types, so a reference may be to any definition of that name. In each list, tests come last.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Symbol {
    pub definitions: Vec<SymbolLine>,
    /// Uses in code.
    pub references: Vec<SymbolLine>,
    /// In comments, strings and files that are not code.
    pub mentions: Vec<SymbolLine>,
    /// As in an [`Answer`](crate::Answer).
    pub root: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// What was not searched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SymbolLine {
    pub path: String,
    pub line: u32,
    /// The qualified name of the definition, or of the one that holds the reference.
    pub symbol: Option<String>,
    /// It is in a test.
    pub test: bool,
    /// The line, or of a long one, the part around the name.
    pub text: String,
}

pub(crate) fn find(
    repo: &Repo,
    name: String,
    searched: Searched,
    cancel: &Cancel,
) -> Result<Symbol, Error> {
    let found = repo.run(&[Call::Occurrences(Occurrences { name })], cancel).remove(0);
    let Outcome::Occurrences(found) =
        found.map_err(|error| Error::new(ErrorKind::Input, error.message))?
    else {
        unreachable!("a call has the outcome of its own name")
    };
    let Searched { root, commit, head } = searched;
    let mut all = Symbol { root, commit, head, warnings: repo.warnings(), ..Symbol::default() };
    for file in found.files {
        let in_tests = paths::role(&file.path) == Role::Test;
        for it in file.lines {
            let list = match it.kind {
                OccurrenceKind::Definition => &mut all.definitions,
                OccurrenceKind::Reference => &mut all.references,
                OccurrenceKind::Mention => &mut all.mentions,
            };
            let symbol = it.definition.map(|definition| definition.name);
            // Rust keeps tests in a module of the file that they test.
            let test =
                in_tests || symbol.iter().any(|name| name.split('.').next() == Some("tests"));
            list.push(SymbolLine {
                path: file.path.clone(),
                line: it.line,
                symbol,
                test,
                text: it.text,
            });
        }
    }
    for list in [&mut all.definitions, &mut all.references, &mut all.mentions] {
        list.sort_by_key(|line| line.test);
    }
    Ok(all)
}
