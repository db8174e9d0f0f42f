//! Builds a [`Draft`], with the checks that need no repository.

use codegrep_core::{Draft, DraftFile, Error, ErrorKind, Reason, Status, Stopped};
use serde::Deserialize;
use serde::de::value::{self, StrDeserializer};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::wit::{run, types};
use crate::services::Notice;
use crate::state::{ITEM_BYTES, State};

/// The most files, the most alternatives, and the most spans in one file.
pub const MAX_ANSWER_ITEMS: usize = 100;
/// The most lines of evidence in one file, and the most tests.
const MAX_EXTRAS: usize = 3;
const MAX_PATH_BYTES: usize = 4096;

/// A sum of probabilities can miss its range by this much.
const ROUNDING: f64 = 1e-6;

impl run::HostAnswer for State {
    fn new(&mut self, status: run::Status, confidence: f64) -> Result<Resource<Draft>> {
        let status = match status {
            run::Status::Found => Status::Found,
            run::Status::Uncertain => Status::Uncertain,
            run::Status::None => Status::None,
        };
        let confidence = fraction("confidence", confidence)?;
        Ok(self.table.push(Draft { status, confidence, ..Draft::default() })?)
    }

    fn add_file(&mut self, answer: Resource<Draft>, path: String, score: f64) -> Result<()> {
        self.charge(path.len())?;
        push(&mut self.table.get_mut(&answer)?.files, file(path, score)?, MAX_ANSWER_ITEMS, "files")
    }

    fn add_span(&mut self, answer: Resource<Draft>, span: types::Span) -> Result<()> {
        self.charge(0)?;
        let file = self.table.get_mut(&answer)?.files.last_mut();
        let file = file.ok_or_else(|| invalid("a span before any file"))?;
        push(&mut file.spans, span.into(), MAX_ANSWER_ITEMS, "spans in one file")
    }

    fn add_alternative(&mut self, answer: Resource<Draft>, path: String, score: f64) -> Result<()> {
        self.charge(path.len())?;
        push(
            &mut self.table.get_mut(&answer)?.alternatives,
            file(path, score)?,
            MAX_ANSWER_ITEMS,
            "alternatives",
        )
    }

    fn add_span_to(
        &mut self,
        answer: Resource<Draft>,
        path: String,
        span: types::Span,
    ) -> Result<()> {
        self.charge(path.len())?;
        let file = added(self.table.get_mut(&answer)?, &path)?;
        push(&mut file.spans, span.into(), MAX_ANSWER_ITEMS, "spans in one file")
    }

    fn add_evidence(
        &mut self,
        answer: Resource<Draft>,
        path: String,
        line: u32,
        reason: String,
    ) -> Result<()> {
        self.charge(path.len() + reason.len())?;
        let reason = Reason::deserialize(StrDeserializer::<value::Error>::new(&reason));
        let reason = reason.map_err(|_| invalid("a reason that this host does not know"))?;
        let file = added(self.table.get_mut(&answer)?, &path)?;
        push(&mut file.evidence, (line, reason), MAX_EXTRAS, "lines of evidence in one file")
    }

    fn add_test(&mut self, answer: Resource<Draft>, path: String) -> Result<()> {
        self.charge(path.len())?;
        push(&mut self.table.get_mut(&answer)?.tests, file(path, 0.0)?.path, MAX_EXTRAS, "tests")
    }

    fn ran_out_of(&mut self, answer: Resource<Draft>, budget: run::Budget) -> Result<()> {
        self.table.get_mut(&answer)?.stopped = Some(match budget {
            run::Budget::Turns => Stopped::Turns,
            run::Budget::Tokens => Stopped::Tokens,
        });
        Ok(())
    }

    fn status(&mut self, answer: Resource<Draft>) -> Result<run::Status> {
        Ok(match self.table.get(&answer)?.status {
            Status::Found => run::Status::Found,
            Status::Uncertain => run::Status::Uncertain,
            Status::None => run::Status::None,
        })
    }

    fn confidence(&mut self, answer: Resource<Draft>) -> Result<f64> {
        Ok(self.table.get(&answer)?.confidence)
    }

    fn candidates(&mut self, answer: Resource<Draft>) -> Result<Vec<run::Candidate>> {
        let Draft { files, alternatives, .. } = self.table.get(&answer)?;
        let all = files.iter().chain(alternatives).enumerate().map(|(at, file)| run::Candidate {
            path: file.path.clone(),
            score: file.score,
            chosen: at < files.len(),
        });
        Ok(all.collect())
    }

    fn take_details(&mut self, answer: Resource<Draft>, source: Resource<Draft>) -> Result<()> {
        let source = self.table.get(&source)?.clone();
        self.charge(size_of_draft(&source))?;
        let draft = self.table.get_mut(&answer)?;
        for file in draft.files.iter_mut().chain(&mut draft.alternatives) {
            let mut known = source.files.iter().chain(&source.alternatives);
            if let Some(known) = known.find(|known| known.path == file.path) {
                (file.spans, file.evidence) = (known.spans.clone(), known.evidence.clone());
            }
        }
        if draft.files.first().map(|it| &it.path) == source.files.first().map(|it| &it.path) {
            draft.tests = source.tests;
        }
        draft.stopped = draft.stopped.or(source.stopped);
        Ok(())
    }

    fn submit(&mut self, answer: Resource<Draft>) -> Result<()> {
        let draft = self.table.get(&answer)?.clone();
        self.charge(size_of_draft(&draft))?;
        // What the caller would have changed must not stand at the deadline.
        if !self.is_nested {
            self.services.notice(Notice::Provisional(draft));
        }
        Ok(())
    }

    fn drop(&mut self, answer: Resource<Draft>) -> Result<()> {
        self.table.delete(answer)?;
        Ok(())
    }
}

pub(super) fn size_of_draft(draft: &Draft) -> usize {
    let files = draft.files.iter().chain(&draft.alternatives);
    let bytes = files.map(|file| file.path.len() + (1 + file.spans.len()) * ITEM_BYTES);
    bytes.chain(draft.tests.iter().map(String::len)).sum()
}

fn file(path: String, score: f64) -> Result<DraftFile> {
    if path.len() > MAX_PATH_BYTES {
        return Err(invalid(&format!("a path of {} bytes", path.len())));
    }
    Ok(DraftFile { path, score: fraction("score", score)?, ..DraftFile::default() })
}

fn added<'a>(draft: &'a mut Draft, path: &str) -> Result<&'a mut DraftFile> {
    let found = draft.files.iter_mut().chain(&mut draft.alternatives).find(|it| it.path == path);
    found.ok_or_else(|| invalid("lines of a file that was not added"))
}

fn fraction(name: &str, value: f64) -> Result<f64> {
    if !(-ROUNDING..=1.0 + ROUNDING).contains(&value) {
        return Err(invalid(&format!("a {name} of {value:?}, which is not from 0 to 1")));
    }
    Ok(value.clamp(0.0, 1.0))
}

fn push<T>(items: &mut Vec<T>, item: T, most: usize, name: &str) -> Result<()> {
    if items.len() == most {
        return Err(invalid(&format!("more than {most} {name}")));
    }
    items.push(item);
    Ok(())
}

fn invalid(what: &str) -> wasmtime::Error {
    Error::new(ErrorKind::InvalidAnswer, format!("the policy's answer has {what}")).into()
}
