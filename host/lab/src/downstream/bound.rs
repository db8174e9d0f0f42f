//! The most that hints could save, from runs that had none.

use std::collections::{BTreeMap, HashMap};

use codegrep::Status;
use serde::Serialize;

use super::{Arm, LeftOut, VERSION};
use crate::bootstrap::{Interval, Resampled, Term};
use crate::eval::Row;
use crate::trajectory::{Run, task_of};
use crate::{Result, input_error};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bound {
    version: u32,
    kind: &'static str,
    pub runs: usize,
    pub rounds: usize,
    /// The runs that viewed a gold file: what a perfect retriever could save.
    pub viewed_gold: Saving,
    /// Those of them for which the answer names a gold file.
    pub answer_named_gold: Saving,
    /// Those of them whose status is `found`, so that the agent would get the hint.
    pub hint_named_gold: Saving,
    /// Runs that would get a hint with no gold file in it.
    pub wrong_hints: usize,
    pub left_out: Vec<LeftOut>,
}

/// The rounds before the first view of a gold file, in some of the runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Saving {
    pub runs: usize,
    pub rounds_before: usize,
    /// Over these runs.
    pub mean_rounds_before: Option<Interval>,
    /// Of the rounds of all runs.
    pub share_of_rounds: Option<Interval>,
}

struct Case {
    rounds: usize,
    rounds_before_gold: Option<usize>,
    names_gold: bool,
    is_found: bool,
}

impl Bound {
    pub fn new(baseline: &Arm, rows: &HashMap<String, Row>) -> Result<Self> {
        let mut left_out = baseline.malformed.clone();
        let mut tasks: BTreeMap<&str, Vec<Case>> = BTreeMap::new();
        for (place, run) in &baseline.runs {
            let why = match task_of(&run.instance_id, rows) {
                None => "is not in the results",
                Some(row) if row.failure.as_ref().is_some_and(|f| f.infrastructure) => {
                    "was never searched; run `eval` again"
                }
                Some(row) => {
                    tasks.entry(&row.instance_id).or_default().push(Case::of(run, row));
                    continue;
                }
            };
            let cause = format!("{} {why}", run.instance_id);
            left_out.push(LeftOut { place: place.clone(), cause });
        }
        if let Some(LeftOut { place, cause }) = left_out.last().filter(|_| tasks.is_empty()) {
            return Err(input_error(format!("no run has a result ({place}: {cause})")));
        }
        let tasks: Vec<_> = tasks.into_values().collect();
        let cases = || tasks.iter().flatten();
        Ok(Self {
            version: VERSION,
            kind: "upper_bound",
            runs: cases().count(),
            rounds: cases().map(|case| case.rounds).sum(),
            viewed_gold: Saving::of(&tasks, |_| true),
            answer_named_gold: Saving::of(&tasks, |case| case.names_gold),
            hint_named_gold: Saving::of(&tasks, |case| case.names_gold && case.is_found),
            wrong_hints: cases().filter(|case| case.is_found && !case.names_gold).count(),
            left_out,
        })
    }
}

impl Case {
    fn of(run: &Run, row: &Row) -> Self {
        let is_gold = |path: &String| row.gold.files.contains(path);
        let mut named = row.answer.iter().flat_map(|answer| &answer.files);
        Self {
            rounds: run.rounds.len(),
            rounds_before_gold: run
                .rounds
                .iter()
                .position(|round| round.viewed.iter().any(is_gold)),
            names_gold: named.any(|file| is_gold(&file.path)),
            is_found: row.answer.as_ref().is_some_and(|answer| answer.status == Status::Found),
        }
    }
}

impl Saving {
    fn of(tasks: &[Vec<Case>], counts: fn(&Case) -> bool) -> Self {
        let (mut runs, mut rounds_before) = (0, 0);
        let (mut means, mut shares) = (Vec::new(), Vec::new());
        for cases in tasks {
            let counted = cases.iter().filter(|case| counts(case));
            let before: Vec<_> = counted.filter_map(|case| case.rounds_before_gold).collect();
            let (saved, all): (usize, usize) =
                (before.iter().sum(), cases.iter().map(|case| case.rounds).sum());
            runs += before.len();
            rounds_before += saved;
            shares.push(Term { amount: saved as f64, per: all as f64 });
            if !before.is_empty() {
                means.push(Term { amount: saved as f64, per: before.len() as f64 });
            }
        }
        Self {
            runs,
            rounds_before,
            mean_rounds_before: Resampled::ratio(&means, 0).interval(),
            share_of_rounds: Resampled::ratio(&shares, 0).interval(),
        }
    }
}
