//! Loads the models of a configuration, and gives each tenant a view that shares no cache.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};
use codegrep::model::{Choice, Embedder, LanguageModel, Loaded};
use codegrep::support::system::lock;

use crate::config::Model;

/// The weights of each local language model are loaded once, and kept until the server ends.
#[derive(Default)]
pub(crate) struct Models(Mutex<Vec<(Model, Loaded)>>);

impl Models {
    /// It blocks while a local model loads.
    pub(crate) fn language(
        &self,
        model: &Model,
        tenant: &str,
    ) -> anyhow::Result<Arc<dyn LanguageModel>> {
        let choice = choice(model)?;
        // A client remembers what its server refused, so each tenant has its own.
        let loaded = if choice.is_server() { choice.load()? } else { self.local(model, &choice)? };
        loaded.language_for(tenant).context("it can only embed")
    }

    fn local(&self, model: &Model, choice: &Choice) -> anyhow::Result<Loaded> {
        let mut all = lock(&self.0);
        if let Some((_, loaded)) = all.iter().find(|(known, _)| known == model) {
            return Ok(loaded.clone());
        }
        let loaded = choice.load()?;
        tracing::info!(model = model.source, device = loaded.placement(), "model loaded");
        all.push((model.clone(), loaded.clone()));
        Ok(loaded)
    }
}

/// Each tenant gets a copy of its own, with its vectors under `cache`.
pub(crate) fn embedder(model: &Model, cache: &Path) -> anyhow::Result<Arc<dyn Embedder>> {
    let mut choice = choice(model)?;
    ensure!(!choice.is_server(), "it is a URL, and only a local model can embed");
    choice.cache = Some(cache.to_owned());
    choice.load()?.embedder().context("it is a language model")
}

fn choice(model: &Model) -> anyhow::Result<Choice> {
    let Model { source, name, key_variable, device, threads, kv_memory_bytes } = model;
    let mut choice = Choice::new(source);
    if choice.is_server() {
        let is_for_a_server = device.is_none() && threads.is_none() && kv_memory_bytes.is_none();
        ensure!(is_for_a_server, "device, threads and kv_memory_bytes are for a local model");
    } else {
        ensure!(
            name.is_none() && key_variable.is_none(),
            "`name` and `key_variable` are for a server, and the source is not a URL"
        );
    }
    // The error leaves out the name, which may be a key that was put there by mistake.
    let read = |name| std::env::var(name).ok().context("its `key_variable` is not set");
    (choice.name, choice.key) = (name.clone(), key_variable.as_ref().map(read).transpose()?);
    choice.device = device.as_deref().unwrap_or("auto").parse().map_err(anyhow::Error::msg)?;
    (choice.threads, choice.kv_bytes) = (threads.map(Into::into), *kv_memory_bytes);
    Ok(choice)
}
