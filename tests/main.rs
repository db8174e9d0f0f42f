//! The one integration test binary. `tests/run` installs what it needs and runs it.

mod agents;
mod cache;
mod clients;
mod compat;
mod defaults;
mod downstream;
mod eval;
mod find;
mod help;
mod inputs;
mod layers;
mod mine;
mod model;
mod policy;
mod rank;
mod remote;
mod rollout;
mod sandbox;
mod serve;
mod shell;
mod support;
mod tools;
