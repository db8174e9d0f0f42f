use std::mem::take;

use codegrep_core::call::{Change, Changes, Commit, Commits, Messages, Term};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::batch::{Batch, Handle};
use super::wit::history;
use super::{Answered, convert};
use crate::state::State;

type CommitsCall = Resource<Handle<Commits>>;
type MessagesCall = Resource<Handle<Messages>>;
type ChangesCall = Resource<Handle<Changes>>;

impl history::Host for State {}

impl history::HostCommits for State {
    fn new(&mut self, batch: Resource<Batch>, max_commits: u32) -> Result<CommitsCall> {
        self.add_call(&batch, Commits::new(max_commits))
    }

    fn set_max_message_bytes(&mut self, call: CommitsCall, count: u32) -> Result<()> {
        self.set(&call, |commits| commits.max_message_bytes = count)
    }

    fn outcome(&mut self, call: CommitsCall) -> Answered<Vec<history::Commit>> {
        self.take(&call, |log| convert(take(&mut log.commits)))
    }

    fn cut(&mut self, call: CommitsCall) -> Result<bool> {
        self.flag(&call, |log| log.cut)
    }

    fn drop(&mut self, call: CommitsCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl history::HostMessages for State {
    fn new(&mut self, batch: Resource<Batch>, max_commits: u32) -> Result<MessagesCall> {
        let (terms, references) = Default::default();
        self.add_call(&batch, Messages { commits: Commits::new(max_commits), terms, references })
    }

    fn set_max_message_bytes(&mut self, call: MessagesCall, count: u32) -> Result<()> {
        self.set(&call, |messages| messages.commits.max_message_bytes = count)
    }

    fn add_term(&mut self, call: MessagesCall, spellings: Vec<String>, whole: bool) -> Result<()> {
        self.charge_texts(&spellings)?;
        self.set(&call, |messages| messages.terms.push(Term { spellings, whole }))
    }

    fn set_references(&mut self, call: MessagesCall, references: Vec<String>) -> Result<()> {
        self.charge_texts(&references)?;
        self.set(&call, |messages| messages.references = references)
    }

    fn outcome(&mut self, call: MessagesCall) -> Answered<history::MessageTerms> {
        self.take(&call, |found| history::MessageTerms {
            words: take(&mut found.words),
            holders: take(&mut found.holders),
            merges: take(&mut found.merges),
            referenced: take(&mut found.referenced),
        })
    }

    fn cut(&mut self, call: MessagesCall) -> Result<bool> {
        self.flag(&call, |found| found.cut)
    }

    fn drop(&mut self, call: MessagesCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl history::HostChanges for State {
    fn new(&mut self, batch: Resource<Batch>, positions: Vec<u32>) -> Result<ChangesCall> {
        self.charge(size_of_val(&positions[..]))?;
        self.add_call(&batch, Changes::new(positions))
    }

    fn set_max_paths(&mut self, call: ChangesCall, count: u32) -> Result<()> {
        self.set(&call, |changes| changes.max_paths = count)
    }

    fn outcome(&mut self, call: ChangesCall) -> Answered<Vec<history::Change>> {
        self.take(&call, |changes| convert(take(changes)))
    }

    fn drop(&mut self, call: ChangesCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl From<Commit> for history::Commit {
    fn from(Commit { id, message, merge }: Commit) -> Self {
        Self { id, message, merge }
    }
}

impl From<Change> for history::Change {
    fn from(Change { paths, cut }: Change) -> Self {
        Self { paths, cut }
    }
}
