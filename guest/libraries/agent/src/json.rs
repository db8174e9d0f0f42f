//! Finds JSON in a model's text, and mends the slips that leave its meaning plain.

use serde_json::{Deserializer, Value};

const CUT_OFF: &str = "the reply reached its token limit in the middle of this JSON";

/// Reads the object or array that `text` starts with, and says how many bytes it took.
///
/// Sound JSON may be of any length. Broken JSON is taken to end by `limit`. With `cut_off`, the
/// model was stopped at the end of `text`, so what is open there is unfinished, not just unclosed.
pub(crate) fn leading(text: &str, limit: usize, cut_off: bool) -> (Result<Value, String>, usize) {
    let mut values = Deserializer::from_str(text).into_iter();
    if let Some(Ok(value)) = values.next() {
        return (Ok(value), values.byte_offset());
    }
    let Mended { json, length, was_open } = mend(&text[..limit]);
    if cut_off && was_open && length == text.len() {
        return (Err(CUT_OFF.to_owned()), length);
    }
    (serde_json::from_str(&json).map_err(|error| format!("invalid JSON: {error}")), length)
}

/// Every object in `text` that is not inside another.
pub(crate) fn objects(mut text: &str, cut_off: bool) -> Vec<Result<Value, String>> {
    let mut found = Vec::new();
    while let Some(start) = text.find('{') {
        let (value, length) = leading(&text[start..], text.len() - start, cut_off);
        found.push(value);
        text = &text[start + length..];
    }
    found
}

struct Mended {
    json: String,
    length: usize,
    was_open: bool,
}

/// Closes open brackets, drops trailing commas, and escapes raw line breaks and the lone
/// backslashes of a regular expression.
fn mend(text: &str) -> Mended {
    let mut json = String::new();
    let mut closers = Vec::new();
    let mut length = 0;
    while let Some(c) = text[length..].chars().next() {
        match c {
            '"' => {
                length += mend_string(&text[length..], &mut json);
                continue;
            }
            // No value can start here, so this is the next object or the text around them.
            '{' if json.ends_with(['}', ']', '"']) => break,
            '<' | '`' => break,
            '{' | '[' => {
                closers.push(if c == '{' { '}' } else { ']' });
                json.push(c);
            }
            '}' | ']' => {
                while let Some(closer) = closers.pop() {
                    close(&mut json, closer);
                    if closer == c {
                        break;
                    }
                }
            }
            _ if c.is_whitespace() && json.ends_with(['{', '[', '}', ']', '"', ',']) => {}
            _ => json.push(c),
        }
        length += c.len_utf8();
        if closers.is_empty() {
            break;
        }
    }
    let was_open = !closers.is_empty();
    // A list that was only begun is not an empty list.
    if !json.ends_with('[') {
        closers.into_iter().rev().for_each(|closer| close(&mut json, closer));
    }
    Mended { json, length, was_open }
}

fn close(json: &mut String, closer: char) {
    if json.ends_with(',') {
        json.pop();
    }
    json.push(closer);
}

/// Copies the string that `text` starts with, and gives its length. One that never ends stays open.
fn mend_string(text: &str, json: &mut String) -> usize {
    json.push('"');
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        match c {
            '"' => {
                json.push(c);
                return at + 1;
            }
            '\\' if is_escape(&text.as_bytes()[at + 1..]) => {
                json.push(c);
                json.extend(chars.next().map(|(_, escaped)| escaped));
            }
            '\\' => json.push_str(r"\\"),
            '\0'..' ' => json.push_str(&format!(r"\u{:04x}", u32::from(c))),
            _ => json.push(c),
        }
    }
    text.len()
}

fn is_escape(after_backslash: &[u8]) -> bool {
    match after_backslash {
        [b'u', rest @ ..] => rest.get(..4).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit)),
        [first, ..] => br#""\/bfnrt"#.contains(first),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn plain_slips_are_mended() {
        for (text, expected) in [
            (r#"{"a": {"b": 1}"#, json!({"a": {"b": 1}})),
            (r#"{"a": [1, 2, ], }"#, json!({"a": [1, 2]})),
            (r#"{"a": ["x"}"#, json!({"a": ["x"]})),
            (r#"{"a": "\w+\(\"\user"}"#, json!({"a": r#"\w+\("\user"#})),
            ("{\"a\": \"x\ny\"", json!({"a": "x\ny"})),
            ("{\"a\": 1\n```", json!({"a": 1})),
        ] {
            assert_eq!(objects(text, false), [Ok(expected)], "{text}");
        }
    }

    #[test]
    fn an_unclosed_object_does_not_swallow_the_next() {
        let found = objects("{\"a\": {\"b\": 1}\n{\"c\": 2}", false);
        assert_eq!(found, [Ok(json!({"a": {"b": 1}})), Ok(json!({"c": 2}))]);
    }

    #[test]
    fn nothing_is_guessed() {
        for text in [r#"{"a": "unfinis"#, r#"{"a": }"#, r#"{"a": 1 2}"#] {
            assert!(matches!(objects(text, false)[..], [Err(_)]), "{text}");
        }
        assert_eq!(objects(r#"{"end": 12"#, true), [Err(CUT_OFF.to_owned())]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_string_survives_lost_closers(text in "\\PC{0,20}", lost in 0..=3_usize) {
            let value = json!({"a": {"b": [text]}});
            let whole = value.to_string();
            prop_assert_eq!(objects(&whole[..whole.len() - lost], false), [Ok(value)]);
        }
    }
}
