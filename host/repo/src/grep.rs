//! The `grep` call.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use codegrep_core::call::{FileMatches, Grep, Line, Matches, Outcome};
use codegrep_core::system::lock;
use codegrep_core::{CallError, Cancel, Limits};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use regex_cursor::engines::meta::Regex;

use crate::long_lines::{LineMatcher, has_long_line};
use crate::room::Room;
use crate::scan::{Reader, Search};
use crate::select::Files;
use crate::{count, invalid};

/// How much is searched between two looks at the cancel flag.
const BLOCK_BYTES: usize = 64 << 10;

pub(crate) struct GrepSearch<'a> {
    call: &'a Grep,
    files: &'a Files,
    matcher: RegexMatcher,
    piecewise: OnceLock<Option<Regex>>,
    allowance: Allowance,
    found: Mutex<Vec<FileMatches>>,
}

/// What a result may still list.
#[derive(Clone, Copy)]
struct Allowance {
    matches: u32,
    room: Room,
}

impl<'a> GrepSearch<'a> {
    pub(crate) fn new(
        call: &'a Grep,
        files: &'a Files,
        limits: &Limits,
    ) -> Result<Self, CallError> {
        let limit = limits.pattern_bytes;
        if call.pattern.len() > limit {
            return Err(invalid(format!(
                "the pattern is longer than {limit} bytes (the limit `pattern_bytes`)"
            )));
        }
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(call.ignore_case)
            .fixed_strings(call.fixed_string)
            .word(call.whole_word)
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .ban_byte(Some(0))
            .size_limit(limits.compiled_pattern_bytes)
            .dfa_size_limit(limits.compiled_pattern_bytes)
            .build(&call.pattern)
            .map_err(|error| invalid(format!("cannot use the pattern: {error}")))?;
        let matches = call.max_matches.unwrap_or(u32::MAX);
        let allowance = Allowance { matches, room: Room::new(limits.result_bytes) };
        let (piecewise, found) = Default::default();
        Ok(Self { call, files, matcher, piecewise, allowance, found })
    }
}

impl Search for GrepSearch<'_> {
    fn reader<'a>(&'a self, cancel: &'a Cancel) -> Reader<'a> {
        let call = self.call;
        // A matcher of its own spares each thread a lock on every search.
        let matcher = self.matcher.clone();
        let mut searcher = SearcherBuilder::new()
            .invert_match(call.invert)
            .before_context(call.before as usize)
            .after_context(call.after as usize)
            .bom_sniffing(false)
            .build();
        let mut allowance = self.allowance;
        Box::new(move |path, text| {
            let by_line = LineMatcher { call, usual: &matcher, piecewise: &self.piecewise, cancel };
            let mut sink = FileSink {
                call,
                matcher: &by_line,
                room: &mut allowance.room,
                max_listed: allowance.matches.min(call.max_per_file.unwrap_or(u32::MAX)),
                count: 0,
                last_listed: None,
                lines: Vec::new(),
            };
            let bytes = text.as_bytes();
            let searched = if has_long_line(bytes) {
                searcher.search_slice(&by_line, bytes, &mut sink)
            } else if bytes.len() <= BLOCK_BYTES {
                searcher.search_slice(&matcher, bytes, &mut sink)
            } else {
                searcher.search_reader(&matcher, Blocks { bytes, cancel }, &mut sink)
            };
            // Only cancelling fails a search, and then the whole turn is dropped.
            if searched.is_ok() && sink.count > 0 {
                let FileSink { count, lines, max_listed, .. } = sink;
                allowance.matches -= count.min(max_listed);
                let file = FileMatches { path: path.to_owned(), count, lines };
                lock(&self.found).push(file);
            }
        })
    }

    fn finish(self: Box<Self>, selected: u32, skipped: u32) -> Outcome {
        let Self { call, files, mut allowance, found, .. } = *self;
        let mut found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        found.sort_by(|a, b| a.path.cmp(&b.path));

        let mut matches = Matches { selected, skipped, ..Matches::default() };
        for mut file in found {
            if !allowance.room.take(file.path.len()) {
                matches.cut = true;
                break;
            }
            keep_matches(&mut file.lines, allowance.matches, call.after);
            matches.cut |= allowance.room.cut(&mut file.lines, |line| line.text.len());
            let listed = count(file.lines.iter().filter(|line| line.matched).count());
            allowance.matches -= listed;
            matches.cut |= listed < file.count && call.max_per_file != Some(0);
            matches.files.push(file);
        }
        if matches.cut && allowance.room.left() == 0 {
            files.warn_of_cut("a list of matches");
        }
        Outcome::Grep(matches)
    }
}

/// Keeps the first `wanted` matches, with their context.
fn keep_matches(lines: &mut Vec<Line>, wanted: u32, after: u32) {
    let mut matches = lines.iter().filter(|line| line.matched).map(|line| line.number);
    let last_kept = matches.by_ref().take(wanted as usize).last();
    let first_dropped = matches.next().unwrap_or(u32::MAX);
    let end = last_kept.map_or(0, |last| last.saturating_add(after).min(first_dropped - 1));
    lines.truncate(lines.partition_point(|line| line.number <= end));
}

/// Counts all of one file's matches, and lists the first of them.
struct FileSink<'a> {
    call: &'a Grep,
    matcher: &'a LineMatcher<'a>,
    room: &'a mut Room,
    max_listed: u32,
    count: u32,
    last_listed: Option<u32>,
    lines: Vec<Line>,
}

impl FileSink<'_> {
    fn list(&mut self, number: u32, bytes: &[u8], matched: bool) {
        let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        let text = String::from_utf8_lossy(bytes);
        let width = self.call.max_line_bytes.map_or(usize::MAX, |width| width as usize);
        let cut = text.len() > width;
        let text = if cut {
            let found = if matched { self.matcher.find(bytes).ok().flatten() } else { None };
            window(&text, found.map_or(0..0, |found| found.start()..found.end()), width)
        } else {
            &text
        };
        if self.room.admits(text.len()) {
            self.lines.push(Line { number, text: text.to_owned(), matched, cut });
        }
    }
}

impl Sink for FileSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        self.count = self.count.saturating_add(1);
        if self.count <= self.max_listed && self.room.left() > 0 {
            let number = line_number(line.line_number());
            self.list(number, line.bytes(), true);
            self.last_listed = Some(number);
        }
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        let number = line_number(line.line_number());
        let follows_the_last = self.count == self.max_listed
            && self.last_listed.is_some_and(|last| number - last <= self.call.after);
        if (self.count < self.max_listed || follows_the_last) && self.room.left() > 0 {
            self.list(number, line.bytes(), false);
        }
        Ok(true)
    }
}

fn line_number(number: Option<u64>) -> u32 {
    number.and_then(|number| u32::try_from(number).ok()).unwrap_or(u32::MAX)
}

/// At most `width` bytes of a longer line, with `focus` in the middle, or its start if it is wider.
fn window(line: &str, focus: Range<usize>, width: usize) -> &str {
    let margin = width.saturating_sub(focus.len()) / 2;
    let start = line.ceil_char_boundary(focus.start.saturating_sub(margin).min(line.len() - width));
    &line[start..line.floor_char_boundary(start + width)]
}

/// Hands a long text to the searcher a block at a time, until the turn is cancelled.
struct Blocks<'a> {
    bytes: &'a [u8],
    cancel: &'a Cancel,
}

impl Read for Blocks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        (&mut self.bytes).take(BLOCK_BYTES as u64).read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Searches `texts` as if each were read by the thread at the same position in `threads`.
    fn search(call: &Grep, limits: &Limits, texts: &[String], threads: &[usize]) -> Outcome {
        let files = Files::default();
        let search = Box::new(GrepSearch::new(call, &files, limits).unwrap());
        let cancel = Cancel::default();
        let mut readers: Vec<_> = (0..3).map(|_| search.reader(&cancel)).collect();
        for (at, (text, &thread)) in texts.iter().zip(threads).enumerate() {
            readers[thread](&at.to_string(), text);
        }
        drop(readers);
        search.finish(0, 0)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_window_holds_its_match(before in "[aé€]{0,40}", after in "[aé€]{20,40}") {
            let line = format!("{before}needle{after}");
            let shown = window(&line, before.len()..before.len() + 6, 16);
            prop_assert!(shown.contains("needle") && shown.len() <= 16);
        }

        #[test]
        fn cuts_do_not_depend_on_which_thread_read_a_file(
            texts in prop::collection::vec("([xyz]{0,2}\n){0,10}", 6),
            threads in prop::collection::vec(0..3usize, 6),
            (before, after, invert) in (0..3u32, 0..3u32, any::<bool>()),
            max_matches in prop::option::of(0..12u32),
            max_per_file in prop::option::of(0..4u32),
            result_bytes in 0..1500usize,
        ) {
            let call = Grep { before, after, invert, max_matches, max_per_file, ..Grep::new("x") };
            let mut limits = Limits::default();
            limits.result_bytes = result_bytes;
            prop_assert_eq!(
                search(&call, &limits, &texts, &threads),
                search(&call, &limits, &texts, &[0; 6])
            );
        }
    }
}
