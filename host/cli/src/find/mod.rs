//! `find`, `symbol` and `replay`.

mod commands;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod print;
pub(crate) mod search;
mod symbol;

use crate::exit::Exit;

const FIND_EXAMPLES: &str = "\
Examples:
  codegrep find \"Parser.feed drops the last line of a chunk\"
  codegrep find --issue bug.md --repo ~/src/app --json
  codegrep find \"uploads time out\" --path services/api --glob '!*.pb.go'
  codegrep find --issue bug.md --repo https://example.org/team/app.git --rev v2.1
  gh issue view 123 --json title,body | codegrep find --issue - --format prompt
  codegrep find --issue bug.md --policy my-policy.wasm --log --trace run.jsonl

The exit status is 0 with results, 1 with none, and 2 on an error.";

const SYMBOL_EXAMPLES: &str = "\
Examples:
  codegrep symbol parse_header
  codegrep symbol Parser.feed --path src --json

It matches names, not types. The exit status is 0 with a definition or a use, 1 with neither, and 2
on an error.";

const REPLAY_EXAMPLES: &str = "\
Examples:
  codegrep replay run.jsonl
  codegrep replay run.jsonl --policy changed.wasm

The exit status is that of the recorded run, or 2 if the policy now does something else.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find the places in a repository that an issue is about
    #[command(after_help = FIND_EXAMPLES)]
    Find(Box<commands::Find>),
    /// List where a name is defined and used
    #[command(after_help = SYMBOL_EXAMPLES)]
    Symbol(symbol::Args),
    /// Run a recorded search again, without the repository or a model
    #[command(after_help = REPLAY_EXAMPLES)]
    Replay(commands::Replay),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        heap::prepare();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ended = match self {
            Command::Find(find) => runtime.block_on(find.run()),
            Command::Symbol(symbol) => runtime.block_on(symbol.run()),
            Command::Replay(replay) => runtime.block_on(replay.run()),
        };
        // Work that the deadline cancelled may still be winding down.
        runtime.shutdown_background();
        ended
    }
}
