//! How a model is to be run.

use std::num::NonZeroUsize;

use codegrep_core::model::Device;

#[derive(Clone, Debug)]
pub struct Settings {
    pub device: Device,
    /// One for each physical core that the process may use, unless set.
    pub threads: Option<NonZeroUsize>,
    /// Memory for the KV cache. Unless set, 8 GiB on a CPU and most of what is free on a GPU.
    pub kv_bytes: Option<usize>,
    /// The cache holds no more tokens than this, whatever its memory.
    pub kv_tokens: usize,
    /// The most prompt tokens to run at a time. It bounds the memory for activations.
    pub prefill_chunk: NonZeroUsize,
    /// Whether a reply that is decoded alone is drafted from its prompt.
    pub drafts: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: Device::Auto,
            threads: None,
            kv_bytes: None,
            kv_tokens: usize::MAX,
            prefill_chunk: const { NonZeroUsize::new(512).unwrap() },
            drafts: true,
        }
    }
}
