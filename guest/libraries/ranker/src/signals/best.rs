//! What a shortlisted file's best definitions and passages say of it.

use codegrep_guest::outline::Definition;
use rustc_hash::FxHashMap;

use super::units::Entry;
use crate::bm25::saturated;
use crate::context::{Context, Reading, worth_of};
use crate::forms::distinct;
use crate::math::{ln_1p, most};
use crate::parsed::{Parsed, Tally, Unit, own_name};
use crate::table::{Table, best_rows};
use crate::vocabulary::{Measure, Term};

const UNIT_SCORES: &[&str] = &[
    "body.focus",
    "body.words",
    "body.title",
    "body.names",
    "body.pairs",
    "body.above",
    "body.passage",
    "name.both",
    "name.own",
    "name.own_title",
    "name.exact",
    "name.top_level",
    "name.words",
    "name.words_title",
    "name.owner_words",
    "name.qualified_title",
    "name.with_path",
    "name.beyond_path",
    "frame.depth",
];
/// What is taken from the one definition of a file that is likeliest to be changed.
const LIKELIEST_SCORES: &[&str] =
    &["body.focus", "body.names", "body.pairs", "name.focus", "name.with_path", "signature.words"];
const PASSAGE_LINES: u32 = 4;

pub(super) fn add(
    table: &mut Table,
    context: &Context,
    files: &[Parsed],
    entries: &[Entry],
    units: &Table,
) {
    let best_of = |name: &str| {
        let values = units.column(name).unwrap_or_default();
        units.groups.iter().map(move |group| most(values[group.clone()].iter().copied()))
    };
    for name in UNIT_SCORES {
        let best = best_of(&format!("{name}.log")).map(f32::exp_m1);
        table.add_score(&format!("best.{name}"), best.collect());
    }
    table.add("best.name.qualified", best_of("name.qualified"));
    table.add("best.frame.line", best_of("frame.line"));

    let mut tally = Tally::default();
    for (name, weight) in
        [("best.passage", Term::weight as Measure), ("best.passage_title", Term::in_title)]
    {
        let worths = context.word_worths(weight);
        let scores = files.iter().map(|it| tally.best_passage(&it.places, PASSAGE_LINES, &worths));
        table.add_score(name, scores.collect());
    }
    let by_file: Vec<_> = units.groups.iter().map(|group| &entries[group.clone()]).collect();
    add_names(table, context, files, &by_file);
    add_functions(table, context, files);
}

/// Adds what the names that each file defines, taken together, say.
fn add_names(table: &mut Table, context: &Context, files: &[Parsed], entries: &[&[Entry]]) {
    let classes = files.iter().map(|file| -> Vec<_> {
        let is_class = |definition: &&Definition| definition.kind == "class";
        file.definitions
            .iter()
            .filter(is_class)
            .map(|it| context.read(own_name(&it.name)))
            .collect()
    });
    let classes: Vec<_> = classes.collect();
    let mut of_classes = |name, stress: fn(&Reading) -> f32| {
        table.add_score(name, classes.iter().map(|all| most(all.iter().map(stress))).collect());
    };
    of_classes("best.class", |name| name.stress(Term::weight));
    of_classes("best.class_title", |name| name.stress(Term::in_title));
    of_classes("best.class_exact", |name| name.exact);

    let words = entries.iter().zip(&classes).map(|(entries, classes)| {
        let names = entries.iter().map(|it| &it.own).chain(classes);
        distinct(names.flat_map(|name| name.terms.iter().copied()).collect())
    });
    let words: Vec<_> = words.collect();
    let worths = [Term::weight, Term::in_title].map(|weight| context.word_worths(weight));
    for (name, worths) in [("best.all_names", &worths[0]), ("best.all_names_title", &worths[1])] {
        table.add_score(name, words.iter().map(|terms| worth_of(terms, worths)).collect());
    }

    // Most languages put no keyword before a method's name, so only an outline shows who has it.
    let mut definers = FxHashMap::<_, (f32, Vec<usize>)>::default();
    for it in entries.iter().copied().flatten().filter(|it| it.unit.is_function) {
        let stress = it.own.stress(Term::weight) * worth_of(&it.own.terms, &context.corpus.rarity);
        if stress > 0.0 {
            let places = &mut definers.entry(it.unit.own_name()).or_insert((stress, Vec::new())).1;
            places.extend(Some(it.place).filter(|place| places.last() != Some(place)));
        }
    }
    let mut shared = vec![0.0; files.len()];
    for (stress, places) in definers.values() {
        places.iter().for_each(|&place| shared[place] += stress / places.len() as f32);
    }
    table.add_score("best.functions_named", shared);
}

/// BM25 of each file's signatures, and of its functions without the comments and imports around.
fn add_functions(table: &mut Table, context: &Context, files: &[Parsed]) {
    fn functions(file: &Parsed) -> impl Iterator<Item = &Unit> {
        file.units.iter().filter(|unit| unit.is_function)
    }
    let lines: Vec<f32> = files.iter().map(|file| functions(file).map(Unit::lines).sum()).collect();
    table.add("best.function_lines", lines.iter().map(|&lines| ln_1p(lines) / 8.0));
    let share = |(file, lines): (&Parsed, &f32)| (lines / file.last_line()).min(1.0);
    table.add("prior.function_share", files.iter().zip(&lines).map(share));

    let mean = |sum: f32| sum / files.len() as f32 + 1.0;
    let mean_units = mean(files.iter().map(|file| file.units.len() as f32).sum());
    let mean_lines = mean(lines.iter().sum());
    let (words, title) = (context.word_worths(Term::weight), context.word_worths(Term::in_title));
    let bm25 = |counts: &[(usize, f32)], length, worths: &[f32]| -> f32 {
        counts.iter().map(|&(term, count)| worths[term] * saturated(count, length, 0.5)).sum()
    };
    let mut tally = Tally::default();
    let scores = files.iter().zip(lines).map(|(file, lines)| {
        let counts = tally.count(functions(file).flat_map(|unit| file.signature(unit)));
        let length = file.units.len() as f32 / mean_units;
        let of_signatures = [&words, &title].map(|worths| bm25(counts, length, worths));
        let counts = tally.count(functions(file).flat_map(|unit| file.places_of(unit)));
        [
            of_signatures,
            [&context.corpus.focus, &title].map(|it| bm25(counts, lines / mean_lines, it)),
        ]
    });
    let scores: Vec<_> = scores.collect();
    let names =
        ["signature.words", "signature.title", "best.in_functions", "best.in_functions_title"];
    for (at, name) in names.into_iter().enumerate() {
        table.add_score(name, scores.iter().map(|scores| scores.as_flattened()[at]).collect());
    }
}

/// The scores above may each come from another definition. These all come from one, by `scores`.
pub(super) fn add_likeliest(table: &mut Table, units: &Table, scores: &[f32]) {
    let likeliest = units.groups.iter().map(|group| {
        best_rows(&scores[group.clone()], 1, |_| true).first().map(|at| group.start + at)
    });
    let likeliest: Vec<_> = likeliest.collect();
    let values = |name: &str| {
        let values = units.column(name).unwrap_or_default();
        likeliest.iter().map(move |row| row.map_or(0.0, |row| values[row]))
    };
    for name in LIKELIEST_SCORES {
        let scores = values(&format!("{name}.log")).map(f32::exp_m1);
        table.add_score(&format!("likeliest.{name}"), scores.collect());
    }
    table.add("likeliest.size", values("unit.size"));
    table.add("likeliest.branches", values("unit.branches"));
    // The more definitions a file has, the better its best one looks by chance.
    table.add("prior.definitions", units.groups.iter().map(|it| ln_1p(it.len() as f32) / 5.0));
}
