//! Installs models and the ONNX Runtime library. Nothing is ever left half-written in its place.
//! Internal: use the `codegrep` command.

mod export;
mod hub;
mod python;
mod random;
mod staging;

use std::fmt::Display;
use std::path::Path;

use codegrep_core::Error;

pub use export::{Export, pull_embedder};
pub use python::{Python, install_runtime};
pub use random::RandomModel;

use codegrep_core::failure::failure;

/// Hears how a long task is getting on. Python and pip write to standard error themselves.
pub trait Progress {
    fn step(&self, message: &str);
    fn download(&self, file: &str, done: u64, total: u64);
}

/// For `map_err` on an operation that writes at `path`.
fn unwritable<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| failure(format!("cannot write {}: {cause}", path.display()))
}
