//! All that decides what a tenant is. While it stays equal, the tenant is left alone.

use std::path::PathBuf;
use std::time::Duration;

use crate::app::{Commons, cores};
use crate::config::{self, Config, Git, Model};
use crate::name::Name;

#[derive(Clone, PartialEq)]
pub(crate) struct Plan {
    pub(crate) name: Name,
    /// The name of its place in the store.
    pub(crate) shelf: String,
    pub(crate) cache: PathBuf,
    /// Without its tokens, which only the roster knows.
    pub(crate) settings: config::Tenant,
    pub(crate) threads: usize,
    pub(crate) poll: Duration,
    pub(super) model: Option<Model>,
    pub(super) embedder: Option<Model>,
    pub(super) git: Git,
    /// The store and the cache, and the server's other files.
    pub(super) own_folders: [PathBuf; 2],
    pub(super) own_files: Vec<PathBuf>,
    /// What it asks for that the configuration no longer offers.
    pub(super) refusal: Option<String>,
}

impl Plan {
    /// Only a tenant of the store has a `shelf`.
    pub(crate) fn new(
        name: &Name,
        settings: &config::Tenant,
        shelf: Option<String>,
        has_others: bool,
        config: &Config,
        commons: &Commons,
    ) -> Self {
        let cache = match &shelf {
            Some(shelf) => commons.stored_caches.join(shelf),
            None => commons.cache.join("tenants").join(name.as_str()),
        };
        // Unless it is alone, a tenant's policies can keep only half of the cores busy.
        let share = if has_others { cores() / 2 } else { cores() };
        let share = share.clamp(1, settings.quotas.concurrency.get().into());
        let model = |name: &Option<Name>| config.models.get(name.as_ref()?).cloned();
        Self {
            name: name.clone(),
            shelf: shelf.unwrap_or_else(|| name.to_string()),
            cache,
            settings: config::Tenant { tokens: Vec::new(), ..settings.clone() },
            threads: settings.quotas.threads.map_or(share, |count| count.get().into()),
            poll: config.server.poll_seconds.0,
            model: model(&settings.model),
            embedder: model(&settings.embedder),
            git: config.git.clone(),
            own_folders: [config.store.clone(), commons.cache.clone()],
            own_files: config.files().cloned().collect(),
            refusal: config.check_tenant(settings).err().map(|error| format!("{error:#}")),
        }
    }

    /// Whether the threads, queues, rates and engine of the one serve the other too.
    pub(super) fn has_the_works_of(&self, other: &Self) -> bool {
        let (this, that) = (&self.settings, &other.settings);
        (&this.quotas, &this.limits, &this.deny) == (&that.quotas, &that.limits, &that.deny)
            && (self.threads, &self.model, &self.embedder)
                == (other.threads, &other.model, &other.embedder)
    }
}
