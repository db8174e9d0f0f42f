//! Secrets that take several lines.

use std::ops::Range;

use super::values::{Bar, is_secret};
use super::{Syntax, line_after, line_before, place};

/// More than the largest key, and than a manifest of secrets that anyone wrote.
const MAX_BLOCK_BYTES: usize = 64 << 10;

/// Finds the block that this name is the mark of, if any.
pub(super) fn find(text: &str, name: Range<usize>, found: &mut Vec<Range<usize>>) {
    let (before, word) = (&text[..name.start], &text[name.clone()]);
    if word.starts_with("KEY") && before.ends_with("PRIVATE ") {
        let label = line_before(text, name.start).rsplit("--").next().unwrap_or_default();
        if label.trim_start().starts_with("BEGIN ") {
            private_key(text, name.end, found);
        }
    } else if word == "Secret" && before.trim_end_matches(['"', '\'']).ends_with("kind: ") {
        manifest(text, name.start, found);
    }
}

/// The Base64 of a PEM block, however code has quoted, escaped or indented it.
fn private_key(text: &str, from: usize, found: &mut Vec<Range<usize>>) {
    let rest = near(text, from).trim_start_matches(" BLOCK").trim_start_matches([' ', '-']);
    let body = rest.split_once("----").map_or(rest, |(body, _)| body);
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let mut follows_a_line = false;
    // Code that only looks for the header has no such runs. A key's last line may be short.
    for run in body.split(|c| !is_base64(c)).filter(|run| run.len() > 3) {
        let is_line =
            run.len() >= 40 || (run.len() >= 16 && is_secret(run, Bar::Opaque, Syntax::Code));
        if is_line || follows_a_line {
            let range = place(text, run);
            let escape = usize::from(text[..range.start].ends_with('\\'));
            found.push(range.start + escape..range.end);
        }
        follows_a_line = is_line;
    }
}

/// Every value under `data` and `stringData`, in the YAML document of a Kubernetes secret.
fn manifest(text: &str, at: usize, found: &mut Vec<Range<usize>>) {
    let Some(depth) = line_before(text, at).find("kind") else { return };
    // Another `kind` at this depth belongs to the next item of a list.
    let belongs = |line: &&str| !line.starts_with("---") && field(line, depth) != Some("kind");
    let before = &text[text.ceil_char_boundary(at.saturating_sub(MAX_BLOCK_BYTES))..at];
    let above = before.rsplit('\n').skip(1).take_while(belongs);
    for line in above.chain(near(text, at).lines().skip(1).take_while(belongs)) {
        if matches!(field(line, depth), Some("data" | "stringData")) {
            let lines = indented(text, place(text, line).start + depth);
            let values = lines.map(|line| line.split_once(": ").map_or(line, |(_, value)| value));
            keep(text, values, Bar::Literal, found);
        }
    }
}

/// The name of the field that starts in this column of the line.
fn field(line: &str, depth: usize) -> Option<&str> {
    let rest = line.trim_start_matches([' ', '-']);
    Some(rest.split_once(':')?.0).filter(|_| line.len() - rest.len() == depth)
}

/// The scalar or the list on the lines below the name at `at`.
pub(super) fn below(text: &str, at: usize, bar: Bar, found: &mut Vec<Range<usize>>) {
    let is_scalar = line_after(text, at).contains(['|', '>']);
    let lines = indented(text, at).take_while(|line| is_scalar || !line.contains(':'));
    // A list under `secrets` holds names.
    let bar = if is_scalar { bar } else { bar.max(Bar::Opaque) };
    keep(text, lines.map(|line| line.strip_prefix("- ").unwrap_or(line)), bar, found);
}

/// The lines that follow the one at `at` and are indented past it, trimmed.
fn indented(text: &str, at: usize) -> impl Iterator<Item = &str> {
    let depth = line_before(text, at).len();
    (near(text, at).lines().skip(1))
        .filter(|line| !line.trim().is_empty())
        .take_while(move |line| line.len() - line.trim_start().len() > depth)
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
}

fn near(text: &str, from: usize) -> &str {
    &text[from..text.floor_char_boundary(from + MAX_BLOCK_BYTES)]
}

fn keep<'a>(
    text: &str,
    values: impl Iterator<Item = &'a str>,
    bar: Bar,
    found: &mut Vec<Range<usize>>,
) {
    let values = values.map(|value| value.trim().trim_matches(['"', '\'']));
    let secrets = values.filter(|value| is_secret(value, bar, Syntax::Settings));
    found.extend(secrets.map(|value| place(text, value)));
}
