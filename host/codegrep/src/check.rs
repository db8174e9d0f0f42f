//! Checks a policy's answer against the repository. No text of the policy's gets past this.

use std::collections::HashSet;
use std::fmt::Display;

use codegrep_core::call::{Call, Definition, Excerpt, Lines, Outcome, Outline, Read};
use codegrep_core::{
    Alternative, Cancel, Draft, DraftFile, Error, ErrorKind, Evidence, FileLocation, Span, Status,
};
use codegrep_repo::Repo;
use codegrep_sandbox::MAX_ANSWER_ITEMS;
use serde::{Deserialize, Serialize};

use crate::source::Searched;
use crate::window::shorten_lines;

const MAX_SYMBOL_BYTES: usize = 256;
/// A name further down in a definition than this is not in its heading.
const HEADING_LINES: usize = 12;

/// The locations of a draft, as the repository spells and quotes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Quotes {
    pub(crate) files: Vec<FileLocation>,
    pub(crate) alternatives: Vec<Alternative>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) tests: Vec<String>,
    #[serde(flatten)]
    pub(crate) searched: Searched,
    /// What the repository had to leave out of the search.
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn check(
    repo: &Repo,
    draft: &Draft,
    searched: Searched,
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

    let mut seen = HashSet::new();
    let all: Vec<_> = listed.iter().chain(&runners_up).filter(|it| seen.insert(&it.path)).collect();
    let mut files = checker.quote_all(&all)?;
    for span in files[listed.len()..].iter_mut().flat_map(|file| &mut file.spans) {
        keep(span, heading(span).len());
    }
    share_code(&mut files, code_bytes);

    let alternatives = files.drain(listed.len()..).map(|file| {
        let mut other = Alternative::default();
        (other.path, other.score, other.spans, other.evidence) =
            (file.path, file.score, file.spans, file.evidence);
        other
    });
    let alternatives = alternatives.collect();
    let tests = draft.tests.iter().map(|it| repo.relative(it).map_err(|cause| invalid(it, cause)));
    let tests = tests.collect::<Result<_, _>>()?;
    Ok(Quotes { files, alternatives, tests, searched, warnings: repo.warnings() })
}

/// The start of a span's text, to the end of the line that names its symbol, or of the first.
pub(crate) fn heading(span: &Span) -> &str {
    let name = span.symbol.as_deref().and_then(|symbol| symbol.rsplit('.').next());
    let lines = || span.text.split_inclusive('\n').take(HEADING_LINES);
    let named = name.and_then(|name| lines().position(|line| line.contains(name)));
    &span.text[..lines().take(named.unwrap_or(0) + 1).map(str::len).sum()]
}

fn keep(span: &mut Span, bytes: usize) {
    span.cut |= bytes < span.text.len();
    span.text.truncate(bytes);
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
                distinct.push(DraftFile { path, spans: Vec::new(), ..file.clone() });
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

    /// One read of each file, so that all its lines come from one version of it.
    fn quote_all(&self, files: &[&DraftFile]) -> Result<Vec<FileLocation>, Error> {
        let outlined = files.iter().filter(|file| !file.spans.is_empty());
        let mut calls =
            vec![Call::Outline(Outline { paths: outlined.map(|it| it.path.clone()).collect() })];
        let hulls = files.iter().map(|file| hull(file)).collect::<Result<Vec<_>, _>>()?;
        for (file, hull) in files.iter().zip(&hulls) {
            let lines = hull.or(Some(Lines { start: 1, end: 1 }));
            calls.push(Call::Read(Read { path: file.path.clone(), lines }));
        }
        let mut results = self.repo.run(&calls, self.cancel).into_iter();
        // A file with no outline keeps its spans, unnamed.
        let mut outlines = match results.next() {
            Some(Ok(Outcome::Outline(outlines))) => outlines.into_iter(),
            _ => Default::default(),
        };
        let quoted = files.iter().zip(hulls).zip(results).map(|((file, hull), read)| {
            let Outcome::Read(excerpt) = read.map_err(|cause| invalid(&file.path, cause))? else {
                return Err(invalid(&file.path, "it could not be read"));
            };
            if let Some(hull) = hull.filter(|hull| hull.end > excerpt.total_lines) {
                let (end, total) = (hull.end, excerpt.total_lines);
                return Err(invalid(
                    &file.path,
                    format_args!("it has {total} lines, and no line {end}"),
                ));
            }
            let outline = (!file.spans.is_empty()).then(|| outlines.next()?.ok());
            Ok(self.quote(file, &excerpt, &outline.flatten().unwrap_or_default()))
        });
        quoted.collect()
    }

    fn quote(&self, file: &DraftFile, excerpt: &Excerpt, outline: &[Definition]) -> FileLocation {
        let mut location = FileLocation::default();
        (location.path, location.score) = (file.path.clone(), file.score);
        location.spans = self.spans(excerpt, &lines_of(file).collect::<Vec<_>>());
        for (span, &(line, reason)) in location.spans.drain(file.spans.len()..).zip(&file.evidence)
        {
            let mut evidence = Evidence::default();
            (evidence.line, evidence.reason, evidence.text) =
                (line, reason, span.text.trim().to_owned());
            location.evidence.push(evidence);
        }
        for span in &mut location.spans {
            span.symbol = innermost(outline, span)
                .map(|name| name[..name.floor_char_boundary(MAX_SYMBOL_BYTES)].to_owned());
        }
        location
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
}

/// The spans, and then the lines of evidence.
fn lines_of(file: &DraftFile) -> impl Iterator<Item = Lines> {
    let evidence = file.evidence.iter().map(|&(line, _)| Lines { start: line, end: line });
    file.spans.iter().copied().chain(evidence)
}

/// The least range that has all the lines which a file's entry names.
fn hull(file: &DraftFile) -> Result<Option<Lines>, Error> {
    if let Some(Lines { start, end }) = lines_of(file).find(|it| it.start == 0 || it.start > it.end)
    {
        return Err(invalid(&file.path, format_args!("{start} to {end} is not a range of lines")));
    }
    if file.spans.len() > MAX_ANSWER_ITEMS {
        return Err(invalid(&file.path, format_args!("it has more than {MAX_ANSWER_ITEMS} spans")));
    }
    Ok(lines_of(file).reduce(|a, b| Lines { start: a.start.min(b.start), end: a.end.max(b.end) }))
}

fn innermost<'a>(definitions: &'a [Definition], span: &Span) -> Option<&'a str> {
    let holds = |it: &&Definition| it.lines.start <= span.start && span.end <= it.lines.end;
    // Of two on the same lines, the later is inside the earlier.
    let holders = definitions.iter().rev().filter(holds);
    Some(&holders.min_by_key(|it| it.lines.end - it.lines.start)?.name)
}

/// Evidence comes first, but takes at most half. Then short spans stay whole and long ones share
/// the rest, so that one large class starves no other.
fn share_code(files: &mut [FileLocation], budget: usize) {
    let mut bytes_left = budget;
    for evidence in files.iter_mut().flat_map(|file| &mut file.evidence) {
        match bytes_left.checked_sub(evidence.text.len()).filter(|&left| left >= budget / 2) {
            Some(left) => bytes_left = left,
            None => evidence.text.clear(),
        }
    }
    let mut spans: Vec<_> = files.iter_mut().flat_map(|file| &mut file.spans).collect();
    spans.sort_by_key(|span| span.text.len());
    for (spans_left, span) in (1..=spans.len()).rev().zip(spans) {
        keep(span, first_lines(&span.text, bytes_left / spans_left).len());
        bytes_left -= span.text.len();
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
