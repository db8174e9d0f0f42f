//! Conversations as token ids, for every back end that reads and writes them. Internal: use the
//! `codegrep` crate.
//!
//! A [`ChatFormat`] writes messages as tokens. A [`Chat`] keeps the tokens so far, and asks a
//! [`Generator`] for each reply.

mod conversation;
pub mod files;
mod format;
mod template;
mod vocabulary;

pub use conversation::{Chat, Generator, Sampled, room_for_reply};
pub use format::ChatFormat;
pub use vocabulary::Vocabulary;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, ..Default::default() }
}
