//! Which grammar reads a file, by the table of languages.

use super::syntax::Syntax;
use crate::names;

macro_rules! by_name {
    ($($_name:literal: $($extension:literal)|+ $(, run_by $interpreter:literal)?
        $(, tests $($_word:literal)|+)? $(, outline $module:ident::$syntax:ident)?;)*) => {
        /// Each line's extensions, interpreter and syntax.
        const LANGUAGES: &[(&[&str], &[&str], &[Syntax])] =
            &[$((&[$($extension),+], &[$($interpreter)?], &[$(super::$module::$syntax)?])),*];
    };
}

codegrep_conventions::languages!(by_name);

pub(super) fn syntax_of(path: &str, text: &str) -> Option<Syntax> {
    let name = names::split(path).1.to_ascii_lowercase();
    let head = &text[..text.floor_char_boundary(1024)];
    let first_line = head.strip_prefix("#!").and_then(|script| script.lines().next());
    let by_interpreter = || {
        let line = first_line.filter(|_| !name.contains('.'))?;
        LANGUAGES.iter().find(|(_, run_by, _)| run_by.iter().any(|name| line.contains(name)))
    };
    // `Rakefile` is known by its whole name.
    let ending = name.rsplit('.').next()?;
    let by_ending = || LANGUAGES.iter().find(|(extensions, ..)| extensions.contains(&ending));
    let syntax = *by_interpreter().or_else(by_ending)?.2.first()?;
    Some((syntax.dialect)(head).unwrap_or(syntax))
}
