//! How well each file's contents match each part of the issue.

use crate::bm25::saturated;
use crate::corpus::Corpus;
use crate::issue::Field;
use crate::table::Table;
use crate::vocabulary::{Kind, Measure, Term, Vocabulary};

/// A phrase in more files than this is an idiom, not a quotation.
const MAX_PHRASE_HOLDERS: f32 = 8.0;

#[derive(Clone, Copy)]
enum Scoring {
    /// BM25, with this penalty for length.
    Bm25(f32),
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

const USUAL: Scoring = Scoring::Bm25(0.75);
const LENIENT: Scoring = Scoring::Bm25(0.3);

const COLUMNS: &[Column] = &[
    ("text.all", Kind::Word, Term::weight, USUAL),
    ("text.focus", Kind::Word, |_| 1.0, Scoring::Focused),
    ("text.all_lenient", Kind::Word, Term::weight, LENIENT),
    ("text.all_present", Kind::Word, Term::weight, Scoring::Presence),
    ("text.all_rare", Kind::Word, Term::weight, Scoring::Rare),
    ("text.title_rare", Kind::Word, Term::in_title, Scoring::Rare),
    ("text.title_frequent", Kind::Word, Term::in_title, Scoring::Frequent),
    ("names.frequent", Kind::Name, Term::weight, Scoring::Frequent),
    ("text.title", Kind::Word, Term::in_title, USUAL),
    ("text.title_present", Kind::Word, Term::in_title, Scoring::Presence),
    ("text.lead", Kind::Word, |term| term.stress(Field::Prose) * f32::from(term.in_lead), USUAL),
    ("text.prose", Kind::Word, |term| term.stress(Field::Prose), USUAL),
    ("text.code", Kind::Word, |term| term.stress(Field::Code), USUAL),
    ("text.message", Kind::Word, |term| term.stress(Field::Message), USUAL),
    ("names.all", Kind::Name, Term::weight, LENIENT),
    ("names.shared", Kind::Name, Term::weight, Scoring::Shared),
    ("names.title", Kind::Name, Term::in_title, LENIENT),
    ("names.prose", Kind::Name, |term| term.stress(Field::Prose), LENIENT),
    ("names.code", Kind::Name, |term| term.stress(Field::Code), LENIENT),
    ("names.defined", Kind::Definition, Term::weight, Scoring::Shared),
    ("names.defined_title", Kind::Definition, Term::in_title, Scoring::Shared),
    ("names.defined_prose", Kind::Definition, |term| term.stress(Field::Prose), Scoring::Shared),
    ("names.defined_code", Kind::Definition, |term| term.stress(Field::Code), Scoring::Shared),
    ("phrases.pairs", Kind::Pair, Term::weight, LENIENT),
    ("phrases.pairs_title", Kind::Pair, Term::in_title, LENIENT),
    ("phrases.message", Kind::Phrase, |term| term.stress(Field::Message), Scoring::Shared),
    (
        "phrases.prose",
        Kind::Phrase,
        |term| term.stress(Field::Prose) + term.stress(Field::Title),
        Scoring::Shared,
    ),
    ("phrases.code", Kind::Phrase, |term| term.stress(Field::Code), Scoring::Shared),
];

pub(crate) fn add(table: &mut Table, corpus: &Corpus, vocabulary: &Vocabulary) {
    // For each term, the columns that it counts in and what one hit is worth there.
    let uses: Vec<Vec<(usize, f32)>> = (vocabulary.terms.iter().enumerate())
        .map(|(at, term)| {
            let worth = |&(_, kind, weight, scoring): &Column| match scoring {
                _ if kind != term.kind => 0.0,
                _ if kind == Kind::Phrase && corpus.holders[at] > MAX_PHRASE_HOLDERS => 0.0,
                Scoring::Shared => weight(term) / corpus.holders[at].max(1.0),
                Scoring::Rare => weight(term) * corpus.rarity[at].powi(2),
                Scoring::Focused => weight(term) * corpus.focus[at],
                _ => weight(term) * corpus.rarity[at],
            };
            COLUMNS.iter().map(worth).enumerate().filter(|(_, worth)| *worth > 0.0).collect()
        })
        .collect();

    let mut scores = vec![vec![0.0; corpus.files.len()]; COLUMNS.len()];
    for (row, file) in corpus.files.iter().enumerate() {
        let length = file.words as f32 / corpus.mean_words;
        for hit in &file.hits {
            for &(column, worth) in &uses[hit.term as usize] {
                scores[column][row] += match COLUMNS[column].3 {
                    Scoring::Bm25(penalty) => worth * saturated(hit.count as f32, length, penalty),
                    Scoring::Rare | Scoring::Focused => {
                        worth * saturated(hit.count as f32, length, 0.5)
                    }
                    Scoring::Frequent => worth * (hit.count as f32).ln_1p(),
                    Scoring::Presence | Scoring::Shared => worth,
                };
            }
        }
    }
    for ((name, ..), scores) in COLUMNS.iter().zip(scores) {
        table.add_score(name, scores);
    }
}
