//! What makes a file likely to be changed, whatever the issue says.

use codegrep_guest::paths::{self, Role};
use codegrep_guest::words;
use rustc_hash::FxHashMap;

use crate::corpus::{Corpus, module_name};
use crate::issue::Issue;
use crate::math::ln_1p;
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
    table.add("prior.size", words().map(|words| ln_1p(words) / 10.0));
    table.add("prior.size_relative", words().map(|words| ln_1p(words / corpus.mean_words)));
    let branches = || {
        let counts =
            corpus.files.iter().map(|file| file.hits.first().filter(|hit| hit.term == BRANCH_TERM));
        counts.map(|hit| hit.map_or(0.0, |hit| hit.count as f32))
    };
    table.add("prior.branches", branches().map(|count| ln_1p(count) / 5.0));
    table.add(
        "prior.branch_density",
        branches().zip(words()).map(|(count, words)| (20.0 * count / (words + 100.0)).min(1.5)),
    );
    table.add_flag(
        "prior.index",
        corpus
            .paths()
            .zip(corpus.module_names())
            .map(|(path, name)| !paths::file_name(path).starts_with(name)),
    );
    table.add_flag("prior.code", corpus.paths().map(paths::is_code));
    table.add_flag("prior.script", corpus.paths().map(paths::is_shell));
    let extensions: Vec<_> = corpus.paths().map(paths::extension).collect();
    let is_header = |extension: &&str| matches!(*extension, "h" | "hh" | "hpp" | "hxx");
    table.add_flag("prior.header", extensions.iter().map(is_header));
    let is_typing = |path: &str| path.ends_with(".pyi") || path.ends_with(".d.ts");
    table.add_flag("prior.typings", corpus.paths().map(is_typing));
    table.add("prior.main_language", share_of_sought(corpus, &extensions));
    let top = |path: &'_ str| path.bytes().position(|byte| byte == b'/').unwrap_or(0);
    let tops: Vec<_> = corpus.paths().map(|path| &path[..top(path)]).collect();
    table.add("prior.main_folder", share_of_sought(corpus, &tops));
}

/// Adds where the files of these rows lie, and what the rest of their folders is like. `scores` has
/// one for every row of the corpus.
pub(crate) fn add_place(table: &mut Table, corpus: &Corpus, rows: &[usize], scores: &[f32]) {
    let paths = || rows.iter().map(|&row| corpus.files[row].path.as_str());
    let best = rows.first().map_or(0.0, |&row| scores[row]);
    let mut folders: FxHashMap<_, _> = paths().map(|it| (paths::folder(it), [0.0; 2])).collect();
    for (row, stands_for) in corpus.sought_rows() {
        if let Some([files, belief]) = folders.get_mut(paths::folder(&corpus.files[row].path)) {
            *files += stands_for;
            *belief += (0.5 * (scores[row] - best)).exp();
        }
    }
    let folder = |path| folders[paths::folder(path)];
    table.add("prior.siblings", paths().map(|path| ln_1p(folder(path)[0]) / 4.0));
    table.add("near.siblings", paths().map(|path| ln_1p(folder(path)[1])));
    let depth = |path: &str| path.matches('/').count() as f32;
    let mean = paths().map(depth).sum::<f32>() / rows.len() as f32;
    table.add("prior.depth", paths().map(|path| (depth(path) - mean).clamp(-4.0, 4.0) / 2.0));
    let words = |path| words::split(module_name(path)).count() as f32;
    table.add("prior.name_words", paths().map(|path| ln_1p(words(path))));
    let is_folder_s = |path| module_name(path) == paths::file_name(paths::folder(path));
    table.add_flag("prior.named_as_folder", paths().map(is_folder_s));
}

/// For each file, the share of the sought files' words that are in files with the same key.
fn share_of_sought(corpus: &Corpus, keys: &[&str]) -> Vec<f32> {
    let mut words = FxHashMap::<&str, f32>::default();
    for (row, stands_for) in corpus.sought_rows() {
        let file = &corpus.files[row];
        // The root keeps one giant generated file from deciding.
        *words.entry(keys[row]).or_default() += stands_for * (file.words as f32).sqrt();
    }
    let most = words.values().copied().fold(1.0, f32::max);
    keys.iter().map(|key| (words.get(key).unwrap_or(&0.0) / most).sqrt()).collect()
}
