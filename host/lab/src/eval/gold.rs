//! Finds, in the base commit, the definitions that a fix changed and those that an answer names.

use std::collections::{BTreeMap, BTreeSet};

use codegrep::Answer;
use codegrep::tools::{Definition, Lines, Repository};
use serde::{Deserialize, Serialize};

use super::items::Items;
use crate::tasks::{Hunk, Task};
use crate::{Result, repository_error};

/// The right answer to a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gold {
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secondary_files: Vec<String>,
    pub hunks: BTreeMap<String, Vec<Hunk>>,
    #[serde(flatten)]
    pub items: Items,
}

impl Gold {
    /// As much as the task says by itself.
    pub(crate) fn stated_by(task: &Task) -> Self {
        Self {
            files: task.gold_files.clone(),
            secondary_files: task.secondary_files.clone(),
            hunks: task.gold_hunks.clone(),
            items: Items::default(),
        }
    }

    /// Finds the gold items in the base commit, and returns the items that the answer names. One call
    /// serves both, since their files are often the same. A binary file has no items.
    pub(crate) fn locate(
        &mut self,
        repo: &Repository,
        task: &Task,
        answer: Option<&Answer>,
    ) -> Result<Items> {
        let files = answer.iter().flat_map(|answer| &answer.files).filter(|f| !f.spans.is_empty());
        let paths = self.hunks.keys().chain(files.clone().map(|file| &file.path));
        let outlines = outlines(repo, paths.cloned().collect())?;
        repo.keep_missed();

        for (path, hunks) in &mut self.hunks {
            if let Some(relocated) = relocated(repo, task, path) {
                *hunks = relocated;
            }
            let lines: Vec<_> = hunks.iter().map(|&[start, end]| Lines { start, end }).collect();
            self.items.add_changed(path, &outlines[path], &lines);
        }
        let mut named = Items::default();
        for file in files {
            let spans = file.spans.iter().map(|span| Lines { start: span.start, end: span.end });
            named.add_named(&file.path, &outlines[&file.path], &spans.collect::<Vec<_>>());
        }
        Ok(named)
    }
}

fn outlines(
    repo: &Repository,
    paths: BTreeSet<String>,
) -> Result<BTreeMap<String, Vec<Definition>>> {
    let files = repo.outline(paths.iter().cloned().collect());
    let files =
        files.map_err(|error| repository_error(format!("cannot score the answer: {error}")))?;
    Ok(paths.into_iter().zip(files.into_iter().map(Result::unwrap_or_default)).collect())
}

/// The hunks of a file where the task's patch really applies, if it has a patch.
fn relocated(repo: &Repository, task: &Task, path: &str) -> Option<Vec<Hunk>> {
    let changes: Vec<_> = task.patch.iter().filter(|c| c.old.as_deref() == Some(path)).collect();
    changes.first()?;
    let base = repo.read(path, None).ok()?;
    Some(changes.iter().flat_map(|change| change.hunks_in(&base.text)).collect())
}
