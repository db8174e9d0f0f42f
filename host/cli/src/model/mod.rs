//! The flags that name a model, and the commands that install and check models.

mod args;
#[cfg(feature = "install")]
mod check;
#[cfg(feature = "install")]
mod commands;
#[cfg(feature = "install")]
mod doctor;
#[cfg(feature = "install")]
mod progress;

pub(crate) use args::ModelArgs;
#[cfg(feature = "install")]
pub(crate) use commands::Command;
