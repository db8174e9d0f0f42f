//! Lets evidence overrule a name: a file competes as source code, whatever its path suggests, when
//! it alone holds what the issue names.

use codegrep_guest::Batch;
use codegrep_guest::files::Grep;
use codegrep_guest::paths::{self, Role};
use codegrep_guest::terms::FileTerms;

use crate::copies::Standing;
use crate::forms::distinct;
use crate::vocabulary::{Kind, Vocabulary};

/// How much a file must hold that no sought file does: about one name of the issue's prose.
const MIN_ALONE: f32 = 0.7;
/// How many times as much it must hold as any sought file.
const MIN_LEAD: f32 = 1.9;
/// What tests are made of, which tells one from code that is only named like it.
const CHECK: &str =
    r"(?i:assert)|\bexpect\s*[({]|\.should\b|\bt\.(Fatal|Error)|\b(def|fn|func|void) [Tt]est";
/// A test checks something at least once in this many words.
const WORDS_FOR_A_CHECK: u32 = 150;
/// A larger file of settings is data.
const MAX_SETTINGS_WORDS: u32 = 5000;

/// The rows that hold so much more of the issue's names than the `sought` ones.
pub(crate) fn promoted(
    files: &[FileTerms],
    roles: &[Role],
    standings: &[Standing],
    sought: &[bool],
    vocabulary: &Vocabulary,
) -> Vec<usize> {
    let terms = &vocabulary.terms;
    let held = |row: usize| files[row].hits.iter().map(|hit| hit.term as usize);
    let sought_rows = || (0..files.len()).filter(|&row| sought[row]);
    let mut holders = vec![0.0_f32; terms.len()];
    sought_rows().flat_map(held).for_each(|term| holders[term] += 1.0);

    // Settings have few names, and those look like prose. So there, plain words count too.
    let worths = [false, true].map(|in_settings| -> Vec<f32> {
        let worth = terms.iter().zip(&holders).map(|(term, holders)| {
            let worth = match term.kind {
                Kind::Word if in_settings => 0.5 * term.in_title().powi(2),
                Kind::Pair if !in_settings => 0.0,
                _ => term.as_anchor(),
            };
            worth / holders.max(1.0).sqrt()
        });
        worth.collect()
    });
    let best_sought = worths.each_ref().map(|worth| {
        sought_rows().map(|row| held(row).map(|term| worth[term]).sum()).fold(0.0, f32::max)
    });

    let is_subject = |&term: &usize| {
        terms[term].kind == Kind::Definition
            && terms[term].is_exact()
            && terms[term].in_title() > 0.0
    };
    let score = |row: usize| {
        let file = &files[row];
        let in_settings = roles[row] == Role::Configuration && !paths::is_code(&file.path);
        let may_be_meant = match standings[row] {
            Standing::CopyOf(_) | Standing::Installed => false,
            _ if in_settings => file.words <= MAX_SETTINGS_WORDS,
            _ => paths::is_code(&file.path),
        };
        if sought[row] || !may_be_meant {
            return None;
        }
        let (worth, rival) =
            (&worths[usize::from(in_settings)], best_sought[usize::from(in_settings)]);
        let mut found: Vec<_> = held(row).collect();
        if in_settings {
            found.extend(vocabulary.forms.parts_in(&file.path));
            found = distinct(found);
        }
        let whole: f32 = found.iter().map(|&term| worth[term]).sum();
        let alone: f32 = found.iter().filter(|&&it| holders[it] == 0.0).map(|&it| worth[it]).sum();
        // A library holds the errors that its users cause, and a test shows faults of other code.
        let leads = match standings[row] {
            Standing::Foreign => rival == 0.0,
            _ => whole >= MIN_LEAD * rival,
        };
        let may_be_test =
            roles[row] == Role::Test && !(rival == 0.0 && found.iter().any(is_subject));
        (leads && alone >= MIN_ALONE).then_some((row, whole, may_be_test))
    };
    let mut scores: Vec<_> = (0..files.len()).filter_map(score).collect();
    let doubtful =
        scores.iter().filter(|(.., may_be_test)| *may_be_test).map(|&(row, ..)| &files[row]);
    let no_tests = without_checks(&doubtful.collect::<Vec<_>>());
    scores.retain(|&(row, _, may_be_test)| !may_be_test || no_tests.contains(&&*files[row].path));
    let best = scores.iter().map(|&(_, score, _)| score).fold(0.0, f32::max);
    scores
        .into_iter()
        .filter(|&(_, score, _)| score * MIN_LEAD > best)
        .map(|(row, ..)| row)
        .collect()
}

/// The paths of those files that check too little to be tests. It takes a turn, if there are any.
fn without_checks<'a>(files: &[&'a FileTerms]) -> Vec<&'a str> {
    if files.is_empty() {
        return Vec::new();
    }
    let batch = Batch::new();
    let grep = Grep::new(&batch, CHECK);
    grep.set_paths(&files.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
    grep.set_max_per_file(0);
    let Ok(found) = batch.run().and_then(|()| grep.outcome()) else { return Vec::new() };
    let checks = |file: &FileTerms| {
        found.binary_search_by(|it| it.path.cmp(&file.path)).map_or(0, |at| found[at].count)
    };
    let is_plain = |file: &&&FileTerms| checks(file).saturating_mul(WORDS_FOR_A_CHECK) < file.words;
    files.iter().filter(is_plain).map(|file| file.path.as_str()).collect()
}
