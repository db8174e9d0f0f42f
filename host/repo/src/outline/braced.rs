//! Kotlin, Swift, Scala, Dart and Zig: bodies in braces, and mostly a keyword before a name.

use codegrep_core::call::DefinitionKind::{self, Class, Function, Value};

use super::tokens::lexer::{
    Aside, Lexicon, Quote, character, nested, quoted, to_line_end, usual_bracket,
};
use super::tokens::{Found, Heading, Reader, Statement};

pub(super) const KOTLIN: Reader = reader(kotlin_aside, kotlin);
pub(super) const SWIFT: Reader = reader(swift_aside, swift);
pub(super) const SCALA: Reader = Reader { has_layout: true, ..reader(scala_aside, scala) };
pub(super) const DART: Reader = reader(dart_aside, dart);
pub(super) const ZIG: Reader = reader(zig_aside, zig);

const fn reader(aside: fn(&str, usize) -> Option<Aside>, heading: Heading) -> Reader {
    let lexicon = Lexicon { aside, in_words: b"", bracket: usual_bracket };
    let continuations = &["where", "else", "catch", "finally", "extends", "with", "implements"];
    Reader { lexicon, heading, continuations, has_layout: false }
}

fn comment(rest: &str) -> Option<Aside> {
    let line = rest.starts_with("//").then(|| to_line_end(rest));
    line.or_else(|| nested(rest, "/*", "*/")).map(Aside::Comment)
}

/// The first token of `statement` as a name, which may be in backticks or an operator.
fn named<'a>(statement: Statement<'_, 'a>, kind: DefinitionKind) -> Option<Found<'a>> {
    let name = statement.text(0).trim_matches('`');
    (!name.starts_with(['(', '{', '[', '"', ',', ';'])).then(|| (name.into(), kind))
}

/// The steps that are outside angle brackets.
fn plain<'t, 'a>(
    steps: impl Iterator<Item = Statement<'t, 'a>>,
) -> impl Iterator<Item = Statement<'t, 'a>>
where
    'a: 't,
{
    let mut angles = 0;
    steps.filter(move |it| {
        let count = |mark| it.text(0).trim_start_matches("->").matches(mark).count();
        let inside = angles + count('<');
        angles = inside.saturating_sub(count('>'));
        inside == 0
    })
}

fn kotlin_aside(text: &str, at: usize) -> Option<Aside> {
    const QUOTES: &[Quote] = &[
        Quote::long("\"\"\"").raw().with_code("${"),
        Quote::short("\"").with_code("${"),
        Quote::short("'"),
        Quote::short("`").raw(),
    ];
    comment(&text[at..]).or_else(|| quoted(&text[at..], QUOTES))
}

fn kotlin<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    const MODIFIERS: &str = "abstract actual annotation companion const data enum expect external \
        final infix inline inner internal lateinit open operator override private protected public \
        sealed suspend tailrec value";
    let head = statement.after_modifiers(MODIFIERS)?;
    let (rest, is_member) = (head.from(1)?, statement.is_member);
    // The last name before one of `ends`, as in `<T> List<T>.second(`.
    let last_name = |ends: &[&str], kind| {
        let is_name = |it: &Statement| it.word(0).is_some() || it.text(0).starts_with('`');
        let is_last = |it: &Statement| {
            it.from(1).is_none_or(Statement::starts_line) || ends.contains(&it.text(1))
        };
        named(plain(rest.on_line()).filter(is_name).find(is_last)?, kind)
    };
    match head.text(0) {
        "fun" if rest.text(0) == "interface" => named(rest.from(1)?, Class),
        "fun" => last_name(&["("], Function),
        "object" if is_member && rest.word(0).is_none() => Some(("Companion".into(), Class)),
        "class" | "interface" | "object" | "typealias" if rest.text(0) != ":" => named(rest, Class),
        "constructor" | "init" if is_member => named(head, Function),
        "val" | "var" if is_member => last_name(&[":", "=", "by", ";", "}"], Value),
        _ => None,
    }
}

fn swift_aside(text: &str, at: usize) -> Option<Aside> {
    const QUOTES: &[Quote] = &[
        Quote::long("#\"\"\"").until("\"\"\"#").raw(),
        Quote::short("##\"").until("\"##").raw(),
        Quote::short("#\"").until("\"#").raw(),
        Quote::long("\"\"\"").with_code("\\("),
        Quote::short("\"").with_code("\\("),
        Quote::short("`").raw(),
    ];
    let rest = &text[at..];
    let is_directive = ["#if", "#else", "#endif"].iter().any(|it| rest.starts_with(it));
    let directive = is_directive.then(|| Aside::Comment(to_line_end(rest)));
    directive.or_else(|| comment(rest)).or_else(|| quoted(rest, QUOTES))
}

fn swift<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    const MODIFIERS: &str = "consuming convenience distributed dynamic fileprivate final indirect \
        infix internal lazy mutating nonisolated nonmutating open optional override package \
        postfix prefix private public required static unowned weak";
    let head = statement.after_modifiers(MODIFIERS)?;
    // As a modifier, `class` is followed by another keyword.
    let is_member = |it: &Statement| matches!(it.text(0), "func" | "var" | "let" | "subscript");
    let member = (head.text(0) == "class").then(|| head.from(1)?.after_modifiers(MODIFIERS));
    let head = member.flatten().filter(is_member).unwrap_or(head);
    let rest = head.from(1)?;
    match head.text(0) {
        "func" => named(rest, Function),
        "init" | "deinit" | "subscript" if statement.is_member => named(head, Function),
        "extension" if rest.text(0) == "[" => {
            let has_keys = rest.from(1)?.on_line().any(|it| it.text(0) == ":");
            Some((if has_keys { "Dictionary" } else { "Array" }.into(), Class))
        }
        "extension" => Some((rest.dotted(&["."])?.0.into(), Class)),
        "actor" | "class" | "enum" | "protocol" | "struct" | "typealias" => {
            rest.word(0).and(named(rest, Class))
        }
        "var" | "let" if statement.is_member => {
            // A computed property has a body and no value.
            let next = rest.on_line().map(|it| it.text(0)).find(|it| matches!(*it, "=" | "{"));
            named(rest, if next == Some("{") { Function } else { Value })
        }
        _ => None,
    }
}

fn scala_aside(text: &str, at: usize) -> Option<Aside> {
    const QUOTES: &[Quote] =
        &[Quote::long("\"\"\"").raw(), Quote::short("\""), Quote::short("`").raw()];
    const INTERPOLATED: &[Quote] = &[QUOTES[0].with_code("${"), QUOTES[1].with_code("${")];
    let rest = &text[at..];
    let has_prefix = rest.starts_with('"') && text[..at].ends_with(char::is_alphanumeric);
    let string = || quoted(rest, if has_prefix { INTERPOLATED } else { QUOTES });
    comment(rest).or_else(string).or_else(|| character(rest))
}

fn scala<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    const MODIFIERS: &str = "abstract case final implicit infix inline lazy opaque open override \
        package private protected sealed transparent";
    let head = statement.after_modifiers(MODIFIERS)?;
    let rest = head.from(1)?;
    match head.text(0) {
        "def" => named(rest, Function),
        "class" | "enum" | "object" | "trait" => named(rest, Class),
        "type" if statement.is_member => named(rest, Class),
        "val" | "var" | "given" if statement.is_member => named(rest, Value),
        _ => None,
    }
}

fn dart_aside(text: &str, at: usize) -> Option<Aside> {
    const QUOTES: &[Quote] = &[
        Quote::long("r'''").until("'''").raw(),
        Quote::long("r\"\"\"").until("\"\"\"").raw(),
        Quote::short("r'").until("'").raw(),
        Quote::short("r\"").until("\"").raw(),
        Quote::long("'''").with_code("${"),
        Quote::long("\"\"\"").with_code("${"),
        Quote::short("'").with_code("${"),
        Quote::short("\"").with_code("${"),
    ];
    comment(&text[at..]).or_else(|| quoted(&text[at..], QUOTES))
}

fn dart<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    let head = statement.after_modifiers("abstract base final interface sealed")?;
    match (head.text(0), head.text(1)) {
        _ if !statement.is_member => return None,
        ("import" | "export" | "part" | "library", _) => return None,
        ("mixin", "class") | ("extension", "type" | "on") => return named(head.from(2)?, Class),
        ("class" | "enum" | "extension" | "mixin", _) => return named(head.from(1)?, Class),
        _ => {}
    }
    // No keyword marks a member: its name is the last word before its parameters or its value.
    let mut name = None;
    for step in plain(head.steps()) {
        match (step.text(0), name) {
            ("get" | "operator", _) if !matches!(step.text(1), "(" | "<" | "=" | ";") => {
                return Some((step.text(1).into(), Function));
            }
            ("(", Some("Function" | "static") | None) => {}
            ("(", Some(name)) => return Some((name.into(), Function)),
            ("=" | ";", _) if head.text(0) == "typedef" => return Some((name?.into(), Class)),
            ("=" | ";", _) => return Some((name?.into(), Value)),
            ("," | "{" | ":", _) => return None,
            _ => name = step.word(0).or(name),
        }
    }
    None
}

fn zig_aside(text: &str, at: usize) -> Option<Aside> {
    const QUOTES: &[Quote] =
        &[Quote::short("\""), Quote::short("'"), Quote::short("@\"").until("\"")];
    match &text[at..] {
        rest if rest.starts_with("//") => Some(Aside::Comment(to_line_end(rest))),
        rest if rest.starts_with("\\\\") => Some(Aside::Text(to_line_end(rest))),
        rest => quoted(rest, QUOTES),
    }
}

fn zig<'a>(statement: Statement<'_, 'a>) -> Option<Found<'a>> {
    const MODIFIERS: &[&str] = &["export", "extern", "inline", "noinline", "pub", "threadlocal"];
    let is_head = |it: &Statement| !MODIFIERS.contains(&it.text(0)) && it.word(0).is_some();
    let head = statement.word(0).and_then(|_| statement.on_line().find(is_head))?;
    let rest = head.from(1)?;
    let words = || rest.on_line().map(|it| it.text(0));
    let value = || words().skip_while(|&it| it != "=").take(3);
    let is_type = |word| matches!(word, "enum" | "opaque" | "struct" | "union");
    match head.text(0) {
        // A generic type is written as a function that returns one.
        "fn" if words().take_while(|&it| it != "{").last() == Some("type") => named(rest, Class),
        "fn" => named(rest, Function),
        "test" if statement.is_member => named(head, Function),
        "const" | "var" if value().any(is_type) => named(rest, Class),
        "const" | "var" if statement.is_member && value().all(|it| it != "import") => {
            named(rest, Value)
        }
        _ => None,
    }
}
