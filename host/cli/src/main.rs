//! The `codegrep` command: flags and printing. Each module holds a group of subcommands.

#[cfg(feature = "mcp")]
mod agents;
mod cache;
mod completions;
mod embedded;
mod exit;
mod find;
#[cfg(feature = "lab")]
mod lab;
mod model;
mod policy;
#[cfg(feature = "serve")]
mod serve;
mod source;
mod tools;

use std::process::ExitCode;

use anyhow::anyhow;
use clap::error::ContextKind;
use clap::{Parser, Subcommand};
use codegrep::support::needs_feature;

/// Each feature that brings commands, and those commands.
const OPTIONAL: [(&str, &[&str]); 4] = [
    ("lab", &["eval", "tasks", "mine", "rollout"]),
    ("install", &["model", "doctor"]),
    ("mcp", &["mcp", "hook", "install", "uninstall"]),
    ("serve", &["serve"]),
];

const EXAMPLES: &str = "\
Examples:
  codegrep find \"where are retries limited?\"
  codegrep find --issue bug.md --repo ~/src/app --json
  gh issue view 123 --json title,body | codegrep find --issue -
  codegrep symbol parse_header
  codegrep install

`codegrep COMMAND --help` has more. The exit status is 0 with results, 1 with none and 2 on error.";

/// Finds the few places in a repository that an issue is about.
#[derive(Parser)]
#[command(name = "codegrep", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Find(find::Command),
    #[command(flatten)]
    Tools(tools::Command),
    /// Fill, inspect or empty the cache that makes searches fast
    #[command(subcommand, after_help = cache::EXAMPLES)]
    Cache(cache::Command),
    #[cfg(feature = "lab")]
    #[command(flatten)]
    Lab(lab::Command),
    #[cfg(feature = "install")]
    #[command(flatten)]
    Model(model::Command),
    #[cfg(feature = "mcp")]
    #[command(flatten)]
    Agents(agents::Command),
    #[cfg(feature = "serve")]
    #[command(flatten)]
    Serve(serve::Command),
    #[command(flatten)]
    Policy(policy::Command),
    #[command(flatten)]
    Completions(completions::Command),
    #[command(hide = true)]
    Embedded(Box<embedded::Args>),
}

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // A client would take the status 2 of its hook as an order to drop the prompt.
        Err(error) if std::env::args_os().nth(1).is_some_and(|command| command == "hook") => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => return exit::status(Err(left_out(&error).unwrap_or_else(|| error.exit()))),
    };
    exit::status(match cli.command {
        Command::Find(command) => command.run(),
        Command::Tools(command) => command.run(),
        Command::Cache(command) => command.run(),
        #[cfg(feature = "lab")]
        Command::Lab(command) => command.run(),
        #[cfg(feature = "install")]
        Command::Model(command) => command.run(),
        #[cfg(feature = "mcp")]
        Command::Agents(command) => command.run(),
        #[cfg(feature = "serve")]
        Command::Serve(command) => command.run(),
        Command::Policy(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Embedded(args) => args.run(),
    })
}

/// How to get the command that was asked for, if this build only lacks it.
fn left_out(error: &clap::Error) -> Option<anyhow::Error> {
    let name = error.get(ContextKind::InvalidSubcommand)?.to_string();
    let (feature, _) = OPTIONAL.iter().find(|(_, commands)| commands.contains(&name.as_str()))?;
    let is_first = std::env::args_os().skip(1).find(|word| word != "help")? == *name;
    (is_first && !Command::has_subcommand(&name))
        .then(|| anyhow!(needs_feature(format_args!("`codegrep {name}`"), feature)))
}
