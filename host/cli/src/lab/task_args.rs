//! The flags that name tasks and their repositories.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Context;
use codegrep::support::folders;
use codegrep_lab::tasks::{self, Subset, Task};
use codegrep_lab::trees::{Clones, Source};

#[derive(clap::Args)]
pub(crate) struct TaskArgs {
    /// Task files: JSON Lines, a JSON array or Parquet, in codegrep's columns or SWE-bench's
    #[arg(required = true)]
    tasks: Vec<PathBuf>,

    /// A folder of clones, the one repository of all tasks, or a URL with {owner} and {name}
    #[arg(long, value_name = "DIR|URL", default_value = Source::GITHUB)]
    source: PathBuf,

    /// Run only the first N tasks that pass the filters
    #[arg(long, value_name = "N")]
    max_tasks: Option<NonZeroUsize>,

    /// Run only the tasks of these repositories
    #[arg(long, value_name = "OWNER/NAME,...", value_delimiter = ',')]
    only_repo: Vec<String>,

    /// Run only the tasks with these ids
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only_id: Vec<String>,

    /// Where to keep clones [default: in the cache folder]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
}

impl TaskArgs {
    pub(crate) fn open(self) -> anyhow::Result<(Vec<Task>, Clones)> {
        let limit = self.max_tasks.map(NonZeroUsize::get);
        let subset = Subset { repos: self.only_repo, ids: self.only_id, limit };
        let tasks = subset.of(tasks::load(&self.tasks)?)?;
        let source = Source::new(&self.source)?;
        let work_dir = self.work_dir.or_else(|| Some(folders::cache()?.join("eval")));
        let work_dir = work_dir.context("there is no cache folder; give --work-dir")?;
        let clones = Clones::open(&work_dir, source)
            .context("cannot keep clones there; give another --work-dir")?;
        Ok((tasks, clones))
    }
}
