use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use codegrep_core::Capability;
use codegrep_repo::Repo;

use crate::Source;

/// One question about one repository.
#[derive(Clone)]
#[must_use]
pub struct Request {
    pub(crate) query: Vec<u8>,
    pub(crate) source: Source,
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) grants: BTreeSet<Capability>,
    pub(crate) seed: u64,
    pub(crate) code_bytes: usize,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) trace: Option<PathBuf>,
    pub(crate) listener: Listener,
    /// See [`Engine::open_early`](crate::Engine::open_early).
    pub(crate) opened: Option<Arc<OnceLock<Option<Arc<Repo>>>>>,
}

pub(crate) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// What a run reports as it goes. Any text is the policy's or Git's own, and is not checked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Git is fetching a [URL](Source::url), and says this about it. The timeout starts afterwards.
    #[non_exhaustive]
    Fetching { progress: String },
    /// A batch of this many calls starts on the repository.
    #[non_exhaustive]
    Searching { calls: usize },
    /// The language model starts on a reply.
    #[non_exhaustive]
    Generating {},
    /// The embedding model starts on this many texts.
    #[non_exhaustive]
    Embedding { texts: usize },
    /// A line of the policy's log, standard output or standard error.
    Log(String),
    /// A named value from the policy, such as features for fitting. `json` is valid JSON.
    #[non_exhaustive]
    Record { name: String, json: String },
}

impl Request {
    /// How much code an answer quotes unless [`code_bytes`](Self::code_bytes) is set.
    pub const DEFAULT_CODE_BYTES: usize = 12_000;

    /// Asks where to look under `root`, with every capability granted that reaches only that
    /// folder, the log and the engine's models. So far, that is all of them.
    ///
    /// The query may be an issue just as it was saved: UTF-8 or marked UTF-16, with any line endings,
    /// colour codes or a template's comments, or the JSON of `gh issue view --json title,body`.
    pub fn new(query: impl AsRef<[u8]>, root: impl Into<Source>) -> Self {
        Self {
            query: query.as_ref().to_vec(),
            source: root.into(),
            settings: BTreeMap::new(),
            timeout: None,
            grants: Capability::ALL.iter().copied().collect(),
            seed: 0,
            code_bytes: Self::DEFAULT_CODE_BYTES,
            hidden: Vec::new(),
            trace: None,
            listener: Arc::new(drop),
            opened: None,
        }
    }

    /// Gives the policy a setting. The answer warns of one that the policy did not read.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// Ends the search after this long: 30 seconds unless set, or 300 if the engine has a model.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Withholds a capability. Calls that need it fail, and the policy may carry on.
    pub fn without(mut self, capability: Capability) -> Self {
        self.grants.remove(&capability);
        self
    }

    /// Seeds the model's sampling and the policy's random numbers: 0 unless set.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Quotes at most this many bytes of code in all. Locations are never left out.
    pub fn code_bytes(mut self, bytes: usize) -> Self {
        self.code_bytes = bytes;
        self
    }

    /// Keeps a file from the policy if it lies under the root, such as the issue's own file, which
    /// would be its best match. A relative path starts at the working directory.
    pub fn hide(mut self, file: impl Into<PathBuf>) -> Self {
        self.hidden.push(file.into());
        self
    }

    /// Records the run in this file as it goes, for [`Engine::replay`](crate::Engine::replay).
    pub fn trace(mut self, file: impl Into<PathBuf>) -> Self {
        self.trace = Some(file.into());
        self
    }

    /// Calls `listener` with each event. The policy waits meanwhile, so it must be quick.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.listener = Arc::new(listener);
        self
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("query", &String::from_utf8_lossy(&self.query))
            .field("source", &self.source)
            .finish_non_exhaustive()
    }
}
