//! How well each file's contents match each part of the issue.

use crate::bm25::saturated;
use crate::corpus::Corpus;
use crate::issue::Field;
use crate::math::ln_1p;
use crate::table::Table;
use crate::vocabulary::{Kind, Measure, Term, Vocabulary};

/// A phrase in more files than this is an idiom, not a quotation.
const MAX_PHRASE_HOLDERS: f32 = 8.0;

#[derive(Clone, Copy)]
enum Scoring {
    /// BM25.
    Usual,
    /// BM25 with little penalty for length.
    Lenient,
    /// The term's rarity, however often it occurs.
    Presence,
    /// BM25 that favours rare terms twice over.
    Rare,
    /// The logarithm of the count, which goes on growing where BM25 has levelled off.
    Frequent,
    /// One vote, shared among the files that hold the term.
    Shared,
    /// BM25 with the word's focus in place of its rarity.
    Focused,
}

type Column = (&'static str, Kind, Measure, Scoring);

const COLUMNS: &[Column] = &[
    ("text.all", Kind::Word, Term::weight, Scoring::Usual),
    ("text.focus", Kind::Word, |_| 1.0, Scoring::Focused),
    ("text.all_lenient", Kind::Word, Term::weight, Scoring::Lenient),
    ("text.all_present", Kind::Word, Term::weight, Scoring::Presence),
    ("text.all_rare", Kind::Word, Term::weight, Scoring::Rare),
    ("text.title_rare", Kind::Word, Term::in_title, Scoring::Rare),
    ("text.title_frequent", Kind::Word, Term::in_title, Scoring::Frequent),
    ("names.frequent", Kind::Name, Term::weight, Scoring::Frequent),
    ("text.title", Kind::Word, Term::in_title, Scoring::Usual),
    ("text.title_present", Kind::Word, Term::in_title, Scoring::Presence),
    (
        "text.lead",
        Kind::Word,
        |term| term.stress(Field::Prose) * f32::from(term.in_lead),
        Scoring::Usual,
    ),
    ("text.prose", Kind::Word, |term| term.stress(Field::Prose), Scoring::Usual),
    ("text.code", Kind::Word, |term| term.stress(Field::Code), Scoring::Usual),
    ("text.message", Kind::Word, |term| term.stress(Field::Message), Scoring::Usual),
    ("names.all", Kind::Name, Term::weight, Scoring::Lenient),
    ("names.shared", Kind::Name, Term::weight, Scoring::Shared),
    ("names.title", Kind::Name, Term::in_title, Scoring::Lenient),
    ("names.prose", Kind::Name, |term| term.stress(Field::Prose), Scoring::Lenient),
    ("names.code", Kind::Name, |term| term.stress(Field::Code), Scoring::Lenient),
    ("names.defined", Kind::Definition, Term::weight, Scoring::Shared),
    ("names.defined_title", Kind::Definition, Term::in_title, Scoring::Shared),
    ("names.defined_prose", Kind::Definition, |term| term.stress(Field::Prose), Scoring::Shared),
    ("names.defined_code", Kind::Definition, |term| term.stress(Field::Code), Scoring::Shared),
    ("phrases.pairs", Kind::Pair, Term::weight, Scoring::Lenient),
    ("phrases.pairs_title", Kind::Pair, Term::in_title, Scoring::Lenient),
    ("phrases.message", Kind::Phrase, |term| term.stress(Field::Message), Scoring::Shared),
    (
        "phrases.prose",
        Kind::Phrase,
        |term| term.stress(Field::Prose) + term.stress(Field::Title),
        Scoring::Shared,
    ),
    ("phrases.code", Kind::Phrase, |term| term.stress(Field::Code), Scoring::Shared),
];

/// What a count is worth, for a file `length` times as long as the mean, under each scoring.
fn strengths(count: f32, length: f32) -> [f32; 5] {
    let [usual, lenient, middle] = [0.75, 0.3, 0.5].map(|it| saturated(count, length, it));
    [usual, lenient, middle, ln_1p(count), 1.0]
}

impl Scoring {
    /// Its place among the [`strengths`].
    fn strength(self) -> usize {
        match self {
            Scoring::Usual => 0,
            Scoring::Lenient => 1,
            Scoring::Rare | Scoring::Focused => 2,
            Scoring::Frequent => 3,
            Scoring::Presence | Scoring::Shared => 4,
        }
    }
}

pub(crate) fn add(table: &mut Table, corpus: &Corpus, vocabulary: &Vocabulary) {
    // For each term, the columns that it counts in, how, and what one hit is worth there.
    let uses: Vec<Vec<(usize, usize, f32)>> = (vocabulary.terms.iter().enumerate())
        .map(|(at, term)| {
            let worth = |&(_, kind, weight, scoring): &Column| match scoring {
                _ if kind != term.kind => 0.0,
                _ if kind == Kind::Phrase && corpus.holders[at] > MAX_PHRASE_HOLDERS => 0.0,
                Scoring::Shared => weight(term) / corpus.holders[at].max(1.0),
                Scoring::Rare => weight(term) * corpus.rarity[at].powi(2),
                Scoring::Focused => weight(term) * corpus.focus[at],
                _ => weight(term) * corpus.rarity[at],
            };
            let uses = COLUMNS.iter().enumerate().map(|(at, it)| (at, it.3.strength(), worth(it)));
            uses.filter(|(.., worth)| *worth > 0.0).collect()
        })
        .collect();

    let scores = corpus.files.iter().map(|file| {
        let (mut sums, length) = ([0.0; COLUMNS.len()], file.words as f32 / corpus.mean_words);
        for hit in &file.hits {
            let strengths = strengths(hit.count as f32, length);
            for &(column, strength, worth) in &uses[hit.term as usize] {
                sums[column] += worth * strengths[strength];
            }
        }
        sums
    });
    let scores: Vec<_> = scores.collect();
    for (column, (name, ..)) in COLUMNS.iter().enumerate() {
        table.add_score(name, scores.iter().map(|sums| sums[column]).collect());
    }
}
