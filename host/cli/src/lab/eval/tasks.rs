use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use codegrep_lab::tasks::FromGit;

use crate::exit::{Exit, note};

pub(super) const EXAMPLES: &str = "\
Examples:
  codegrep tasks from-git . > tasks.jsonl
  codegrep eval tasks.jsonl --source .";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a task for each fix in a repository's history, newest first
    #[command(after_help = EXAMPLES)]
    FromGit {
        /// A clone, bare or not
        #[arg(default_value = ".")]
        repo: PathBuf,

        /// Stop after this many tasks
        #[arg(long, value_name = "N", default_value = "200")]
        max_tasks: NonZeroUsize,

        /// The tasks' `repo`, by which `eval` finds it among other clones [default: its folder's]
        #[arg(long, value_name = "OWNER/NAME")]
        name: Option<String>,
    },
}

impl Command {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let Command::FromGit { repo, max_tasks, name } = self;
        let mut history = FromGit::open(&repo, name)?;
        let (mut out, mut made) = (io::stdout().lock(), 0);
        for task in history.by_ref().take(max_tasks.get()) {
            writeln!(out, "{}", serde_json::to_string(&task?)?)?;
            made += 1;
        }
        let left_out: usize = history.skipped().values().sum();
        let reasons = history.skipped().iter().map(|(why, count)| format!("\n{count:>8}  {why}"));
        let reasons: String = reasons.collect();
        note(format_args!("made {made} task(s) and left out {left_out} commit(s){reasons}"));
        Ok(Exit::with_results(made > 0))
    }
}
