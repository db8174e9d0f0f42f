//! The evidence for each file. Every module adds its own columns to a table, under its own prefix.
//!
//! The line that adds a column is the feature's only declaration. A signal adds its columns even
//! when they are all zero, so that a run on a sample gives [every name](known).

mod best;
pub(crate) mod definitions;
pub(crate) mod named;
pub(crate) mod past;
mod path;
mod prior;
mod question;
pub(crate) mod references;
mod scope;
mod tested;
mod text;
pub(crate) mod topic;

use codegrep_guest::Counts;
use codegrep_guest::history::MessageTerms;
use codegrep_guest::terms::FileTerms;

use crate::corpus::Corpus;
use crate::issue::Issue;
use crate::parsed::Parsed;
use crate::table::Table;
use crate::vocabulary::Vocabulary;
use crate::weights::{Features, Model};
use definitions::Context;
use past::{Leads, Past};
use references::{Names, Uses};

/// The best files, with every signal.
pub(crate) struct Shortlist {
    pub(crate) files: Vec<Parsed>,
    pub(crate) table: Table,
    /// For each file, the table of its units.
    pub(crate) units: Vec<Table>,
}

/// The signals of every file, which need no parsing.
pub(crate) fn of_all(context: &Context, past: Option<&Past>) -> Table {
    let &Context { issue, vocabulary, corpus, pointers } = context;
    let mut table = Table::new(corpus.sought.clone());
    text::add(&mut table, corpus, vocabulary);
    path::add(&mut table, corpus, vocabulary);
    named::add(&mut table, corpus, issue, pointers);
    prior::add(&mut table, corpus, issue);
    let tests = tested::best_tests(corpus, vocabulary);
    tested::add(&mut table, corpus, &tests);
    if let Some(past) = past {
        past.add(&mut table, corpus, &tests);
    }
    table
}

/// Adds to the rows of `files` the signals that need parsing. `shares` are the files' chances so
/// far, and `find` places names in them.
pub(crate) fn of_shortlist(
    context: &Context,
    past: Option<&Past>,
    of_all: &Table,
    files: Vec<Parsed>,
    shares: &[f32],
    definitions: &Model,
    find: impl FnOnce(&Names) -> Vec<FileTerms>,
) -> Shortlist {
    let rows: Vec<_> = files.iter().map(|file| file.row).collect();
    let mut table = of_all.select(&rows);
    let mut units: Vec<_> = files.iter().map(|file| context.unit_table(file)).collect();
    best::add(&mut table, context, &files, &units, shares);
    if context.issue.question.is_some() {
        question::add(&mut table, context, &files);
    }
    topic::add(&mut table, context);
    scope::add(&mut table, context.issue, context.vocabulary);
    if let Some(past) = past {
        past.add_together(&mut table, context.corpus, &rows, shares);
    }
    let names = Names::of(&files, context);
    Uses::new(&names, &find(&names), context).add(&mut table, &mut units, &files, shares);
    best::add_likeliest(&mut table, &units, definitions);
    Shortlist { files, table, units }
}

/// Adds how the ranking itself came out, given each file's share.
pub(crate) fn of_ranking(table: &mut Table, shares: &[f32]) {
    table.add("rank.share", shares.iter().map(|share| share.max(1e-6).ln()));
    table.add("rank.rest", shares.iter().map(|share| (1.0 - share).max(1e-6).ln()));
    table.add_constant("rank.best", shares.iter().copied().fold(0.0, f32::max).ln());
}

/// Runs the signals on one empty file, for a question and with history, which leaves none out.
pub(crate) fn known() -> Features {
    let issue = &Issue::parse("Where is it?");
    let vocabulary = &Vocabulary::of(issue);
    let file = FileTerms { path: "a.rs".into(), words: 1, hits: Vec::new(), places: Vec::new() };
    let counts = Counts { files: vec![file], stands_for: vec![1], cut: false };
    let corpus = &Corpus::new(counts, &[], issue, vocabulary);
    let context = &Context { issue, vocabulary, corpus, pointers: &[] };
    let (words, holders, merges, referenced) = Default::default();
    let leads = Leads::new(&MessageTerms { words, holders, merges, referenced }, vocabulary);
    let past = Some(&Past::new(leads, &[], &[], corpus));
    let all = of_all(context, past);
    let files = vec![Parsed::new(0, Vec::new(), Vec::new(), Vec::new())];
    let Shortlist { table: shortlist, mut units, .. } =
        of_shortlist(context, past, &all, files, &[1.0], &Model::default(), |_| Vec::new());
    let mut ranking = shortlist.select(&[0]);
    of_ranking(&mut ranking, &[1.0]);
    Features { all, shortlist, ranking, units: units.remove(0) }
}
