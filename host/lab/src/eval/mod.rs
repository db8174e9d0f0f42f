//! Runs a search on every task, scores the answers, and sums the scores up.

mod gold;
mod items;
mod report;
mod results;
mod run;
mod schedule;
mod score;

use codegrep::{Answer, Error, ErrorKind};
use serde::{Deserialize, Serialize};

pub use gold::Gold;
pub use items::{Item, Items};
pub use report::{Estimate, FailedTask, Group, Report};
pub use results::{Results, Setup};
pub(crate) use run::check_fit;
pub use run::{Attempt, Evaluation, Record};
pub(crate) use score::Overlap;
pub use score::Scores;

/// How one task went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub instance_id: String,
    pub repo: String,
    pub language: String,
    task_digest: String,
    pub gold: Gold,
    /// A row has either an answer or a failure.
    pub answer: Option<Answer>,
    pub failure: Option<Failure>,
    pub scores: Scores,
    /// What makes this task's score less sure, such as files that its checkout lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: ErrorKind,
    pub message: String,
    /// The fault was not the policy's, so a resumed run tries the task again.
    pub infrastructure: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let kind = error.kind();
        let infrastructure =
            matches!(kind, ErrorKind::Repository | ErrorKind::Io | ErrorKind::Model);
        Self { kind, message: error.to_string(), infrastructure }
    }
}
