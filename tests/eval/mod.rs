//! `eval` and `tasks`, on repositories that the tests make.

mod clones;
mod command;
pub(crate) mod fixture;
mod from_git;
mod resume;
mod scoring;
