//! Loads the models of a configuration, and gives each tenant a view that shares no cache.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use codegrep::model::{Choice, Embedder, LanguageModel, Loaded};

use crate::config::Model;
use crate::name::Name;

pub(crate) struct Models<'a> {
    configured: &'a BTreeMap<Name, Model>,
    /// The weights of each local language model are loaded once.
    local: BTreeMap<Name, Loaded>,
}

impl<'a> Models<'a> {
    pub(crate) fn new(configured: &'a BTreeMap<Name, Model>) -> Self {
        Self { configured, local: BTreeMap::new() }
    }

    pub(crate) fn language(
        &mut self,
        name: &Name,
        tenant: &Name,
    ) -> anyhow::Result<Arc<dyn LanguageModel>> {
        let mut load = || {
            let choice = choice(&self.configured[name])?;
            let loaded = match self.local.entry(name.clone()) {
                Entry::Occupied(loaded) => loaded.get().clone(),
                // A client remembers what its server refused, so each tenant has its own.
                Entry::Vacant(_) if choice.is_server() => choice.load()?,
                Entry::Vacant(place) => {
                    let loaded = place.insert(choice.load()?);
                    tracing::info!(model = %name, device = loaded.placement(), "model loaded");
                    loaded.clone()
                }
            };
            loaded.language_for(tenant.as_str()).context("it can only embed")
        };
        load().with_context(|| format!("cannot load the model {name}"))
    }

    /// Each tenant gets a copy of its own, with its vectors under `cache`.
    pub(crate) fn embedder(&self, name: &Name, cache: &Path) -> anyhow::Result<Arc<dyn Embedder>> {
        let load = || {
            let mut choice = choice(&self.configured[name])?;
            ensure!(!choice.is_server(), "it is a URL, and only a local model can embed");
            choice.cache = Some(cache.to_owned());
            choice.load()?.embedder().context("it is a language model")
        };
        load().with_context(|| format!("cannot load the embedder {name}"))
    }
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
