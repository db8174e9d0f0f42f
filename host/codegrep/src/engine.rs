use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use codegrep_core::model::{Embedder, LanguageModel};
use codegrep_core::{Answer, Cancel, Error, Limits, folders};
use codegrep_sandbox::Sandbox;

use crate::access::Access;
use crate::cache::Cache;
use crate::model::Loaded;
use crate::run::blocking;
use crate::tools::Repository;
use crate::upkeep::{Chore, Chores, Upkeep};
use crate::{Policy, Request, Source, Symbol, live, trace};

const TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT_WITH_MODEL: Duration = Duration::from_secs(300);

/// One turn of a model can need a chain of batches, as a shell pipeline does.
const TURNS_WITH_MODEL: u32 = 64;
const CALLS_PER_TURN_WITH_MODEL: u32 = 64;

/// Loads policies and runs them.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) sandbox: Sandbox,
    /// The folder of compiled policies.
    pub(crate) compiled: Option<PathBuf>,
    pub(crate) access: Access,
    pub(crate) chores: Arc<Chores>,
    pub(crate) timeout: Duration,
    pub(crate) model: Option<Arc<dyn LanguageModel>>,
    pub(crate) embedder: Option<Arc<dyn Embedder>>,
}

impl Engine {
    /// Starts from the default limits, the user's cache folder and no model.
    pub fn builder() -> EngineBuilder {
        EngineBuilder {
            limits: Vec::new(),
            deny: Vec::new(),
            global_ignore: true,
            cache: folders::cache(),
            cache_bytes: codegrep_repo::Cache::DEFAULT_MAX_BYTES,
            upkeep: Upkeep::default(),
            model: None,
            embedder: None,
        }
    }

    /// The limits of each run.
    pub fn limits(&self) -> &Limits {
        &self.0.access.limits
    }

    /// How long a request may take unless it [says otherwise](Request::timeout).
    pub fn timeout(&self) -> Duration {
        self.0.timeout
    }

    /// A repository's tools, under this engine's limits and denied files. It blocks.
    pub fn open(&self, source: impl Into<Source>) -> Result<Repository, Error> {
        let (access, cancel) = (&self.0.access, &Cancel::default());
        let source: Source = source.into();
        let local = source.clone().fetch(access.cache.as_ref(), &|_| {}, cancel)?;
        let repo =
            access.open_within(&local.folder, local.revision.as_deref(), &source.scope, cancel)?;
        Ok(Repository { repo, _mirror: local.mirror })
    }

    /// `None` if the engine keeps nothing from repositories.
    pub fn cache(&self) -> Option<Cache<'_>> {
        Some(Cache { engine: self, inner: self.0.access.cache.as_ref()? })
    }

    /// What [`Upkeep::Deferred`] has left undone. It is for codegrep's command.
    #[doc(hidden)]
    pub fn take_chores(&self) -> Vec<Chore> {
        std::iter::from_fn(|| self.0.chores.next()).collect()
    }

    /// Loads the built-in policy of this name, or else the component in this file.
    pub async fn load(&self, name_or_file: impl AsRef<Path>) -> Result<Policy, Error> {
        let (engine, source) = (self.clone(), name_or_file.as_ref().to_owned());
        blocking(move |_| Policy::open(&engine.0, &source)).await?
    }

    /// Loads a component from memory. Answers call it `name`.
    pub async fn load_bytes(
        &self,
        name: impl Into<String>,
        component: impl Into<Vec<u8>>,
    ) -> Result<Policy, Error> {
        let (engine, name, component) = (self.clone(), name.into(), component.into());
        blocking(move |_| Policy::compile(&engine.0, name, &component, None)).await?
    }

    /// As [`load_bytes`](Self::load_bytes), but gives `None` rather than compile. It is for the
    /// server, which has a child process fill the cache, and is no part of the stable interface.
    #[doc(hidden)]
    pub async fn load_cached(&self, name: &str, component: &[u8]) -> Result<Option<Policy>, Error> {
        let (engine, name, component) = (self.clone(), name.to_owned(), component.to_vec());
        blocking(move |_| Policy::cached(&engine.0, name, &component)).await?
    }

    /// Runs a fresh instance of the policy, which any engine may have loaded.
    pub async fn find(&self, policy: &Policy, request: Request) -> Result<Answer, Error> {
        live::find(self, policy, request).await
    }

    /// Finds where the name that is the request's query is defined and used. No policy runs, so of
    /// the request only its source, its hidden files and its timeout count.
    pub async fn symbol(&self, request: Request) -> Result<Symbol, Error> {
        live::symbol(self, request).await
    }

    /// Starts on a finished request's folder while the policy still loads. It is for codegrep's
    /// command, and no part of the stable interface.
    #[doc(hidden)]
    pub fn open_early(&self, request: Request) -> Request {
        live::open_early(self, request)
    }

    /// Runs a policy against a [trace](Request::trace), with no repository or model, and gives
    /// the answer or error that the trace recorded. If the policy does anything else, the error
    /// is [`Diverged`](crate::ErrorKind::Diverged) and names the first difference.
    ///
    /// Without `policy`, the one that the trace names is loaded. The trace's limits apply.
    pub async fn replay(
        &self,
        trace: impl AsRef<Path>,
        policy: Option<&Policy>,
    ) -> Result<Answer, Error> {
        trace::replay(self, trace.as_ref().to_owned(), policy).await
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Access { limits, deny, .. } = &self.0.access;
        f.debug_struct("Engine").field("limits", limits).field("deny", deny).finish_non_exhaustive()
    }
}

type EditLimits = Box<dyn FnOnce(&mut Limits) + Send>;

/// The settings of an [`Engine`].
#[must_use]
pub struct EngineBuilder {
    limits: Vec<EditLimits>,
    deny: Vec<String>,
    global_ignore: bool,
    cache: Option<PathBuf>,
    cache_bytes: u64,
    upkeep: Upkeep,
    model: Option<Arc<dyn LanguageModel>>,
    embedder: Option<Arc<dyn Embedder>>,
}

impl EngineBuilder {
    /// Changes some limits. `edit` gets the defaults, which with a [language model](Self::model)
    /// allow 64 turns of 64 calls.
    pub fn limits(mut self, edit: impl FnOnce(&mut Limits) + Send + 'static) -> Self {
        self.limits.push(Box::new(edit));
        self
    }

    /// Keeps the files that match a glob from every policy, as `.git` and credential files always
    /// are.
    pub fn deny(mut self, glob: impl Into<String>) -> Self {
        self.deny.push(glob.into());
        self
    }

    /// Whether Git's global ignore file counts, as it does unless set. Turn it off where results
    /// must not depend on who runs the program.
    pub fn global_ignore(mut self, counts: bool) -> Self {
        self.global_ignore = counts;
        self
    }

    /// Keeps compiled policies, mirrors and what was derived from repositories under this folder,
    /// or with `None`, keeps nothing. Give each tenant a folder of its own.
    pub fn cache(mut self, folder: Option<PathBuf>) -> Self {
        self.cache = folder;
        self
    }

    /// The most that is kept from repositories: 4 GiB unless set, and as much again of mirrors. With
    /// 0, only compiled policies are kept.
    pub fn cache_bytes(mut self, bytes: u64) -> Self {
        self.cache_bytes = bytes;
        self
    }

    /// It is for codegrep's command, and no part of the stable interface.
    #[doc(hidden)]
    pub fn upkeep(mut self, upkeep: Upkeep) -> Self {
        self.upkeep = upkeep;
        self
    }

    /// The back end of the `model` capability.
    pub fn model(mut self, model: Arc<dyn LanguageModel>) -> Self {
        self.model = Some(model);
        self
    }

    /// The back end of the `embed` capability.
    pub fn embedder(mut self, embedder: Arc<dyn Embedder>) -> Self {
        self.embedder = Some(embedder);
        self
    }

    /// The back end of `model` or of `embed`, whichever was loaded.
    pub fn attach(mut self, loaded: &Loaded) -> Self {
        self.model = loaded.language().or(self.model);
        self.embedder = loaded.embedder().or(self.embedder);
        self
    }

    /// Fails only if this machine cannot run the sandbox.
    pub fn build(self) -> Result<Engine, Error> {
        let Self {
            limits: edits,
            deny,
            global_ignore,
            cache,
            cache_bytes,
            upkeep,
            model,
            embedder,
        } = self;
        let mut limits = Limits::default();
        if model.is_some() {
            limits.turns = TURNS_WITH_MODEL;
            limits.calls_per_turn = CALLS_PER_TURN_WITH_MODEL;
        }
        for edit in edits {
            edit(&mut limits);
        }
        let timeout =
            if model.is_some() || embedder.is_some() { TIMEOUT_WITH_MODEL } else { TIMEOUT };
        let compiled = cache.as_ref().map(|folder| folder.join("compiled"));
        let sandbox = Sandbox::new(compiled.clone())?;
        let cache = cache.filter(|_| cache_bytes > 0).and_then(|it| std::path::absolute(it).ok());
        let cache = cache.map(|folder| codegrep_repo::Cache::new(folder, cache_bytes));
        let access = Access { limits, deny, hidden: Vec::new(), global_ignore, cache };
        let chores = Chores::new(upkeep);
        Ok(Engine(Arc::new(Shared { sandbox, compiled, access, chores, timeout, model, embedder })))
    }
}

impl fmt::Debug for EngineBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EngineBuilder").field("deny", &self.deny).finish_non_exhaustive()
    }
}
