//! Turns an issue, however it was saved, into the same clean text.

use std::borrow::Cow;
use std::sync::LazyLock;

use codegrep_core::{Error, ErrorKind, text};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::{Captures, Regex};
use serde_json::Value;

/// What to tell the user if some of the query could not be read.
pub(crate) fn warning(saved: &[u8]) -> Option<String> {
    let lost = text::decode_whole(saved).err()?;
    Some(format!("part of the query could not be read: {lost}"))
}

pub(crate) fn clean(saved: &[u8], max_bytes: usize) -> Result<String, Error> {
    let decoded = text::decode(saved);
    if decoded.len() > max_bytes {
        let message = format!("the query is over {max_bytes} bytes (limit query_bytes)");
        return Err(Error::new(ErrorKind::Input, message));
    }
    let mut query = plain(&decoded);
    if let Some(issue) = from_json(&query)? {
        query = plain(&issue);
    }
    let uncommented = without_comments(&query);
    let cleaned = with_forward_slashes(uncommented.trim());
    if cleaned.is_empty() {
        let aside = if query.trim().is_empty() { "" } else { ", apart from HTML comments" };
        return Err(Error::new(ErrorKind::Input, format!("the query is empty{aside}")));
    }
    Ok(cleaned.into_owned())
}

/// Gives `\n` line endings, and drops terminal escapes and other invisible characters.
fn plain(text: &str) -> String {
    // Colours and cursor moves; titles and links; the choice of a character set.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
    });
    let text = if text.contains('\x1b') { ESCAPE.replace_all(text, "") } else { text.into() };
    // `\r\r\n` is what Windows makes of a `\r\n` that it translates again.
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n");
    text.chars()
        .filter_map(|c| match c {
            '\t' | '\n' => Some(c),
            '\r' => Some('\n'),
            '\u{A0}' => Some(' '),
            '\u{FEFF}' | '\u{200B}' => None,
            _ => (!c.is_control()).then_some(c),
        })
        .collect()
}

/// The text of an issue as GitHub's command or API prints it, alone or in a list. Other JSON is a
/// query like any other.
fn from_json(text: &str) -> Result<Option<String>, Error> {
    let items = match serde_json::from_str(text) {
        Ok(Value::Array(items)) => items,
        item => Vec::from_iter(item),
    };
    let mut issues = items.iter().map(issue_text).collect::<Option<Vec<_>>>().unwrap_or_default();
    if issues.len() > 1 {
        let message = format!("the query is a list of {} issues; give one at a time", issues.len());
        return Err(Error::new(ErrorKind::Input, message));
    }
    Ok(issues.pop())
}

fn issue_text(issue: &Value) -> Option<String> {
    let fields = issue.as_object()?;
    let field = |name| Some(fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1);
    let parts: Vec<_> = ["title", "body"].into_iter().filter_map(field).collect();
    let is_issue = parts.len() == 2 || (parts.len() == 1 && fields.len() == 1);
    if !is_issue || !parts.iter().all(|part| part.is_string() || part.is_null()) {
        return None;
    }
    Some(parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n\n"))
}

/// Drops HTML comments, which hold a template's instructions. In code they are content, and stay.
fn without_comments(text: &str) -> String {
    let is_code = |event: &Event| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))))
    };
    let mut code = Parser::new(text).into_offset_iter().filter(|(it, _)| is_code(it)).peekable();
    let (mut kept, mut at) = (String::new(), 0);
    for (start, _) in text.match_indices("<!--") {
        while code.next_if(|(_, place)| place.end <= start).is_some() {}
        if start < at || code.peek().is_some_and(|(_, place)| place.contains(&start)) {
            continue;
        }
        let Some((_, after)) = text[start..].split_once("-->") else { break };
        kept.push_str(&text[at..start]);
        // A comment on lines of its own takes its line ending with it.
        let starts_line = start == 0 || text[..start].ends_with('\n');
        at = text.len() - after.len() + usize::from(starts_line && after.starts_with('\n'));
    }
    kept + &text[at..]
}

/// Rewrites what is plainly a Windows path: it starts at a drive, or ends in a file's extension.
fn with_forward_slashes(text: &str) -> Cow<'_, str> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"[[:word:].@~\-[:^ascii:]]+";
        let extension = r"\.[[:alpha:]][[:alnum:]]{0,7}(?-u:\b)";
        regex(&format!(r"(?-u:\b)[A-Za-z]:(?:\\+{name})+|{name}(?:\\+{name})+{extension}"))
    });
    if !text.contains('\\') {
        return text.into();
    }
    PATH.replace_all(text, |path: &Captures| {
        path[0].split('\\').filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    })
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cleaned(text: &str) -> String {
        clean(text.as_bytes(), 1 << 20).unwrap()
    }

    #[test]
    fn comments_go_unless_they_are_code() {
        assert_eq!(cleaned("a\n<!-- say\n```\nwhat -->\nb <!-- x -->c"), "a\nb c");
        for kept in [
            "```html\n<!-- x -->\n```",
            "````\n```\n<!-- x -->\n````",
            "a `<!-- x -->` and ``<!-- y -->``",
            "never closed <!-- x",
            "a --> b <!-- c",
        ] {
            assert_eq!(cleaned(kept), kept);
        }
        assert_eq!(cleaned("~~~\na\n~~~\n<!-- x -->\nb"), "~~~\na\n~~~\nb");
    }

    #[test]
    fn windows_paths_turn_and_other_backslashes_stay() {
        assert_eq!(
            cleaned(r#"File "C:\Users\Zoë\app", line 3"#),
            r#"File "C:/Users/Zoë/app", line 3"#
        );
        assert_eq!(cleaned(r"C:\Program Files\x\a.py:3"), "C:/Program Files/x/a.py:3");
        assert_eq!(cleaned(r"see .\src\a.py and 'lib\\b.rs'."), "see ./src/a.py and 'lib/b.rs'.");
        for kept in [r"\d+\.py", r"name\.py", r"a\nb", r"App\Models\User", r"error:\n\tboom"] {
            assert_eq!(cleaned(kept), kept);
        }
    }

    #[test]
    fn only_an_issue_is_taken_out_of_json() {
        assert_eq!(cleaned(r#"{"body":"b\r\nc","number":1,"title":"a"}"#), "a\n\nb\nc");
        assert_eq!(cleaned(r#"{"title":"a","body":null}"#), "a");
        assert_eq!(cleaned(r#"{"body":"b"}"#), "b");
        assert_eq!(cleaned(r#"[{"Title":"a","Body":"b"}]"#), "a\n\nb");
        let several = clean(br#"[{"title":"a"},{"title":"b"}]"#, 99).unwrap_err();
        assert!(several.to_string().contains("a list of 2 issues"));
        for kept in [r#"{"title":"a","type":"object"}"#, r#"{"title":"a","body":{}}"#, "{}"] {
            assert_eq!(cleaned(kept), kept);
        }
    }

    #[test]
    fn terminal_escapes_go() {
        assert_eq!(cleaned("\x1b[1;31mE\x1b[0m\x1b(B \x1b]8;;file:a\x1b\\a\x1b]8;;\x07"), "E a");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_clean_text_or_an_input_error(
            text in "(<!--|-->|```|`|~~~|\r|\n|\\\\|\x1b\\[|é|a\\.py|[ -~]){0,40}",
        ) {
            match clean(text.as_bytes(), 1 << 20) {
                Ok(query) => prop_assert!(!query.contains(['\r', '\x1b']) && !query.is_empty()),
                Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Input),
            }
        }

        #[test]
        fn the_way_an_issue_is_saved_does_not_matter(
            title in "[a-z][a-z ]{0,20}",
            body in "[a-zé./\n ]{0,80}",
        ) {
            let issue = format!("{title}\n\n{body}");
            for saved in [
                issue.replace('\n', "\r\n"),
                format!("\u{FEFF}<!-- Describe it -->\n\x1b[31m{issue}\x1b[0m\n"),
                serde_json::json!({"body": body, "title": title}).to_string(),
            ] {
                prop_assert_eq!(cleaned(&saved), issue.trim());
            }
        }
    }
}
