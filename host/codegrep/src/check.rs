//! Checks a policy's answer against the repository. No text of the policy's gets past this.

use std::collections::HashSet;
use std::fmt::Display;

use codegrep_core::call::{Call, Definition, Excerpt, Lines, Outcome, Outline, Read};
use codegrep_core::{
    Alternative, Cancel, Draft, DraftFile, Error, ErrorKind, FileLocation, Span, Status,
};
use codegrep_repo::Repo;
use codegrep_sandbox::MAX_ANSWER_ITEMS;
use serde::{Deserialize, Serialize};

use crate::window::shorten_lines;

const MAX_SYMBOL_BYTES: usize = 256;

/// The locations of a draft, as the repository spells and quotes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Quotes {
    pub(crate) files: Vec<FileLocation>,
    pub(crate) alternatives: Vec<Alternative>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) commit: Option<String>,
    /// What the repository had to leave out of the search.
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn check(
    repo: &Repo,
    draft: &Draft,
    query: &str,
    code_bytes: usize,
    cancel: &Cancel,
) -> Result<Quotes, Error> {
    let checker = Checker { repo, query, code_bytes, cancel };
    let listed = checker.distinct(&draft.files)?;
    let runners_up = checker.distinct(&draft.alternatives)?;
    // An answer of `none` stands behind no file.
    let (listed, runners_up) = match draft.status {
        Status::None => (Vec::new(), [listed, runners_up].concat()),
        Status::Found | Status::Uncertain => (listed, runners_up),
    };

    let mut files = listed.iter().map(|file| checker.quote(file)).collect::<Result<Vec<_>, _>>()?;
    checker.name_symbols(&mut files);
    share_code(&mut files, code_bytes);

    let mut seen: HashSet<_> = listed.iter().map(|file| &file.path).collect();
    let runners_up: Vec<_> = runners_up.iter().filter(|file| seen.insert(&file.path)).collect();
    let first_line = Some(Lines { start: 1, end: 1 });
    let read = |file: &&DraftFile| Call::Read(Read { path: file.path.clone(), lines: first_line });
    let reads = repo.run(&runners_up.iter().map(read).collect::<Vec<_>>(), cancel);
    let mut alternatives = Vec::new();
    for (file, read) in runners_up.into_iter().zip(reads) {
        read.map_err(|cause| invalid(&file.path, cause))?;
        let mut alternative = Alternative::default();
        (alternative.path, alternative.score) = (file.path.clone(), file.score);
        alternatives.push(alternative);
    }
    Ok(Quotes { files, alternatives, commit: repo.commit(), warnings: repo.warnings() })
}

struct Checker<'a> {
    repo: &'a Repo,
    query: &'a str,
    code_bytes: usize,
    cancel: &'a Cancel,
}

impl Checker<'_> {
    /// Gives each file its one spelling, and merges a repeat into the first.
    fn distinct(&self, files: &[DraftFile]) -> Result<Vec<DraftFile>, Error> {
        let mut distinct: Vec<DraftFile> = Vec::new();
        for file in files {
            let path =
                self.repo.relative(&file.path).map_err(|cause| invalid(&file.path, cause))?;
            let index = distinct.iter().position(|seen| seen.path == path).unwrap_or_else(|| {
                distinct.push(DraftFile { path, score: file.score, spans: Vec::new() });
                distinct.len() - 1
            });
            for span in &file.spans {
                if !distinct[index].spans.contains(span) {
                    distinct[index].spans.push(*span);
                }
            }
        }
        Ok(distinct)
    }

    fn quote(&self, file: &DraftFile) -> Result<FileLocation, Error> {
        let DraftFile { path, score, spans } = file;
        if let Some(Lines { start, end }) = spans.iter().find(|s| s.start == 0 || s.start > s.end) {
            return Err(invalid(path, format_args!("{start} to {end} is not a range of lines")));
        }
        if spans.len() > MAX_ANSWER_ITEMS {
            return Err(invalid(path, format_args!("it has more than {MAX_ANSWER_ITEMS} spans")));
        }
        // One read, so that all spans come from one version of the file.
        let hull = spans.iter().copied().reduce(|hull, span| Lines {
            start: hull.start.min(span.start),
            end: hull.end.max(span.end),
        });
        let excerpt = self.read(path, hull)?;
        if let Some(hull) = hull.filter(|hull| hull.end > excerpt.total_lines) {
            let (end, total) = (hull.end, excerpt.total_lines);
            return Err(invalid(path, format_args!("it has {total} lines, and no line {end}")));
        }
        let mut location = FileLocation::default();
        (location.path, location.score) = (path.clone(), *score);
        location.spans = self.spans(&excerpt, spans);
        Ok(location)
    }

    fn spans(&self, excerpt: &Excerpt, spans: &[Lines]) -> Vec<Span> {
        let line_ends = excerpt.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts: Vec<_> = [0].into_iter().chain(line_ends).collect();
        let start_of = |line: u32| starts.get(line.saturating_sub(excerpt.lines.start) as usize);
        let quote = |lines: &Lines| {
            let (from, to) = (start_of(lines.start), start_of(lines.end.saturating_add(1)));
            let last = &excerpt.text.len();
            let whole = &excerpt.text[*from.unwrap_or(last)..*to.unwrap_or(last)];
            let shortened = shorten_lines(whole, self.query);
            let text = first_lines(&shortened, self.code_bytes);
            let mut span = Span::default();
            (span.start, span.end, span.text) = (lines.start, lines.end, text.to_owned());
            span.cut = text != whole || (excerpt.cut && to.is_none());
            span
        };
        spans.iter().map(quote).collect()
    }

    fn read(&self, path: &str, lines: Option<Lines>) -> Result<Excerpt, Error> {
        let call = Call::Read(Read { path: path.to_owned(), lines });
        match self.repo.run(&[call], self.cancel).pop() {
            Some(Ok(Outcome::Read(excerpt))) => Ok(excerpt),
            Some(Err(cause)) => Err(invalid(path, cause)),
            _ => Err(invalid(path, "it could not be read")),
        }
    }

    /// A file with no outline keeps its spans, unnamed.
    fn name_symbols(&self, files: &mut [FileLocation]) {
        let files: Vec<_> = files.iter_mut().filter(|file| !file.spans.is_empty()).collect();
        let paths = files.iter().map(|file| file.path.clone()).collect();
        let outlines = self.repo.run(&[Call::Outline(Outline { paths })], self.cancel).pop();
        let Some(Ok(Outcome::Outline(outlines))) = outlines else { return };
        for (file, outline) in files.into_iter().zip(outlines) {
            let definitions = outline.unwrap_or_default();
            for span in &mut file.spans {
                span.symbol = innermost(&definitions, span)
                    .map(|name| name[..name.floor_char_boundary(MAX_SYMBOL_BYTES)].to_owned());
            }
        }
    }
}

fn innermost<'a>(definitions: &'a [Definition], span: &Span) -> Option<&'a str> {
    let holds = |it: &&Definition| it.lines.start <= span.start && span.end <= it.lines.end;
    // Of two on the same lines, the later is inside the earlier.
    let holders = definitions.iter().rev().filter(holds);
    Some(&holders.min_by_key(|it| it.lines.end - it.lines.start)?.name)
}

/// Short spans stay whole and long ones share the rest, so that one large class starves no other.
fn share_code(files: &mut [FileLocation], mut bytes_left: usize) {
    let mut spans: Vec<_> = files.iter_mut().flat_map(|file| &mut file.spans).collect();
    spans.sort_by_key(|span| span.text.len());
    for (spans_left, span) in (1..=spans.len()).rev().zip(spans) {
        let kept = first_lines(&span.text, bytes_left / spans_left).len();
        span.cut |= kept < span.text.len();
        span.text.truncate(kept);
        bytes_left -= kept;
    }
}

/// As many whole lines as fit.
fn first_lines(text: &str, max_bytes: usize) -> &str {
    if text.len() <= max_bytes {
        return text;
    }
    let fitting = &text[..text.floor_char_boundary(max_bytes)];
    &text[..fitting.rfind('\n').map_or(0, |end| end + 1)]
}

fn invalid(path: &str, cause: impl Display) -> Error {
    Error::new(ErrorKind::InvalidAnswer, format!("the policy's answer names {path:?}: {cause}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn code_keeps_to_its_budget_in_whole_lines(
            texts in prop::collection::vec("([aé]{0,9}\n){1,6}", 1..6),
            budget in 0..200_usize,
        ) {
            let mut file = FileLocation::default();
            for text in &texts {
                let mut span = Span::default();
                span.text = text.clone();
                file.spans.push(span);
            }
            share_code(std::slice::from_mut(&mut file), budget);
            prop_assert!(file.spans.iter().map(|span| span.text.len()).sum::<usize>() <= budget);
            for (span, text) in file.spans.iter().zip(&texts) {
                prop_assert!(text.starts_with(&span.text));
                prop_assert!(span.text.is_empty() || span.text.ends_with('\n'));
                prop_assert_eq!(span.cut, span.text != *text);
                prop_assert!(!span.cut || texts.concat().len() > budget);
            }
        }
    }
}
