//! The thread that runs the model: it admits jobs in order, prefills one at a time, and decodes
//! all that are ready as one batch, or a single one several drafted tokens at a time.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};

use codegrep_core::CallError;
use codegrep_core::system::lock;
use ort::session::RunOptions;
use tokio::sync::oneshot;

use super::decoder::{Decoder, Room};
use super::rows::{Owner, Row, Rows};
use super::sampler::Sampler;
use super::{Settings, draft};
use crate::runtime::run_failure;

/// The tokens that follow a prompt.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    pub tokens: Vec<u32>,
    pub log_probabilities: Vec<f32>,
    /// The logits from which the last token was picked.
    pub last_logits: Vec<f32>,
    /// Whether the last token is a stop token.
    pub(super) stopped: bool,
}

/// What an engine has computed so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub prefilled_tokens: usize,
    pub prefill_steps: usize,
    pub decoded_tokens: usize,
    /// Each step decodes a token for every job in its batch, and those of a draft that was right.
    pub decode_steps: usize,
}

pub(super) struct Job {
    pub(super) owner: Arc<Owner>,
    /// Not empty. With `max_tokens`, it fits the engine's context.
    pub(super) prompt: Arc<[u32]>,
    /// At least 1.
    pub(super) max_tokens: usize,
    pub(super) sampler: Sampler,
    /// Its prefill runs with these, so that the caller can interrupt it.
    pub(super) run_options: Arc<RunOptions>,
    pub(super) completion: Completion,
    pub(super) reply: oneshot::Sender<Result<Completion, CallError>>,
}

impl Job {
    fn is_decoding(&self) -> bool {
        !self.completion.tokens.is_empty()
    }

    /// The last token that it picked, which the model has yet to read.
    fn pending(&self) -> Option<u32> {
        self.completion.tokens.last().copied()
    }

    fn fail(self, error: CallError) {
        // Nobody is listening if the job was cancelled.
        let _ = self.reply.send(Err(error));
    }

    /// Picks the next token. Returns the job if it goes on.
    fn advance(mut self, logits: &[f32]) -> Option<Self> {
        let pick = match self.sampler.pick(logits) {
            Ok(pick) => pick,
            Err(error) => {
                self.fail(error);
                return None;
            }
        };
        self.completion.tokens.push(pick.token);
        self.completion.log_probabilities.push(pick.log_probability);
        if !pick.stops && self.completion.tokens.len() < self.max_tokens {
            return Some(self);
        }
        let last_logits = logits.to_vec();
        let completion = Completion { last_logits, stopped: pick.stops, ..self.completion };
        // The caller may start another conversation at once, and should find this one's row free.
        drop(self.owner);
        let _ = self.reply.send(Ok(completion));
        None
    }
}

pub(super) struct Scheduler {
    decoder: Decoder,
    rows: Rows<Job>,
    waiting: VecDeque<Job>,
    prefill_chunk: usize,
    drafts: bool,
    work: Arc<Mutex<Work>>,
}

impl Scheduler {
    pub(super) fn new(
        decoder: Decoder,
        room: Room,
        settings: &Settings,
        work: Arc<Mutex<Work>>,
    ) -> Self {
        Self {
            drafts: settings.drafts && decoder.can_verify,
            decoder,
            rows: Rows::new(room.tokens, room.context),
            waiting: VecDeque::new(),
            prefill_chunk: settings.prefill_chunk.get(),
            work,
        }
    }

    /// Serves jobs until there are none, and nobody is left to send any.
    pub(super) fn run(mut self, jobs: &Receiver<Job>) {
        loop {
            if self.waiting.is_empty() && self.rows.iter().all(|row| row.job.is_none()) {
                let Ok(job) = jobs.recv() else { return };
                self.waiting.push_back(job);
            }
            self.waiting.extend(jobs.try_iter());
            self.waiting.retain(|job| !job.reply.is_closed());
            self.rows.retain_jobs(|job| !job.reply.is_closed());
            // One chunk and one step in turn, so that neither kind of work starves the other.
            if let Err(error) =
                self.admit().and_then(|()| self.prefill()).and_then(|()| self.decode())
            {
                for job in self.rows.clear() {
                    job.fail(run_failure(&error));
                }
            }
        }
    }

    fn admit(&mut self) -> ort::Result<()> {
        while let Some(job) = self.waiting.pop_front() {
            let length = job.prompt.len() + job.max_tokens;
            match self.rows.claim(&mut self.decoder, &job.owner, &job.prompt, length) {
                Ok(Some(index)) => self.rows[index].job = Some(job),
                Ok(None) => {
                    self.waiting.push_front(job);
                    break;
                }
                Err(error) => {
                    job.fail(run_failure(&error));
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Runs one chunk of the oldest prompt. A CPU cannot prefill a batch that has a past.
    fn prefill(&mut self) -> ort::Result<()> {
        let unstarted = self.rows.iter().enumerate().filter_map(|(index, row)| {
            let job = row.job.as_ref().filter(|job| !job.is_decoding())?;
            Some((row.admitted, index, job.prompt.clone(), job.run_options.clone()))
        });
        let Some((_, index, prompt, options)) = unstarted.min_by_key(|found| found.0) else {
            return Ok(());
        };
        // Only now, so that prompts which arrive together are run once.
        self.rows.borrow_prefix(&mut self.decoder, index, &prompt)?;

        let held = self.rows[index].tokens.len();
        let length = self.prefill_chunk.min(self.decoder.longest_chunk()).min(prompt.len() - held);
        let chunk = &prompt[held..][..length];
        let outcome = self.decoder.extend(index, &[held], chunk, 1, &options);
        let row = &mut self.rows[index];
        match outcome {
            Ok(logits) => {
                record(&self.work, |work| {
                    work.prefilled_tokens += chunk.len();
                    work.prefill_steps += 1;
                });
                row.tokens.extend(chunk);
                if row.tokens.len() == prompt.len() {
                    row.job = row.job.take().and_then(|job| job.advance(&logits));
                }
            }
            // A failed or interrupted run wrote only beyond the row's tokens, so others go on.
            Err(error) => row.job.take().into_iter().for_each(|job| job.fail(run_failure(&error))),
        }
        Ok(())
    }

    fn decode(&mut self) -> ort::Result<()> {
        let pending = |row: &Row<Job>| row.job.as_ref()?.pending();
        let batch = self.rows.gather(&mut self.decoder, |row| pending(row).is_some())?;
        if batch.is_empty() {
            return Ok(());
        }
        // A CPU cannot run several tokens for each row of a batch.
        if self.drafts && batch.len() == 1 {
            return self.decode_drafted(batch.start);
        }
        let rows = || batch.clone().map(|index| &self.rows[index]);
        let lengths: Vec<usize> = rows().map(|row| row.tokens.len()).collect();
        let tokens: Vec<u32> = rows().filter_map(pending).collect();
        let logits = self.decoder.extend(batch.start, &lengths, &tokens, 1, &RunOptions::new()?)?;
        record(&self.work, |work| {
            work.decoded_tokens += tokens.len();
            work.decode_steps += 1;
        });
        let each = logits.chunks(logits.len() / tokens.len());
        for ((index, token), logits) in batch.zip(tokens).zip(each) {
            let row = &mut self.rows[index];
            row.tokens.push(token);
            row.job = row.job.take().and_then(|job| job.advance(logits));
        }
        Ok(())
    }

    /// Every token is picked just as without a draft, which only saves the passes in between.
    fn decode_drafted(&mut self, index: usize) -> ort::Result<()> {
        let row = &mut self.rows[index];
        let Some(job) = &row.job else { return Ok(()) };
        let text = [&job.prompt, &job.completion.tokens[..]].concat();
        let room = job.max_tokens - job.completion.tokens.len() - 1;
        let tokens = [&text[text.len() - 1..], draft::continuation(&text, room)].concat();
        let (held, options) = (row.tokens.len(), RunOptions::new()?);
        let logits = self.decoder.extend(index, &[held], &tokens, tokens.len(), &options)?;
        record(&self.work, |work| work.decode_steps += 1);
        for (&token, logits) in tokens.iter().zip(logits.chunks(logits.len() / tokens.len())) {
            let Some(job) = row.job.take_if(|job| job.pending() == Some(token)) else { break };
            record(&self.work, |work| work.decoded_tokens += 1);
            row.tokens.push(token);
            row.job = job.advance(logits);
        }
        Ok(())
    }
}

fn record(work: &Mutex<Work>, change: impl FnOnce(&mut Work)) {
    change(&mut lock(work));
}
