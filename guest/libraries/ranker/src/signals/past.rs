//! What earlier commits say: where similar changes went, and where work is going on.

use codegrep_guest::history::{Change, Commit};
use codegrep_guest::paths;
use rustc_hash::FxHashMap;

use crate::bm25::{rarity, saturated};
use crate::corpus::Corpus;
use crate::forms::distinct;
use crate::issue::Issue;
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
    /// For each commit, whether its message speaks of a fix.
    fixes: Vec<bool>,
}

impl Leads {
    pub(crate) fn new(commits: &[Commit], issue: &Issue, vocabulary: &Vocabulary) -> Self {
        let mut holders = vec![0.0; vocabulary.terms.len()];
        let messages: Vec<_> = (commits.iter())
            .map(|commit| {
                let (terms, length) = vocabulary.forms.read(&commit.message);
                let terms = distinct(terms);
                terms.iter().for_each(|&term| holders[term] += 1.0);
                (terms, length as f32)
            })
            .collect();
        let total = commits.len() as f32;
        let mean_length = (messages.iter().map(|(_, length)| length).sum::<f32>() / total).max(1.0);
        let likeness = |weight: Measure| -> Vec<f32> {
            let worth: Vec<_> = (vocabulary.terms.iter().zip(&holders))
                .map(|(term, &holders)| weight(term) * rarity(holders, total))
                .collect();
            let scores = messages.iter().map(|(terms, length)| {
                terms.iter().map(|&term| worth[term]).sum::<f32>()
                    * saturated(1.0, length / mean_length, 0.5)
            });
            let scores: Vec<_> = scores.collect();
            let best = scores.iter().copied().fold(1e-3, f32::max);
            scores.into_iter().map(|score| score / best).collect()
        };
        let like_issue = likeness(Term::weight);
        let like_title = likeness(Term::in_title);

        let all = || 0..commits.len();
        let is_cited = |&at: &usize| {
            issue.mentions.citations.iter().any(|citation| cites(citation, &commits[at]))
        };
        let cited: Vec<_> = all().filter(is_cited).take(CITED_COMMITS).collect();
        let recent: Vec<_> = all().filter(|&at| !commits[at].merge).take(RECENT_COMMITS).collect();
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
        let mut fixes = vec![false; commits.len()];
        recent.iter().for_each(|&at| fixes[at] = is_fix(&commits[at].message));
        Self { positions, like_issue, like_title, cited, recent, fixes }
    }
}

fn is_fix(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    ["fix", "bug", "close", "resolve"].iter().any(|word| message.contains(word))
        && !message.contains("typo")
}

fn cites(citation: &str, commit: &Commit) -> bool {
    if !citation.starts_with('#') {
        return commit.id.starts_with(citation);
    }
    let mut found = commit.message.match_indices(citation);
    found.any(|(at, _)| {
        !commit.message[at + citation.len()..].starts_with(|c: char| c.is_ascii_digit())
    })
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

    pub(crate) fn add(&self, table: &mut Table, corpus: &Corpus, tests: &[(usize, f32)]) {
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
        table.add_score("past.similar", votes(&|at| like_issue[at].powi(3)));
        table.add_score("past.closest", votes(&|at| like_issue[at].powi(8)));
        table.add_score("past.similar_title", votes(&|at| like_title[at].powi(4)));
        table.add_score("past.cited", votes(&|at| f32::from(cited.contains(&at))));
        table.add_score("past.latest", votes(&|at| fading(at, 15.0)));
        table.add_score("past.busy", votes(&|at| fading(at, 300.0)));
        table.add_score(
            "past.fixed",
            votes(&|at| fading(at, 300.0) * f32::from(self.leads.fixes[at])),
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

        let mut with_tests = vec![0.0; corpus.files.len()];
        for &(test, weight) in tests {
            let commits = || self.commits(corpus).filter(|(_, rows, _)| rows.contains(&test));
            let vote = weight / (1.0 + commits().count() as f32);
            commits().for_each(|(_, rows, part)| {
                rows.iter().for_each(|&row| with_tests[row] += vote * part)
            });
        }
        table.add_score("past.with_tests", with_tests);
    }

    /// Adds, for the `shortlist`, how often each file changes together with the likely others.
    pub(crate) fn add_together(
        &self,
        table: &mut Table,
        corpus: &Corpus,
        shortlist: &[usize],
        shares: &[f32],
    ) {
        let places: FxHashMap<_, _> =
            shortlist.iter().enumerate().map(|(place, &row)| (row, place)).collect();
        let commits: Vec<(Vec<usize>, f32)> = (self.commits(corpus))
            .map(|(_, rows, part)| {
                (rows.iter().filter_map(|row| places.get(row).copied()).collect(), part)
            })
            .collect();
        let mut changes = vec![1.0; shortlist.len()];
        commits.iter().flat_map(|(places, _)| places).for_each(|&place| changes[place] += 1.0);
        let mut together = vec![0.0; shortlist.len()];
        for (places, part) in &commits {
            for &place in places {
                let others = places.iter().filter(|&&other| other != place);
                together[place] +=
                    others.map(|&other| part * shares[other] / changes[other]).sum::<f32>();
            }
        }
        table.add("past.together", together.into_iter().map(f32::sqrt));
    }
}
