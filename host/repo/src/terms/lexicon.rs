//! The spellings of a call's terms, as a trie of words.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Mutex};

use codegrep_conventions::words::fold;
use codegrep_core::call::Term;
use codegrep_core::{CallError, Cancel};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::words::each_word;
use crate::{count, lock, unless_cancelled};

const KEY_BYTES: usize = size_of::<u128>();
const FILTER_BITS: u32 = 16;

/// A sequence of words. Each known word is also the sequence of itself alone.
pub(super) type NodeId = u32;

#[derive(Default)]
pub(super) struct Node {
    /// The terms that are spelled so, and whether each must be whole.
    pub(super) terms: SmallVec<[(u32, bool); 2]>,
    /// Some spelling goes on after this sequence.
    has_children: bool,
    /// This word is in some spelling, after its first.
    continues_others: bool,
}

pub(crate) struct Lexicon {
    /// Rules out most unknown words at the cost of one look.
    filter: Box<[bool; 1 << FILTER_BITS]>,
    short_words: FxHashMap<u128, NodeId>,
    long_words: FxHashMap<Vec<u8>, NodeId>,
    children: FxHashMap<(NodeId, NodeId), NodeId>,
    nodes: Vec<Node>,
    /// The most words in a spelling.
    longest: usize,
}

/// A request's latest lexicon, with its terms. A policy often counts terms, and then places them.
#[derive(Default)]
pub(crate) struct LastLexicon(Mutex<Option<(Vec<u8>, Arc<Lexicon>)>>);

impl LastLexicon {
    /// `None` once the turn is cancelled.
    pub(super) fn of(&self, terms: &[Term], cancel: &Cancel) -> Option<Arc<Lexicon>> {
        let spelled = postcard::to_allocvec(terms).ok()?;
        let last = lock(&self.0).take().filter(|(other, _)| *other == spelled);
        let new = || Lexicon::new(terms, cancel).ok().map(Arc::new);
        let lexicon = last.map(|(_, lexicon)| lexicon).or_else(new)?;
        *lock(&self.0) = Some((spelled, Arc::clone(&lexicon)));
        Some(lexicon)
    }
}

impl Lexicon {
    pub(crate) fn new(terms: &[Term], cancel: &Cancel) -> Result<Self, CallError> {
        let spellings = terms.iter().map(|term| term.spellings.len()).sum();
        let mut lexicon = Self {
            filter: Box::new([false; 1 << FILTER_BITS]),
            short_words: FxHashMap::with_capacity_and_hasher(spellings, FxBuildHasher),
            long_words: FxHashMap::default(),
            children: FxHashMap::with_capacity_and_hasher(spellings, FxBuildHasher),
            nodes: Vec::with_capacity(spellings),
            longest: 0,
        };
        for (number, term) in (0..).zip(terms) {
            for spelling in &term.spellings {
                unless_cancelled(cancel)?;
                let Some(node) = lexicon.add_spelling(fold(spelling).as_bytes()) else { continue };
                let terms = &mut lexicon.nodes[node as usize].terms;
                if terms.last() != Some(&(number, term.whole)) {
                    terms.push((number, term.whole));
                }
            }
        }
        Ok(lexicon)
    }

    pub(super) fn longest(&self) -> usize {
        self.longest
    }

    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// False only for a word that is in no spelling.
    #[inline]
    pub(super) fn may_know(&self, text: &[u8], word: Range<usize>) -> bool {
        self.filter[filter_slot(text, word)]
    }

    #[inline]
    pub(super) fn word(&self, text: &[u8], word: Range<usize>) -> Option<NodeId> {
        if word.len() <= KEY_BYTES {
            self.short_words.get(&key(text, word)).copied()
        } else {
            self.long_words.get(&text[word].to_ascii_lowercase()).copied()
        }
    }

    /// The sequence `before` and then `word`, if some spelling starts so.
    #[inline]
    pub(super) fn child(&self, before: NodeId, word: NodeId) -> Option<NodeId> {
        let is_possible = self.node(before).has_children & self.node(word).continues_others;
        is_possible.then(|| self.children.get(&(before, word)).copied()).flatten()
    }

    /// `None` for a spelling with no words.
    fn add_spelling(&mut self, spelling: &[u8]) -> Option<NodeId> {
        let mut words = SmallVec::<[NodeId; 8]>::new();
        each_word(spelling, |word| {
            words.push(self.add_word(spelling, word));
            ControlFlow::Continue(())
        });
        self.longest = self.longest.max(words.len());
        words.into_iter().reduce(|before, word| {
            self.nodes[before as usize].has_children = true;
            self.nodes[word as usize].continues_others = true;
            *self.children.entry((before, word)).or_insert_with(|| new_node(&mut self.nodes))
        })
    }

    fn add_word(&mut self, text: &[u8], word: Range<usize>) -> NodeId {
        self.filter[filter_slot(text, word.clone())] = true;
        let new_node = || new_node(&mut self.nodes);
        if word.len() <= KEY_BYTES {
            *self.short_words.entry(key(text, word)).or_insert_with(new_node)
        } else {
            *self.long_words.entry(text[word].to_ascii_lowercase()).or_insert_with(new_node)
        }
    }
}

fn new_node(nodes: &mut Vec<Node>) -> NodeId {
    nodes.push(Node::default());
    count(nodes.len() - 1)
}

/// A word of at most [`KEY_BYTES`] in lower case, padded with zeros.
#[inline]
fn key(text: &[u8], word: Range<usize>) -> u128 {
    const HIGH_BITS: u128 = u128::from_le_bytes([0x80; KEY_BYTES]);
    let bytes = u128::from_le_bytes(bytes_from(text, word.start));
    // Setting bit 5 lowers a letter and leaves a digit alone. Only ASCII bytes get it.
    let lowered = bytes | (!bytes & HIGH_BITS) >> 2;
    lowered & u128::MAX >> (8 * (KEY_BYTES - word.len()))
}

/// A hash of a word's length and first eight bytes, whatever their case.
#[inline]
fn filter_slot(text: &[u8], word: Range<usize>) -> usize {
    const CASE_BITS: u64 = u64::from_le_bytes([0x20; 8]);
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    let length = word.end - word.start;
    let start = u64::from_le_bytes(bytes_from(text, word.start)) | CASE_BITS;
    let start = start & u64::MAX >> (64 - 8 * length.min(8));
    (start.wrapping_add(length as u64).wrapping_mul(GOLDEN_RATIO) >> (64 - FILTER_BITS)) as usize
}

/// The `N` bytes from `start` on, with zeros past the end of the text.
#[inline]
fn bytes_from<const N: usize>(text: &[u8], start: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
        let mut bytes = [0; N];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    let rest = &text[start..];
    rest.first_chunk().copied().unwrap_or_else(|| padded(rest))
}
