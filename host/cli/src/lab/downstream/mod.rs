//! `eval downstream`: what hints do for a coding agent.

mod table;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use codegrep_lab::downstream::{Arm, Bound, Comparison, Retriever};
use codegrep_lab::eval::Results;

use crate::exit::Exit;

pub(crate) const EXAMPLES: &str = "\
Examples:
  codegrep eval downstream --baseline plain.jsonl --hinted hinted.jsonl --results rank.jsonl
  codegrep eval downstream --baseline plain.jsonl --results rank.jsonl    # an upper bound";

#[derive(clap::Args)]
pub(crate) struct DownstreamArgs {
    /// The agent's runs without hints: JSON Lines or Parquet
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    baseline: Vec<PathBuf>,

    /// Its runs with hints. Without them, only an upper bound is reported
    #[arg(long, value_name = "FILE", num_args = 1..)]
    hinted: Vec<PathBuf>,

    /// The retriever's answers and tokens, as `eval --results` wrote them
    #[arg(long, value_name = "FILE", required_unless_present = "hinted")]
    results: Option<PathBuf>,

    /// SWE-bench's report on the baseline, if its rows do not say which were resolved
    #[arg(long, value_name = "FILE", requires = "hinted")]
    baseline_report: Option<PathBuf>,

    /// The same for the hinted runs
    #[arg(long, value_name = "FILE", requires = "hinted")]
    hinted_report: Option<PathBuf>,

    /// What a million of the retriever's tokens cost [default: 0]
    #[arg(long, value_name = "PRICE", value_parser = price, requires_all = ["hinted", "results"])]
    retriever_price: Option<f64>,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl DownstreamArgs {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let results = self.results.as_deref().map(Results::read).transpose()?;
        let rows = results.as_ref().map(Results::rows);
        let baseline = Arm::read(&self.baseline, self.baseline_report.as_deref())?;
        let mut out = io::stdout().lock();
        if self.hinted.is_empty() {
            let bound = Bound::new(&baseline, rows.context("the bound needs --results")?)?;
            if self.json {
                writeln!(out, "{}", serde_json::to_string_pretty(&bound)?)?;
            } else {
                table::write_bound(&mut out, &bound)?;
            }
            return Ok(Exit::Results);
        }
        let hinted = Arm::read(&self.hinted, self.hinted_report.as_deref())?;
        let retriever =
            rows.map(|rows| Retriever { rows, price: self.retriever_price.unwrap_or(0.0) });
        let comparison = Comparison::new(&baseline, &hinted, retriever.as_ref())?;
        if self.json {
            writeln!(out, "{}", serde_json::to_string_pretty(&comparison)?)?;
        } else {
            table::write_comparison(&mut out, &comparison)?;
        }
        Ok(Exit::Results)
    }
}

fn price(text: &str) -> anyhow::Result<f64> {
    let price = text.parse::<f64>().ok().filter(|price| price.is_finite() && *price >= 0.0);
    price.context("expected a number, 0 or more")
}
