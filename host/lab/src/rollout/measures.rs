//! The scores that rewards are made of.

use std::collections::BTreeMap;

use codegrep::Answer;
use codegrep::tools::Repository;
use serde::Serialize;

use crate::Result;
use crate::eval::{Gold, Overlap, Scores};
use crate::tasks::{Hunk, Task};

/// The default is what no answer earns.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Measures {
    /// Against the target, which has mined files too. All others are against the fix alone.
    pub files_f05: f64,
    pub lines_f05: f64,
    pub file_f1: f64,
    pub module_f1: f64,
    pub function_f1: f64,
}

impl Measures {
    pub(super) fn of(answer: &Answer, task: &Task, repo: &Repository) -> Result<Self> {
        // Running out of a budget is not the answer that no file is relevant.
        if answer.stopped.is_some() && answer.files.is_empty() {
            return Ok(Self::default());
        }
        let mut gold = Gold::stated_by(task);
        let named = gold.locate(repo, task, Some(answer))?;
        let scores = Scores::of(answer, &named, &gold);
        let ranges = answer.files.iter().flat_map(|file| {
            file.spans.iter().map(|span| (file.path.as_str(), [span.start, span.end]))
        });
        let files = answer.files.iter().map(|file| &file.path);
        Ok(Self {
            files_f05: f05(&Overlap::of(files, &task.target_files())),
            lines_f05: f05(&matched_ranges(&ranges.collect::<Vec<_>>(), &gold.hunks)),
            file_f1: scores.f1,
            module_f1: scores.module_f1,
            function_f1: scores.function_f1,
        })
    }
}

/// CodeGrep's F-score, in which two empty sets agree.
fn f05(overlap: &Overlap) -> f64 {
    if overlap.is_of_nothing() { 1.0 } else { overlap.f(0.5) }
}

/// In the answer's order, each range takes the free hunk of its file that it covers most of, if
/// that is half or more.
fn matched_ranges(ranges: &[(&str, Hunk)], gold: &BTreeMap<String, Vec<Hunk>>) -> Overlap {
    let mut free: Vec<(&str, Hunk)> = gold
        .iter()
        .flat_map(|(path, hunks)| hunks.iter().map(|&hunk| (path.as_str(), hunk)))
        .collect();
    let hunks = free.len();
    for &(path, range) in ranges {
        let in_file = free.iter().enumerate().filter(|(_, (of, _))| *of == path);
        let shares = in_file.map(|(index, &(_, hunk))| (index, share_covered(hunk, range)));
        let best = shares.filter(|&(_, share)| share >= 0.5).min_by(|a, b| b.1.total_cmp(&a.1));
        if let Some((index, _)) = best {
            free.remove(index);
        }
    }
    Overlap { right: hunks - free.len(), predicted: ranges.len(), gold: hunks }
}

fn share_covered(hunk: Hunk, by: Hunk) -> f64 {
    // An insertion at the top of a file follows line 0, which no answer can name.
    let [start, end] = hunk.map(|line| f64::from(line.max(1)));
    (end.min(by[1].into()) - start.max(by[0].into()) + 1.0) / (end - start + 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(ranges: &[(&str, Hunk)], hunks: &[Hunk]) -> usize {
        matched_ranges(ranges, &[("a".to_owned(), hunks.to_vec())].into()).right
    }

    #[test]
    fn a_range_must_cover_half_of_a_hunk_in_its_file() {
        assert_eq!(matches(&[("a", [1, 11])], &[[10, 13]]), 1);
        assert_eq!(matches(&[("a", [1, 11])], &[[10, 14]]), 0);
        assert_eq!(matches(&[("a", [20, 30])], &[[10, 13]]), 0);
        assert_eq!(matches(&[("b", [10, 13])], &[[10, 13]]), 0);
        assert_eq!(matches(&[("a", [1, 1])], &[[0, 0]]), 1);
    }

    #[test]
    fn ranges_and_hunks_match_greedily_and_one_to_one() {
        assert_eq!(matches(&[("a", [1, 99])], &[[5, 5], [9, 9]]), 1);
        assert_eq!(matches(&[("a", [1, 9]), ("a", [2, 9])], &[[5, 5]]), 1);
        // The first covers half of 1-4 and all of 6, so it leaves 1-4 to the second.
        assert_eq!(matches(&[("a", [3, 6]), ("a", [1, 2])], &[[1, 4], [6, 6]]), 2);
        assert_eq!(matches(&[("a", [1, 6]), ("a", [1, 2])], &[[1, 4], [6, 6]]), 1);
    }

    #[test]
    fn two_empty_sets_score_one_and_one_empty_set_nothing() {
        let score = |right, predicted, gold| f05(&Overlap { right, predicted, gold });
        assert_eq!([score(0, 0, 0), score(0, 1, 0), score(0, 0, 1)], [1.0, 0.0, 0.0]);
        // 1.25 * 1 * 0.5 / (0.25 * 1 + 0.5), and 1.25 * 0.5 * 1 / (0.25 * 0.5 + 1)
        assert_eq!([score(1, 1, 2), score(1, 2, 1)], [5.0 / 6.0, 5.0 / 9.0]);
    }
}
