//! Writing policies, in Rust and other languages, and embedding the library.

mod check;
mod examples;
mod library;
mod project;
mod wrappers;
