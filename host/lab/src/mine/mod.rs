//! Code Agent Trajectory Mining (CATM): labels a task with the files that agents dwelt on.
//!
//! The three stages are `reading`, `judge` and `weights`. Only a length is kept of each reading,
//! so memory grows with the labels and not with the trajectories.

mod judge;
mod reading;
mod verdicts;
mod weights;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use codegrep::{CallError, Error, ErrorKind};
use futures::{StreamExt, stream};
use serde::Serialize;

pub use judge::Judge;
use reading::Reading;
use verdicts::Verdict;

use crate::Result;
use crate::tasks::Task;
use crate::trajectory::{Entry, Trajectories, task_of};

/// So many failures in a row mean that the judge is gone, not that a prompt is awkward.
const MAX_FAILURES_IN_A_ROW: usize = 16;

/// A line of the output.
#[derive(Debug, Serialize)]
pub struct MinedTask {
    #[serde(flatten)]
    pub task: Task,
    mined_labels: &'static str,
}

#[derive(Debug)]
pub struct Mined {
    /// Those that had a run, in the task file's order.
    pub tasks: Vec<MinedTask>,
    pub rows: RowCounts,
    pub verdicts: VerdictCounts,
    /// Tasks that were left out because the judge failed on one of their readings.
    pub unfinished: Vec<(String, CallError)>,
    pub median_tokens: Option<f64>,
}

#[derive(Debug, Default)]
pub struct RowCounts {
    pub total: usize,
    pub malformed: usize,
    pub without_task: usize,
    /// Each counts once for every run that viewed it.
    pub viewed_files: usize,
    pub readings: usize,
}

#[derive(Debug, Default)]
pub struct VerdictCounts {
    pub relevant: usize,
    pub not_relevant: usize,
    pub unclear: usize,
    /// How many of those three were in the cache.
    pub cached: usize,
}

/// What became of a row.
#[derive(Debug)]
pub enum Outcome<'a> {
    Read,
    Malformed { place: &'a str, cause: &'a str },
    WithoutTask { place: &'a str, instance_id: &'a str },
}

/// Without a `judge`, the second stage is skipped.
pub async fn mine(
    tasks: Vec<Task>,
    trajectories: Trajectories,
    judge: Option<&Judge>,
    mut on_row: impl FnMut(Outcome),
) -> Result<Mined> {
    let mut rows = Rows::new(&tasks);
    let readings = trajectories.flat_map(|entry| match entry {
        Ok(entry) => rows.readings(entry, &mut on_row).into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    let mut kept = keep(&tasks, readings, judge).await?;
    let Rows { counts, with_runs, .. } = rows;

    kept.longest.retain(|(task, _), _| !kept.failed.contains_key(task));
    let lengths: Vec<_> = kept.longest.values().copied().collect();
    let mut files: HashMap<usize, BTreeMap<String, f64>> = HashMap::new();
    for ((task, path), weight) in kept.longest.into_keys().zip(weights::of(&lengths)) {
        files.entry(task).or_default().insert(path, weight);
    }
    let mined_labels = if judge.is_some() { "model-labelled" } else { "unjudged" };
    let (mut mined, mut unfinished) = (Vec::new(), Vec::new());
    for (index, mut task) in tasks.into_iter().enumerate() {
        if let Some(error) = kept.failed.remove(&index) {
            unfinished.push((task.instance_id, error));
        } else if with_runs.contains(&index) {
            task.mined_files = Some(files.remove(&index).unwrap_or_default());
            mined.push(MinedTask { task, mined_labels });
        }
    }
    let median_tokens = weights::median(&lengths);
    Ok(Mined { tasks: mined, rows: counts, verdicts: kept.verdicts, unfinished, median_tokens })
}

/// Joins rows to tasks, which are known by their position.
struct Rows<'a> {
    tasks: &'a [Task],
    positions: HashMap<String, usize>,
    with_runs: BTreeSet<usize>,
    counts: RowCounts,
}

impl<'a> Rows<'a> {
    fn new(tasks: &'a [Task]) -> Self {
        let positions = tasks.iter().map(|task| task.instance_id.clone()).zip(0..).collect();
        Self { tasks, positions, with_runs: BTreeSet::new(), counts: RowCounts::default() }
    }

    fn readings(&mut self, entry: Entry, mut on_row: impl FnMut(Outcome)) -> Vec<(usize, Reading)> {
        self.counts.total += 1;
        let place = &entry.place;
        let run = match &entry.run {
            Ok(run) => run,
            Err(cause) => {
                self.counts.malformed += 1;
                on_row(Outcome::Malformed { place, cause });
                return Vec::new();
            }
        };
        let Some(&task) = task_of(&run.instance_id, &self.positions) else {
            self.counts.without_task += 1;
            on_row(Outcome::WithoutTask { place, instance_id: &run.instance_id });
            return Vec::new();
        };
        on_row(Outcome::Read);
        self.with_runs.insert(task);
        let mut readings = Reading::all_in(run, &self.tasks[task]);
        self.counts.viewed_files += readings.len();
        readings.retain(Reading::is_long_enough);
        self.counts.readings += readings.len();
        readings.into_iter().map(|reading| (task, reading)).collect()
    }
}

#[derive(Default)]
struct Kept {
    /// The tokens of the longest reading that the judge let pass, by task and path.
    longest: BTreeMap<(usize, String), usize>,
    failed: HashMap<usize, CallError>,
    verdicts: VerdictCounts,
}

async fn keep(
    tasks: &[Task],
    readings: impl Iterator<Item = Result<(usize, Reading)>>,
    judge: Option<&Judge>,
) -> Result<Kept> {
    let judged = stream::iter(readings).map(|reading| async move {
        let (task, reading) = reading?;
        let ruling = match judge {
            Some(judge) => Some(judge.rule(&tasks[task].problem_statement, &reading).await?),
            None => None,
        };
        Ok::<_, Error>((task, reading, ruling))
    });
    let mut judged = judged.buffered(judge.map_or(1, Judge::jobs));
    let (mut kept, mut failures_in_a_row) = (Kept::default(), 0);
    while let Some(next) = judged.next().await {
        let (task, reading, ruling) = next?;
        match ruling.transpose() {
            Ok(ruling) => {
                failures_in_a_row = 0;
                if ruling.is_none_or(|ruling| kept.verdicts.pass(ruling)) {
                    let longest = kept.longest.entry((task, reading.path)).or_default();
                    *longest = reading.tokens.max(*longest);
                }
            }
            Err(error) => {
                failures_in_a_row += 1;
                if failures_in_a_row == MAX_FAILURES_IN_A_ROW {
                    let message = format!(
                        "the judge failed {failures_in_a_row} times in a row: {error}. Its earlier \
                         verdicts are cached, so the same command resumes"
                    );
                    return Err(Error::new(ErrorKind::Model, message));
                }
                kept.failed.insert(task, error);
            }
        }
    }
    Ok(kept)
}

impl VerdictCounts {
    /// Counts a ruling, and says whether its reading stays.
    fn pass(&mut self, judge::Ruling { verdict, cached }: judge::Ruling) -> bool {
        self.cached += usize::from(cached);
        *match verdict {
            Verdict::Relevant => &mut self.relevant,
            Verdict::NotRelevant => &mut self.not_relevant,
            Verdict::Unclear => &mut self.unclear,
        } += 1;
        verdict != Verdict::NotRelevant
    }
}
