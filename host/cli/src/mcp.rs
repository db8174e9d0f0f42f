//! `mcp`.

use std::io::{self, IsTerminal};

use codegrep_mcp::{Local, serve_stdio};

use crate::exit::{Exit, note};
use crate::find::search::SearchArgs;
use crate::source::SourceArgs;

pub(crate) const EXAMPLES: &str = "\
Examples:
  claude mcp add codegrep -- codegrep mcp
  codex mcp add codegrep -- codegrep mcp --repo ~/src/app

An MCP client starts this command, and talks to it on standard input and output.";

#[derive(clap::Args)]
pub(crate) struct Mcp {
    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten, next_help_heading = "Search")]
    search: SearchArgs,
}

impl Mcp {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let runtime = tokio::runtime::Runtime::new()?;
        let ended = runtime.block_on(self.serve());
        // A thread may still wait for standard input.
        runtime.shutdown_background();
        ended.map(|()| Exit::Results)
    }

    async fn serve(self) -> anyhow::Result<()> {
        let source = self.source.source();
        let search = self.search.resolve().await?;
        // A wrong root or glob should show when the client starts the server, not at the first call.
        search.engine.open(source.clone())?;
        if io::stdin().is_terminal() {
            note("waiting for an MCP client on standard input; to search, use `codegrep find`");
        }
        let local = Local {
            engine: search.engine.clone(),
            policy: search.policy.clone(),
            request: Box::new(move |query| search.request(query, source.clone())),
            note: |text| note(text),
        };
        serve_stdio(local).await
    }
}
