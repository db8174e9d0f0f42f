//! What the files in a model's folder say about it.

use std::fs;
use std::path::{Path, PathBuf};

use codegrep_core::Error;
use serde::Deserialize;
use serde_json::Value;

use codegrep_chat::files::{optional, required, unreadable};
use codegrep_core::failure::failure;

const GENAI_CONFIG: &str = "genai_config.json";
/// Says what an installed model was made from, so that making it again can be skipped.
pub const RECEIPT: &str = "codegrep.json";
pub const RECEIPT_VERSION: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Language,
    Embedding,
}

impl Kind {
    /// The kind of model in a folder, or why it holds none that can be run.
    pub fn of(folder: &Path) -> Result<Self, Error> {
        let shown = folder.display();
        let entries = folder.read_dir().map_err(|error| unreadable(folder, error))?;
        let receipt = optional::<Value>(folder, RECEIPT)?.unwrap_or_default();
        if let Some(version) = receipt["version"].as_u64().filter(|&v| v > RECEIPT_VERSION) {
            let cause = format!("it has version {version}; this build reads {RECEIPT_VERSION}");
            return Err(unreadable(&folder.join(RECEIPT), cause));
        }
        if folder.join(GENAI_CONFIG).exists() {
            return Ok(Kind::Language);
        }
        let architecture = optional::<Value>(folder, "config.json")?.unwrap_or_default();
        let generates = architecture["architectures"][0]
            .as_str()
            .is_some_and(|name| name.ends_with("ForCausalLM"))
            && !folder.join("modules.json").exists();
        if !generates && embedding_graph(folder).is_some() {
            return Ok(Kind::Embedding);
        }
        let is_weights =
            |entry: fs::DirEntry| entry.path().extension() == Some("safetensors".as_ref());
        Err(failure(if generates && entries.flatten().any(is_weights) {
            format!(
                "{shown} is a checkpoint: convert it with `codegrep model export {shown} --out DIR`"
            )
        } else {
            format!(
                "{shown} holds no model: a language model has a {GENAI_CONFIG} (see `codegrep model \
                 export`), and an embedding model has a model.onnx or an onnx/model.onnx"
            )
        }))
    }
}

pub(super) fn embedding_graph(folder: &Path) -> Option<PathBuf> {
    ["model.onnx", "onnx/model.onnx"].iter().map(|name| folder.join(name)).find(|p| p.is_file())
}

/// The parts of onnxruntime-genai's configuration that the engine needs.
#[derive(Deserialize)]
pub(super) struct GenaiConfig {
    pub(super) model: ModelConfig,
    search: SearchConfig,
}

#[derive(Deserialize)]
pub(super) struct ModelConfig {
    pub(super) context_length: usize,
    pub(super) decoder: DecoderConfig,
}

#[derive(Deserialize)]
pub(super) struct DecoderConfig {
    pub(super) filename: String,
    pub(super) head_size: usize,
    pub(super) num_attention_heads: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_key_value_heads: usize,
    #[serde(default)]
    session_options: Value,
}

#[derive(Deserialize)]
struct SearchConfig {
    #[serde(default)]
    past_present_share_buffer: bool,
}

impl GenaiConfig {
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        let config: Self = required(folder, GENAI_CONFIG)?;
        let decoder = &config.model.decoder;
        let sizes = [
            decoder.head_size,
            decoder.num_attention_heads,
            decoder.num_hidden_layers,
            decoder.num_key_value_heads,
        ];
        let problem = if !config.search.past_present_share_buffer {
            "the graph cannot update its KV cache in place; export it with `codegrep model export`"
        } else if sizes.iter().any(|size| !(1..=4096).contains(size)) {
            "the head size, or the number of layers or heads, is out of range"
        } else if config.model.context_length < 2 {
            "the context length is out of range"
        } else {
            return Ok(config);
        };
        Err(unreadable(&folder.join(GENAI_CONFIG), problem))
    }

    pub(super) fn exported_for_cuda(&self) -> bool {
        let providers = self.model.decoder.session_options["provider_options"].as_array();
        providers.into_iter().flatten().any(|provider| provider.get("cuda").is_some())
    }
}
