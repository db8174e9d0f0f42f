//! What makes a file likely to be changed, whatever the issue says.

use codegrep_guest::paths::{self, Role};
use rustc_hash::FxHashMap;

use crate::corpus::{Corpus, module_name};
use crate::issue::Issue;
use crate::table::Table;
use crate::vocabulary::BRANCH_TERM;

const OTHER_ROLES: [(&str, Role); 6] = [
    ("prior.test", Role::Test),
    ("prior.example", Role::Example),
    ("prior.vendored", Role::Vendored),
    ("prior.documentation", Role::Documentation),
    ("prior.changelog", Role::Changelog),
    ("prior.configuration", Role::Configuration),
];

pub(crate) fn add(table: &mut Table, corpus: &Corpus, issue: &Issue) {
    table.add_flag("prior.sought", corpus.sought.iter().copied());
    let has_role =
        |wanted: Option<Role>| corpus.roles.iter().map(move |&role| Some(role) == wanted);
    let question = issue.question.as_ref();
    let named = question.map_or(issue.role_asked_for(), |question| question.named);
    for (name, role) in OTHER_ROLES {
        let is_asked_for = question.is_some() && named == Some(role);
        table.add_flag(name, has_role(Some(role).filter(|_| !is_asked_for)));
    }
    table.add_flag("prior.role_in_title", has_role(named));
    if let Some(question) = question {
        let is_hinted = |role: &Role| question.hinted.contains(role) && named != Some(*role);
        table.add_flag("prior.question_hint", corpus.roles.iter().map(is_hinted));
        let depth = |path: &str| (path.matches('/').count() as f32).ln_1p();
        table.add("prior.question_depth", corpus.paths().map(depth));
    }

    let words = || corpus.files.iter().map(|file| file.words as f32);
    table.add("prior.size", words().map(|words| words.ln_1p() / 10.0));
    table.add("prior.size_relative", words().map(|words| (words / corpus.mean_words).ln_1p()));
    let branches = || {
        let counts =
            corpus.files.iter().map(|file| file.hits.first().filter(|hit| hit.term == BRANCH_TERM));
        counts.map(|hit| hit.map_or(0.0, |hit| hit.count as f32))
    };
    table.add("prior.branches", branches().map(|count| count.ln_1p() / 5.0));
    table.add(
        "prior.branch_density",
        branches().zip(words()).map(|(count, words)| (20.0 * count / (words + 100.0)).min(1.5)),
    );
    table.add_flag(
        "prior.index",
        corpus.paths().map(|path| !paths::file_name(path).starts_with(module_name(path))),
    );
    table.add("prior.main_language", share_of_sought(corpus, paths::extension));
    table.add(
        "prior.main_folder",
        share_of_sought(corpus, |path| path.split_once('/').map_or("", |(top, _)| top)),
    );
}

/// For each file, the share of the sought files' words that are in files with the same key.
fn share_of_sought(corpus: &Corpus, key: fn(&str) -> &str) -> Vec<f32> {
    let mut words = FxHashMap::<&str, f32>::default();
    for (row, stands_for) in corpus.sought_rows() {
        let file = &corpus.files[row];
        // The root keeps one giant generated file from deciding.
        *words.entry(key(&file.path)).or_default() += stands_for * (file.words as f32).sqrt();
    }
    let most = words.values().copied().fold(1.0, f32::max);
    corpus.paths().map(|path| (words.get(key(path)).unwrap_or(&0.0) / most).sqrt()).collect()
}
