//! `symbol`.

use std::io::{self, Write};

use codegrep::support::Upkeep;
use codegrep::support::text::printable_json;
use codegrep::{EngineBuilder, Request, render};
use serde_json::json;

use crate::cache::{self, CacheArgs};
use crate::exit::{Exit, note};
use crate::source::{ScopeArgs, SourceArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A function, class or variable, such as feed or Parser.feed
    name: String,

    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    scope: ScopeArgs,

    /// Print the result as JSON, on one line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cache: CacheArgs,

    /// Keep the files that match out of reach, like .git and credential files. May be repeated
    #[arg(long, value_name = "GLOB")]
    deny: Vec<String>,
}

impl Args {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let builder = self.cache.builder().upkeep(Upkeep::Deferred);
        let engine = self.deny.iter().fold(builder, EngineBuilder::deny).build()?;
        let found =
            engine.symbol(Request::new(&self.name, self.scope.of(self.source.source()))).await;
        cache::hand_over(&engine);
        let symbol = found?;
        if self.json {
            let mut fields = json!(symbol);
            fields["matching"] = "names, not types".into();
            writeln!(io::stdout(), "{}", printable_json(&fields.to_string()))?;
        } else {
            anstream::stdout().write_all(render::symbol_text(&symbol).as_bytes())?;
        }
        symbol.warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
        Ok(Exit::with_results(!symbol.definitions.is_empty() || !symbol.references.is_empty()))
    }
}
