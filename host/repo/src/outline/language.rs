//! What outlines a file, by the table of languages.

use codegrep_core::Cancel;
use tree_sitter::Parser;

use super::Definitions;
use super::tokens::lexer::Lexicon;
use crate::names;

pub(super) trait Outliner {
    /// `None` if the text was not parsed, as after cancelling.
    fn outline(&self, text: &str, parser: &mut Parser, cancel: &Cancel) -> Option<Definitions>;

    fn lexicon(&self) -> Lexicon;
}

macro_rules! by_name {
    ($($_name:literal: $($extension:literal)|+ $(, run_by $interpreter:literal)?
        $(, tests $($_word:literal)|+)? $(, outline $module:ident::$outliner:ident)?;)*) => {
        /// Each line's extensions, interpreter and outliner.
        const LANGUAGES: &[(&[&str], &[&str], &[&dyn Outliner])] =
            &[$((&[$($extension),+], &[$($interpreter)?], &[$(&super::$module::$outliner)?])),*];
    };
}

codegrep_conventions::languages!(by_name);

pub(super) fn outliner_of(path: &str, text: &str) -> Option<&'static dyn Outliner> {
    let name = names::split(path).1.to_ascii_lowercase();
    let first_line = head(text).strip_prefix("#!").and_then(|script| script.lines().next());
    let by_interpreter = || {
        let line = first_line.filter(|_| !name.contains('.'))?;
        LANGUAGES.iter().find(|(_, run_by, _)| run_by.iter().any(|name| line.contains(name)))
    };
    // `Rakefile` is known by its whole name.
    let ending = name.rsplit('.').next()?;
    let by_ending = || LANGUAGES.iter().find(|(extensions, ..)| extensions.contains(&ending));
    by_interpreter().or_else(by_ending)?.2.first().copied()
}

/// The start of a text, which says what it is.
pub(super) fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(1024)]
}
