//! A report as text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use codegrep::support::text::one_line;
use codegrep_lab::eval::{Estimate, Group, Report};

/// Each metric's key, its label, and the decimals that it is worth.
const OVERALL: &[(&str, &str, usize)] = &[
    ("precision", "file precision", 3),
    ("recall", "file recall", 3),
    ("f1", "file F1", 3),
    ("f05", "file F0.5", 3),
    ("hit_at_1", "hit@1", 3),
    ("hit_at_3", "hit@3", 3),
    ("hit_at_5", "hit@5", 3),
    ("hit_at_10", "hit@10", 3),
    ("ndcg_at_10", "NDCG@10", 3),
    ("module_f1", "module F1", 3),
    ("function_f1", "function F1", 3),
    ("reward", "CodeScout reward", 3),
    ("found", "status found", 3),
    ("found_hit_at_1", "  hit@1 of those", 3),
    ("shows_file", "MCP text: gold file", 3),
    ("shows_function", "  gold function", 3),
    ("median_text_tokens", "  tokens, median", 0),
    ("no_model", "no model call", 3),
    ("no_model_precision", "  precision of those", 3),
    ("turns", "turns", 1),
    ("calls", "calls", 1),
    ("model_calls", "model calls", 2),
    ("tokens", "tokens", 0),
    ("latency_ms", "latency, ms", 0),
];

/// What each repository and language shows after its F1.
const BY_GROUP: &[(&str, &str, usize)] = &[
    ("precision", "prec.", 3),
    ("recall", "recall", 3),
    ("f05", "F0.5", 3),
    ("hit_at_1", "hit@1", 3),
    ("hit_at_5", "hit@5", 3),
    ("ndcg_at_10", "NDCG", 3),
    ("module_f1", "module", 3),
    ("function_f1", "func.", 3),
    ("found", "found", 3),
    ("latency_ms", "ms", 0),
];

pub(super) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let (policy, overall) = (&report.setup.policy, &report.overall);
    writeln!(out, "{} ({:.19})", excerpt(&policy.name), policy.digest)?;
    writeln!(out, "tasks: {}, failed: {}", overall.tasks, overall.failed)?;

    let mut rows = vec![["metric", "mean", "95% interval"].map(String::from).to_vec()];
    rows.extend(OVERALL.iter().map(|&(key, label, decimals)| {
        let estimate = overall.metric(key);
        vec![label.to_owned(), mean(estimate, decimals), interval(estimate, decimals)]
    }));
    write_columns(out, &rows)?;
    write_columns(out, &group_rows("repository", &report.by_repository))?;
    write_columns(out, &group_rows("language", &report.by_language))?;

    if !report.failures.is_empty() {
        writeln!(out, "\nFailed, and scored 0:")?;
    }
    for task in &report.failures {
        let (id, cause) = (excerpt(&task.instance_id), excerpt(&task.failure.message));
        writeln!(out, "  {id}: {cause}")?;
    }
    Ok(())
}

fn group_rows(title: &str, groups: &BTreeMap<String, Group>) -> Vec<Vec<String>> {
    let labels = BY_GROUP.iter().map(|&(_, label, _)| label);
    let header = [title, "tasks", "F1", "95% interval"].into_iter().chain(labels);
    let row = |(name, group): (&String, &Group)| {
        let f1 = group.metric("f1");
        let others = BY_GROUP.iter().map(|&(key, _, decimals)| mean(group.metric(key), decimals));
        let first = [excerpt(name), group.tasks.to_string(), mean(f1, 3), interval(f1, 3)];
        first.into_iter().chain(others).collect()
    };
    [header.map(String::from).collect()].into_iter().chain(groups.iter().map(row)).collect()
}

fn mean(estimate: Option<Estimate>, decimals: usize) -> String {
    estimate.map_or("-".into(), |Estimate { mean, .. }| format!("{mean:.decimals$}"))
}

fn interval(estimate: Option<Estimate>, decimals: usize) -> String {
    estimate.map_or("-".into(), |Estimate { low, high, .. }| {
        format!("{low:.decimals$}-{high:.decimals$}")
    })
}

/// After an empty line: the first column to the left, and the others to the right.
pub(crate) fn write_columns(out: &mut impl Write, rows: &[Vec<String>]) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    writeln!(out)?;
    for row in rows {
        write!(out, "{:<1$}", row[0], widths[0])?;
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            write!(out, "  {cell:>width$}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Text from a task file or a policy, which must neither forge a line nor flood the report.
pub(crate) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 500;
    one_line(text).chars().take(MAX_CHARS).collect()
}
