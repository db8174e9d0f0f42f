//! Tells a server from a local model, and loads either.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use codegrep_core::failure::failure;
use codegrep_core::model::{Device, Embedder, LanguageModel};
use codegrep_core::system::RealPath;
use codegrep_core::{Error, folders};
use serde_json::{Value, json};

/// A model as a user names it, with the settings of whichever back end that means.
#[derive(Clone)]
#[non_exhaustive]
pub struct Choice {
    /// The URL of an OpenAI-compatible server, `PROVIDER:MODEL`, a model's folder, or an installed
    /// model's name.
    pub source: String,
    /// Which of a server's models to use: the first that it lists unless set.
    pub name: Option<String>,
    /// A server's key. Unless set, a provider gets the one in its own variable and a URL gets none,
    /// so that one server's key never goes to another.
    pub key: Option<String>,
    /// The folder of a tokenizer and a chat template, with which a server is sent token ids.
    pub tokenizer: Option<PathBuf>,
    /// Where a local model runs.
    pub device: Device,
    /// CPU threads for a local model: one for each core unless set.
    pub threads: Option<NonZeroUsize>,
    /// Memory for a local model's KV cache.
    pub kv_bytes: Option<usize>,
    /// Where an embedding model's vectors are kept: the user's cache folder unless changed.
    pub cache: Option<PathBuf>,
}

/// A language model or an embedding model, for [`EngineBuilder::attach`](crate::EngineBuilder::attach).
#[derive(Clone, Default)]
pub struct Loaded {
    pub(super) language: Option<Arc<ForTenant>>,
    pub(super) embedder: Option<Arc<dyn Embedder>>,
    pub(super) placement: Option<String>,
}

type ForTenant = dyn Fn(Option<&str>) -> Arc<dyn LanguageModel> + Send + Sync;

impl Choice {
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            name: None,
            key: None,
            tokenizer: None,
            device: Device::Auto,
            threads: None,
            kv_bytes: None,
            cache: folders::cache(),
        }
    }

    pub fn is_server(&self) -> bool {
        self.is_url() || self.hosted_model().is_some()
    }

    pub fn is_url(&self) -> bool {
        self.source.contains("://")
    }

    /// The second half of `PROVIDER:MODEL`. A single letter is a drive.
    fn hosted_model(&self) -> Option<&str> {
        let (provider, model) = self.source.split_once(':').filter(|_| !self.is_url())?;
        (provider.len() > 1 && provider.bytes().all(|c| c.is_ascii_lowercase())).then_some(model)
    }

    /// Blocks while a local model loads, which can take minutes. A server is sent nothing yet.
    pub fn load(&self) -> Result<Loaded, Error> {
        if self.is_server() {
            let model = self.connect()?;
            return Ok(Loaded {
                language: Some(Arc::new(move |_| model.clone())),
                ..Loaded::default()
            });
        }
        #[cfg(feature = "onnx")]
        return super::Local::chosen(self).load(None);
        #[cfg(not(feature = "onnx"))]
        Err(missing(&format!("the local model {}", self.source), "onnx"))
    }

    /// All about the model that can change a result, without credentials.
    pub fn describe(&self) -> Value {
        if !self.is_server() {
            #[cfg(feature = "onnx")]
            return super::Local::chosen(self).describe();
            #[cfg(not(feature = "onnx"))]
            return self.source.as_str().into();
        }
        let mut described =
            json!({"server": null, "name": self.hosted_model().or(self.name.as_deref())});
        #[cfg(feature = "remote")]
        if let Ok(server) = self.server() {
            described["server"] = server.to_string().into();
        }
        if let Some(folder) = &self.tokenizer {
            let resolved = folder.real().unwrap_or_else(|_| folder.clone());
            described["tokenizer"] = resolved.to_string_lossy().into();
        }
        described
    }

    /// Which model this is. A URL or a folder alone is no identity, since the model there can be
    /// replaced, so this may ask a server.
    pub async fn identify(&self) -> Result<Value, Error> {
        let described = self.describe();
        #[cfg(feature = "remote")]
        if self.is_server() {
            let mut described = described;
            described["name"] = self.server()?.model().await.map_err(failure)?.into();
            return Ok(described);
        }
        Ok(json!({"folder": described["folder"], "files": described["files"]}))
    }

    #[cfg(feature = "remote")]
    fn server(&self) -> Result<super::Server, Error> {
        match (self.name.as_deref(), self.key.as_deref()) {
            (name, None) if !self.is_url() => super::Server::new(&self.source, name),
            (name, key) => super::Server::with_key(&self.source, name, key),
        }
    }

    fn connect(&self) -> Result<Arc<dyn LanguageModel>, Error> {
        match &self.tokenizer {
            #[cfg(feature = "remote")]
            None => Ok(Arc::new(self.server()?)),
            #[cfg(not(feature = "remote"))]
            None => Err(missing("a model server", "remote")),
            #[cfg(feature = "onnx")]
            Some(folder) => {
                Ok(Arc::new(codegrep_remote::TokenServer::new(self.server()?, folder)?))
            }
            #[cfg(not(feature = "onnx"))]
            Some(_) => Err(missing("a tokenizer", "onnx")),
        }
    }
}

/// The source may be a URL with a key in its query.
impl fmt::Debug for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Choice").field(&self.describe()).finish()
    }
}

impl Loaded {
    pub fn language(&self) -> Option<Arc<dyn LanguageModel>> {
        Some(self.language.as_ref()?(None))
    }

    /// The same weights, with a cache of prompts that no other tenant shares.
    pub fn language_for(&self, tenant: &str) -> Option<Arc<dyn LanguageModel>> {
        Some(self.language.as_ref()?(Some(tenant)))
    }

    pub fn embedder(&self) -> Option<Arc<dyn Embedder>> {
        self.embedder.clone()
    }

    /// Where a local model runs, and why there.
    pub fn placement(&self) -> Option<&str> {
        self.placement.as_deref()
    }
}

impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loaded").field("placement", &self.placement).finish_non_exhaustive()
    }
}

#[cfg(not(feature = "onnx"))]
fn missing(what: &str, feature: &str) -> Error {
    failure(codegrep_core::failure::needs_feature(what, feature))
}
