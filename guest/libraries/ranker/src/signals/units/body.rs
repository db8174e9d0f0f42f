//! How well the lines of each definition, and those around it, match the issue.

use codegrep_guest::Span;

use super::Entry;
use crate::bm25::{rarity, saturated};
use crate::context::Context;
use crate::issue::Field;
use crate::math::ln_1p;
use crate::parsed::{Parsed, Tally, places_in};
use crate::table::Table;
use crate::vocabulary::{BRANCH_TERM, Kind, Measure, Term};

const TYPICAL_LINES: f32 = 25.0;
const PASSAGE_LINES: u32 = 3;
/// How far above a definition its comment may start.
const COMMENT_LINES: u32 = 30;

#[derive(Clone, Copy, PartialEq)]
enum Rareness {
    InRepository,
    /// Within a file, a term tells units apart only if it is rare there.
    InFile,
    Focus,
    FocusInFile,
}

use Rareness::{Focus, FocusInFile, InFile, InRepository};

const COLUMNS: [(&str, Kind, Measure, Rareness); 14] = [
    ("body.focus", Kind::Word, |_| 1.0, Focus),
    ("body.focus_local", Kind::Word, |_| 1.0, FocusInFile),
    ("body.words", Kind::Word, Term::weight, InRepository),
    ("body.title", Kind::Word, Term::in_title, InRepository),
    ("body.names", Kind::Name, Term::weight, InRepository),
    ("body.pairs", Kind::Pair, Term::weight, InRepository),
    ("body.words_local", Kind::Word, Term::weight, InFile),
    ("body.title_local", Kind::Word, Term::in_title, InFile),
    ("body.names_local", Kind::Name, Term::weight, InFile),
    ("body.names_title", Kind::Name, Term::in_title, InFile),
    ("body.pairs_local", Kind::Pair, Term::weight, InFile),
    ("body.message", Kind::Phrase, |term| term.stress(Field::Message), InFile),
    ("body.quoted", Kind::Phrase, |it| it.stress(Field::Code) + it.stress(Field::Prose), InFile),
    ("body.traced", Kind::Phrase, |term| term.stress(Field::Trace), InFile),
];

pub(super) fn add(table: &mut Table, context: &Context, files: &[Parsed], entries: &[Entry]) {
    let Context { vocabulary, corpus, .. } = context;
    let weights: Vec<[f32; COLUMNS.len()]> = (vocabulary.terms.iter().enumerate())
        .map(|(at, term)| {
            COLUMNS.map(|(_, kind, weight, rareness)| match rareness {
                _ if kind != term.kind => 0.0,
                InRepository => weight(term) * corpus.rarity[at],
                InFile => weight(term) * corpus.rarity[at].sqrt(),
                Focus | FocusInFile => corpus.focus[at],
            })
        })
        .collect();
    let is_local = COLUMNS.map(|(.., rareness)| matches!(rareness, InFile | FocusInFile));

    let mut tally = Tally::default();
    let mut scores = Vec::<[f32; COLUMNS.len()]>::with_capacity(entries.len());
    let mut branches = Vec::with_capacity(entries.len());
    let (mut holders, mut worths) = (vec![0.0; weights.len()], weights.clone());
    for file in files {
        let counts: Vec<_> =
            file.units.iter().map(|unit| tally.count(file.places_of(unit)).to_vec()).collect();
        holders.fill(0.0);
        counts.iter().flatten().for_each(|&(term, _)| holders[term] += 1.0);
        for (term, &holders) in holders.iter().enumerate().filter(|(_, holders)| **holders > 0.0) {
            let local = rarity(holders, file.units.len() as f32);
            worths[term] = std::array::from_fn(|at| {
                weights[term][at] * if is_local[at] { local } else { 1.0 }
            });
        }
        for (unit, counts) in file.units.iter().zip(counts) {
            let (mut sums, mut of_branches) = ([0.0; COLUMNS.len()], 0.0);
            for (term, count) in counts {
                let part = saturated(count, unit.lines() / TYPICAL_LINES, 0.4);
                sums.iter_mut().zip(worths[term]).for_each(|(sum, worth)| *sum += worth * part);
                of_branches += count * f32::from(term == BRANCH_TERM as usize);
            }
            scores.push(sums);
            branches.push(ln_1p(of_branches) / 3.0);
        }
    }
    for (column, (name, ..)) in COLUMNS.iter().enumerate() {
        table.add_score(name, scores.iter().map(|sums| sums[column]).collect());
    }
    table.add("unit.branches", branches);
    add_surroundings(table, entries, &scores.iter().map(|sums| sums[0]).collect::<Vec<_>>());
    add_parts(table, context, entries);
}

/// What the definitions next to one, and the others of its class, say of it.
fn add_surroundings(table: &mut Table, entries: &[Entry], focus: &[f32]) {
    let neighbours = (0..entries.len()).map(|at| {
        let is_beside =
            |other: &usize| entries.get(*other).is_some_and(|it| it.place == entries[at].place);
        [at.wrapping_sub(1), at + 1].into_iter().filter(is_beside).map(|other| focus[other]).sum()
    });
    table.add_score("body.neighbours", neighbours.collect());
    let mut of_owner = Vec::with_capacity(entries.len());
    for members in entries.chunk_by(|a, b| a.place == b.place && a.unit.owner() == b.unit.owner()) {
        let squares = focus[of_owner.len()..][..members.len()].iter().map(|it| it * it);
        let score = squares.sum::<f32>().sqrt() / (members.len() as f32).sqrt().sqrt();
        of_owner.resize(of_owner.len() + members.len(), score);
    }
    table.add_score("body.owner", of_owner);
}

fn add_parts(table: &mut Table, context: &Context, entries: &[Entry]) {
    let (focus, words) = (&context.corpus.focus, context.word_worths(Term::weight));
    let mut tally = Tally::default();
    let signatures = entries.iter().map(|it| tally.worth(it.file.signature(it.unit), &words));
    table.add_score("signature.words", signatures.collect());
    let passages = entries
        .iter()
        .map(|it| tally.best_passage(it.file.places_of(it.unit), PASSAGE_LINES, focus));
    table.add_score("body.passage", passages.collect());
    let comments = entries.iter().enumerate().map(|(at, Entry { place, file, unit, .. })| {
        let above = entries[..at].last().filter(|above| above.place == *place);
        let start = above.map_or(0, |above| above.unit.span.end + 1);
        let start = start.max(unit.span.start.saturating_sub(COMMENT_LINES));
        tally.worth(places_in(&file.places, Span { start, end: unit.span.start - 1 }), focus)
    });
    table.add_score("body.above", comments.collect());
}
