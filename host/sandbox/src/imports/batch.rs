//! The life of a call: added to a batch, given options, run, and its outcome taken.

use std::collections::HashMap;
use std::marker::PhantomData;

use codegrep_core::call::{Call, CallResult, Outcome};
use codegrep_core::{CallError, CallErrorKind, Capability, Error, ErrorKind};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::Answered;
use super::wit::{run, types};
use crate::failure::misuse;
use crate::services::Notice;
use crate::state::{ITEM_BYTES, State};

/// The calls that the policy holds handles to.
#[derive(Default)]
pub(crate) struct Calls {
    slots: HashMap<CallId, Slot>,
    next_id: CallId,
    /// The size of the outcomes that have not been taken.
    waiting_bytes: usize,
}

/// Never reused, unlike a handle, so a batch cannot mistake a new call for a dropped one.
type CallId = u64;

enum Slot {
    Planned(Box<Call>),
    /// `waiting_bytes` is `None` once the outcome's contents are taken. Its flags stay.
    Done {
        result: CallResult,
        waiting_bytes: Option<usize>,
    },
}

#[allow(unreachable_pub, reason = "generated code re-exports it")]
pub struct Batch {
    /// `None` once it has run.
    calls: Option<Vec<CallId>>,
}

#[allow(unreachable_pub, reason = "generated code re-exports it")]
pub struct Handle<C>(CallId, PhantomData<fn() -> C>);

/// The arguments of one variant of [`Call`].
pub(super) trait Kind: Sized + 'static {
    type Outcome;

    fn into_call(self) -> Call;
    fn of_call(call: &mut Call) -> Option<&mut Self>;
    fn of_outcome(outcome: &mut Outcome) -> Option<&mut Self::Outcome>;
}

macro_rules! kinds {
    ($($name:ident => $outcome:ty,)*) => {$(
        impl Kind for codegrep_core::call::$name {
            type Outcome = $outcome;

            fn into_call(self) -> Call {
                Call::$name(self)
            }

            fn of_call(call: &mut Call) -> Option<&mut Self> {
                if let Call::$name(call) = call { Some(call) } else { None }
            }

            fn of_outcome(outcome: &mut Outcome) -> Option<&mut $outcome> {
                if let Outcome::$name(outcome) = outcome { Some(outcome) } else { None }
            }
        }
    )*};
}

kinds! {
    Grep => codegrep_core::call::Matches,
    Glob => codegrep_core::call::Entries,
    Read => codegrep_core::call::Excerpt,
    Origins => codegrep_core::call::OriginList,
    Terms => codegrep_core::call::TermCounts,
    Occurrences => codegrep_core::call::OccurrenceList,
    Outline => Vec<Result<Vec<codegrep_core::call::Definition>, CallError>>,
    Commits => codegrep_core::call::CommitLog,
    Messages => codegrep_core::call::MessageTerms,
    Changes => Vec<codegrep_core::call::Change>,
}

impl State {
    pub(super) fn add_call<C: Kind>(
        &mut self,
        batch: &Resource<Batch>,
        call: C,
    ) -> Result<Resource<Handle<C>>> {
        self.charge(size_of::<Call>())?;
        let id = self.calls.next_id;
        let planned = self.table.get_mut(batch)?.calls.as_mut();
        planned.ok_or_else(|| misuse("added a call to a batch that had run"))?.push(id);
        self.calls.next_id += 1;
        self.calls.slots.insert(id, Slot::Planned(Box::new(call.into_call())));
        Ok(self.table.push(Handle(id, PhantomData))?)
    }

    pub(super) fn set<C: Kind>(
        &mut self,
        handle: &Resource<Handle<C>>,
        change: impl FnOnce(&mut C),
    ) -> Result<()> {
        let call = match self.calls.slots.get_mut(&self.table.get(handle)?.0) {
            Some(Slot::Planned(call)) => C::of_call(call),
            _ => None,
        };
        change(call.ok_or_else(|| misuse("set an option of a call that had run"))?);
        Ok(())
    }

    /// Moves the contents out of an outcome, which can be megabytes.
    pub(super) fn take<C: Kind, T>(
        &mut self,
        handle: &Resource<Handle<C>>,
        contents: impl FnOnce(&mut C::Outcome) -> T,
    ) -> Answered<T> {
        let slot = self.calls.slots.get_mut(&self.table.get(handle)?.0);
        let Some(Slot::Done { result, waiting_bytes }) = slot else {
            return Ok(Err(types::Error::Invalid("this call's batch has not run".into())));
        };
        let outcome = match result {
            Ok(outcome) => C::of_outcome(outcome).ok_or_else(mismatch)?,
            Err(error) => return Ok(Err(error.clone().into())),
        };
        let Some(bytes) = waiting_bytes.take() else {
            return Ok(Err(types::Error::Invalid("this outcome was already taken".into())));
        };
        self.calls.waiting_bytes -= bytes;
        Ok(Ok(contents(outcome)))
    }

    /// A flag or count of an outcome, or its default if the call has none.
    pub(super) fn flag<C: Kind, T: Default>(
        &mut self,
        handle: &Resource<Handle<C>>,
        read: impl FnOnce(&C::Outcome) -> T,
    ) -> Result<T> {
        let outcome = match self.calls.slots.get_mut(&self.table.get(handle)?.0) {
            Some(Slot::Done { result: Ok(outcome), .. }) => C::of_outcome(outcome),
            _ => None,
        };
        Ok(outcome.map(|outcome| read(outcome)).unwrap_or_default())
    }

    pub(super) fn drop_call<C: Kind>(&mut self, handle: Resource<Handle<C>>) -> Result<()> {
        let slot = self.calls.slots.remove(&self.table.delete(handle)?.0);
        if let Some(Slot::Done { waiting_bytes: Some(bytes), .. }) = slot {
            self.calls.waiting_bytes -= bytes;
        }
        Ok(())
    }

    fn take_turn(&mut self) -> Result<(), CallError> {
        let turns = self.job.limits.turns;
        if self.spent.batches == turns {
            let message = format!("all {turns} turns are used (limit turns)");
            return Err(CallError::new(CallErrorKind::OverBudget, message));
        }
        self.spent.batches += 1;
        Ok(())
    }

    fn admit(&self, call: &Call, admitted: usize) -> Result<(), CallError> {
        self.require(call.capability())?;
        let most = self.job.limits.calls_per_turn;
        if admitted >= most as usize {
            let message = format!("a turn has at most {most} calls (limit calls_per_turn)");
            return Err(CallError::new(CallErrorKind::OverBudget, message));
        }
        Ok(())
    }

    /// A policy that carries on would otherwise make the host's failure look like "no matches".
    fn warn_of_fault(&mut self, capability: Capability, error: &CallError) {
        match (capability, error.kind) {
            (Capability::History, CallErrorKind::Other | CallErrorKind::Denied) => {
                self.warn(format!("the search went on without history: {error}"));
            }
            // The message may repeat a path that the policy made up.
            (_, CallErrorKind::Other) => {
                self.warn(format!(
                    "the host could not serve a `{capability}` call; a trace says why"
                ));
            }
            _ => {}
        }
    }

    fn settle(&mut self, id: CallId, result: CallResult) -> Result<()> {
        let bytes = result.as_ref().map_or(0, weight);
        self.calls.waiting_bytes += bytes;
        self.calls.slots.insert(id, Slot::Done { result, waiting_bytes: Some(bytes) });
        let limit = self.job.limits.memory_bytes;
        if self.calls.waiting_bytes > limit {
            let message = format!(
                "the policy has more than {limit} bytes of outcomes waiting (limit memory_bytes)"
            );
            return Err(Error::new(ErrorKind::MemoryLimit, message).into());
        }
        Ok(())
    }
}

impl run::HostBatch for State {
    fn new(&mut self) -> Result<Resource<Batch>> {
        Ok(self.table.push(Batch { calls: Some(Vec::new()) })?)
    }

    async fn run(&mut self, batch: Resource<Batch>) -> Answered<()> {
        let Some(planned) = self.table.get_mut(&batch)?.calls.take() else {
            return Ok(Err(types::Error::Invalid("this batch has already run".into())));
        };
        let turn = self.take_turn();
        let (mut admitted, mut calls) = (Vec::new(), Vec::new());
        for id in planned {
            let Some(Slot::Planned(call)) = self.calls.slots.remove(&id) else { continue };
            match turn.clone().and_then(|()| self.admit(&call, calls.len())) {
                Ok(()) => {
                    admitted.push((id, call.capability()));
                    calls.push(*call);
                }
                Err(error) => {
                    self.services.notice(Notice::Refused { call: *call, error: error.clone() });
                    self.settle(id, Err(error))?;
                }
            }
        }
        if !calls.is_empty() {
            self.spent.calls = self.spent.calls.saturating_add(calls.len() as u32);
            let results = self.services.run(calls).await;
            if results.len() != admitted.len() {
                return Err(mismatch());
            }
            for ((id, capability), result) in admitted.into_iter().zip(results) {
                if let Err(error) = &result {
                    self.warn_of_fault(capability, error);
                }
                self.settle(id, result)?;
            }
        }
        Ok(turn.map_err(Into::into))
    }

    fn drop(&mut self, batch: Resource<Batch>) -> Result<()> {
        self.table.delete(batch)?;
        Ok(())
    }
}

/// Only a damaged trace can cause this.
fn mismatch() -> wasmtime::Error {
    Error::new(ErrorKind::Input, "the results of a turn do not fit its calls").into()
}

/// Roughly the host memory that an outcome holds.
fn weight(outcome: &Outcome) -> usize {
    fn sum<T>(items: &[T], bytes: impl Fn(&T) -> usize) -> usize {
        items.iter().map(|item| ITEM_BYTES + bytes(item)).sum()
    }
    match outcome {
        Outcome::Grep(found) => {
            sum(&found.files, |file| file.path.len() + sum(&file.lines, |line| line.text.len()))
        }
        Outcome::Glob(found) => sum(&found.entries, |entry| entry.path.len()),
        Outcome::Read(excerpt) => excerpt.text.len(),
        Outcome::Origins(found) => {
            sum(&found.files, |file| file.path.len() + sum(&file.sources, String::len))
        }
        Outcome::Terms(counts) => sum(&counts.files, |file| {
            file.path.len() + size_of_val(&file.hits[..]) + size_of_val(&file.places[..])
        }),
        Outcome::Occurrences(found) => sum(&found.files, |file| file.bytes()),
        Outcome::Outline(files) => {
            sum(files, |file| sum(file.as_deref().unwrap_or_default(), |item| item.name.len()))
        }
        Outcome::Commits(log) => sum(&log.commits, |commit| commit.id.len() + commit.message.len()),
        Outcome::Messages(found) => {
            3 * size_of_val(&found.words[..]) + sum(&found.holders, |it| size_of_val(&it[..]))
        }
        Outcome::Changes(changes) => sum(changes, |change| sum(&change.paths, String::len)),
    }
}
