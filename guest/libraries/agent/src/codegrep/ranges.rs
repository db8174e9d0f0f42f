//! The ways in which models write a path and a range of lines.

use codegrep_guest::Span;
use serde_json::Value;

use crate::Arguments;
use crate::reply::number;

pub(super) const PATH: &[&str] = &["path", "file", "file_path", "filename"];
pub(super) const LINES: &[&str] =
    &["lines", "range", "ranges", "line_range", "line_ranges", "view_range"];
const START: &[&str] = &["start_line", "start", "line_start", "offset", "line"];
const END: &[&str] = &["end_line", "end", "line_end"];

/// The first and last line that an object's fields give, either of which may be missing.
pub(super) fn bounds(fields: &Arguments) -> Result<(Option<u32>, Option<u32>), String> {
    let start = fields.number(START)?.map(first_line);
    let counted = fields.number(&["limit", "count"])?.filter(|&count| count > 0);
    let counted = counted.map(|count| start.unwrap_or(1).saturating_add(last_line(count) - 1));
    Ok((start, fields.number(END)?.map(last_line).or(counted)))
}

/// The spans in `7`, `"3-7"`, `[3, 7]`, `{"start": 3, "end": 7}`, or a list of those.
pub(super) fn spans(value: &Value) -> Vec<Span> {
    let span = |start, end| Span { start: first_line(start), end: last_line(end) };
    match value {
        Value::Array(items) => match items.iter().map(number).collect::<Vec<_>>()[..] {
            [Some(start), Some(end)] => vec![span(start, end)],
            _ => items.iter().flat_map(spans).collect(),
        },
        Value::Object(_) => {
            Arguments::of(value).map(|fields| in_fields(&fields)).unwrap_or_default()
        }
        Value::String(text) => text.split(',').filter_map(parse_span).collect(),
        _ => number(value).map(|line| span(line, line)).into_iter().collect(),
    }
}

fn in_fields(fields: &Arguments) -> Vec<Span> {
    match bounds(fields) {
        Ok((Some(start), end)) => vec![Span { start, end: end.unwrap_or(start) }],
        _ => fields.value(LINES).map(spans).unwrap_or_default(),
    }
}

/// Splits `src/a.py:3-7` into its path and its span.
pub(super) fn split_path(text: &str) -> (&str, Vec<Span>) {
    let split = text.match_indices([':', '#']).find_map(|(at, _)| {
        let spans: Option<Vec<_>> = text[at + 1..].split(',').map(parse_span).collect();
        Some((&text[..at], spans?))
    });
    split.unwrap_or((text, Vec::new()))
}

fn parse_span(text: &str) -> Option<Span> {
    let line = |text: &str| text.trim().trim_start_matches('L').parse().ok().map(first_line);
    let (start, end) = text.split_once(['-', ':']).unwrap_or((text, text));
    Some(Span { start: line(start)?, end: line(end)? })
}

fn first_line(number: i64) -> u32 {
    u32::try_from(number.max(1)).unwrap_or(u32::MAX)
}

/// Many tools take -1, or 0, for the end of the file.
fn last_line(number: i64) -> u32 {
    if number > 0 { first_line(number) } else { u32::MAX }
}
