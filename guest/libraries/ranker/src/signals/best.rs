//! What a shortlisted file's best definitions and passages say of it.

use codegrep_guest::paths;

use super::definitions::Context;
use crate::bm25::saturated;
use crate::forms::distinct;
use crate::parsed::{Parsed, Unit, term_counts};
use crate::table::{Table, best_rows};
use crate::vocabulary::{Measure, Term};
use crate::weights::Model;

const UNIT_SCORES: &[&str] = &[
    "body.words",
    "body.title",
    "body.names",
    "body.pairs",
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
];
/// What is taken from the one definition of a file that is likeliest to be changed.
const LIKELIEST_SCORES: &[&str] =
    &["body.focus", "body.names", "body.pairs", "name.focus", "name.with_path", "signature.words"];
const PASSAGE_LINES: u32 = 4;

pub(crate) fn add(
    table: &mut Table,
    context: &Context,
    files: &[Parsed],
    units: &[Table],
    shares: &[f32],
) {
    for name in UNIT_SCORES {
        let best = units.iter().map(|units| most(units, &format!("{name}.log")).exp_m1());
        table.add_score(&format!("best.{name}"), best.collect());
    }
    table.add("best.name.qualified", units.iter().map(|units| most(units, "name.qualified")));

    let classes = |stress: &dyn Fn(&str) -> f32| {
        let best = |file: &Parsed| {
            let classes = file.definitions.iter().filter(|definition| definition.kind == "class");
            classes.map(|class| stress(&class.name)).fold(0.0, f32::max)
        };
        files.iter().map(best).collect()
    };
    table.add_score("best.class", classes(&|name| context.stress(name, Term::weight)));
    table.add_score("best.class_title", classes(&|name| context.stress(name, Term::in_title)));
    table.add_score("best.class_exact", classes(&|name| context.exact_stress(name)));

    for (name, weight) in
        [("best.passage", Term::weight as Measure), ("best.passage_title", Term::in_title)]
    {
        let terms = 0..context.vocabulary.terms.len();
        let worth: Vec<_> = terms.map(|term| context.word_worth(term, weight)).collect();
        table.add_score(name, files.iter().map(|file| best_passage(file, &worth)).collect());
    }
    table.add_score(
        "best.all_names",
        files.iter().map(|file| defined_words(file, context)).collect(),
    );
    add_signatures(table, context, files);

    let function_lines = |file: &Parsed| {
        file.units.iter().filter(|unit| unit.is_function).map(Unit::lines).sum::<f32>()
    };
    table.add("best.function_lines", files.iter().map(|file| function_lines(file).ln_1p() / 8.0));

    let folder = |file: &Parsed| paths::folder(&context.corpus.files[file.row].path);
    let neighbours = files.iter().map(|file| {
        let others = files
            .iter()
            .zip(shares)
            .filter(|(other, _)| other.row != file.row && folder(other) == folder(file));
        others.map(|(_, share)| share).sum::<f32>()
    });
    table.add("best.neighbours", neighbours);
}

/// The scores above may each come from another definition. These all come from one.
pub(crate) fn add_likeliest(table: &mut Table, units: &[Table], definitions: &Model) {
    let likeliest: Vec<_> = (units.iter())
        .map(|units| units.select(&best_rows(&definitions.score(units), 1, |_| true)))
        .collect();
    for name in LIKELIEST_SCORES {
        let scores = likeliest.iter().map(|unit| most(unit, &format!("{name}.log")).exp_m1());
        table.add_score(&format!("likeliest.{name}"), scores.collect());
    }
    table.add("likeliest.size", likeliest.iter().map(|unit| most(unit, "unit.size")));
    // The more definitions a file has, the better its best one looks by chance.
    table.add("prior.definitions", units.iter().map(|units| (units.rows() as f32).ln_1p() / 5.0));
}

/// BM25 of each file's signatures, taken together.
fn add_signatures(table: &mut Table, context: &Context, files: &[Parsed]) {
    let mean_units =
        files.iter().map(|file| file.units.len() as f32).sum::<f32>() / files.len() as f32;
    let counts = |file: &Parsed| {
        let places = file.units.iter().flat_map(|unit| file.signature(unit)).copied();
        (term_counts(&places.collect::<Vec<_>>()), file.units.len() as f32 / (mean_units + 1.0))
    };
    let counts: Vec<_> = files.iter().map(counts).collect();
    for (name, weight) in
        [("signature.words", Term::weight as Measure), ("signature.title", Term::in_title)]
    {
        let scores = counts.iter().map(|(counts, length)| {
            let score =
                |&(term, count)| context.word_worth(term, weight) * saturated(count, *length, 0.5);
            counts.iter().map(score).sum()
        });
        table.add_score(name, scores.collect());
    }
}

fn most(table: &Table, name: &str) -> f32 {
    table.column(name).unwrap_or_default().iter().copied().fold(0.0, f32::max)
}

/// The most that the distinct terms of a few neighbouring lines are worth.
fn best_passage(file: &Parsed, worth: &[f32]) -> f32 {
    let passages = file.places.chunk_by(|a, b| a.line / PASSAGE_LINES == b.line / PASSAGE_LINES);
    passages
        .map(|passage| term_counts(passage).iter().map(|&(term, _)| worth[term]).sum())
        .fold(0.0, f32::max)
}

/// How much of the issue the words of all the file's defined names cover.
fn defined_words(file: &Parsed, context: &Context) -> f32 {
    let names = file.definitions.iter().filter_map(|definition| definition.name.rsplit('.').next());
    let terms = distinct(names.flat_map(|name| context.vocabulary.forms.read(name).0).collect());
    terms
        .into_iter()
        .map(|term| context.vocabulary.terms[term].weight() * context.corpus.rarity[term])
        .sum()
}
