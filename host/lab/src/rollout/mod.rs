//! Groups of episodes to train on: the exact tokens of each, its reward and its advantage.
//!
//! A [`Rollout`] plays each task several times in one checkout. A `recorder` between the policy and
//! the model keeps the tokens, and the [`Rules`] turn the answers into rewards and advantages.

mod measures;
mod recorder;
mod rules;
mod run;

use codegrep::{Error, PolicyId, Stopped};
use serde::Serialize;

pub use measures::Measures;
pub use recorder::{Sampling, Sequence};
pub use rules::{Layer, Reward, Rules, Scale};
pub use run::{Play, Played, Rollout};

const FORMAT_VERSION: u32 = 1;

/// The episodes of one task.
#[derive(Debug, Serialize)]
pub struct Group {
    format_version: u32,
    pub instance_id: String,
    pub repo: String,
    pub policy: PolicyId,
    /// The gold files, and the mined files that weigh enough.
    pub target: Vec<String>,
    pub episodes: Vec<Episode>,
    pub left_out: Vec<LeftOut>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Episode {
    pub index: usize,
    pub seed: u64,
    /// One for each conversation in which the model replied. Not empty.
    pub sequences: Vec<Sequence>,
    /// The model's replies.
    pub turns: u32,
    pub calls: u32,
    pub efficiency: f64,
    pub reward: f64,
    pub advantage: f64,
    pub scores: Measures,
    pub files: Vec<String>,
    pub stopped: Option<Stopped>,
    /// The policy's own.
    pub failure: Option<Error>,
}

/// An episode that says nothing about the model, and so counts in no advantage.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub index: usize,
    pub seed: u64,
    #[serde(flatten)]
    pub cause: Error,
}
