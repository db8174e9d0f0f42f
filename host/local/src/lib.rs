//! Models that run in this process, on ONNX Runtime. Internal: use the `codegrep` crate.
//!
//! A [`Runtime`] is the ONNX Runtime library, which is loaded only when a model needs it. On it, an
//! [`Engine`] runs a language model and a [`TextEmbedder`] an embedding model, each from a folder
//! that the [`catalog`] finds.

pub mod catalog;
mod constraint;
mod cuda;
mod decoder;
mod draft;
mod embedder;
mod engine;
mod folder;
mod kernels;
mod kv;
mod rows;
mod runtime;
mod sampler;
mod scheduler;
mod settings;
mod vector_cache;

pub use cuda::GpuMemory;
pub use embedder::TextEmbedder;
pub use engine::{Engine, Sequence};
pub use folder::{Kind, RECEIPT, RECEIPT_VERSION};
pub use runtime::{Placement, Runtime};
pub use scheduler::{Completion, Work};
pub use settings::Settings;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, ..Default::default() }
}
