use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use codegrep_core::model::{Device, Embedder, LanguageModel};
use codegrep_core::system::RealPath;
use codegrep_core::{Error, ErrorKind, digest, folders};
use codegrep_local::{Engine, Kind, Runtime, Settings, TextEmbedder, catalog};
use serde_json::{Value, json};

use super::{Choice, Loaded};
use crate::run::blocking;

/// Loads a model into this process, on ONNX Runtime.
///
/// The first load sets `ORT_DISABLE_TELEMETRY=1` in the environment, which races with C code that
/// reads it on another thread. So load models at start-up, or start the program with it set.
#[derive(Clone, Debug)]
#[must_use]
pub struct Local {
    source: PathBuf,
    settings: Settings,
    runtime: Option<PathBuf>,
    cache: Option<PathBuf>,
}

impl Local {
    /// A model's folder, or the name of one that `codegrep model pull` installed.
    pub fn new(name_or_folder: impl Into<PathBuf>) -> Self {
        Self {
            source: name_or_folder.into(),
            settings: Settings::default(),
            runtime: None,
            cache: folders::cache(),
        }
    }

    /// Where the model runs: [`Device::Auto`] unless set.
    pub fn device(mut self, device: Device) -> Self {
        self.settings.device = device;
        self
    }

    /// CPU threads: one for each core unless set.
    pub fn threads(mut self, count: NonZeroUsize) -> Self {
        self.settings.threads = Some(count);
        self
    }

    /// Memory for a language model's KV cache. Unless set, 8 GiB on a CPU and most of what is free
    /// on a GPU.
    pub fn kv_bytes(mut self, bytes: usize) -> Self {
        self.settings.kv_bytes = Some(bytes);
        self
    }

    /// ONNX Runtime's shared library. Unless set, the one that `ORT_DYLIB_PATH` names or that
    /// `codegrep model runtime` installed. A process keeps the first that it loads.
    pub fn runtime(mut self, library: impl Into<PathBuf>) -> Self {
        self.runtime = Some(library.into());
        self
    }

    /// Keeps an embedding model's vectors under this folder instead of the user's cache folder, or
    /// with `None`, nowhere.
    pub fn cache(mut self, folder: Option<PathBuf>) -> Self {
        self.cache = folder;
        self
    }

    /// Loads it for [`EngineBuilder::model`](crate::EngineBuilder::model).
    pub async fn language_model(self) -> Result<Arc<dyn LanguageModel>, Error> {
        let loaded = blocking(move |_| self.load(Some(Kind::Language))).await??;
        Ok(loaded.language().expect("the kind was checked"))
    }

    /// Loads it for [`EngineBuilder::embedder`](crate::EngineBuilder::embedder).
    pub async fn embedder(self) -> Result<Arc<dyn Embedder>, Error> {
        let loaded = blocking(move |_| self.load(Some(Kind::Embedding))).await??;
        Ok(loaded.embedder().expect("the kind was checked"))
    }

    pub(super) fn chosen(choice: &Choice) -> Self {
        let &Choice { device, threads, kv_bytes, .. } = choice;
        let settings = Settings { device, threads, kv_bytes, ..Settings::default() };
        Self { settings, cache: choice.cache.clone(), ..Self::new(&choice.source) }
    }

    /// A model of another kind than the `wanted` one is refused before its weights are read.
    pub(super) fn load(&self, wanted: Option<Kind>) -> Result<Loaded, Error> {
        let folder = self.folder()?;
        let kind = Kind::of(&folder)?;
        if let Some(wanted) = wanted.filter(|&wanted| wanted != kind) {
            return Err(wrong_kind(&folder, wanted));
        }
        let runtime = self.runtime.as_deref().map_or_else(Runtime::find, Runtime::load)?;
        let mut loaded = Loaded::default();
        match kind {
            Kind::Language => {
                let engine = Arc::new(Engine::load(&runtime, &folder, &self.settings)?);
                loaded.placement = Some(engine.placement().to_string());
                loaded.language = Some(Arc::new(move |tenant| match tenant {
                    Some(tenant) => Arc::new(engine.for_tenant(tenant)),
                    None => engine.clone(),
                }));
            }
            Kind::Embedding => {
                let cache = self.cache.as_deref();
                let embedder = TextEmbedder::load(&runtime, &folder, &self.settings, cache)?;
                loaded.placement = Some(embedder.placement().to_string());
                loaded.embedder = Some(Arc::new(embedder));
            }
        }
        Ok(loaded)
    }

    pub(super) fn describe(&self) -> Value {
        let folder = self.folder().ok().and_then(|folder| folder.real().ok());
        json!({
            "folder": folder.as_deref().map(Path::to_string_lossy),
            "files": folder.as_deref().and_then(|folder| fingerprint(folder).ok()),
            "device": self.settings.device.to_string(),
            "kv_bytes": self.settings.kv_bytes,
        })
    }

    fn folder(&self) -> Result<PathBuf, Error> {
        self.source.to_str().map_or_else(|| Ok(self.source.clone()), catalog::locate)
    }
}

/// Tells a model from another that takes over its folder. It covers the files' names, sizes and
/// times, since hashing gigabytes takes too long.
fn fingerprint(folder: &Path) -> io::Result<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // Results may be kept beside the model.
        if !name.ends_with(".jsonl")
            && let Ok(metadata) = fs::metadata(entry.path())
        {
            let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            files.push((name, metadata.len(), modified.as_secs()));
        }
    }
    files.sort();
    Ok(digest(json!(files).to_string().as_bytes()))
}

fn wrong_kind(folder: &Path, wanted: Kind) -> Error {
    let holds = match wanted {
        Kind::Language => "an embedding model, not a language model",
        Kind::Embedding => "a language model, not an embedding model",
    };
    Error::new(ErrorKind::Model, format!("{} holds {holds}", folder.display()))
}
