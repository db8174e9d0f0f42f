//! The terms of texts as the cache holds them, and counts from those that equal a scan's.
//!
//! A word's posting says how often it occurs, and how often as a whole identifier. A pair of
//! neighbouring words has its positions, which is enough to find any longer run, and is far less to
//! read than the positions of a word such as `self`.

use std::io;
use std::ops::ControlFlow;

use codegrep_conventions::words::fold;
use codegrep_core::Cancel;
use codegrep_core::call::Term;
use smallvec::SmallVec;
use twox_hash::XxHash3_64;

use super::words::{each_word, ends_identifier, starts_identifier};
use crate::cache::postings::{self, put_number, take_number};
use crate::cache::segment::{Piece, SIFTED, Segment};
use crate::count;

/// The low bits of a pair's position.
const STARTS: u32 = 1;
const ENDS: u32 = 2;
const FLAG_BITS: u32 = 2;
/// A longer spelling is left to a scan.
const MAX_WORDS: usize = 64;

/// Posts a text's words and pairs, and returns how many words it has.
pub(crate) fn post_words(text: &str, piece: &mut Piece) -> u32 {
    let text = fold(text);
    let text = text.as_bytes();
    let (mut words, mut pairs) = (Vec::new(), Vec::new());
    let mut before: Option<(u64, u32)> = None;
    each_word(text, |place| {
        let starts = if starts_identifier(text, place.start) { STARTS } else { 0 };
        let ends = if ends_identifier(text, place.end) { ENDS } else { 0 };
        let key = word_key(&text[place]);
        if let Some((first, starts)) = before.replace((key, starts)) {
            pairs.push((pair_key(first, key), count(words.len() - 1) << FLAG_BITS | starts | ends));
        }
        words.push((key, starts | ends == STARTS | ENDS));
        ControlFlow::Continue(())
    });

    words.sort_unstable_by_key(|&(key, _)| key);
    for same in words.chunk_by(|a, b| a.0 == b.0) {
        piece.post(same[0].0, |bytes| {
            put_number(bytes, count(same.len()));
            put_number(bytes, count(same.iter().filter(|(_, is_whole)| *is_whole).count()));
        });
    }
    pairs.sort_unstable();
    for same in pairs.chunk_by(|a, b| a.0 == b.0) {
        piece.post(same[0].0, |bytes| {
            let mut last = 0;
            for &(_, position) in same {
                put_number(bytes, position - std::mem::replace(&mut last, position));
            }
        });
    }
    count(words.len())
}

/// A number for each word of a short text, whatever its case.
pub(crate) fn word_keys(text: &str) -> SmallVec<[u64; 4]> {
    let (text, mut keys) = (fold(text), SmallVec::new());
    each_word(text.as_bytes(), |place| {
        keys.push(word_key(&text.as_bytes()[place]));
        ControlFlow::Continue(())
    });
    keys
}

fn word_key(word: &[u8]) -> u64 {
    let mut lower = SmallVec::<[u8; 32]>::from_slice(word);
    lower.make_ascii_lowercase();
    XxHash3_64::oneshot(&lower) | SIFTED
}

fn pair_key(first: u64, second: u64) -> u64 {
    XxHash3_64::oneshot([first, second].map(u64::to_le_bytes).as_flattened()) & !SIFTED
}

/// A term whose spellings never start at the same word, so that their counts add up.
pub(super) struct Plan {
    spellings: Vec<SmallVec<[u64; 4]>>,
    whole: bool,
}

impl Plan {
    /// `None` if only a scan can count it.
    pub(super) fn of(term: &Term) -> Option<Self> {
        let mut spellings: Vec<_> = term.spellings.iter().map(|it| word_keys(it)).collect();
        spellings.retain(|words| !words.is_empty());
        spellings.sort_unstable();
        spellings.dedup();
        // Where a longer one occurs so does its start, though that may not end an identifier.
        let all = spellings.len();
        spellings.dedup_by(|longer, shorter| longer.starts_with(shorter));
        let is_exact = !term.whole || spellings.len() == all;
        (is_exact && spellings.iter().all(|words| words.len() <= MAX_WORDS))
            .then_some(Self { spellings, whole: term.whole })
    }

    /// Calls `add` with items and their counts, once for each spelling that an item has.
    pub(super) fn count(
        &self,
        segment: &Segment,
        buffer: &mut Vec<u8>,
        cancel: &Cancel,
        mut add: impl FnMut(u32, u32),
    ) -> io::Result<()> {
        for words in self.spellings.iter().take_while(|_| !cancel.is_cancelled()) {
            if let [word] = words[..] {
                for (item, mut counts) in postings::read(segment.get(word, buffer)?) {
                    let all = take_number(&mut counts);
                    let wanted = if self.whole { take_number(&mut counts) } else { all };
                    wanted.filter(|&it| it > 0).inspect(|&wanted| add(item, wanted));
                }
            } else {
                let starts = self.starts(words, segment, buffer)?;
                starts.chunk_by(|a, b| a.0 == b.0).for_each(|it| add(it[0].0, count(it.len())));
            }
        }
        Ok(())
    }

    /// Each item and position at which these words follow each other.
    fn starts(
        &self,
        words: &[u64],
        segment: &Segment,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Vec<(u32, u32)>> {
        let last = words.len() - 2;
        let mut pairs = Vec::new();
        for offset in (0..last).step_by(2).chain([last]) {
            let posted = segment.get(pair_key(words[offset], words[offset + 1]), buffer)?;
            if posted.is_empty() {
                return Ok(Vec::new());
            }
            let edges =
                if offset == 0 { STARTS } else { 0 } | if offset == last { ENDS } else { 0 };
            let flags = if self.whole { edges } else { 0 };
            pairs.push(Pair { offset: count(offset), flags, posted: posted.to_vec() });
        }
        pairs.sort_by_key(|pair| pair.posted.len());
        let mut starts = Vec::new();
        for (item, positions) in postings::read(&pairs[0].posted) {
            starts.extend(pairs[0].starts(positions).map(|start| (item, start)));
        }
        pairs[1..].iter().for_each(|pair| starts = pair.agreeing_with(&starts));
        Ok(starts)
    }
}

/// Two words of a spelling.
struct Pair {
    /// How many words come before them.
    offset: u32,
    /// What each of their positions must have.
    flags: u32,
    posted: Vec<u8>,
}

impl Pair {
    /// Where the spelling would start, by these positions of the pair.
    fn starts(&self, mut steps: &[u8]) -> impl Iterator<Item = u32> {
        let mut position = 0_u32;
        let positions = std::iter::from_fn(move || {
            position = position.wrapping_add(take_number(&mut steps)?);
            Some(position)
        });
        let fitting = positions.filter(|position| position & self.flags == self.flags);
        fitting.filter_map(|position| (position >> FLAG_BITS).checked_sub(self.offset))
    }

    fn agreeing_with(&self, starts: &[(u32, u32)]) -> Vec<(u32, u32)> {
        let (mut kept, mut posted) = (Vec::new(), postings::read(&self.posted).peekable());
        for of_item in starts.chunk_by(|a, b| a.0 == b.0) {
            let item = of_item[0].0;
            while posted.next_if(|&(other, _)| other < item).is_some() {}
            let Some((_, positions)) = posted.next_if(|&(other, _)| other == item) else {
                continue;
            };
            let mut own = self.starts(positions).peekable();
            kept.extend(of_item.iter().filter(|(_, start)| {
                while own.next_if(|other| other < start).is_some() {}
                own.peek() == Some(start)
            }));
        }
        kept
    }
}
