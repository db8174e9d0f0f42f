//! What a name says about the value that it is given.

use std::ops::Range;

use codegrep_conventions::words;

use super::Syntax;
use super::values::Bar;

const MAX_NAME_BYTES: usize = 100;

/// These may follow the word that matters, as in `DB_PASSWORD_PROD`.
const ASIDES: &[&str] = &[
    "b",
    "base",
    "dev",
    "live",
    "local",
    "new",
    "old",
    "plain",
    "prod",
    "production",
    "raw",
    "stage",
    "staging",
    "test",
    "value",
];
/// A name that ends so describes a secret, and holds none.
const DESCRIPTIONS: &[&str] = &["file", "id", "name", "path", "re", "regex", "type", "uri", "url"];
/// Before `key`, these make it a credential, and not a key of a map.
const SECRET_KEYS: &[&str] = &[
    "access",
    "account",
    "api",
    "app",
    "auth",
    "client",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "signing",
];
/// A name with one of these is that of a message or a switch.
const ABOUT_SECRETS: &[&str] = &[
    "bad",
    "change",
    "confirm",
    "enter",
    "err",
    "error",
    "forgot",
    "has",
    "hide",
    "incorrect",
    "invalid",
    "is",
    "label",
    "missing",
    "msg",
    "no",
    "reset",
    "show",
    "wrong",
];

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// The whole name of which `part` is a part.
pub(super) fn name_around(text: &str, part: Range<usize>) -> Range<usize> {
    fn length<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
        bytes.take(MAX_NAME_BYTES).take_while(|&&byte| is_name_byte(byte)).count()
    }
    let (before, after) = text.as_bytes().split_at(part.start);
    part.start - length(before.iter().rev())..part.start + length(after.iter())
}

/// What a value must look like to be taken for a secret under this name, if any can be.
pub(super) fn bar(name: &str, syntax: Syntax) -> Option<Bar> {
    let lower = name.to_ascii_lowercase();
    let lowered = |word| lower[super::place(name, word)].trim_end_matches(char::is_numeric);
    let mut words: Vec<_> = words::split(name).map(lowered).collect();
    while words.pop_if(|word| word.is_empty() || ASIDES.contains(word)).is_some() {}
    let (&last, before) = words.split_last()?;
    if DESCRIPTIONS.contains(&last) || before.contains(&"public") {
        return None;
    }
    let is_setting = syntax != Syntax::Code || !name.contains(char::is_lowercase);
    let ends = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    let follows = |others: &[&str]| before.iter().any(|word| others.contains(word));
    let kind_of_key = match last.strip_suffix("key") {
        Some("") => before.last().copied(),
        kind => kind,
    };
    let bar = match last {
        _ if ends(&["password", "passwd", "passphrase", "secret"]) => Bar::Literal,
        _ if kind_of_key.is_some_and(|kind| SECRET_KEYS.contains(&kind)) => Bar::Literal,
        "requirepass" | "masterauth" | "storepass" | "keypass" => Bar::Literal,
        "pass" | "pwd" | "psk" if is_setting => Bar::Literal,
        "token" if syntax == Syntax::Settings && !before.is_empty() => Bar::Literal,
        _ if ends(&["token", "passwords", "secrets", "credential", "credentials"]) => Bar::Opaque,
        "pass" | "pwd" | "psk" | "auth" | "authorization" | "salt" => Bar::Opaque,
        "key" | "keys" | "tokens" | "sig" => Bar::Random,
        _ if follows(&["password", "passwd", "secret"]) => Bar::Opaque,
        _ if follows(&["token", "key"]) => Bar::Random,
        _ => return None,
    };
    Some(if follows(ABOUT_SECRETS) { bar.max(Bar::Opaque) } else { bar })
}
