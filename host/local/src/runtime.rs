//! Finds and loads the ONNX Runtime library, and opens graphs on a device.

use std::env;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use codegrep_core::system::{RealPath, lock};
use codegrep_core::{Error, folders};
use ort::environment::Environment;
use ort::ep::cuda::AttentionBackend;
use ort::ep::{ArenaExtendStrategy, CUDA, ExecutionProvider};
use ort::logging::LogLevel;
use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;

use super::Settings;
use super::cuda::{self, GpuMemory};
use codegrep_core::failure::{call_failure, causes, failure};
use codegrep_core::model::Device;

/// Names a library to use instead of the installed one.
const LIBRARY_VARIABLE: &str = "ORT_DYLIB_PATH";

/// The loaded library. A process can load only one.
#[derive(Clone)]
pub struct Runtime {
    environment: Environment,
    library: PathBuf,
}

/// Where a model runs.
#[derive(Clone, Debug)]
pub struct Placement {
    /// Never `Auto`.
    pub device: Device,
    /// Why `auto` did not choose a GPU.
    pub reason: Option<String>,
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            Some(reason) => write!(f, "{} ({reason})", self.device),
            None => self.device.fmt(f),
        }
    }
}

impl Runtime {
    /// Loads the library that `ORT_DYLIB_PATH` names, or else the installed one.
    pub fn find() -> Result<Self, Error> {
        let named = env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty());
        let library = named.map(PathBuf::from).or_else(|| Self::library_in(&Self::folder()?));
        Self::load(&library.ok_or_else(|| {
            failure(format!(
                "ONNX Runtime is not installed: run `codegrep model runtime`, \
                 or set {LIBRARY_VARIABLE} to its library"
            ))
        })?)
    }

    /// Loads this library, unless one is loaded already.
    pub fn load(library: &Path) -> Result<Self, Error> {
        static LOADED: Mutex<Option<Runtime>> = Mutex::new(None);
        let mut loaded = lock(&LOADED);
        if let Some(runtime) = &*loaded {
            return Ok(runtime.clone());
        }
        let unusable = |cause: String| {
            failure(format!("cannot load ONNX Runtime from {}: {cause}", library.display()))
        };
        let library = library.real().map_err(|error| unusable(error.to_string()))?;
        disable_telemetry();
        let environment = ort::init_from(&library)
            .map_err(|error| match error {
                ort::LoadDynamicError::Dlopen { error, .. } => unusable(causes(&error)),
                other => unusable(other.to_string()),
            })?
            .with_name("codegrep")
            .with_telemetry(false)
            .build()
            .map_err(|error| unusable(error.to_string()))?;
        // Whatever it would log as an error also comes back as one.
        environment.set_log_level(LogLevel::Fatal);
        Ok(loaded.insert(Self { environment, library }).clone())
    }

    /// Where `model runtime` installs Microsoft's wheel.
    pub fn folder() -> Option<PathBuf> {
        Some(folders::data()?.join("runtime"))
    }

    /// The library in a folder of Python packages.
    pub fn library_in(packages: &Path) -> Option<PathBuf> {
        let entries = packages.join("onnxruntime/capi").read_dir().ok()?;
        let stem = format!("{}onnxruntime.", env::consts::DLL_PREFIX);
        entries
            .flatten()
            .find(|entry| entry.file_name().to_string_lossy().starts_with(&stem))
            .map(|entry| entry.path())
    }

    pub fn library(&self) -> &Path {
        &self.library
    }

    /// The memory of a GPU, or why it cannot be used.
    pub fn gpu_memory(&self, index: u16) -> Result<GpuMemory, Error> {
        if !CUDA::is_available().unwrap_or(false) {
            return Err(failure(
                "this ONNX Runtime is built without CUDA; `codegrep model runtime --gpu` installs \
                 one with it",
            ));
        }
        cuda::memory(&self.library, index).map_err(failure)
    }

    /// Opens a graph on the device that the settings ask for.
    pub(super) fn open(
        &self,
        graph: &Path,
        suits_gpu: bool,
        settings: &Settings,
    ) -> Result<(Session, Placement), Error> {
        let on = |device, reason| match self.session(graph, device, settings) {
            Ok(session) => Ok((session, Placement { device, reason })),
            Err(error) => Err(failure(format!("cannot load {}: {error}", graph.display()))),
        };
        let on_gpu = |index| {
            self.gpu_memory(index)?;
            if !suits_gpu {
                return Err(failure(
                    "the model was exported for a CPU; export it with `--device cuda`",
                ));
            }
            on(Device::Cuda(index), None)
        };
        match settings.device {
            Device::Cpu => on(Device::Cpu, None),
            Device::Cuda(index) => {
                on_gpu(index).map_err(|cause| failure(format!("cannot use cuda:{index}: {cause}")))
            }
            // On a CPU, a model of that size is too slow to be of use.
            _ if suits_gpu && self.outgrows_gpu(graph) => Err(failure(format!(
                "{} does not fit in the GPU's free memory: export it with `--precision int4`, \
                 or give `--device cpu`",
                graph.display()
            ))),
            _ => on_gpu(0).or_else(|cause| on(Device::Cpu, Some(cause.to_string()))),
        }
    }

    fn outgrows_gpu(&self, graph: &Path) -> bool {
        let weights = graph.with_extension("onnx.data").metadata();
        weights.is_ok_and(|file| self.gpu_memory(0).is_ok_and(|gpu| file.len() > gpu.free as u64))
    }

    fn session(&self, graph: &Path, device: Device, settings: &Settings) -> ort::Result<Session> {
        let threads = settings.threads.map_or_else(usable_cores, NonZeroUsize::get);
        let mut builder = Session::builder(&self.environment)?
            .with_log_level(LogLevel::Fatal)?
            .with_optimization_level(GraphOptimizationLevel::All)?
            .with_intra_threads(threads)?
            // A pattern is planned and kept for each input shape, and shapes seldom repeat.
            .with_memory_pattern(false)?;
        if let Device::Cuda(index) = device {
            // Left to choose, a Hopper or later GPU builds and keeps a cuDNN plan for each shape.
            let attention = AttentionBackend::FLASH_ATTENTION
                | AttentionBackend::EFFICIENT_ATTENTION
                | AttentionBackend::MATH;
            // By default the arena doubles, and would take the memory meant for the KV cache.
            let provider = CUDA::default()
                .with_device_id(index.into())
                .with_attention_backend(attention)
                .with_arena_extend_strategy(ArenaExtendStrategy::SameAsRequested);
            builder = builder
                .with_execution_providers([provider.build().error_on_failure()])?
                .with_device_allocated_initializers()?;
        }
        builder.commit_from_file(graph)
    }
}

fn usable_cores() -> usize {
    num_cpus::get().min(num_cpus::get_physical())
}

/// Microsoft's build starts to report as it loads, so its API's switch comes too late.
fn disable_telemetry() {
    const VARIABLE: &str = "ORT_DISABLE_TELEMETRY";
    if env::var_os(VARIABLE).is_none_or(|value| value != "1") {
        switch(VARIABLE, true);
    }
}

/// On a CPU the plain kernel is the faster. The only switch is a variable that a graph reads as it
/// opens, and the program's other graphs, which may need the tiled one's thrift, must not see it.
pub(super) fn without_tiled_attention<T>(open: impl FnOnce() -> T) -> T {
    const VARIABLE: &str = "ORT_GQA_DISABLE_FLASH_ATTENTION";
    static OPENING: Mutex<()> = Mutex::new(());
    let _alone = lock(&OPENING);
    if env::var_os(VARIABLE).is_some() {
        return open();
    }
    switch(VARIABLE, true);
    let opened = open();
    switch(VARIABLE, false);
    opened
}

#[allow(unsafe_code)]
fn switch(variable: &str, on: bool) {
    // SAFETY: std's lock orders this with all Rust code that reads the environment. C code that
    // reads it (the resolver) is not running, since models load before requests start.
    unsafe { if on { env::set_var(variable, "1") } else { env::remove_var(variable) } }
}

pub(crate) fn run_failure(error: &ort::Error) -> codegrep_core::CallError {
    call_failure(format!("the model failed to run: {error}"))
}
