//! Serves tenants over HTTP. Internal: use the `codegrep` command.
//!
//! [`run`] serves the tenants of a [`Config`]. Each tenant has threads, queues, caches and policies
//! of its own, and the code in `http` only finds the tenant of a request and hands it over.

mod app;
mod config;
mod failure;
mod http;
mod life;
mod metrics;
mod models;
mod name;
mod policies;
mod tenant;
mod token;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::Config;
pub use life::run;
pub use policies::compiler;
pub use token::NewToken;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
