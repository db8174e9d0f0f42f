//! Runs policies in WebAssembly. Internal: use the `codegrep` crate.
//!
//! A [`Sandbox`] lives as long as the host, and compiles each policy once into a [`Component`].
//! Every request gets a fresh [`Instance`] of it, which enforces the grants and limits of a [`Job`]
//! and passes what they allow to [`Services`].
//!
//! The deadline belongs to the caller: a running policy yields every few milliseconds, and
//! dropping the future of [`Instance::find`] ends it along with any service that it waits for.

mod cache;
mod component;
mod failure;
mod imports;
mod instance;
mod job;
mod memory;
mod nested;
mod output;
#[cfg(target_os = "linux")]
mod release;
mod services;
mod state;
mod ticker;
#[cfg(feature = "wasi")]
mod wasi;

pub use component::{Component, Sandbox, has_little_address_space};
pub use imports::MAX_ANSWER_ITEMS;
pub use instance::Instance;
pub use job::Job;
pub use services::{Notice, Services};
