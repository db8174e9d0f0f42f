//! Tasks: read from files, or made from a repository's history.

mod file;
mod from_git;
mod language;
mod message;
mod patch;
mod row;
mod subset;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

pub use file::load;
pub use from_git::{FromGit, Skipped};
pub(crate) use patch::FileChange;
pub(crate) use row::check_repo;
pub use subset::Subset;

const FORMAT_VERSION: u32 = 1;

/// The least weight at which a mined file is part of the target.
const MIN_TARGET_WEIGHT: f64 = 0.15;

/// The first and last line of a change, in the base file. An insertion is the line before it.
pub type Hunk = [u32; 2];

/// An issue, the commit before its fix, and what the fix changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Task {
    /// Not named `version`, which is a column of SWE-bench's.
    format_version: u32,
    pub instance_id: String,
    pub repo: String,
    pub base_commit: String,
    pub problem_statement: String,
    pub gold_files: Vec<String>,
    /// Further files that answer a question. Only NDCG counts them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secondary_files: Vec<String>,
    /// The folder that is searched, if not the whole repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    pub added_files: Vec<String>,
    pub gold_hunks: BTreeMap<String, Vec<Hunk>>,
    pub language: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<String>,
    /// Files that coding agents read for this task, by weight. `None` if it was never mined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mined_files: Option<BTreeMap<String, f64>>,
    /// The patch that gave `gold_hunks`, if one did. It may apply only at an offset.
    #[serde(skip)]
    pub(crate) patch: Vec<FileChange>,
}

impl Task {
    /// A task with the gold files, hunks and language of a patch, and nothing else yet.
    fn fixed_by(patch: Vec<FileChange>) -> Self {
        let mut task = Self { format_version: FORMAT_VERSION, ..Self::default() };
        for change in &patch {
            if let Some(old) = &change.old {
                task.gold_files.push(old.clone());
                task.gold_hunks.entry(old.clone()).or_default().extend(change.hunks());
            }
            if change.new != change.old {
                task.added_files.extend(change.new.clone());
            }
        }
        for files in [&mut task.gold_files, &mut task.added_files] {
            files.sort();
            files.dedup();
        }
        task.language = language::main_language(&task.gold_files).to_owned();
        task.patch = patch;
        task
    }

    /// What training rewards: the gold files and the mined files of enough weight, in order.
    pub fn target_files(&self) -> Vec<String> {
        let mined = self.mined_files.iter().flatten();
        let heavy = mined.filter(|(_, weight)| **weight >= MIN_TARGET_WEIGHT).map(|(path, _)| path);
        let files: BTreeSet<_> = self.gold_files.iter().chain(heavy).collect();
        files.into_iter().cloned().collect()
    }

    /// Changes whenever anything does that a search or its score depends on.
    pub(crate) fn digest(&self) -> String {
        let Self { repo, base_commit, problem_statement, gold_files, gold_hunks, .. } = self;
        let mut content = json!([repo, base_commit, problem_statement, gold_files, gold_hunks]);
        if self.root.is_some() || !self.secondary_files.is_empty() {
            content = json!([content, self.root, self.secondary_files]);
        }
        codegrep::support::digest(content.to_string().as_bytes())
    }
}
