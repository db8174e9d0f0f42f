//! Serves tenants over HTTP. Internal: use the `codegrep` command.
//!
//! [`run`] serves the tenants of a [`Config`] and of the store's `registry`, which together are the
//! `roster`. Each `member` of it has a task that keeps its `tenant` as the settings say: threads,
//! queues, caches and policies of its own. The code in `http` only finds the tenant of a request and
//! hands it over.

mod app;
mod config;
mod failure;
mod http;
mod life;
mod member;
mod metrics;
mod models;
mod name;
mod policies;
mod registry;
mod roster;
mod stamp;
mod store;
mod telemetry;
mod tenant;
mod token;

pub use config::Config;
pub use life::run;
pub use policies::compiler;
pub use token::NewToken;
