//! The commands that measure policies, and that make data for training.

mod downstream;
mod eval;
mod mine;
mod rollout;
mod task_args;

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Eval(eval::Command),
    #[command(flatten)]
    Mine(mine::Command),
    /// Play each task several times, and print the episodes for training
    #[command(after_help = rollout::EXAMPLES)]
    Rollout(Box<rollout::RolloutArgs>),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Command::Eval(command) => command.run(),
            Command::Mine(command) => command.run(),
            Command::Rollout(args) => args.run(),
        }
    }
}
