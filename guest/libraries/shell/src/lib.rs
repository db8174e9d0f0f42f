//! A shell that can only read, for models that were trained with bash.
//!
//! [`Shell::run`] parses a command line (`syntax`) and interprets it (`interpreter`). The commands
//! (`commands`) are functions over a `Session`, which holds their streams and reaches the
//! repository through the `files` capability alone. `docs/use/model-policies.md` says what is supported.

mod commands;
mod failure;
mod flags;
mod host;
mod interpreter;
#[cfg(test)]
mod memory;
mod operands;
mod pattern;
mod repository;
mod session;
mod streams;
mod syntax;
mod terminal;
#[cfg(test)]
mod testing;
mod tree;

pub use terminal::{Output, Shell};
