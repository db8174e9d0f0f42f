//! Model back ends, for [`EngineBuilder::model`] and [`EngineBuilder::embedder`].
//!
//! `Server` talks to an OpenAI-compatible server, and with the `onnx` feature, `Local` runs a model
//! in this process. A [`Choice`] loads whichever a user names. For any other, implement
//! [`LanguageModel`] and [`Conversation`], or
//! [`Embedder`]; dropping one of their futures must cancel its work.
//!
//! [`EngineBuilder::model`]: crate::EngineBuilder::model
//! [`EngineBuilder::embedder`]: crate::EngineBuilder::embedder

mod choice;
#[cfg(feature = "onnx")]
mod local;

pub use async_trait::async_trait;
pub use choice::{Choice, Loaded};
pub use codegrep_core::model::{
    Constraint, Conversation, Device, Embedder, LanguageModel, Message, Options, Prompt, Reply,
    Role, StopReason, Tokens,
};
#[cfg(feature = "remote")]
pub use codegrep_remote::Server;
#[cfg(feature = "onnx")]
pub use local::Local;
