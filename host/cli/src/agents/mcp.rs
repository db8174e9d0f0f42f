//! `mcp`.

use std::io::{self, IsTerminal};

use codegrep_mcp::{Loaded, Local, serve_stdio};

use crate::exit::{Exit, note};
use crate::find::search::SearchArgs;
use crate::source::SourceArgs;

pub(crate) const EXAMPLES: &str = "\
Examples:
  codegrep install
  codex mcp add codegrep -- codegrep mcp --repo ~/src/app

An MCP client starts this command, and talks to it on standard input and output.
Without --repo, it searches the client's roots, or else the working directory.";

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
        if io::stdin().is_terminal() {
            note("waiting for an MCP client on standard input; to search, use `codegrep find`");
        }
        let source = self.source.is_given().then(|| self.source.source());
        let may_nest = self.search.deny.is_empty();
        let local = Local { source: source.clone(), may_nest, note: |text| note(text) };
        serve_stdio(local, async {
            // A wrong root or glob should show when the server starts, not at the first call.
            let engine = self.search.builder().build()?;
            if let Some(source) = source.or_else(|| (!may_nest).then(|| self.source.source())) {
                let engine = engine.clone();
                tokio::task::spawn_blocking(move || engine.open(source).map(drop)).await??;
            }
            let search = self.search.resolve_with(engine).await?;
            let (engine, policy) = (search.engine.clone(), search.policy.clone());
            Ok(Loaded { engine, policy, prepare: Box::new(move |request| search.apply(request)) })
        })
        .await
    }
}
