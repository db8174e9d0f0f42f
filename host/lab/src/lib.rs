//! Measuring policies on real fixes. Internal: use `codegrep eval` and `codegrep tasks`.
//!
//! A [`tasks::Task`] is an issue, the commit before its fix, and the places that the fix changed.
//! [`trees::Clones`] hold such commits. An [`eval::Evaluation`] runs a search on each,
//! appends the scores to [`eval::Results`], and an [`eval::Report`] sums them up. A
//! [`rollout::Rollout`] plays each several times instead, for training.
//!
//! A coding agent's [`trajectory::Run`]s give more labels through [`mine::mine`], and show what
//! hints are worth in [`downstream`].

mod bootstrap;
pub mod downstream;
pub mod eval;
mod git;
pub mod mine;
pub mod rollout;
pub mod tasks;
pub mod trajectory;
pub mod trees;

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use codegrep::{Error, ErrorKind};
use parquet::errors::ParquetError;
use serde::{Serialize, Serializer};

type Result<T, E = Error> = std::result::Result<T, E>;

fn input_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

fn repository_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Repository, message)
}

/// The Parquet reader panics on some damage.
fn guarded<T>(read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, ParquetError> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ParquetError::General("it cannot be decoded".into())))
}

/// Writes named figures as one object, in their order.
fn as_map<S: Serializer>(
    figures: &[(&str, impl Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(figures.iter().map(|(name, figure)| (name, figure)))
}

/// Adds the path to an I/O error.
trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::new(ErrorKind::Io, format!("{}: {error}", path.display())))
    }
}
