//! Tells a secret from a placeholder, a reference or a label.

use codegrep_conventions::words;

use super::{MASK, Syntax};

/// What it takes for a value to count as a secret. Each asks more than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Bar {
    /// Anything that is written out: people choose words for passwords.
    Literal,
    /// It is no word or name.
    Opaque,
    /// A machine made it up.
    Random,
}

const NO_VALUES: &[&str] = &[
    "bool",
    "boolean",
    "false",
    "inherit",
    "nil",
    "none",
    "null",
    "off",
    "optional",
    "read",
    "required",
    "str",
    "string",
    "text",
    "true",
    "undefined",
    "write",
    "yes",
];
const SECRET_WORDS: &[&str] = &["key", "pass", "passwd", "password", "secret", "token"];

pub(super) fn is_secret(value: &str, bar: Bar, syntax: Syntax) -> bool {
    let clears = match bar {
        Bar::Literal => is_opaque(value) || !is_label(value, syntax),
        Bar::Opaque => is_opaque(value),
        Bar::Random => is_random(value),
    };
    clears && !stands_for_another(value)
}

/// A variable, a template's field, a path or a blank to fill in.
fn stands_for_another(value: &str) -> bool {
    let within = |[open, close]: [char; 2]| value.starts_with(open) && value.ends_with(close);
    let is_variable = |name: &str| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !is_opaque(name)
    };
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    // A long random value holds a template's two-letter mark by chance, but not its end too.
    let fills_in = |(open, close): (&str, char)| {
        value.split_once(open).is_some_and(|(_, rest)| rest.contains(close) || rest.len() < 3)
    };
    let fields = [("${", '}'), ("$(", ')'), ("{{", '}'), ("#{", '}'), ("<%", '>'), ("%(", ')')];
    value.len() < 3
        || value == MASK
        // A version or a measure.
        || (value.contains('.') && value.chars().all(|c| c.is_ascii_digit() || c == '.'))
        || value.starts_with("arn:")
        || value.ends_with("()")
        || value.bytes().all(|byte| matches!(byte, b'*' | b'x' | b'X' | b'.' | b'-' | b' '))
        || fields.iter().any(|&field| value.starts_with(field.0) || fills_in(field))
        || [['<', '>'], ['{', '}'], ['%', '%'], ['@', '@'], ['[', ']']].into_iter().any(within)
        || value.strip_prefix(['$', '%', ':', '*', '{']).is_some_and(is_variable)
        || (is_path && !is_random(value))
        // The rule for addresses takes just the password.
        || value.contains("://")
        || NO_VALUES.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// The name of a field, or words for a user to read.
fn is_label(value: &str, syntax: Syntax) -> bool {
    let is_secret_word = |word: &str| SECRET_WORDS.iter().any(|it| word.eq_ignore_ascii_case(it));
    let names_a_secret = words::split(value).any(is_secret_word);
    if value.contains(' ') {
        let is_sentence = value.contains(|c: char| !c.is_ascii_lowercase() && c != ' ')
            && (syntax != Syntax::Settings || !value.contains(|c: char| c.is_ascii_digit()));
        return names_a_secret || is_sentence || syntax == Syntax::Prose;
    }
    let is_variable =
        value.contains('_') && value.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let is_caption = syntax == Syntax::Prose
        && (!value.is_ascii() || value.starts_with(|c: char| c.is_ascii_uppercase()));
    is_variable || is_caption || is_secret_word(value) || (names_a_secret && syntax == Syntax::Code)
}

fn is_opaque(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_name = value.contains(['_', '.']) && !value.contains(char::is_uppercase);
    let is_mixed = value.len() >= 6 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    (is_mixed && !is_name && !value.contains(' ')) || is_random(value)
}

/// Words are runs of about five letters. Random text changes between capitals, small letters and
/// digits about every second character.
pub(super) fn is_random(value: &str) -> bool {
    let (mut length, mut runs, mut changes, mut previous) = (0, 0, 0, b'_');
    for byte in value.bytes() {
        if byte.is_ascii_alphanumeric() {
            let follows = previous.is_ascii_alphanumeric();
            let is_change = byte.is_ascii_digit() != previous.is_ascii_digit()
                || (byte.is_ascii_uppercase() && previous.is_ascii_lowercase());
            length += 1;
            runs += usize::from(!follows || is_change);
            changes += usize::from(follows && is_change);
        }
        previous = byte;
    }
    // Few names have two digits, so less is asked of text that does.
    let longest_mean = if value.bytes().filter(u8::is_ascii_digit).count() >= 2 { 5 } else { 3 };
    length >= 16 && changes >= 4 && length <= runs * longest_mean && !value.contains(' ')
}
