use std::collections::{BTreeMap, BTreeSet};

use codegrep_core::{Capability, Limits};
use serde::{Deserialize, Serialize};

/// All that a policy starts from. With the same job and the same services, it does the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub query: String,
    pub settings: BTreeMap<String, String>,
    /// What is both granted and available.
    pub grants: BTreeSet<Capability>,
    pub limits: Limits,
    pub seed: u64,
}
