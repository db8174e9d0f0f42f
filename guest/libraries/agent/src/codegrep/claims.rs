//! Reads the files and ranges of an `<answer>`.

use codegrep_guest::Span;
use serde_json::{Value, json};

use super::ranges::{self, PATH};
use crate::{Arguments, Constraint, Location, Reply, Repository, schema};

pub(super) const TAG: &str = "answer";

/// An answer as the model gave it.
#[derive(Debug, PartialEq)]
pub(super) struct Claims {
    files: Vec<Location>,
    ranges: Vec<Location>,
}

/// The form of an answer with up to `files` files, each of which fits the schema `path`.
pub(super) fn constraint(path: Value, files: u32) -> Constraint {
    let range = json!({"path": path, "start": schema::line(), "end": schema::line()});
    let answer = json!({
        "files": schema::list(path, files),
        "line_ranges": schema::list(schema::object(range, &["path", "start", "end"]), 6),
    });
    Constraint { tag: TAG, schema: schema::object(answer, &["files", "line_ranges"]) }
}

/// The last answer in a reply: tagged, or else a call named `answer`, or else bare JSON.
pub(super) fn read(reply: &Reply) -> Option<Result<Claims, String>> {
    let tagged = reply.blocks(TAG).into_iter().map(|block| Claims::of_value(&block?));
    // Prose that mentions the tag must not hide a good answer.
    if let Some(claims) = tagged.reduce(|earlier, later| later.or(earlier)) {
        return Some(claims);
    }
    if let Some(call) = reply.calls().rfind(|call| call.name == TAG) {
        return Some(Claims::of_fields(&call.arguments));
    }
    reply
        .objects()
        .rfind(|object| object.get("files").is_some())
        .map(|bare| Claims::of_value(&bare))
}

impl Claims {
    fn of_value(value: &Value) -> Result<Self, String> {
        let fields = Arguments::of(value).or_else(|| Arguments::of(&json!({"files": value})));
        Self::of_fields(&fields.unwrap_or_default())
    }

    fn of_fields(fields: &Arguments) -> Result<Self, String> {
        let listed = fields.list(&["files", "file", "paths"]);
        let files: Vec<_> = listed.iter().flatten().filter_map(location).collect();
        let ranges = match fields.value(&["line_ranges"]) {
            Some(ranges) => read_ranges(ranges, &files),
            None => Vec::new(),
        };
        if files.is_empty() && ranges.is_empty() && listed != Some(Vec::new()) {
            return Err("`files` must be a list of paths".to_owned());
        }
        Ok(Self { files, ranges })
    }

    /// `files` is the short list, so a range adds no file to it unless it is empty.
    pub(super) fn check(self, repository: &mut Repository) -> Result<Vec<Location>, String> {
        let Self { mut files, ranges } = self;
        if files.is_empty() {
            return repository.check(ranges);
        }
        let paths = files.iter().chain(&ranges).map(|claim| claim.path.as_str());
        let paths = repository.identify(paths);
        let (listed, of_ranges) = paths.split_at(files.len());
        let ranges = ranges.into_iter().zip(of_ranges);
        files.extend(
            ranges
                .filter(|(_, path)| path.is_some() && listed.contains(path))
                .map(|(range, _)| range),
        );
        repository.check(files)
    }
}

fn read_ranges(ranges: &Value, files: &[Location]) -> Vec<Location> {
    let at = |path: &str, spans: Vec<Span>| Location { path: path.to_owned(), spans };
    if let Some(single) = location(ranges).filter(|single| !single.spans.is_empty()) {
        return vec![single];
    }
    let items = match ranges {
        Value::Object(by_path) => {
            return by_path.iter().map(|(path, lines)| at(path, ranges::spans(lines))).collect();
        }
        Value::Array(items) => items.as_slice(),
        _ => &[],
    };
    let named: Vec<_> = items.iter().filter_map(location).collect();
    match files {
        _ if !named.is_empty() => named,
        // Ranges without paths are plain only for one file, or with one for each file.
        [only] => vec![at(&only.path, ranges::spans(ranges))],
        _ if files.len() == items.len() && !items.iter().any(Value::is_number) => files
            .iter()
            .zip(items)
            .map(|(file, item)| at(&file.path, ranges::spans(item)))
            .collect(),
        _ => Vec::new(),
    }
}

/// Reads `"a.py:3-7"`, `["a.py", 3, 7]` or `{"path": "a.py", "start": 3, "end": 7}`.
fn location(value: &Value) -> Option<Location> {
    let (text, lines) = match value {
        Value::String(text) => (text.clone(), Vec::new()),
        Value::Array(items) => {
            let (path, lines) = items.split_first()?;
            let holds_paths = lines.iter().any(|item| location(item).is_some());
            let path = path.as_str().filter(|_| !holds_paths)?;
            (path.to_owned(), ranges::spans(&lines.into()))
        }
        _ => (Arguments::of(value)?.text(PATH)?, ranges::spans(value)),
    };
    let (path, mut spans) = ranges::split_path(&text);
    spans.extend(lines);
    let only_lines = path.chars().all(|c| c.is_ascii_digit() || "L-, ".contains(c));
    (!only_lines).then(|| Location { path: path.to_owned(), spans })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(text: &str) -> Option<Result<Claims, String>> {
        read(&Reply::parse(text, false))
    }

    fn at(path: &str, start: u32, end: u32) -> Location {
        Location { path: path.to_owned(), spans: vec![Span { start, end }] }
    }

    #[test]
    fn a_range_is_read_in_every_form() {
        for ranges in [
            r#"[{"path": "a.py", "start": 3, "end": 7}]"#,
            r#"[{"file": "a.py", "start_line": "3", "end_line": 7.0}]"#,
            r#"[{"file": "a.py", "ranges": [[3, 7]]}]"#,
            r#"{"path": "a.py", "lines": "3-7"}"#,
            r#"{"a.py": [[3, 7]]}"#,
            r#"["a.py:3-7"]"#,
            r#"["a.py#L3-L7"]"#,
            r#"[["a.py", 3, 7]]"#,
            r#"[[3, 7]]"#,
            r#"[["3", "7"]]"#,
            r#"[3, 7]"#,
            r#"["3-7"]"#,
            r#"[{"start": 3, "end": 7}]"#,
        ] {
            let text =
                format!(r#"<answer>{{"files": ["a.py"], "line_ranges": {ranges}}}</answer>"#);
            assert_eq!(claims(&text).unwrap().unwrap().ranges, [at("a.py", 3, 7)], "{ranges}");
        }
    }

    #[test]
    fn ranges_go_to_their_own_files() {
        for ranges in [r#"[[3, 7], [1, 2]]"#, r#"["a:3-7", "b:1-2"]"#] {
            let text = format!(r#"{{"files": ["a", "b"], "line_ranges": {ranges}}}"#);
            assert_eq!(claims(&text).unwrap().unwrap().ranges, [at("a", 3, 7), at("b", 1, 2)]);
        }
        let unclear = r#"{"files": ["a", "b"], "line_ranges": [[3, 7]]}"#;
        assert_eq!(claims(unclear).unwrap().unwrap().ranges, []);
    }

    #[test]
    fn an_answer_is_read_in_every_form() {
        for text in [
            r#"<answer>{"files": ["a.py:3-7"]"#,
            r#"<answer>["a.py:3-7"]</answer> That is my <answer>."#,
            r#"<answer>{"files": ["b.py"]}</answer> No: <answer>{"files": "a.py:3-7"}</answer>"#,
            r#"```json {"files": [{"path": "a.py", "start": 3, "end": 7}]} ```"#,
            r#"<tool_call>{"name": "answer", "arguments": {"files": ["a.py:3-7"]}}</tool_call>"#,
        ] {
            assert_eq!(claims(text).unwrap().unwrap().files, [at("a.py", 3, 7)], "{text}");
        }
    }

    #[test]
    fn only_an_empty_list_is_an_empty_answer() {
        assert_eq!(claims(r#"<answer>{"files": []}</answer>"#).unwrap().unwrap().files, []);
        for broken in ["{}", r#"{"files": [7]}"#, r#"{"files": "#, r#"{"files": ["#, "a.py"] {
            assert!(claims(&format!("<answer>{broken}</answer>")).unwrap().is_err(), "{broken}");
        }
        assert_eq!(claims("It is in a.py."), None);
    }
}
