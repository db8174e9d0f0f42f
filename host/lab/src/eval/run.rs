//! Takes each task from its commit to its row.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::thread;

use codegrep::tools::Repository;
use codegrep::{Answer, Engine, Source};
use serde::Serialize;
use serde_json::Value;

use super::schedule::Schedule;
use super::{Gold, Results, Row, Scores};
use crate::tasks::Task;
use crate::trees::{Clones, Commit};
use crate::{Result, repository_error};

/// What a search gave, however it ended.
#[derive(Debug)]
pub struct Attempt {
    pub answer: Result<Answer>,
    pub records: Vec<Record>,
}

/// A value that the policy kept with `log.emit`.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub name: String,
    pub value: Value,
}

pub struct Evaluation<'a> {
    pub clones: &'a Clones,
    /// Opens the commits for scoring.
    pub engine: &'a Engine,
    pub jobs: NonZeroUsize,
    /// Gets an issue and its base commit, and nothing else of the task.
    pub search: &'a (dyn Fn(&str, Source) -> Attempt + Sync),
}

struct Job<'a> {
    task: &'a Task,
    /// With the time of the commit.
    base: Result<(Source, i64)>,
}

impl Evaluation<'_> {
    /// Runs the tasks that are not done. A task that fails is a row; an error means that results
    /// could not be kept.
    pub fn run(
        &self,
        tasks: &[Task],
        results: &mut Results,
        mut on_row: impl FnMut(&Row),
    ) -> Result<()> {
        let jobs = self.plan(tasks.iter().filter(|task| !results.is_done(task)));
        let workers = self.jobs.get().min(jobs.len());
        let schedule = Schedule::new(jobs.len(), workers);
        thread::scope(|scope| {
            let (sender, rows) = mpsc::sync_channel(workers);
            for worker in 0..workers {
                let (sender, jobs, schedule) = (sender.clone(), &jobs, &schedule);
                scope.spawn(move || {
                    while let Some(index) = schedule.next(worker)
                        && sender.send(self.row(&jobs[index])).is_ok()
                    {}
                });
            }
            drop(sender);
            rows.into_iter().try_for_each(|(row, records)| {
                on_row(&row);
                results.append(row, &records)
            })
        })
    }

    /// By repository and then by time, so that each commit differs little from the one before.
    fn plan<'t>(&self, tasks: impl Iterator<Item = &'t Task>) -> Vec<Job<'t>> {
        let mut by_repo: BTreeMap<&str, Vec<&Task>> = BTreeMap::new();
        for task in tasks {
            by_repo.entry(&task.repo).or_default().push(task);
        }
        let mut jobs = Vec::new();
        for (repo, tasks) in by_repo {
            let ids: Vec<_> = tasks.iter().map(|task| task.base_commit.as_str()).collect();
            let bases = match self.clones.fetch(repo, &ids) {
                Ok((clone, commits)) => {
                    let base = |commit: Commit| (clone.at(&commit), commit.time);
                    commits.into_iter().map(|commit| commit.map(base)).collect()
                }
                Err(error) => vec![Err(error); tasks.len()],
            };
            jobs.extend(tasks.into_iter().zip(bases).map(|(task, base)| Job { task, base }));
        }
        jobs.sort_by_key(|job| (&job.task.repo, job.base.as_ref().ok().map(|&(_, time)| time)));
        jobs
    }

    fn row(&self, job: &Job) -> (Row, Vec<Record>) {
        let task = job.task;
        let mut row = Row {
            instance_id: task.instance_id.clone(),
            repo: task.repo.clone(),
            language: task.language.clone(),
            task_digest: task.digest(),
            gold: Gold::stated_by(task),
            ..Row::default()
        };
        let mut records = Vec::new();
        if let Err(error) = self.fill(&mut row, &mut records, job) {
            row.failure = Some(error.into());
        }
        (row, records)
    }

    fn fill(&self, row: &mut Row, records: &mut Vec<Record>, job: &Job) -> Result<()> {
        let (base, _) = job.base.clone()?;
        let repo = self.engine.open(base.clone())?;
        row.warnings = check_fit(&repo, job.task)?;

        let base = job.task.root.iter().fold(base, Source::path);
        let attempt = (self.search)(&job.task.problem_statement, base);
        *records = attempt.records;
        let named = row.gold.locate(&repo, job.task, attempt.answer.as_ref().ok())?;
        let mut answer = attempt.answer?;
        row.scores = Scores::of(&answer, &named, &row.gold);
        answer.root.clone_from(&row.repo);
        drop_code(&mut answer);
        row.answer = Some(answer);
        Ok(())
    }
}

/// A file of results holds no code.
fn drop_code(answer: &mut Answer) {
    let files = answer.files.iter_mut().map(|it| (&mut it.spans, &mut it.evidence));
    let others = answer.alternatives.iter_mut().map(|it| (&mut it.spans, &mut it.evidence));
    for (spans, evidence) in files.chain(others) {
        spans.iter_mut().for_each(|span| (span.text, span.cut) = (String::new(), true));
        evidence.iter_mut().for_each(|line| line.text.clear());
    }
}

/// Warnings of the files that a commit lacks. If it lacks every gold file, the task does not fit
/// its commit, and a score of 0 would pass for the policy's.
pub(crate) fn check_fit(repo: &Repository, task: &Task) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if task.gold_files.is_empty() {
        warnings.push("the task has no gold file, so no file of its answer can be right".into());
    }
    let is_absent = |path: &&str| !repo.is_committed(path);
    let absent: Vec<_> = task.gold_files.iter().map(String::as_str).filter(is_absent).collect();
    let message = || format!("the base commit lacks the gold file(s) {}", absent.join(", "));
    match absent.len() {
        0 => {}
        count if count == task.gold_files.len() => return Err(repository_error(message())),
        _ => warnings.push(message()),
    }
    Ok(warnings)
}
