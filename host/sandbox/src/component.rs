use std::path::PathBuf;
use std::sync::Arc;

use codegrep_core::failure::needs_feature;
use codegrep_core::{Error, ErrorKind};
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine, Strategy};

use crate::cache::Cache;
use crate::imports::{Policy, PolicyPre};
use crate::state::State;
use crate::ticker::Ticker;

const INTERFACE_VERSION: &str = "1.1.0";
/// What a memory reserves beyond its size where address space is short.
const SPARE_BYTES: u64 = 64 << 20;
const GUARD_BYTES: u64 = 64 << 10;

/// Compiles policies. Cheap to clone.
#[derive(Clone)]
pub struct Sandbox {
    engine: Engine,
    ticker: Arc<Ticker>,
    cache: Option<Arc<Cache>>,
}

/// A policy that is compiled and known to fit the interface. Cheap to clone.
#[derive(Clone)]
pub struct Component {
    pub(crate) linked: PolicyPre<State>,
    pub(crate) ticker: Arc<Ticker>,
    digest: Arc<str>,
}

impl Sandbox {
    /// Compiled policies are kept in `cache`, a folder that need not exist or be writable.
    pub fn new(cache: Option<PathBuf>) -> Result<Self, Error> {
        Self::with_compiler(Strategy::Cranelift, cache)
    }

    /// Compiles many times as fast, into slower code. It is for codegrep's own policies only: its
    /// compiler is younger, and lacks some of WebAssembly.
    pub fn hasty(cache: Option<PathBuf>) -> Result<Self, Error> {
        Self::with_compiler(Strategy::Winch, cache)
    }

    fn with_compiler(compiler: Strategy, cache: Option<PathBuf>) -> Result<Self, Error> {
        let failed =
            |cause: String| Error::new(ErrorKind::Io, format!("cannot start the sandbox: {cause}"));
        let mut config = Config::new();
        config.strategy(compiler).epoch_interruption(true).relaxed_simd_deterministic(true);
        config.wasm_backtrace_max_frames(None).generate_address_map(false);
        // Only Windows needs these tables, which take a while to register.
        config.native_unwind_info(cfg!(windows));
        if has_little_address_space() {
            // Code then checks its bounds itself, which is slower, and a memory moves to grow.
            config.memory_reservation(0).memory_reservation_for_growth(SPARE_BYTES);
            config.memory_guard_size(GUARD_BYTES);
        }
        #[cfg(target_os = "linux")]
        crate::release::in_pieces(&mut config).map_err(|error| failed(format!("{error:#}")))?;
        let engine = Engine::new(&config).map_err(|error| failed(format!("{error:#}")))?;
        let ticker = Ticker::start(engine.clone()).map_err(|error| failed(error.to_string()))?;
        let cache = cache.map(|folder| Arc::new(Cache::new(folder, &engine)));
        Ok(Self { engine, ticker: Arc::new(ticker), cache })
    }

    /// Blocks while it compiles. An error says what is wrong, to follow the policy's name.
    pub fn load(&self, wasm: &[u8]) -> Result<Component, Error> {
        let refused = |message: String| Error::new(ErrorKind::Policy, message);
        match wasm {
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
                return Err(refused("it is a core WebAssembly module, not a component".into()));
            }
            [0, b'a', b's', b'm', ..] => {}
            _ => return Err(refused("it is not WebAssembly".into())),
        }
        let digest = codegrep_core::digest(wasm);
        let compiled = self
            .compile(wasm, &digest)
            .map_err(|error| refused(format!("it is not a valid component: {error:#}")))?;
        self.fit(&compiled, digest)
    }

    /// As [`load`](Self::load), but gives `None` rather than compile.
    pub fn load_cached(&self, digest: &str) -> Result<Option<Component>, Error> {
        self.cached(digest).map(|compiled| self.fit(&compiled, digest.to_owned())).transpose()
    }

    /// Compiles into the cache, unless that is done, being done, or of no use.
    pub fn optimise(&self, digest: &str, wasm: impl FnOnce() -> Vec<u8>) {
        if let Some(cache) = &self.cache
            && let Some(_claim) = cache.claim()
            && self.cached(digest).is_none()
            && let Ok(compiled) = wasmtime::component::Component::from_binary(&self.engine, &wasm())
        {
            let _ = cache.store_if_there(digest, &compiled);
        }
    }

    fn cached(&self, digest: &str) -> Option<wasmtime::component::Component> {
        self.cache.as_ref()?.load(&self.engine, digest)
    }

    fn fit(
        &self,
        compiled: &wasmtime::component::Component,
        digest: String,
    ) -> Result<Component, Error> {
        if cfg!(not(feature = "wasi")) && imports_wasi(compiled) {
            let message = needs_feature("it imports WASI, and so", "wasi");
            return Err(Error::new(ErrorKind::Policy, message));
        }
        let linked = self.link(compiled).map_err(|error| {
            let built = imported_version(compiled, "run").filter(|it| it != INTERFACE_VERSION);
            let versions = built.map_or_else(String::new, |built| {
                format!(" (it was built for {built}, and this codegrep has {INTERFACE_VERSION})")
            });
            let message =
                format!("it does not fit the `codegrep:policy` interface{versions}: {error:#}");
            Error::new(ErrorKind::Policy, message)
        })?;
        Ok(Component { linked, ticker: self.ticker.clone(), digest: digest.into() })
    }

    fn compile(
        &self,
        wasm: &[u8],
        digest: &str,
    ) -> wasmtime::Result<wasmtime::component::Component> {
        if let Some(cached) = self.cached(digest) {
            return Ok(cached);
        }
        let compiled = wasmtime::component::Component::from_binary(&self.engine, wasm)?;
        if let Some(cache) = &self.cache {
            // A full or read-only disk only makes the next start slower.
            let _ = cache.store(digest, &compiled);
        }
        Ok(compiled)
    }

    fn link(
        &self,
        compiled: &wasmtime::component::Component,
    ) -> wasmtime::Result<PolicyPre<State>> {
        let mut linker = Linker::new(&self.engine);
        Policy::add_to_linker::<State, HasSelf<State>>(&mut linker, |state| state)?;
        // Defining WASI takes time, and policies written in Rust do not import it.
        #[cfg(feature = "wasi")]
        if imports_wasi(compiled) {
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        }
        PolicyPre::new(linker.instantiate_pre(compiled)?)
    }
}

impl Component {
    /// `sha256:` and the hash of the bytes that were loaded.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The version at which it imports the interface of this name, if it does.
    pub fn imported_version(&self, interface: &str) -> Option<String> {
        imported_version(self.linked.instance_pre().component(), interface)
    }
}

/// Wasmtime reserves over 4 GiB for each memory, which `ulimit -v` may not allow for all requests.
pub fn has_little_address_space() -> bool {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As).current.is_some();
    #[cfg(not(unix))]
    false
}

fn imports_wasi(compiled: &wasmtime::component::Component) -> bool {
    compiled.component_type().imports(compiled.engine()).any(|(name, _)| name.starts_with("wasi:"))
}

fn imported_version(compiled: &wasmtime::component::Component, interface: &str) -> Option<String> {
    let prefix = format!("codegrep:policy/{interface}@");
    let component = compiled.component_type();
    let mut imports = component.imports(compiled.engine());
    imports.find_map(|(name, _)| name.strip_prefix(&prefix).map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rule of Wasmtime's on which the interface's growth rests.
    #[test]
    fn a_guest_links_to_a_later_minor_version_with_additions_and_to_no_other_major() {
        let engine = Engine::default();
        let guest = r#"(component (import "codegrep:policy/log@1.0.0"
            (instance (export "write" (func (param "message" string))))))"#;
        let guest = wat::parse_str(guest).unwrap();
        let guest = wasmtime::component::Component::from_binary(&engine, &guest).unwrap();
        for (version, links) in [("1.3.0", true), ("2.0.0", false)] {
            let mut linker = Linker::<()>::new(&engine);
            for interface in ["log", "added"] {
                let name = format!("codegrep:policy/{interface}@{version}");
                let mut instance = linker.instance(&name).unwrap();
                for function in ["write", "added"] {
                    instance.func_wrap(function, |_, (_,): (String,)| Ok(())).unwrap();
                }
            }
            assert_eq!(linker.instantiate_pre(&guest).is_ok(), links, "{version}");
        }
    }

    #[test]
    fn the_version_is_that_of_the_wit() {
        let package = format!("package codegrep:policy@{INTERFACE_VERSION};");
        assert!(include_str!("../../../wit/world.wit").contains(&package));
    }
}
