//! Counts a lexicon's terms in one text after another.
//!
//! Words go through three short loops rather than one long one: a filter with no branch, a look-up
//! of those that pass, and a walk of the trie from each known word.

use std::mem;
use std::ops::{ControlFlow, Range};

use codegrep_conventions::words::fold;
use codegrep_core::Cancel;
use codegrep_core::call::FileTerms;

use super::lexicon::{Lexicon, NodeId};
use super::words::{each_word, ends_identifier, starts_identifier};
use crate::count;

/// How many words pass the filter before the later loops take them.
const BATCH: usize = 512;

#[derive(Clone, Copy, Default)]
struct Word {
    /// Its position among all the words of the text.
    number: usize,
    start: usize,
    end: usize,
}

impl Word {
    fn place(self) -> Range<usize> {
        self.start..self.end
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u32,
    /// The number of the word after the one where the term last started.
    counted_up_to: usize,
}

pub(crate) struct Counter<'a> {
    lexicon: &'a Lexicon,
    cancel: &'a Cancel,
    candidates: Vec<Word>,
    known: Vec<(Word, NodeId)>,
    /// By term.
    tallies: Vec<Tally>,
    terms_seen: Vec<u32>,
    /// Each term and where it starts.
    offsets: Vec<(u32, usize)>,
    max_places: usize,
}

impl<'a> Counter<'a> {
    pub(crate) fn new(lexicon: &'a Lexicon, terms: usize, cancel: &'a Cancel) -> Self {
        Self {
            lexicon,
            cancel,
            candidates: vec![Word::default(); BATCH],
            known: Vec::new(),
            tallies: vec![Tally::default(); terms],
            terms_seen: Vec::new(),
            offsets: Vec::new(),
            max_places: 0,
        }
    }

    pub(crate) fn count(&mut self, path: &str, text: &[u8], max_places: usize) -> FileTerms {
        self.max_places = max_places;
        let words = self.read(text);
        let hits = self.take_hits().collect();
        FileTerms { path: path.to_owned(), words, hits, places: self.places(text) }
    }

    /// For a short text, where allocating costs as much as counting: how many words it has, and
    /// the terms that it holds.
    pub(crate) fn terms_in(&mut self, text: &str) -> (u32, &[u32]) {
        self.max_places = 0;
        let words = self.read(fold(text).as_bytes());
        self.take_hits().for_each(drop);
        (words, &self.terms_seen)
    }

    /// Each term of the last text and its count, which starts again from 0.
    fn take_hits(&mut self) -> impl Iterator<Item = (u32, u32)> {
        let tallies = &mut self.tallies;
        self.terms_seen.iter().map(|&term| (term, mem::take(&mut tallies[term as usize]).count))
    }

    /// Tallies the text's terms, and gives the number of its words.
    fn read(&mut self, text: &[u8]) -> u32 {
        self.terms_seen.clear();
        let lexicon = self.lexicon;
        let mut candidates = mem::take(&mut self.candidates);
        let (mut words, mut passed) = (0, 0);
        each_word(text, |place| {
            candidates[passed] = Word { number: words, start: place.start, end: place.end };
            passed += usize::from(lexicon.may_know(text, place));
            words += 1;
            if passed < BATCH {
                return ControlFlow::Continue(());
            }
            passed = 0;
            // A spelling that starts near the end of this batch may end in the next.
            self.match_batch(text, &candidates, lexicon.longest())
        });
        let _ = self.match_batch(text, &candidates[..passed], 0);
        self.candidates = candidates;
        self.terms_seen.sort_unstable();
        count(words)
    }

    /// Counts the terms that start at each known word but the last `held_back`.
    #[inline(never)]
    fn match_batch(&mut self, text: &[u8], batch: &[Word], held_back: usize) -> ControlFlow<()> {
        let lexicon = self.lexicon;
        let mut known = mem::take(&mut self.known);
        known.extend(
            batch.iter().filter_map(|&word| Some((word, lexicon.word(text, word.place())?))),
        );
        let ready = known.len().saturating_sub(held_back);
        for first in 0..ready {
            if self.cancel.is_cancelled() {
                return ControlFlow::Break(());
            }
            let (first_word, mut node) = known[first];
            self.record(text, node, first_word, first_word);
            for (number, &(word, id)) in (first_word.number + 1..).zip(&known[first + 1..]) {
                let child = if word.number == number { lexicon.child(node, id) } else { None };
                let Some(child) = child else { break };
                node = child;
                self.record(text, node, first_word, word);
            }
        }
        known.drain(..ready);
        self.known = known;
        ControlFlow::Continue(())
    }

    #[inline]
    fn record(&mut self, text: &[u8], node: NodeId, first: Word, last: Word) {
        for &(term, whole) in &self.lexicon.node(node).terms {
            let tally = &mut self.tallies[term as usize];
            let is_whole =
                || starts_identifier(text, first.start) && ends_identifier(text, last.end);
            if tally.counted_up_to > first.number || (whole && !is_whole()) {
                continue;
            }
            if tally.count == 0 {
                self.terms_seen.push(term);
            }
            *tally = Tally { count: tally.count + 1, counted_up_to: first.number + 1 };
            if self.offsets.len() < self.max_places {
                self.offsets.push((term, first.start));
            }
        }
    }

    fn places(&mut self, text: &[u8]) -> Vec<(u32, u32)> {
        let mut line_ends = memchr::memchr_iter(b'\n', text).peekable();
        let mut line = 1;
        let to_line = |(term, offset): (u32, usize)| {
            while line_ends.next_if(|&end| end < offset).is_some() {
                line += 1;
            }
            (term, line)
        };
        let mut places: Vec<_> = self.offsets.drain(..).map(to_line).collect();
        places.chunk_by_mut(|a, b| a.1 == b.1).for_each(<[_]>::sort_unstable);
        places
    }
}
