//! What every signal may look at.

use crate::corpus::Corpus;
use crate::issue::Issue;
use crate::signals::named::Pointer;
use crate::vocabulary::{Kind, Measure, Term, Vocabulary, name_key};

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) issue: &'a Issue,
    pub(crate) vocabulary: &'a Vocabulary,
    pub(crate) corpus: &'a Corpus,
    pub(crate) pointers: &'a [Pointer<'a>],
}

/// What the issue says of an identifier of the code.
#[derive(Clone, Default)]
pub(crate) struct Reading<'a> {
    /// The terms of those of its words that the issue has.
    pub(crate) terms: Vec<usize>,
    pub(crate) words: usize,
    /// The term that is all of it, and how far that counts.
    whole: Option<(&'a Term, f32)>,
    /// Its stress if it is written in just this way, shared among the files that define it.
    pub(crate) exact: f32,
}

impl Reading<'_> {
    /// How much the issue stresses the whole identifier, by some measure.
    pub(crate) fn stress(&self, weight: Measure) -> f32 {
        self.whole.map_or(0.0, |(term, part)| part * weight(term))
    }
}

impl<'a> Context<'a> {
    pub(crate) fn read(&self, identifier: &str) -> Reading<'a> {
        let Self { vocabulary, corpus, .. } = self;
        let (terms, words) = vocabulary.forms.read(identifier);
        // Most names share too few words with the issue to be in it, and are not looked up.
        if 2 * terms.len() < words || terms.is_empty() {
            return Reading { terms, words, ..Reading::default() };
        }
        let key = name_key(identifier);
        let defined = vocabulary.number(Kind::Definition, &key);
        let exact = defined.filter(|_| vocabulary.has_written(identifier)).map_or(0.0, |term| {
            vocabulary.terms[term].weight() / corpus.holders[term].max(1.0).sqrt()
        });
        let pair = || Some((vocabulary.find(Kind::Pair, &key)?, 0.5));
        let whole = defined.map(|term| (&vocabulary.terms[term], 1.0)).or_else(pair);
        Reading { terms, words, whole, exact }
    }

    /// For each term that is a single word, its weight times its rarity.
    pub(crate) fn word_worths(&self, weight: Measure) -> Vec<f32> {
        let terms = self.vocabulary.terms.iter().zip(&self.corpus.rarity);
        let worth = |(term, rarity): (&Term, _)| match term.kind {
            Kind::Word => weight(term) * rarity,
            _ => 0.0,
        };
        terms.map(worth).collect()
    }
}

/// What some terms are worth together.
pub(crate) fn worth_of(terms: &[usize], worths: &[f32]) -> f32 {
    terms.iter().map(|&term| worths[term]).sum()
}
