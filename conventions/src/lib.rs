//! What words and paths mean, to codegrep's host and its policies alike.
//!
//! A policy gets [`words`] and [`paths`] from the SDK, under the same names.

pub mod languages;
pub mod paths;
mod scripts;
pub mod words;
