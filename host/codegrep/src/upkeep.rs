//! Work that makes later searches faster, and that no answer waits for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use codegrep_core::Cancel;
use codegrep_core::system::lock;
use codegrep_repo::{Extent, Repo};
use codegrep_sandbox::Sandbox;
use serde::{Deserialize, Serialize};

use crate::access::Access;
use crate::policy::BuiltIn;

/// When an engine does it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Upkeep {
    /// On a thread of its own.
    #[default]
    Background,
    /// Before each answer, and only for what that search missed. It suits a run over many commits.
    Inline,
    /// Never: a process that is about to end hands its chores to another.
    Deferred,
    /// Never: a process that may end at any time, or serve for long, hands its chores to another.
    HandedOver,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Chore(Kind);

#[derive(Debug, Serialize, Deserialize)]
enum Kind {
    Fill { access: Box<Access>, root: OsString, commit: Option<String> },
    Optimise { policy: String, compiled: OsString },
}

impl Chore {
    pub(crate) fn optimise(policy: &str, compiled: &Path) -> Self {
        Self(Kind::Optimise { policy: policy.to_owned(), compiled: compiled.into() })
    }

    fn fill(access: &Access, repo: &Repo) -> Self {
        let (access, root) = (Box::new(access.clone()), repo.root().into());
        Self(Kind::Fill { access, root, commit: repo.commit() })
    }

    /// It blocks, and gives way to all other work. A failure only leaves searches as they were.
    pub fn run(self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(19);
        match self.0 {
            Kind::Fill { access, root, commit } => {
                let cancel = Cancel::default();
                if let Ok(repo) = access.open(root.as_ref(), commit.as_deref(), &cancel) {
                    let _ = repo.fill(Extent::Spare, &|_| {}, &cancel);
                }
            }
            Kind::Optimise { policy, compiled } => {
                let sandbox = Sandbox::new(Some(compiled.into()));
                if let Some((sandbox, policy)) = sandbox.ok().zip(BuiltIn::named(policy.as_ref())) {
                    sandbox.optimise(policy.digest, || policy.unpack());
                }
            }
        }
    }

    /// The folder that it writes to, or below.
    pub fn folder(&self) -> Option<&Path> {
        match &self.0 {
            Kind::Fill { access, .. } => Some(&access.cache.as_ref()?.folder),
            Kind::Optimise { compiled, .. } => Some(compiled.as_ref()),
        }
    }
}

/// An engine's chores.
#[derive(Default)]
pub(crate) struct Chores {
    pub(crate) upkeep: Upkeep,
    waiting: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    /// One for each root.
    chores: Vec<(PathBuf, Chore)>,
    has_worker: bool,
}

impl Chores {
    pub(crate) fn new(upkeep: Upkeep) -> Arc<Self> {
        Arc::new(Self { upkeep, waiting: Mutex::default() })
    }

    /// Adds a fill, if a search has shown that one is due.
    pub(crate) fn follow(self: &Arc<Self>, access: &Access, repo: &Repo) {
        if repo.is_fill_due() {
            self.add(repo.root(), Chore::fill(access, repo));
        }
    }

    pub(crate) fn add(self: &Arc<Self>, subject: &Path, chore: Chore) {
        let mut queue = lock(&self.waiting);
        queue.chores.retain(|(other, _)| other != subject);
        queue.chores.push((subject.to_owned(), chore));
        if self.upkeep == Upkeep::Background && !queue.has_worker {
            let chores = Arc::clone(self);
            let work = move || std::iter::from_fn(|| chores.next()).for_each(Chore::run);
            queue.has_worker =
                thread::Builder::new().name("codegrep-cache".into()).spawn(work).is_ok();
        }
    }

    pub(crate) fn next(&self) -> Option<Chore> {
        let mut queue = lock(&self.waiting);
        queue.has_worker &= !queue.chores.is_empty();
        (!queue.chores.is_empty()).then(|| queue.chores.remove(0).1)
    }
}
