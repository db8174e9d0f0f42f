use codegrep_core::call::DefinitionKind::{Class, Function};

use super::tokens::lexer::{
    Aside, Lexicon, Quote, character, nested, quoted, to_line_end, usual_bracket,
};
use super::tokens::{Found, Reader, Statement};

pub(super) const HASKELL: Reader = Reader {
    lexicon: Lexicon { aside, in_words: b"'", bracket: usual_bracket },
    heading,
    continuations: &[],
    has_layout: true,
};

fn aside(text: &str, at: usize) -> Option<Aside> {
    let rest = &text[at..];
    // `-->` is an operator.
    let is_comment = rest.starts_with("--") && !rest[2..].starts_with(['>', '<', '=', '+', '.']);
    let is_directive = rest.starts_with('#') && (at == 0 || text[..at].ends_with('\n'));
    let line = (is_comment || is_directive).then(|| to_line_end(rest));
    let comment = line.or_else(|| nested(rest, "{-", "-}")).map(Aside::Comment);
    comment.or_else(|| quoted(rest, &[Quote::short("\"")])).or_else(|| character(rest))
}

fn heading<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    let is_variable = |word: &str| word.starts_with(|c: char| c.is_lowercase() || c == '_');
    let (name, kind) = match [0, 1, 2].map(|at| statement.text(at)) {
        _ if !statement.is_member || !statement.starts_line() => return None,
        ["class" | "data" | "newtype" | "type", ..] => (types(statement).next()?, Class),
        ["instance", ..] => (types(statement).last()?, Class),
        ["default" | "deriving" | "foreign" | "import" | "module" | "where", ..] => return None,
        ["infix" | "infixl" | "infixr", ..] => return None,
        ["pattern", name, _] | ["(", name, ")"] | [_, "`", name] => (name, Function),
        [_, mark, _] if is_operator(mark) && is_declared(statement) => (mark, Function),
        [name, ..] if is_variable(name) && is_declared(statement) => (name, Function),
        _ => return None,
    };
    Some((name.into(), kind))
}

fn is_operator(mark: &str) -> bool {
    mark.starts_with(|c| "$%&*+-/<=>?^|.".contains(c))
        && !matches!(mark, "=" | "|" | "->" | "=>" | ".")
}

/// A splice of Template Haskell is a bare call.
fn is_declared(statement: Statement) -> bool {
    statement.with_lines_under().any(|it| matches!(it.text(0), "::" | "=" | "|"))
}

/// The types in the head of a declaration, after its constraints.
fn types<'a>(statement: Statement<'_, 'a>) -> impl Iterator<Item = &'a str> {
    let head = || statement.on_line().take_while(|it| !matches!(it.text(0), "=" | "where" | "|"));
    let start = head().position(|it| it.text(0) == "=>").unwrap_or(0);
    let words = head().skip(start).map(|it| it.text(usize::from(it.text(0) == "(")));
    words.filter(|word| word.starts_with(char::is_uppercase))
}
