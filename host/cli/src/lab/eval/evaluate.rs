use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use anyhow::bail;
use codegrep::{Event, Source, render};
use codegrep_lab::eval::{Attempt, Evaluation, Record, Report, Results, Row, Setup};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::table;
use crate::exit::{Exit, note};
use crate::find::search::{Search, SearchArgs};
use crate::lab::task_args::TaskArgs;

pub(super) const EXAMPLES: &str = "\
Examples:
  codegrep eval tasks.jsonl --source ~/clones --results rank.jsonl
  codegrep eval tasks.parquet --policy bm25 --max-tasks 50 --json";

#[derive(clap::Args)]
pub(crate) struct EvalArgs {
    #[command(flatten)]
    tasks: TaskArgs,

    /// Append each task's result to this file, and skip the tasks that it already holds
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,

    /// Tasks to run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    search: SearchArgs,
}

impl EvalArgs {
    pub(super) fn run(mut self) -> anyhow::Result<Exit> {
        let engine = self.search.for_tasks()?;
        let (tasks, clones) = self.tasks.open()?;
        let runtime = Runtime::new()?;
        let search = runtime.block_on(self.search.resolve())?;
        let setup = setup(&search);
        let results = self.results.map(|path| Results::open(&path, &setup));
        let mut results = results.transpose()?.unwrap_or_default();

        let done = tasks.iter().filter(|task| results.is_done(task)).count();
        if done > 0 {
            note(format_args!("resuming: {done} of {} tasks are done", tasks.len()));
        }
        let cores = || thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let evaluation = Evaluation {
            clones: &clones,
            engine: &engine,
            jobs: self.jobs.unwrap_or_else(cores),
            search: &|issue, base| runtime.block_on(attempt(&search, issue, base)),
        };
        evaluation.run(&tasks, &mut results, progress(tasks.len() - done))?;

        let rows: Vec<_> = tasks.iter().filter_map(|task| results.row(task)).collect();
        note_warnings(&rows);
        let report = Report::new(setup, rows);
        let mut out = io::stdout().lock();
        if self.json {
            serde_json::to_writer_pretty(&mut out, &report)?;
            writeln!(out)?;
        } else {
            table::write(&mut out, &report)?;
        }
        let unrun = report.failures.iter().filter(|task| task.failure.infrastructure);
        if unrun.count() == tasks.len() {
            bail!("no task could be run: {}", report.failures[0].failure.message);
        }
        Ok(Exit::Results)
    }
}

fn setup(search: &Search) -> Setup {
    let mut settings = search.describe();
    settings["codegrep"] = env!("CARGO_PKG_VERSION").into();
    if let Value::Object(settings) = &mut settings {
        // The digest says which policy it is, under whatever name.
        settings.shift_remove("policy");
    }
    Setup { policy: search.policy.id().clone(), settings }
}

async fn attempt(search: &Search, issue: &str, base: Source) -> Attempt {
    let (sender, records) = mpsc::channel();
    let request =
        search.request(issue, base).code_bytes(render::AGENT_CODE_BYTES).on_event(move |event| {
            if let Event::Record { name, json, .. } = event {
                let value = serde_json::from_str(&json).unwrap_or(Value::String(json));
                // The receiver outlives the search.
                let _ = sender.send(Record { name, value });
            }
        });
    let answer = search.engine.find(&search.policy, request).await;
    Attempt { answer, records: records.try_iter().collect() }
}

/// A bar on standard error, if that is a terminal, which goes when this is dropped.
fn progress(tasks: usize) -> impl FnMut(&Row) {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left  {wide_msg}");
    let bar = ProgressBar::new(tasks as u64)
        .with_style(style.expect("the template is valid"))
        .with_message("getting the repositories")
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    let (mut f1_sum, mut failed) = (0.0, 0);
    move |row| {
        f1_sum += row.scores.f1;
        failed += usize::from(row.failure.is_some());
        let f1 = f1_sum / (bar.position() + 1) as f64;
        bar.set_message(format!("F1 {f1:.3}, {failed} failed"));
        bar.inc(1);
    }
}

fn note_warnings(rows: &[&Row]) {
    let mut warned = rows.iter().filter_map(|row| {
        let of_answer = row.answer.iter().flat_map(|answer| &answer.warnings);
        Some((&row.instance_id, row.warnings.iter().chain(of_answer).next()?))
    });
    if let Some((id, warning)) = warned.next() {
        let count = 1 + warned.count();
        note(format_args!("{count} task(s) ran with a warning, such as {id}: {warning}"));
    }
}
