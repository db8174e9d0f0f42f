//! The evidence for each file. Every module adds its own columns to a table, under its own prefix.
//!
//! The line that adds a column is the feature's only declaration. A signal adds its columns even
//! when they are all zero, so that a run on a sample gives [every name](known).

mod best;
pub(crate) mod named;
pub(crate) mod past;
mod path;
mod prior;
mod question;
pub(crate) mod references;
mod relations;
mod scope;
pub(crate) mod tested;
mod text;
pub(crate) mod topic;
mod units;

use codegrep_guest::Counts;
use codegrep_guest::history::MessageTerms;
use codegrep_guest::terms::FileTerms;

use crate::context::Context;
use crate::corpus::Corpus;
use crate::issue::Issue;
use crate::math::{most, softmax};
use crate::model::Model;
use crate::parsed::Parsed;
use crate::table::Table;
use crate::vocabulary::Vocabulary;
use crate::weights::Features;
use past::{Leads, Past};
use references::{Names, Uses};

/// The best files, with every signal.
pub(crate) struct Shortlist {
    pub(crate) files: Vec<Parsed>,
    pub(crate) table: Table,
    /// The units of all the files, and how likely each is within its file.
    pub(crate) units: Table,
    pub(crate) unit_scores: Vec<f32>,
}

/// The signals of every file, which need no parsing. Those of tests are slow, and the built-in
/// weights gain nothing from them.
pub(crate) fn of_all(context: &Context, past: Option<&Past>, with_tests: bool) -> Table {
    let &Context { issue, vocabulary, corpus, pointers } = context;
    let mut table = Table::new(&corpus.sought);
    text::add(&mut table, corpus, vocabulary);
    path::add(&mut table, corpus, vocabulary);
    named::add(&mut table, corpus, issue, pointers);
    prior::add(&mut table, corpus, issue);
    if issue.question.is_some() {
        question::add_spelling(&mut table, context);
        question::add_subject(&mut table, context);
    }
    past.inspect(|past| past.add(&mut table, corpus));
    if with_tests {
        let tests = tested::best_tests(corpus, vocabulary);
        tested::add(&mut table, corpus, &tests);
        past.inspect(|it| table.add_score("past.with_tests", it.changed_with(corpus, &tests)));
    }
    table
}

/// Adds to the rows of `files` the signals that need parsing. `scores` are those of all files so
/// far, and `find` places names in them.
pub(crate) fn of_shortlist(
    context: &Context,
    past: Option<&Past>,
    of_all: &Table,
    files: Vec<Parsed>,
    scores: &[f32],
    definitions: &Model,
    find: impl FnOnce(&Names) -> Vec<FileTerms>,
) -> Shortlist {
    let rows: Vec<_> = files.iter().map(|file| file.row).collect();
    let shares = &softmax(&rows.iter().map(|&row| scores[row]).collect::<Vec<_>>());
    let mut table = of_all.select(&rows);
    let entries = units::entries(context, &files);
    let mut units = units::table(context, &files, &entries);
    best::add(&mut table, context, &files, &entries, &units);
    prior::add_place(&mut table, context.corpus, &rows, scores);
    // Among the shortlist alone: a share of all files would fall with the size of the tree.
    table.add("rank.surveyed", shares.iter().copied().map(log_of));
    if context.issue.question.is_some() {
        question::add(&mut table, context, &files);
    }
    topic::add(&mut table, context);
    scope::add(&mut table, context.issue, context.vocabulary);

    let names = Names::of(context, &files, &entries);
    let found = find(&names);
    let uses = Uses::new(context, &names, &files, &found);
    uses.add(context, [&mut table, &mut units], &entries, shares);
    let mut relations = Vec::from(relations::of_paths(context, &files));
    relations.extend(uses.relations());
    relations.push(relations::of_terms(context, &files));
    if let Some(together) = past.map(|past| past.together(context.corpus, &rows)) {
        table.add("past.together", together.to_likely(shares).map(f32::sqrt));
        relations.push(together);
    }
    relations::add(&mut table, &relations, shares);

    let unit_scores = definitions.score(&units);
    best::add_likeliest(&mut table, &units, &unit_scores);
    Shortlist { files, table, units, unit_scores }
}

/// Adds how the ranking itself came out, given each file's share.
pub(crate) fn of_ranking(table: &mut Table, shares: &[f32]) {
    let logs = || shares.iter().copied().map(log_of);
    table.add("rank.share", logs());
    table.add("rank.rest", shares.iter().map(|share| log_of(1.0 - share)));
    table.add_constant("rank.best", most(shares.iter().copied()).ln());
    table.add_constant("rank.entropy", logs().zip(shares).map(|(log, share)| -log * share).sum());
}

fn log_of(share: f32) -> f32 {
    share.max(1e-6).ln()
}

/// Runs the signals on one empty file, for a question and with history, which leaves none out.
pub(crate) fn known() -> Features {
    let issue = &Issue::parse("Where is it?");
    let vocabulary = &Vocabulary::of(issue);
    let file = FileTerms { path: "a.rs".into(), words: 1, hits: Vec::new(), places: Vec::new() };
    let counts = Counts { files: vec![file], stands_for: vec![1], cut: false };
    let corpus = &Corpus::new(counts, &[], issue, vocabulary, &Model::default());
    let context = &Context { issue, vocabulary, corpus, pointers: &[] };
    let (words, holders, merges, referenced) = Default::default();
    let leads = Leads::new(&MessageTerms { words, holders, merges, referenced }, vocabulary);
    let past = Some(&Past::new(leads, &[], corpus));
    let all = of_all(context, past, true);
    let files = vec![Parsed::new(0, Vec::new(), Vec::new(), Vec::new())];
    let Shortlist { table: shortlist, units, .. } =
        of_shortlist(context, past, &all, files, &[1.0], &Model::default(), |_| Vec::new());
    let mut ranking = shortlist.select(&[0]);
    of_ranking(&mut ranking, &[1.0]);
    Features { terms: corpus.factors.select(&[]), all, shortlist, ranking, units }
}
