//! The tests that match the issue, and the files that they are named after.

use codegrep_guest::paths::{self, Role};
use codegrep_guest::words;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bm25::{rarity, saturated};
use crate::corpus::{Corpus, module_name, module_path, stem};
use crate::table::{Table, best_rows};
use crate::vocabulary::{Kind, Vocabulary};

const TESTS: usize = 8;

/// The rows of the best-matching tests, best first, each with a weight of up to 1.
pub(crate) fn best_tests(corpus: &Corpus, vocabulary: &Vocabulary) -> Vec<(usize, f32)> {
    let rows: Vec<_> =
        (0..corpus.files.len()).filter(|&row| corpus.roles[row] == Role::Test).collect();
    let tests = || rows.iter().map(|&row| &corpus.files[row]);
    let (mut holders, mut total, mut words) = (vec![0.0; vocabulary.terms.len()], 0.0, 0.0);
    for (test, stands_for) in tests().zip(rows.iter().map(|&row| corpus.stands_for[row])) {
        total += stands_for;
        words += stands_for * test.words as f32;
        test.hits.iter().for_each(|hit| holders[hit.term as usize] += stands_for);
    }
    let mean_words = (words / total).max(1.0);
    let worth: Vec<_> = (vocabulary.terms.iter().zip(holders))
        .map(|(term, holders)| {
            let counts = f32::from(matches!(term.kind, Kind::Word | Kind::Name | Kind::Pair));
            counts * term.weight() * rarity(holders, total)
        })
        .collect();
    let scores = tests().map(|test| {
        let length = test.words as f32 / mean_words;
        test.hits
            .iter()
            .map(|hit| worth[hit.term as usize] * saturated(hit.count as f32, length, 0.5))
            .sum()
    });
    let scores: Vec<f32> = scores.collect();
    let best = best_rows(&scores, TESTS, |at| scores[at] > 0.0);
    best.iter().map(|&at| (rows[at], (scores[at] / scores[best[0]]).powi(4))).collect()
}

/// The stems of the words of a name or a path, but for those that all tests have.
pub(crate) fn stems(text: &str) -> FxHashSet<String> {
    let stems = words::split(text).map(|word| words::stem(&word.to_ascii_lowercase()).to_owned());
    stems
        .filter(|stem| !matches!(stem.as_str(), "test" | "spec" | "unit" | "src" | "lib"))
        .collect()
}

/// The name of the file that a test is for, if it follows the custom: `cart` for `test_cart.py`.
pub(crate) fn subject(test: &str) -> Option<&str> {
    let name = stem(test);
    let endings =
        ["_test", "_tests", "_unittest", "_spec", "-test", "-spec", "Test", "Tests", "Spec"];
    let bare = endings.iter().find_map(|ending| name.strip_suffix(ending));
    Some(bare.or(name.strip_prefix("test_")).unwrap_or(name)).filter(|it| !stems(it).is_empty())
}

/// A test is often named after the file that it covers.
pub(crate) fn add(table: &mut Table, corpus: &Corpus, tests: &[(usize, f32)]) {
    let tests: Vec<_> = tests
        .iter()
        .map(|&(row, share)| (stems(module_path(&corpus.files[row].path)), share))
        .collect();
    let overlap = |own: &FxHashSet<String>, test: &FxHashSet<String>| {
        own.intersection(test).count() as f32 / own.len().max(1) as f32
    };

    let mut folders = FxHashMap::default();
    let (mut by_name, mut by_path) = (vec![0.0; table.rows()], vec![0.0; table.rows()]);
    for (row, path) in
        corpus.paths().enumerate().filter(|(row, _)| corpus.roles[*row] == Role::Source)
    {
        let name = stems(module_name(path));
        let folder = folders.entry(paths::folder(path)).or_insert_with_key(|folder| stems(folder));
        for (test, share) in &tests {
            let named = overlap(&name, test).powi(2);
            by_name[row] += share * named;
            by_path[row] += share * overlap(folder, test) * (0.5 + named);
        }
    }
    table.add_score("tests.name", by_name);
    table.add_score("tests.path", by_path);
}
