//! `mcp`, `hook`, `install` and `uninstall`: the ways into a coding agent.

mod client;
mod hook;
mod install;
mod mcp;
mod settings;

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Set up your coding agents to use codegrep
    #[command(after_help = install::EXAMPLES)]
    Install(install::Install),
    /// Take codegrep out of your coding agents' settings
    #[command(after_help = install::UNINSTALL_EXAMPLES)]
    Uninstall(install::Clients),
    /// Give a coding agent the tools find_code and find_symbol, over MCP
    #[command(after_help = mcp::EXAMPLES)]
    Mcp(Box<mcp::Mcp>),
    /// Add a hint to a coding agent's prompt, as its hook
    #[command(after_help = hook::EXAMPLES)]
    Hook(Box<hook::Hook>),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Command::Install(args) => args.run(),
            Command::Uninstall(args) => args.uninstall(),
            Command::Mcp(args) => args.run(),
            Command::Hook(args) => Ok(args.run()),
        }
    }
}
