//! Text as people really save it.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// Some bytes of a text could not be read.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("it is not UTF-8; convert it from its encoding, as with `iconv -f GBK -t UTF-8`")]
pub struct NotUtf8;

/// Reads UTF-8, or what a byte-order mark announces. Other bytes become U+FFFD, which keeps ASCII
/// and line numbers in any legacy encoding.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// Like [`decode`], where a byte that is lost would change a result.
pub fn decode_whole(bytes: &[u8]) -> Result<Cow<'_, str>, NotUtf8> {
    let (text, _, has_replacements) = UTF_8.decode(bytes);
    // A NUL is all that shows of UTF-16 without its mark.
    if has_replacements || text.contains('\0') { Err(NotUtf8) } else { Ok(text) }
}

/// Whether a byte-order mark announces UTF-16, whose NULs do not mean a binary file.
pub fn is_utf16(bytes: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// Replaces whatever could steer a terminal or reorder a line with a visible escape. Tabs and line
/// feeds stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, steers, |c| c.escape_unicode().to_string())
}

/// Like [`printable`], for a path or a name, which must not pass for a line of its own either.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let escape = |c: char| if c == '\n' { "\\n".into() } else { c.escape_unicode().to_string() };
    escaped(text, |c| steers(c) || matches!(c, '\n' | '\u{2028}' | '\u{2029}'), escape)
}

/// The same JSON, safe on a terminal. JSON itself escapes only the first 32 control characters.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    escaped(json, steers, |c| format!("\\u{:04x}", u32::from(c)))
}

fn steers(c: char) -> bool {
    (c.is_control() && c != '\t' && c != '\n')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, is_unsafe: fn(char) -> bool, escape: fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            safe.push_str(&escape(c));
        } else {
            safe.push(c);
        }
    }
    Cow::Owned(safe)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_legacy_byte_spoils_nothing_around_it() {
        assert_eq!(decode(b"caf\xE9 \xC3\xA9\n"), "caf\u{FFFD} é\n");
        assert_eq!(decode_whole(b"caf\xE9"), Err(NotUtf8));
    }

    #[test]
    fn escapes_are_shown_not_sent() {
        assert_eq!(printable("a\x1b[2J\tb\n"), "a\\u{1b}[2J\tb\n");
        assert_eq!(one_line("a\nb\u{2028}\u{9b}"), r"a\nb\u{2028}\u{9b}");
        assert_eq!(printable_json("\"\u{9b}\u{202E}\""), r#""\u009b\u202e""#);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_unicode_form_gives_the_same_text(text in "[a-z ]{16}\\PC{0,40}") {
            let marked = format!("\u{FEFF}{text}");
            let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
                prop_assert_eq!(decode_whole(bytes), Ok(text.as_str().into()));
            }
        }
    }
}
