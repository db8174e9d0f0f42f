use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use codegrep_core::system::lock;
use codegrep_core::{CallError, CallErrorKind, Capability, Error, ErrorKind, PolicyId};
use codegrep_sandbox::{Component, Sandbox};

use crate::engine::{Engine, Shared};
use crate::run::blocking;
use crate::upkeep::{Chore, Upkeep};

/// A policy that comes with codegrep, as `build.rs` has packed it.
pub(crate) struct BuiltIn {
    name: &'static str,
    pub(crate) digest: &'static str,
    packed: &'static [u8],
    /// For other policies to run. It holds nothing of any caller's, so all engines share it.
    shared: Mutex<Option<Component>>,
}

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(BuiltIn {
            name: $name,
            digest: include_str!(concat!(env!("OUT_DIR"), "/", $name, ".digest")),
            packed: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".packed")),
            shared: Mutex::new(None),
        }),*]
    };
}

/// The first is the default.
static BUILT_IN: [BuiltIn; 6] =
    built_in!["rank", "bm25", "cascade", "codegrep", "codescout", "dense"];

impl BuiltIn {
    pub(crate) fn named(name: &Path) -> Option<&'static Self> {
        BUILT_IN.iter().find(|policy| name.as_os_str() == policy.name)
    }

    /// What a policy runs when it asks for the built-in one of this name.
    pub(crate) async fn component(engine: &Engine, name: &str) -> Result<Component, CallError> {
        let Some(built_in) = Self::named(name.as_ref()) else {
            let names = Policy::built_in_names().collect::<Vec<_>>().join(", ");
            let message = format!("the built-in policies are {names}");
            return Err(CallError::new(CallErrorKind::NotFound, message));
        };
        let engine = engine.clone();
        let load = move |_: &_| match &mut *lock(&built_in.shared) {
            Some(component) => Ok(component.clone()),
            empty => Ok(empty.insert(built_in.load(&engine.0)?.component).clone()),
        };
        let loaded = blocking(load).await.flatten();
        loaded.map_err(|error: Error| CallError::new(CallErrorKind::Other, error.to_string()))
    }

    pub(crate) fn unpack(&self) -> Vec<u8> {
        miniz_oxide::inflate::decompress_to_vec(self.packed).expect("the build packed it")
    }

    fn load(&self, engine: &Shared) -> Result<Policy, Error> {
        let name = self.name.to_owned();
        match engine
            .sandbox
            .load_cached(self.digest)
            .ok()
            .flatten()
            .or_else(|| self.hastily(engine))
        {
            Some(component) => Ok(Policy::new(name, component, None)),
            None => Policy::compile(engine, name, &self.unpack(), None),
        }
    }

    /// One search with the default policy ends long before a good compilation would.
    fn hastily(&self, engine: &Shared) -> Option<Component> {
        if engine.chores.upkeep != Upkeep::Deferred || self.name != BUILT_IN[0].name {
            return None;
        }
        if let Some(compiled) = &engine.compiled {
            engine.chores.add(compiled, Chore::optimise(self.name, compiled));
        }
        let sandbox = Sandbox::hasty(engine.compiled.clone()).ok()?;
        sandbox.load_cached(self.digest).ok()?.or_else(|| sandbox.load(&self.unpack()).ok())
    }
}

/// A compiled policy that fits the interface.
#[derive(Clone)]
pub struct Policy {
    pub(crate) component: Component,
    id: PolicyId,
    /// Where a replay can find it again.
    pub(crate) file: Option<PathBuf>,
}

impl Policy {
    /// The names that [`Engine::load`](crate::Engine::load) knows.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|policy| policy.name)
    }

    /// The name and digest that its answers carry.
    pub fn id(&self) -> &PolicyId {
        &self.id
    }

    /// Whether it imports the interface of a capability. If not, it has no use for the grant.
    pub fn imports(&self, capability: Capability) -> bool {
        self.component.imported_version(capability.name()).is_some()
    }

    /// The version of `codegrep:policy` that it was built against, such as `1.0.0`.
    pub fn interface_version(&self) -> String {
        // A policy that loaded takes a `run.request`, so it imports that interface.
        self.component.imported_version("run").unwrap_or_default()
    }

    pub(crate) fn open(engine: &Shared, source: &Path) -> Result<Self, Error> {
        if let Some(built_in) = BuiltIn::named(source) {
            return built_in.load(engine);
        }
        let wasm = read(source, engine.access.limits.component_bytes).map_err(|error| {
            let looks_like_a_name = source.extension().is_none() && source.iter().count() <= 1;
            let source = source.display();
            let message = if looks_like_a_name {
                let names = Self::built_in_names().collect::<Vec<_>>().join(", ");
                format!("no policy is named `{source}`; give a .wasm file or one of {names}")
            } else {
                format!("cannot read the policy {source}: {error}")
            };
            Error::new(ErrorKind::Policy, message)
        })?;
        let name = source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self::compile(
            engine,
            name,
            &wasm,
            Some(std::path::absolute(source).unwrap_or(source.into())),
        )
    }

    pub(crate) fn compile(
        engine: &Shared,
        name: String,
        wasm: &[u8],
        file: Option<PathBuf>,
    ) -> Result<Self, Error> {
        let source = file.as_deref().unwrap_or(name.as_ref());
        let component = within_limit(engine, source, wasm, Sandbox::load)?;
        Ok(Self::new(name, component, file))
    }

    pub(crate) fn cached(
        engine: &Shared,
        name: String,
        wasm: &[u8],
    ) -> Result<Option<Self>, Error> {
        let component = within_limit(engine, name.as_ref(), wasm, |sandbox, wasm| {
            sandbox.load_cached(&codegrep_core::digest(wasm))
        })?;
        Ok(component.map(|component| Self::new(name, component, None)))
    }

    fn new(name: String, component: Component, file: Option<PathBuf>) -> Self {
        let mut id = PolicyId::default();
        (id.name, id.digest) = (name, component.digest().to_owned());
        Self { component, id, file }
    }
}

/// Loads a component that is not too large, and names `source` in any error.
fn within_limit<T>(
    engine: &Shared,
    source: &Path,
    wasm: &[u8],
    load: fn(&Sandbox, &[u8]) -> Result<T, Error>,
) -> Result<T, Error> {
    let refused = |cause: &dyn fmt::Display| {
        let source = source.display();
        Error::new(ErrorKind::Policy, format!("cannot load the policy {source}: {cause}"))
    };
    let limit = engine.access.limits.component_bytes;
    if wasm.len() > limit {
        return Err(refused(&format!("it is over {limit} bytes (limit component_bytes)")));
    }
    load(&engine.sandbox, wasm).map_err(|error| refused(&error))
}

/// Reads just enough to tell that a file is over the limit.
fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut wasm = Vec::new();
    File::open(path)?.take((limit as u64).saturating_add(1)).read_to_end(&mut wasm)?;
    Ok(wasm)
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Policy").field(&self.id).finish()
    }
}
