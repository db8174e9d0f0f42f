//! `mine`: training labels from a coding agent's trajectories.

mod judge;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{bail, ensure};
use codegrep_lab::mine::{Mined, Outcome, RowCounts, VerdictCounts, mine};
use codegrep_lab::tasks;
use codegrep_lab::trajectory::Trajectories;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::runtime::Runtime;

use crate::exit::{Exit, note};
use crate::lab::eval::table::excerpt;
use judge::JudgeArgs;

const EXAMPLES: &str = "\
Examples:
  codegrep mine runs.jsonl --tasks tasks.jsonl > mined.jsonl
  codegrep mine runs.parquet --tasks tasks.parquet --judge http://127.0.0.1:8000/v1 > mined.jsonl";

/// A task file may cover a small part of a corpus, so not every run without a task is named.
const NAMED_WITHOUT_TASK: usize = 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Label tasks with the files that a coding agent's runs dwelt on
    #[command(after_help = EXAMPLES)]
    Mine(Box<MineArgs>),
}

#[derive(clap::Args)]
pub(crate) struct MineArgs {
    /// OpenHands runs: JSON Lines or Parquet, or - for standard input
    #[arg(required = true)]
    trajectories: Vec<PathBuf>,

    /// The tasks that the runs were on, as for `eval`; may be repeated
    #[arg(long, value_name = "FILE", required = true)]
    tasks: Vec<PathBuf>,

    #[command(flatten)]
    judge: JudgeArgs,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let Command::Mine(args) = self;
        let trajectories = Trajectories::open(&args.trajectories)?;
        let tasks = tasks::load(&args.tasks)?;
        let runtime = Runtime::new()?;
        let judge = runtime.block_on(args.judge.load())?;
        let mined = runtime.block_on(mine(tasks, trajectories, judge.as_ref(), progress()))?;

        let mut out = BufWriter::new(io::stdout().lock());
        for task in &mined.tasks {
            writeln!(out, "{}", serde_json::to_string(task)?)?;
        }
        out.flush()?;
        note_summary(&mined, judge.is_some());
        ensure!(mined.rows.total > mined.rows.malformed, "no row is a trajectory");
        if let Some((id, error)) = mined.unfinished.first() {
            bail!(
                "left out {} task(s) on which the judge failed, such as {id}: {error}. The same \
                 command asks only for the missing verdicts",
                mined.unfinished.len()
            );
        }
        Ok(Exit::with_results(!mined.tasks.is_empty()))
    }
}

/// Names the rows that are left out, under a counter if standard error is a terminal.
fn progress() -> impl FnMut(Outcome) {
    let style = ProgressStyle::with_template("{human_pos} trajectories, {elapsed}");
    let counter = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let mut without_task = 0;
    move |outcome| {
        counter.inc(1);
        let message = match outcome {
            Outcome::Read => return,
            Outcome::Malformed { place, cause } => format!("{place}: malformed: {cause}"),
            Outcome::WithoutTask { place, instance_id } => {
                without_task += 1;
                if without_task > NAMED_WITHOUT_TASK {
                    return;
                }
                format!("{place}: no task has the id {instance_id}")
            }
        };
        counter.suspend(|| note(excerpt(&message)));
    }
}

fn note_summary(mined: &Mined, was_judged: bool) {
    let RowCounts { total, malformed, without_task, viewed_files, readings } = mined.rows;
    note(format_args!("read {total} row(s): {malformed} malformed, {without_task} without a task"));
    note(format_args!("{viewed_files} viewed file(s), {readings} with enough reasoning"));
    if was_judged {
        let VerdictCounts { relevant, not_relevant, unclear, cached } = mined.verdicts;
        note(format_args!(
            "judge: {relevant} relevant, {not_relevant} not relevant, {unclear} unclear and kept \
             ({cached} from the cache); the labels are model-labelled"
        ));
    } else {
        note("judge: skipped, as there is no --judge; the labels are unjudged");
    }
    let tasks = || mined.tasks.iter().map(|mined| &mined.task);
    let files: usize = tasks().flat_map(|task| &task.mined_files).map(|files| files.len()).sum();
    let added: usize = tasks().map(|task| task.target_files().len() - task.gold_files.len()).sum();
    let median = mined.median_tokens.map(|tokens| format!("; median reasoning {tokens} tokens"));
    note(format_args!(
        "{} task(s) with {files} mined file(s), of which {added} add to a target{}",
        mined.tasks.len(),
        median.unwrap_or_default()
    ));
}
