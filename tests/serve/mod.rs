//! `serve` and `mcp`, as processes with clients on loopback.

mod access;
mod bucket;
mod deploy;
mod faults;
pub(crate) mod http;
mod life;
mod mcp;
mod operator;
mod quotas;
pub(crate) mod rig;
mod search;
mod store;
mod swaps;
mod telemetry;
mod trials;
mod urls;
