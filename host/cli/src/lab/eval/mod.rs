//! `eval` and `tasks`: measuring a policy on real fixes.

mod evaluate;
pub(crate) mod table;
mod tasks;

use crate::exit::Exit;
use crate::lab::downstream::{self, DownstreamArgs};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Score a policy on issues whose fixes are known
    #[command(after_help = evaluate::EXAMPLES)]
    #[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
    Eval {
        #[command(subcommand)]
        measure: Option<Measure>,
        #[command(flatten)]
        args: Box<evaluate::EvalArgs>,
    },
    /// Make task files for `eval`
    #[command(subcommand, after_help = tasks::EXAMPLES)]
    Tasks(tasks::Command),
}

#[derive(clap::Subcommand)]
pub(crate) enum Measure {
    /// Measure what hints do for a coding agent, from its recorded runs
    #[command(after_help = downstream::EXAMPLES)]
    Downstream(Box<DownstreamArgs>),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Command::Eval { measure: Some(Measure::Downstream(args)), .. } => args.run(),
            Command::Eval { measure: None, args } => args.run(),
            Command::Tasks(command) => command.run(),
        }
    }
}
