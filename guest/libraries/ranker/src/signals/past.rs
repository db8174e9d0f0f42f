//! What earlier commits say: where similar changes went, and where work is going on.

use codegrep_guest::history::{Change, MessageTerms, Messages};
use codegrep_guest::{paths, words};
use rustc_hash::FxHashMap;

use super::relations::Relation;
use crate::bm25::{rarity, saturated};
use crate::corpus::Corpus;
use crate::table::{Table, best_rows};
use crate::vocabulary::{Measure, Term, Vocabulary};

const SIMILAR_COMMITS: usize = 60;
const RECENT_COMMITS: usize = 300;
const CITED_COMMITS: usize = 10;

/// The commits whose files are worth listing, and why.
pub(crate) struct Leads {
    pub(crate) positions: Vec<u32>,
    /// For each commit, how like the issue and like its title the message is, up to 1.
    like_issue: Vec<f32>,
    like_title: Vec<f32>,
    cited: Vec<usize>,
    recent: Vec<usize>,
    /// The commits whose messages speak of a fix.
    fixes: Vec<u32>,
}

impl Leads {
    /// `messages` are searched for the vocabulary's [words](Vocabulary::words).
    pub(crate) fn new(messages: &MessageTerms, vocabulary: &Vocabulary) -> Self {
        let MessageTerms { words, holders, merges, referenced } = messages;
        let total = words.len() as f32;
        let mean_length = (words.iter().map(|&words| words as f32).sum::<f32>() / total).max(1.0);
        let likeness = |weight: Measure| -> Vec<f32> {
            let mut scores = vec![0.0; words.len()];
            for (term, holders) in vocabulary.words().zip(holders) {
                let worth = weight(term) * rarity(holders.len() as f32, total);
                holders.iter().for_each(|&at| scores[at as usize] += worth);
            }
            for (score, &length) in scores.iter_mut().zip(words) {
                *score *= saturated(1.0, length as f32 / mean_length, 0.5);
            }
            let best = scores.iter().copied().fold(1e-3, f32::max);
            scores.into_iter().map(|score| score / best).collect()
        };
        let like_issue = likeness(Term::weight);
        let like_title = likeness(Term::in_title);

        let cited: Vec<_> = referenced.iter().take(CITED_COMMITS).map(|&at| at as usize).collect();
        let is_plain = |&at: &usize| merges.binary_search(&(at as u32)).is_err();
        let recent: Vec<_> = (0..words.len()).filter(is_plain).take(RECENT_COMMITS).collect();
        let similar = |scores: &[f32], count| best_rows(scores, count, |at| scores[at] > 0.0);
        let chosen = [
            similar(&like_issue, SIMILAR_COMMITS),
            similar(&like_title, SIMILAR_COMMITS / 2),
            cited.clone(),
            recent.clone(),
        ];
        let mut positions: Vec<_> = chosen.into_iter().flatten().map(|at| at as u32).collect();
        positions.sort_unstable();
        positions.dedup();
        let [.., fixes, typos] = &holders[..] else {
            return Self { positions, like_issue, like_title, cited, recent, fixes: Vec::new() };
        };
        let fixes = fixes.iter().copied().filter(|at| typos.binary_search(at).is_err()).collect();
        Self { positions, like_issue, like_title, cited, recent, fixes }
    }

    fn is_fix(&self, at: usize) -> bool {
        self.fixes.binary_search(&(at as u32)).is_ok()
    }
}

/// Adds, after the issue's words, the terms that tell fixes and then those that tell typos.
pub(crate) fn add_kinds_to(messages: &Messages) {
    for kind in [&["fix", "bug", "bugfix", "hotfix", "close", "resolve"][..], &["typo"]] {
        messages
            .add_term(&kind.iter().flat_map(|word| words::forms(word)).collect::<Vec<_>>(), false);
    }
}

/// The rows that each of the [`Leads`] touched.
pub(crate) struct Past {
    leads: Leads,
    touched: Vec<Vec<usize>>,
}

impl Past {
    pub(crate) fn new(leads: Leads, changes: &[Change], corpus: &Corpus) -> Self {
        let by_name = corpus.rows_by(paths::file_name);
        let is_whole = corpus.is_whole();
        let row_of = |path: &String| match &by_name.get(paths::file_name(path))?[..] {
            // The only file of this name is the same file, even if it has moved.
            [only] if is_whole => Some(*only),
            rows => rows.iter().copied().find(|&row| corpus.files[row].path == *path),
        };
        let rows = |change: &Change| {
            change.paths.iter().filter(|_| !change.cut).filter_map(row_of).collect()
        };
        Self { leads, touched: changes.iter().map(rows).collect() }
    }

    /// Each commit's position, its rows, and the part of its vote that each row gets.
    fn commits<'a>(
        &'a self,
        corpus: &'a Corpus,
    ) -> impl Iterator<Item = (usize, &'a [usize], f32)> {
        self.leads.positions.iter().zip(&self.touched).map(|(&at, rows)| {
            let sought = rows.iter().filter(|&&row| corpus.sought[row]).count();
            (at as usize, &rows[..], (sought.max(1) as f32).powf(-0.7))
        })
    }

    pub(crate) fn add(&self, table: &mut Table, corpus: &Corpus) {
        let Leads { like_issue, like_title, cited, recent, .. } = &self.leads;
        let votes = |vote: &dyn Fn(usize) -> f32| {
            let mut scores = vec![0.0; corpus.files.len()];
            for (at, rows, part) in self.commits(corpus) {
                let vote = vote(at) * part;
                rows.iter().for_each(|&row| scores[row] += vote);
            }
            scores
        };
        let fading = |at: usize, half_life: f32| {
            recent.binary_search(&at).map_or(0.0, |age| (-(age as f32) / half_life).exp2())
        };
        table.add_score(
            "past.recent_similar",
            votes(&|at| fading(at, 300.0) * like_issue[at].powi(2)),
        );
        table.add_score("past.last", votes(&|at| fading(at, 3.0)));
        table.add_score("past.lately", votes(&|at| fading(at, 60.0)));
        self.add_breadth(table, corpus);
        table.add_score("past.similar", votes(&|at| like_issue[at].powi(3)));
        table.add_score("past.closest", votes(&|at| like_issue[at].powi(8)));
        table.add_score("past.similar_title", votes(&|at| like_title[at].powi(4)));
        table.add_score("past.cited", votes(&|at| f32::from(cited.contains(&at))));
        table.add_score("past.latest", votes(&|at| fading(at, 15.0)));
        table.add_score("past.busy", votes(&|at| fading(at, 300.0)));
        table.add_score(
            "past.fixed",
            votes(&|at| fading(at, 300.0) * f32::from(self.leads.is_fix(at))),
        );

        // A file that every commit touches is touched by the similar ones too.
        let busy = votes(&|at| fading(at, 1e6));
        let against_busy = |scores: Vec<f32>| {
            scores.iter().zip(&busy).map(|(score, busy)| score / (2.0 + busy).sqrt()).collect()
        };
        table.add_score(
            "past.particular",
            against_busy(votes(&|at| like_issue[at].powi(4) + like_title[at].powi(4))),
        );
    }

    /// Adds how few other files change along with each, and with any fix in this project.
    fn add_breadth(&self, table: &mut Table, corpus: &Corpus) {
        let (mut alone, mut all) = (vec![0.5; corpus.files.len()], vec![1.5; corpus.files.len()]);
        let (mut narrow, mut fixes) = (1.0, 2.0);
        for (at, rows, part) in self.commits(corpus) {
            for &row in rows {
                (alone[row], all[row]) = (alone[row] + part, all[row] + 1.0);
            }
            if self.leads.is_fix(at) && rows.iter().any(|&row| corpus.sought[row]) {
                (narrow, fixes) = (narrow + part, fixes + 1.0);
            }
        }
        table.add("past.alone", alone.iter().zip(all).map(|(alone, all)| alone / all));
        table.add_constant("past.narrow", narrow / fixes);
    }

    /// For each row, how often it changed together with some rows, each with a weight.
    pub(crate) fn changed_with(&self, corpus: &Corpus, others: &[(usize, f32)]) -> Vec<f32> {
        let mut scores = vec![0.0; corpus.files.len()];
        for &(other, weight) in others {
            let commits = || self.commits(corpus).filter(|(_, rows, _)| rows.contains(&other));
            let vote = weight / (1.0 + commits().count() as f32);
            commits().for_each(|(_, rows, part)| {
                rows.iter().for_each(|&row| scores[row] += vote * part)
            });
        }
        scores
    }

    /// For each two files of the `shortlist`, how often the second changes when the first does.
    pub(super) fn together(&self, corpus: &Corpus, shortlist: &[usize]) -> Relation {
        let size = shortlist.len();
        let (mut changes, mut together) = (vec![1.0; size], vec![0.0; size * size]);
        let places: FxHashMap<_, _> = shortlist.iter().zip(0..).collect();
        for (_, rows, part) in self.commits(corpus) {
            let places = || rows.iter().filter_map(|row| places.get(row).copied());
            for a in places() {
                changes[a] += 1.0;
                places().for_each(|b: usize| together[a * size + b] += part);
            }
        }
        Relation::of("together", size, |a, b| together[a * size + b] / changes[a])
    }
}
