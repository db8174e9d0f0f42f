//! Whether the query is about this repository at all.

use codegrep_guest::paths;

use crate::context::Context;
use crate::corpus::Corpus;
use crate::forms::distinct;
use crate::issue::Field;
use crate::table::Table;
use crate::vocabulary::{Kind, Measure, Term};

const ENOUGH_OF_TITLE: f32 = 0.7;
const FEW_FILES: f32 = 20.0;
const FEW_WORDS: usize = 50;

/// Adds columns that are the same in every row.
pub(crate) fn add(table: &mut Table, context: &Context) {
    let Context { issue, vocabulary, corpus, pointers } = context;
    let mut anywhere = vec![false; vocabulary.terms.len()];
    corpus
        .files
        .iter()
        .flat_map(|file| &file.hits)
        .for_each(|hit| anywhere[hit.term as usize] = true);

    let whole: Measure = Term::weight;
    for (name, kind, weight) in [
        ("words", Kind::Word, whole),
        ("title_words", Kind::Word, Term::in_title),
        ("names", Kind::Name, whole),
        ("title_names", Kind::Name, Term::in_title),
        ("definitions", Kind::Definition, whole),
        ("pairs", Kind::Pair, whole),
        ("title_pairs", Kind::Pair, Term::in_title),
        ("phrases", Kind::Phrase, whole),
    ] {
        let (mut total, mut known, mut in_sought) = (0.0, 0.0, 0.0);
        for (at, term) in vocabulary.terms.iter().enumerate().filter(|(_, term)| term.kind == kind)
        {
            // Many pairs of letters in a script without spaces span two words, and so are nowhere.
            total += weight(term) * if term.is_unspaced && !anywhere[at] { 0.3 } else { 1.0 };
            known += weight(term) * f32::from(anywhere[at]);
            in_sought += weight(term) * f32::from(corpus.holders[at] > 0.0);
        }
        // The 1 keeps a short query's few terms from looking like strong evidence.
        table.add_constant(&format!("topic.{name}_known"), known / (total + 1.0));
        table.add_constant(&format!("topic.{name}_sought"), in_sought / (total + 1.0));
        table.add_constant(&format!("topic.{name}_unknown"), (total - known) / (total + 1.0));
    }

    let sought =
        || corpus.paths().zip(&corpus.sought).filter(|(_, sought)| **sought).map(|(path, _)| path);
    let files = sought().count().max(1) as f32;
    // A project's own name is in most of its files, and in most of its issues.
    let mut in_paths = vec![0.0_f32; vocabulary.terms.len()];
    for path in sought().step_by((files as usize).div_ceil(200)) {
        let top = path.trim_start_matches("src/").trim_start_matches("lib/").split('/').next();
        vocabulary
            .forms
            .read(top.unwrap_or_default())
            .0
            .into_iter()
            .for_each(|term| in_paths[term] += 1.0);
    }
    table.add_constant(
        "topic.project_named",
        (in_paths.into_iter().fold(0.0, f32::max) / files.min(200.0)).min(1.0),
    );

    let real_paths = issue
        .mentions
        .paths
        .iter()
        .filter(|mention| mention.path.contains('/') && mention.line.is_some());
    let is_known = |extension| corpus.paths().any(|path| paths::extension(path) == extension);
    let mut extensions: Vec<_> = real_paths.clone().map(|it| paths::extension(&it.path)).collect();
    extensions.sort_unstable();
    extensions.dedup();
    let foreign = !extensions.into_iter().all(is_known);
    let resolved =
        pointers.iter().any(|pointer| pointer.fit == 1.0 && pointer.mention.path.contains('/'));
    table.add_constant("topic.path_resolved", f32::from(resolved));
    table.add_constant("topic.path_unresolved", f32::from(!resolved && real_paths.count() > 0));
    table.add_constant("topic.foreign_language", f32::from(foreign));
    table.add_constant("topic.files", sought_files(corpus).max(1.0).ln() / 8.0);
    let words = corpus.files.iter().zip(&corpus.stands_for).map(|(it, n)| n * it.words as f32);
    table.add_constant("topic.vocabulary", words.sum::<f32>().ln_1p() / 15.0);
    table.add_constant("topic.length", (issue.words as f32).ln_1p() / 6.0);
}

fn sought_files(corpus: &Corpus) -> f32 {
    corpus.sought_rows().map(|(_, files)| files).sum()
}

/// Whether one stray word can set a file far above the rest, which the fitted models would take
/// for evidence. It can with few words, or among few files. Elsewhere a ceiling only turns away
/// right answers.
pub(crate) fn is_easily_misled(Context { issue, corpus, .. }: &Context) -> bool {
    issue.words < FEW_WORDS || sought_files(corpus) < FEW_FILES
}

/// The most that the chance of being on topic may then be, given the best file. That must hold
/// something that the issue names or quotes, or else most of the title.
pub(crate) fn ceiling(context: &Context, row: usize) -> f32 {
    let Context { vocabulary, corpus, pointers, .. } = context;
    let file = &corpus.files[row];
    let held = || file.hits.iter().map(|hit| hit.term as usize);
    let is_anchor = |term: &Term| match term.kind {
        Kind::Name => term.is_compound && term.in_title() + term.stress(Field::Prose) > 0.0,
        Kind::Definition => term.is_compound || term.in_title() + term.stress(Field::Prose) > 0.5,
        Kind::Phrase => term.as_anchor() > 0.0,
        Kind::Word | Kind::Pair | Kind::Branch => false,
    };
    if held().any(|term| is_anchor(&vocabulary.terms[term]))
        || corpus.promoted.contains(&row)
        || pointers.iter().any(|pointer| pointer.row == row && pointer.fit == 1.0)
    {
        return 1.0;
    }
    let in_title = |term: &Term| term.in_title() * f32::from(term.kind == Kind::Word);
    let matched = distinct(held().chain(vocabulary.forms.terms_in(&file.path)).collect());
    let covered: f32 = matched.into_iter().map(|term| in_title(&vocabulary.terms[term])).sum();
    let whole: f32 = vocabulary.terms.iter().map(in_title).sum();
    (covered / whole.max(1e-3) / ENOUGH_OF_TITLE).min(1.0).powi(2)
}
