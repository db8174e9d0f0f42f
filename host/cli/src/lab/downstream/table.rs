//! The downstream reports as text.

use std::io::{self, Write};

use codegrep_lab::downstream::{Bound, Comparison, Interval, LeftOut, Saving, Section};

use crate::lab::eval::table::{excerpt, write_columns};

/// The JSON has all of them.
const SHOWN_LEFT_OUT: usize = 20;

pub(super) fn write_comparison(out: &mut impl Write, report: &Comparison) -> io::Result<()> {
    let Comparison { pooled, paired, gained, lost, .. } = report;
    let (baseline, hinted) = (pooled.baseline_tasks, pooled.hinted_tasks);
    writeln!(out, "Pooled: {baseline} task(s) without hints, {hinted} with. Intervals are 95%.")?;
    write_section(out, pooled)?;
    let both = paired.hinted_tasks;
    writeln!(out, "\nPaired: {both} task(s) in both. Hints gained {gained} and lost {lost}.")?;
    if both > 0 {
        write_section(out, paired)?;
    }
    if report.retriever_counted {
        writeln!(out, "\nThe hinted runs' tokens include the retriever's.")?;
    } else {
        writeln!(out, "\nThe retriever's tokens are not counted; give --results.")?;
    }
    if report.estimated_runs > 0 {
        let runs = report.estimated_runs;
        writeln!(out, "{runs} run(s) recorded no usage, so their tokens are estimated.")?;
    }
    write_left_out(out, &report.left_out)
}

fn write_section(out: &mut impl Write, section: &Section) -> io::Result<()> {
    let mut rows = vec![["metric", "baseline", "hinted", "difference"].map(String::from).to_vec()];
    rows.extend(section.metrics.iter().map(|(name, contrast)| {
        let decimals = match name {
            _ if name.contains("tokens") => 0,
            _ if name.contains("rounds") => 1,
            _ => 3,
        };
        let figures = [contrast.baseline, contrast.hinted, contrast.difference];
        let cells = figures.map(|figure| cell(figure, decimals));
        [name.replace('_', " ")].into_iter().chain(cells).collect()
    }));
    write_columns(out, &rows)
}

pub(super) fn write_bound(out: &mut impl Write, bound: &Bound) -> io::Result<()> {
    writeln!(out, "This is an upper bound, not a saving: no run had a hint. Intervals are 95%.")?;
    writeln!(out, "runs: {}, rounds: {}", bound.runs, bound.rounds)?;
    let header = ["before the first view of a gold file", "runs", "rounds", "mean", "share of all"];
    let row = |label: &str, saving: &Saving| {
        vec![
            label.to_owned(),
            saving.runs.to_string(),
            saving.rounds_before.to_string(),
            cell(saving.mean_rounds_before, 1),
            cell(saving.share_of_rounds, 3),
        ]
    };
    let rows = [
        header.map(String::from).to_vec(),
        row("the agent viewed one", &bound.viewed_gold),
        row("  and the answer named one", &bound.answer_named_gold),
        row("    with the status found", &bound.hint_named_gold),
    ];
    write_columns(out, &rows)?;
    let never = bound.runs - bound.viewed_gold.runs;
    writeln!(out, "\n{never} run(s) never viewed a gold file, and count as 0.")?;
    writeln!(out, "{} run(s) would get a wrong hint, whose cost is unknown.", bound.wrong_hints)?;
    write_left_out(out, &bound.left_out)
}

fn cell(figure: Option<Interval>, decimals: usize) -> String {
    match figure {
        Some(Interval { value, low: Some(low), high: Some(high), .. }) => {
            format!("{value:.decimals$} [{low:.decimals$}, {high:.decimals$}]")
        }
        Some(Interval { value, .. }) => format!("{value:.decimals$}"),
        None => "-".into(),
    }
}

fn write_left_out(out: &mut impl Write, rows: &[LeftOut]) -> io::Result<()> {
    if !rows.is_empty() {
        writeln!(out, "\n{} row(s) left out:", rows.len())?;
    }
    for LeftOut { place, cause } in rows.iter().take(SHOWN_LEFT_OUT) {
        writeln!(out, "  {}: {}", excerpt(place), excerpt(cause))?;
    }
    if rows.len() > SHOWN_LEFT_OUT {
        writeln!(out, "  ... --json lists them all")?;
    }
    Ok(())
}
