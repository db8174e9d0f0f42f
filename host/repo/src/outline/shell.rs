//! Shell scripts. Only braces nest here, since the patterns of a `case` have a `)` and no `(`.

use codegrep_core::call::DefinitionKind::Function;

use super::tokens::lexer::{Aside, Lexicon, Quote, quoted, to_line_end, usual_bracket};
use super::tokens::{Found, Reader, Statement};

pub(super) const SHELL: Reader = Reader {
    lexicon: Lexicon {
        aside,
        in_words: b"-:.",
        bracket: |text, token| {
            matches!(&text[token.clone()], "{" | "}").then(|| usual_bracket(text, token))?
        },
    },
    heading,
    // For a body in parentheses.
    continuations: &[")"],
    has_layout: false,
};

fn aside(text: &str, at: usize) -> Option<Aside> {
    const QUOTES: &[Quote] =
        &[Quote::long("$'").until("'"), Quote::long("'").raw(), Quote::long("\"").with_code("$(")];
    let rest = &text[at..];
    let starts_word = at == 0 || text[..at].ends_with(char::is_whitespace);
    match rest.as_bytes() {
        [b'#', ..] if starts_word => Some(Aside::Comment(to_line_end(rest))),
        [b'\\', ..] => Some(Aside::Text(2)),
        [b'<', b'<', b'<', ..] => Some(Aside::Text(3)),
        [b'<', b'<', ..] => here_document(rest).map(Aside::Text),
        _ => quoted(rest, QUOTES),
    }
}

/// From `<<END` to the line that has only `END`. A space and a name in lower case are a shift.
fn here_document(rest: &str) -> Option<usize> {
    let marked = rest[2..].trim_start_matches(['-', ' ']).trim_start_matches(['\'', '"', '\\']);
    let name = marked.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    let is_shift = rest[2..].strip_prefix(' ').is_some_and(|it| it.starts_with(char::is_lowercase));
    (name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !is_shift).then_some(())?;
    let mut length = 0;
    let is_last = |line: &&str| {
        length += line.len();
        line.trim() == name
    };
    let last = rest.split_inclusive('\n').find(is_last).unwrap_or_default();
    Some(length - (last.len() - last.trim_end().len()))
}

fn heading<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    let name = match [0, 1, 2].map(|at| statement.text(at)) {
        ["function", ..] | ["@", "test", _] => statement.word(1),
        [_, "(", ")"] => statement.word(0),
        _ => None,
    };
    Some((name?.into(), Function))
}
