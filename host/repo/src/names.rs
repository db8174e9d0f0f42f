//! Paths as calls spell them: UTF-8, relative to the root, with `/`. The root itself is empty.
//!
//! A byte that is not UTF-8 is spelled U+FFFD and two hexadecimal digits, and so is each byte of a
//! real U+FFFD. Every other name is spelled as it is, and no two names share a spelling.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;

use bstr::ByteVec;
use codegrep_conventions::paths;

const ESCAPE: char = char::REPLACEMENT_CHARACTER;

pub(crate) fn spell(name: &[u8]) -> Cow<'_, str> {
    if let Ok(plain) = str::from_utf8(name)
        && !plain.contains(ESCAPE)
    {
        return Cow::Borrowed(plain);
    }
    let escape = |bytes: &[u8]| -> String {
        bytes.iter().map(|byte| format!("{ESCAPE}{byte:02X}")).collect()
    };
    let escaped_escape = escape(ESCAPE.to_string().as_bytes());
    let pieces = name.utf8_chunks().map(|chunk| {
        chunk.valid().replace(ESCAPE, &escaped_escape) + escape(chunk.invalid()).as_str()
    });
    Cow::Owned(pieces.collect())
}

pub(crate) fn spell_os(name: &OsStr) -> Cow<'_, str> {
    spell(name.as_encoded_bytes())
}

/// The path on disk that `spelling` stands for.
pub(crate) fn on_disk(spelling: &str) -> Cow<'_, Path> {
    if spelling.is_ascii() || !spelling.contains(ESCAPE) {
        return Cow::Borrowed(Path::new(spelling));
    }
    Cow::Owned(unescape(spelling).into_path_buf_lossy())
}

/// Reads only the escapes that [`spell`] writes. None of them is ASCII, so an escape cannot hide
/// a `/` or a letter of a denied name.
fn unescape(spelling: &str) -> Vec<u8> {
    let mut pieces = spelling.split(ESCAPE);
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let byte = piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        if let Some(byte) = byte.filter(|byte| !byte.is_ascii()) {
            bytes.push(byte);
            bytes.push_str(&piece[2..]);
        } else {
            bytes.push_char(ESCAPE);
            bytes.push_str(piece);
        }
    }
    bytes
}

/// Whether `text` holds a U+FFFD that is no part of a spelling, and so stands for unknown bytes.
pub(crate) fn has_lost_bytes(text: &str) -> bool {
    let is_escape = |rest: &str| rest.get(..2).is_some_and(|it| u8::from_str_radix(it, 16).is_ok());
    !text.split(ESCAPE).skip(1).all(is_escape)
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// The folder and the name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    let name = paths::file_name(path);
    (&path[..(path.len() - name.len()).saturating_sub(1)], name)
}

/// The folders above `path`, outermost first, without the root.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// `path` as seen from `folder`, if it is that folder or lies in it.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() {
        return Some(path);
    }
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_escape_cannot_spell_ascii() {
        let disguised = "\u{FFFD}2Egit\u{FFFD}2Fconfig";
        assert_eq!(unescape(disguised), disguised.as_bytes());
    }

    #[test]
    fn a_folder_is_not_below_its_namesake() {
        assert_eq!(below("src", "src/a.py"), Some("a.py"));
        assert_eq!(below("", "src/a.py"), Some("src/a.py"));
        assert_eq!(below("src", "src2/a.py"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_name_survives_its_spelling(
            pieces in prop::collection::vec(prop_oneof![
                prop::collection::vec(any::<u8>(), 0..4),
                "[\u{FFFD}E9é\\\\]{0,4}".prop_map(String::into_bytes),
            ], 0..6),
        ) {
            let name = pieces.concat();
            prop_assert_eq!(unescape(&spell(&name)), name);
        }
    }
}
