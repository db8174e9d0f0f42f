//! Takes each task from its commit to its group.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use codegrep::model::LanguageModel;
use codegrep::tools::Repository;
use codegrep::{Answer, Engine, Error, ErrorKind, PolicyId, Source, Stopped};

use super::recorder::{Recorder, Transcript};
use super::{Episode, FORMAT_VERSION, Group, LeftOut, Measures, Reward, Rules, Sampling};
use crate::Result;
use crate::eval::{Failure, check_fit};
use crate::tasks::Task;
use crate::trees::Clones;

/// All that one episode gets. It has nothing of the task's fix.
pub struct Play<'a> {
    pub issue: &'a str,
    pub base: Source,
    pub seed: u64,
    pub model: Arc<dyn LanguageModel>,
}

pub struct Played {
    pub answer: Result<Answer>,
    /// The tool calls that were run for the model.
    pub calls: u32,
}

pub struct Rollout<'a> {
    pub clones: &'a Clones,
    /// Opens the commits for scoring.
    pub engine: &'a Engine,
    /// Tasks in flight. All the episodes of each run at once.
    pub jobs: NonZeroUsize,
    pub group_size: NonZeroUsize,
    pub seed: u64,
    pub model: Arc<dyn LanguageModel>,
    pub sampling: Sampling,
    pub rules: Rules,
    pub policy: PolicyId,
    pub play: &'a (dyn Fn(Play) -> Played + Sync),
}

impl Rollout<'_> {
    /// Gives `on_group` the group of each task, in the tasks' order, until it fails.
    pub fn run<E>(
        &self,
        tasks: &[Task],
        mut on_group: impl FnMut(Group) -> Result<(), E>,
    ) -> Result<(), E> {
        let next = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (sender, groups) = mpsc::sync_channel(0);
            for sender in vec![sender; self.jobs.get().min(tasks.len())] {
                scope.spawn(move || {
                    while let index = next.fetch_add(1, Ordering::Relaxed)
                        && let Some(task) = tasks.get(index)
                        && sender.send((index, self.group(task))).is_ok()
                    {}
                });
            }
            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (index, group) in groups {
                early.insert(index, group);
                while let Some(group) = early.remove(&due) {
                    on_group(group)?;
                    due += 1;
                }
            }
            Ok(())
        })
    }

    fn group(&self, task: &Task) -> Group {
        let (size, mut warnings) = (self.group_size.get(), Vec::new());
        let ended = self
            .play_all(task, &mut warnings)
            .unwrap_or_else(|error| (0..size).map(|_| Err(error.clone())).collect());
        let (mut episodes, mut left_out) = (Vec::new(), Vec::new());
        for (index, ended) in ended.into_iter().enumerate() {
            let seed = self.seed_of(task, index);
            match ended {
                Ok((episode, of_answer)) => {
                    episodes.push(Episode { index, seed, ..episode });
                    warnings.extend(of_answer);
                }
                Err(cause) => left_out.push(LeftOut { index, seed, cause }),
            }
        }
        self.rules.apply(&mut episodes);
        warnings.sort();
        warnings.dedup();
        Group {
            format_version: FORMAT_VERSION,
            instance_id: task.instance_id.clone(),
            repo: task.repo.clone(),
            policy: self.policy.clone(),
            target: task.target_files(),
            episodes,
            left_out,
            warnings,
        }
    }

    fn play_all(&self, task: &Task, warnings: &mut Vec<String>) -> Result<Vec<Ended>> {
        let (clone, mut commits) = self.clones.fetch(&task.repo, &[&task.base_commit])?;
        let base = &clone.at(&commits.remove(0)?);
        let repo = &self.engine.open(base.clone())?;
        *warnings = check_fit(repo, task)?;
        let scores_lines = matches!(self.rules.reward, Reward::V1 | Reward::V2);
        if scores_lines && task.gold_hunks.values().all(Vec::is_empty) {
            warnings.push("the task has no `gold_hunks`, so naming no line earns half".into());
        }
        Ok(thread::scope(|scope| {
            let start = |index| {
                let play =
                    move || self.episode(task, base.clone(), repo, self.seed_of(task, index));
                thread::Builder::new().spawn_scoped(scope, play).map_err(|error| {
                    Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"))
                })
            };
            let threads: Vec<_> = (0..self.group_size.get()).map(start).collect();
            let ends = threads.into_iter();
            ends.map(|thread| thread?.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        }))
    }

    fn episode(&self, task: &Task, base: Source, repo: &Repository, seed: u64) -> Ended {
        let recorder = Recorder::new(self.model.clone(), self.sampling);
        let (issue, model) = (task.problem_statement.as_str(), Arc::new(recorder.clone()));
        let Played { answer, calls } = (self.play)(Play { issue, base, seed, model });
        let transcript = recorder.finish();
        if let Some(cause) = reason_to_leave_out(&answer, &transcript) {
            return Err(cause);
        }
        let Transcript { sequences, turns, .. } = transcript;
        let episode = Episode { sequences, turns, calls, ..Episode::default() };
        Ok(match answer {
            Ok(answer) => {
                let scores = Measures::of(&answer, task, repo)?;
                let files = answer.files.into_iter().map(|file| file.path).collect();
                (Episode { scores, files, stopped: answer.stopped, ..episode }, answer.warnings)
            }
            Err(error) => (Episode { failure: Some(error), ..episode }, Vec::new()),
        })
    }

    /// It does not depend on the other tasks, so processes can share a step's tasks in any way. It
    /// has 52 bits, which every reader of JSON keeps.
    fn seed_of(&self, task: &Task, index: usize) -> u64 {
        let name = format!("{} {index} {}", self.seed, task.instance_id);
        let digest = codegrep::support::digest(name.as_bytes());
        u64::from_str_radix(&digest[digest.len() - 13..], 16).expect("a digest ends in hex digits")
    }
}

/// An episode with its answer's warnings, or why it is left out.
type Ended = Result<(Episode, Vec<String>)>;

/// The time that an episode takes depends on all the others in flight, so running out of it is
/// never held against the model.
fn reason_to_leave_out(answer: &Result<Answer>, transcript: &Transcript) -> Option<Error> {
    let unasked = transcript.turns == 0;
    transcript.fault.clone().or_else(|| match answer {
        Err(error) => {
            let Failure { kind, infrastructure, .. } = error.clone().into();
            (infrastructure || kind == ErrorKind::Deadline || unasked).then(|| error.clone())
        }
        Ok(answer) if answer.stopped == Some(Stopped::Deadline) => {
            Some(Error::new(ErrorKind::Deadline, "the timeout passed before the policy had ended"))
        }
        Ok(_) => unasked.then(|| {
            Error::new(ErrorKind::Policy, "the policy ended without a reply from the model")
        }),
    })
}
