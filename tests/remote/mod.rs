//! The back end for OpenAI-compatible servers, against scripted ones and real ones.

mod command;
mod faults;
mod protocol;
mod providers;
mod real;
pub(crate) mod server;
