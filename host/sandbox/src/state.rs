use std::collections::BTreeSet;
use std::sync::Arc;

use codegrep_core::{CallError, CallErrorKind, Capability, Error, ErrorKind, Usage};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use wasmtime::Result;
use wasmtime::component::ResourceTable;

use crate::imports::Calls;
use crate::job::Job;
use crate::memory::MemoryBudget;
use crate::output::Output;
use crate::services::Services;

/// What the host spends on keeping any one thing, so that many empty ones are not free.
pub(crate) const ITEM_BYTES: usize = 32;

const MAX_WARNINGS: usize = 8;

/// The host's side of one instance.
pub(crate) struct State {
    pub(crate) job: Job,
    pub(crate) services: Arc<dyn Services>,
    pub(crate) table: ResourceTable,
    pub(crate) memory: MemoryBudget,
    /// Made on first use.
    #[cfg(feature = "wasi")]
    pub(crate) wasi: Option<wasmtime_wasi::WasiCtx>,
    pub(crate) output: Output,
    pub(crate) calls: Calls,
    pub(crate) seeds: ChaCha8Rng,
    pub(crate) spent: Spent,
    pub(crate) unread_settings: BTreeSet<String>,
    pub(crate) warnings: Vec<String>,
    /// Why the latest call to a model failed, if the fault was not the policy's.
    pub(crate) model_failure: Option<String>,
    pub(crate) panic: Option<String>,
    /// Another policy runs this one, and has the last word.
    pub(crate) is_nested: bool,
}

#[derive(Default)]
pub(crate) struct Spent {
    pub(crate) batches: u32,
    pub(crate) calls: u32,
    pub(crate) replies: u32,
    pub(crate) prompt_tokens: u32,
    pub(crate) completion_tokens: u32,
    bytes: usize,
}

impl Spent {
    pub(crate) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        // An agent's turn is a reply, however many batches its tools take.
        usage.turns = if self.replies > 0 { self.replies } else { self.batches };
        (usage.calls, usage.model_calls) = (self.calls, self.replies);
        usage.prompt_tokens = self.prompt_tokens;
        usage.completion_tokens = self.completion_tokens;
        usage
    }
}

impl State {
    pub(crate) fn new(job: Job, services: Arc<dyn Services>) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(job.limits.handles);
        Self {
            table,
            memory: MemoryBudget::new(job.limits.memory_bytes),
            #[cfg(feature = "wasi")]
            wasi: None,
            output: Output::new(services.clone(), job.limits.output_bytes),
            calls: Calls::default(),
            seeds: ChaCha8Rng::seed_from_u64(job.seed),
            spent: Spent::default(),
            unread_settings: job.settings.keys().cloned().collect(),
            warnings: Vec::new(),
            model_failure: None,
            panic: None,
            is_nested: false,
            job,
            services,
        }
    }

    /// Counts one thing of this size that the policy has given the host to keep.
    pub(crate) fn charge(&mut self, bytes: usize) -> Result<()> {
        self.spent.bytes = self.spent.bytes.saturating_add(bytes).saturating_add(ITEM_BYTES);
        let limit = self.job.limits.run_bytes;
        if self.spent.bytes > limit {
            let message =
                format!("the policy sent more than {limit} bytes in all (limit run_bytes)");
            return Err(Error::new(ErrorKind::ByteLimit, message).into());
        }
        Ok(())
    }

    pub(crate) fn charge_texts(&mut self, texts: &[String]) -> Result<()> {
        self.charge(texts.iter().map(|text| text.len() + ITEM_BYTES).sum())
    }

    pub(crate) fn require(&self, capability: Capability) -> Result<(), CallError> {
        if self.job.grants.contains(&capability) {
            return Ok(());
        }
        let hint = match capability {
            Capability::Model => ", or no language model is attached",
            Capability::Embed => ", or no embedding model is attached",
            _ => "",
        };
        let message = format!("the `{capability}` capability is not granted{hint}");
        Err(CallError::new(CallErrorKind::NotGranted, message))
    }

    pub(crate) fn tokens_left(&self) -> u32 {
        let spent = self.spent.prompt_tokens.saturating_add(self.spent.completion_tokens);
        self.job.limits.tokens.saturating_sub(spent)
    }

    /// The warning must hold no words of the policy's: it becomes part of the answer.
    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Only the policy knows its settings, so this is all that can be said of a misspelt one.
    pub(crate) fn warn_of_unread_settings(&mut self) {
        if self.is_nested {
            return;
        }
        for name in std::mem::take(&mut self.unread_settings) {
            self.warn(format!("the policy did not read the setting `{name}`"));
        }
    }
}
