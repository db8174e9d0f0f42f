//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

use crate::Shell;
pub(crate) use crate::memory::Memory;

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn shell(host: Memory) -> Shell {
    Shell::on("/repo", host)
}
