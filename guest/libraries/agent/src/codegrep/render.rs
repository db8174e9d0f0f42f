//! What the model is shown of each result, within the paper's cuts. Every cut is stated.

use codegrep_guest::files::{Entry, Excerpt, FileMatches};

pub(super) const MAX_CHARS: usize = 4096;
pub(super) const MAX_MATCHES: u32 = 50;
pub(super) const MAX_LINES: u32 = 200;
pub(super) const MAX_LINE_CHARS: usize = 300;
/// Left free for the notes after a list.
const NOTE_CHARS: usize = 200;

/// Gives the text, and the files that are in it.
pub(super) fn matches(files: &[FileMatches], cut: bool) -> (String, Vec<&str>) {
    let listed = files.iter().flat_map(|file| file.lines.iter().map(move |line| (file, line)));
    let (mut text, shown) = fill(listed.clone().map(|(file, line)| {
        let mark = if line.cut { " [line cut]" } else { "" };
        format!("{}:{}:{}{mark}", file.path, line.number, line.text)
    }));
    if cut || shown < listed.clone().count() {
        text += &format!("\n[Only the first {shown} matches are shown. Narrow the search.]");
    }
    (text, listed.take(shown).map(|(file, _)| file.path.as_str()).collect())
}

pub(super) fn entries(entries: &[Entry], cut: bool) -> String {
    let (mut text, shown) = fill(entries.iter().map(|entry| entry.path.clone()));
    if cut || shown < entries.len() {
        text += &format!("\n[Only the first {shown} files are shown. Narrow the pattern.]");
    }
    text
}

pub(super) fn excerpt(path: &str, excerpt: &Excerpt) -> String {
    let Excerpt { span, text, total_lines } = excerpt;
    if *total_lines == 0 {
        return format!("{path} is empty.");
    }
    let numbered = (span.start..).zip(text.lines()).map(|(number, line)| {
        match line.char_indices().nth(MAX_LINE_CHARS) {
            Some((end, _)) => format!("{number}:{} [line cut]", &line[..end]),
            None => format!("{number}:{line}"),
        }
    });
    let (text, shown) = fill(std::iter::once(path.to_owned()).chain(numbered));
    let last = (span.start as usize + shown).saturating_sub(2);
    format!("{text}\n[Lines {}-{last} of {total_lines}.]", span.start)
}

/// Joins as many whole lines as there is room for, and counts them.
fn fill(lines: impl Iterator<Item = String>) -> (String, usize) {
    let mut chars = 0;
    let fits = |line: &String| {
        chars += line.chars().count() + 1;
        chars <= MAX_CHARS - NOTE_CHARS
    };
    let lines: Vec<_> = lines.take_while(fits).collect();
    (lines.join("\n"), lines.len())
}
