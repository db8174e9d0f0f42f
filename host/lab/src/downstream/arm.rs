//! The runs of one side of a comparison.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use codegrep::support::text::decode;
use serde::{Deserialize, Serialize};

use crate::trajectory::{Run, Trajectories};
use crate::{At, Result, input_error};

#[derive(Debug)]
pub struct Arm {
    /// Each with its file and line.
    pub(super) runs: Vec<(String, Run)>,
    pub(super) malformed: Vec<LeftOut>,
}

/// A row that is in no figure.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub place: String,
    pub cause: String,
}

impl Arm {
    /// A `report` of SWE-bench's harness says which runs resolved their task, if the rows do not.
    pub fn read(files: &[PathBuf], report: Option<&Path>) -> Result<Self> {
        let graded = report.map(Report::read).transpose()?;
        let (mut runs, mut malformed, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for entry in Trajectories::open(files)? {
            let entry = entry?;
            let (place, mut run) = match entry.run {
                Ok(run) => (entry.place, run),
                Err(cause) => {
                    malformed.push(LeftOut { place: entry.place, cause });
                    continue;
                }
            };
            if let Some(graded) = &graded {
                let id = &run.instance_id;
                if !seen.insert(id.clone()) {
                    let cause = "has a second run, and a report cannot say which one it graded";
                    return Err(input_error(format!("{place}: {id} {cause}")));
                }
                run.resolved = Some(graded.resolved_ids.contains(id));
            }
            // It is most of a run's size, and no figure needs it.
            run.rounds.iter_mut().for_each(|round| round.text = String::new());
            runs.push((place, run));
        }
        if runs.is_empty() {
            let names: Vec<_> = files.iter().map(|path| path.display().to_string()).collect();
            let why = malformed.first().map(|row| format!(" ({}: {})", row.place, row.cause));
            let why = why.unwrap_or_default();
            return Err(input_error(format!("there is no run in {}{why}", names.join(", "))));
        }
        // Every run would pass for unresolved.
        if let Some((path, Report { submitted_ids: Some(ids), .. })) = report.zip(graded)
            && ids.is_disjoint(&seen)
        {
            let (path, id) = (path.display(), &runs[0].1.instance_id);
            return Err(input_error(format!("{path} grades none of the runs, such as {id}")));
        }
        // The intervals then do not depend on the order of the rows.
        runs.sort_by(|(_, a), (_, b)| a.instance_id.cmp(&b.instance_id));
        Ok(Self { runs, malformed })
    }
}

/// What SWE-bench's harness writes.
#[derive(Deserialize)]
struct Report {
    resolved_ids: HashSet<String>,
    submitted_ids: Option<HashSet<String>>,
}

impl Report {
    fn read(path: &Path) -> Result<Self> {
        serde_json::from_str(&decode(&fs::read(path).at(path)?)).map_err(|error| {
            let path = path.display();
            input_error(format!("{path} is not a report of SWE-bench's harness: {error}"))
        })
    }
}
