//! Means over tasks, with bootstrap confidence intervals.

use std::collections::{BTreeMap, BTreeSet};

use codegrep::render::SHOWN_FILES;
use codegrep::{Answer, Span, Status};
use serde::Serialize;

use super::{Failure, Row, Setup};
use crate::bootstrap::{Interval, Resampled, Term};

const VERSION: u32 = 1;

/// A task's value, or `None` if the metric does not apply to it.
type Metric = fn(&Row) -> Option<f64>;

const METRICS: &[(&str, Metric)] = &[
    ("precision", |row| Some(row.scores.precision)),
    ("recall", |row| Some(row.scores.recall)),
    ("f1", |row| Some(row.scores.f1)),
    ("f05", |row| Some(row.scores.f05)),
    ("hit_at_1", |row| Some(hit(row, 1))),
    ("hit_at_3", |row| Some(hit(row, 3))),
    ("hit_at_5", |row| Some(hit(row, 5))),
    ("hit_at_10", |row| Some(hit(row, 10))),
    ("ndcg_at_10", |row| Some(ndcg(row))),
    ("module_f1", |row| Some(row.scores.module_f1)),
    ("function_f1", |row| Some(row.scores.function_f1)),
    ("reward", |row| Some(row.scores.reward)),
    ("found", |row| Some(is_found(row).into())),
    ("found_hit_at_1", |row| is_found(row).then(|| hit(row, 1))),
    ("shows_file", |row| Some(shown(row).any(|(path, _)| row.gold.files.contains(path)).into())),
    ("shows_function", |row| Some(shown(row).any(|it| is_on_function(row, it)).into())),
    ("no_model", |row| Some(used_no_model(row).into())),
    ("no_model_precision", |row| used_no_model(row).then_some(row.scores.precision)),
    ("turns", |row| Some(row.answer.as_ref()?.usage.turns.into())),
    ("calls", |row| Some(row.answer.as_ref()?.usage.calls.into())),
    ("model_calls", |row| Some(row.answer.as_ref()?.usage.model_calls.into())),
    ("tokens", |row| row.answer.as_ref().map(tokens)),
    ("latency_ms", |row| Some(row.answer.as_ref()?.usage.elapsed_ms as f64)),
];

fn hit(row: &Row, within: usize) -> f64 {
    row.scores.rank.is_some_and(|rank| rank <= within).into()
}

/// Of the first ten files and alternatives, where gold and secondary files count alike.
fn ndcg(row: &Row) -> f64 {
    let right: BTreeSet<_> = row.gold.files.iter().chain(&row.gold.secondary_files).collect();
    let gains = || (2..12).map(|place| 1.0 / f64::from(place).log2());
    let ranking = row.answer.iter().flat_map(|answer| {
        let files = answer.files.iter().map(|file| &file.path);
        files.chain(answer.alternatives.iter().map(|file| &file.path))
    });
    let found = gains().zip(ranking).filter(|(_, path)| right.contains(path));
    found.fold(0.0, |sum, (gain, _)| sum + gain) / gains().take(right.len().max(1)).sum::<f64>()
}

/// The line ranges that an agent is shown.
fn shown(row: &Row) -> impl Iterator<Item = (&String, &Span)> {
    row.answer.iter().filter(|answer| !answer.files.is_empty()).flat_map(|answer| {
        let files = answer.files.iter().map(|it| (&it.path, &it.spans));
        let all = files.chain(answer.alternatives.iter().map(|it| (&it.path, &it.spans)));
        let listed = all.take(SHOWN_FILES.max(answer.files.len()));
        listed.flat_map(|(path, spans)| spans.iter().map(move |span| (path, span)))
    })
}

fn is_on_function(row: &Row, (path, span): (&String, &Span)) -> bool {
    let mut functions = row.gold.items.functions.iter();
    functions.any(|it| it.path == *path && it.start <= span.end && span.start <= it.end)
}

fn is_found(row: &Row) -> bool {
    row.answer.as_ref().is_some_and(|answer| answer.status == Status::Found)
}

fn used_no_model(row: &Row) -> bool {
    row.answer.as_ref().is_some_and(|answer| tokens(answer) == 0.0)
}

fn tokens(answer: &Answer) -> f64 {
    f64::from(answer.usage.prompt_tokens) + f64::from(answer.usage.completion_tokens)
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    version: u32,
    #[serde(flatten)]
    pub setup: Setup,
    pub overall: Group,
    pub by_repository: BTreeMap<String, Group>,
    pub by_language: BTreeMap<String, Group>,
    pub failures: Vec<FailedTask>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FailedTask {
    pub instance_id: String,
    #[serde(flatten)]
    pub failure: Failure,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Group {
    pub tasks: usize,
    pub failed: usize,
    /// A metric that applies to none of the tasks is `None`.
    #[serde(serialize_with = "crate::as_map")]
    pub metrics: Vec<(&'static str, Option<Estimate>)>,
}

/// A mean over `tasks` tasks, and its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
    pub tasks: usize,
}

impl Report {
    /// The same rows give the same report, in whatever order they come.
    pub fn new(setup: Setup, mut rows: Vec<&Row>) -> Self {
        rows.sort_by_key(|row| &row.instance_id);
        let by = |key: fn(&Row) -> &str| {
            let mut groups: BTreeMap<&str, Vec<&Row>> = BTreeMap::new();
            for row in &rows {
                groups.entry(key(row)).or_default().push(row);
            }
            groups.into_iter().map(|(name, rows)| (name.to_owned(), Group::of(&rows))).collect()
        };
        let failed = |row: &&Row| {
            Some(FailedTask { failure: row.failure.clone()?, instance_id: row.instance_id.clone() })
        };
        Self {
            version: VERSION,
            setup,
            overall: Group::of(&rows),
            by_repository: by(|row| &row.repo),
            by_language: by(|row| &row.language),
            failures: rows.iter().filter_map(failed).collect(),
        }
    }
}

impl Group {
    fn of(rows: &[&Row]) -> Self {
        let estimate = |metric: Metric| {
            Estimate::of(&rows.iter().filter_map(|row| metric(row)).collect::<Vec<_>>())
        };
        let mut metrics: Vec<_> = METRICS.iter().map(|&(name, it)| (name, estimate(it))).collect();
        let lengths = rows.iter().filter_map(|row| row.scores.text_tokens).collect();
        metrics.push(("median_text_tokens", Estimate::median(lengths)));
        Self {
            tasks: rows.len(),
            failed: rows.iter().filter(|row| row.failure.is_some()).count(),
            metrics,
        }
    }

    pub fn metric(&self, name: &str) -> Option<Estimate> {
        self.metrics.iter().find(|(known, _)| *known == name)?.1
    }
}

impl Estimate {
    /// The median in place of the mean. Its interval is between two ranks.
    fn median(mut values: Vec<u32>) -> Option<Self> {
        values.sort_unstable();
        let (last, reach) = (values.len().checked_sub(1)?, (values.len() as f64).sqrt() as usize);
        let at = |rank: usize| f64::from(values[rank.min(last)]);
        let (below, above) = (last / 2, last.div_ceil(2));
        let (low, high) = (at(below.saturating_sub(reach)), at(above + reach));
        Some(Self { mean: at(below).midpoint(at(above)), low, high, tasks: values.len() })
    }

    fn of(values: &[f64]) -> Option<Self> {
        let terms: Vec<_> = values.iter().map(|&amount| Term { amount, per: 1.0 }).collect();
        let Interval { value, low, high, tasks } = Resampled::ratio(&terms, 0).interval()?;
        Some(Self { mean: value, low: low.unwrap_or(value), high: high.unwrap_or(value), tasks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_of_a_share_is_close_to_the_normal_one() {
        let values: Vec<f64> = (0..400).map(|task| f64::from(task % 2)).collect();
        let estimate = Estimate::of(&values).unwrap();
        // 0.5 ± 1.96 · √(0.25 / 400)
        assert_eq!((estimate.mean, estimate.tasks), (0.5, 400));
        assert!((estimate.low - 0.451).abs() < 0.01, "{estimate:?}");
        assert!((estimate.high - 0.549).abs() < 0.01, "{estimate:?}");
        assert_eq!(Estimate::of(&values), Some(estimate));
        assert_eq!(Estimate::of(&[]), None);
    }
}
