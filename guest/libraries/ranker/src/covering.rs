//! The tests that cover a file: those named after it, and those that change along with it.

use codegrep_guest::paths::{self, Role};

use crate::corpus::{module_name, module_path};
use crate::search::Survey;
use crate::signals::tested::{self, stems};
use crate::table::best_rows;

const MAX_TESTS: usize = 2;
/// How often a test of another name must change when the file does.
const MIN_TOGETHER: f32 = 0.3;
/// A second test must score this share of the first.
const MIN_SHARE: f32 = 0.7;

pub(crate) fn tests(survey: &Survey, row: usize) -> Vec<String> {
    let corpus = &survey.corpus;
    if corpus.roles[row] != Role::Source {
        return Vec::new();
    }
    let path = &corpus.files[row].path;
    let (name, folder) = (stems(module_name(path)), stems(paths::folder(path)));
    let together = survey.past.as_ref().map(|past| past.changed_with(corpus, &[(row, 1.0)]));
    let matching = tested::best_tests(corpus, survey.context().vocabulary);
    // A stem starts each of its words, so few paths have to be taken apart.
    let may_be_named = |test: &str| {
        let test = test.to_ascii_lowercase();
        !name.is_empty() && name.iter().all(|stem| test.contains(stem.as_str()))
    };
    let score = |test: usize| {
        let path = &corpus.files[test].path;
        let together = together.as_ref().map_or(0.0, |all| all[test]);
        let is_linked = || together >= MIN_TOGETHER || may_be_named(path);
        if corpus.roles[test] != Role::Test || !is_linked() || !paths::is_code(path) {
            return 0.0;
        }
        let (own, whole) = (stems(module_name(path)), stems(module_path(path)));
        let matches = matching.iter().find(|it| it.0 == test).map_or(0.0, |it| it.1);
        // A name such as `utils` is too common to say so by itself.
        let is_named = own == name || name.is_subset(&whole) && matches > 0.0;
        let nearness = folder.intersection(&whole).count() as f32 / folder.len().max(1) as f32;
        let link = f32::from(is_named) + together * f32::from(together >= MIN_TOGETHER);
        link * (1.0 + nearness + matches)
    };
    let scores: Vec<_> = (0..corpus.files.len()).map(score).collect();
    let mut best = best_rows(&scores, MAX_TESTS, |test| scores[test] > 0.0);
    let least = best.first().map_or(0.0, |&first| MIN_SHARE * scores[first]);
    best.retain(|&test| scores[test] >= least);
    corpus.paths_of(&best)
}
