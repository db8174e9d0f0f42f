//! `serve`.

use std::io::{self, Write};
use std::path::PathBuf;

use codegrep_server::{Config, NewToken, compiler};

use crate::exit::Exit;

const SERVE_EXAMPLES: &str = r#"A small configuration:

  version = 1
  listen = "127.0.0.1:8377"
  store = "policies"

  [tenants.acme]
  repos = { app = "/srv/app" }
  tokens = [{ hash = "sha256:...", rights = ["search", "manage"] }]

Examples:
  codegrep serve --new-token
  codegrep serve codegrep.toml
  curl localhost:8377/v1/find -H "Authorization: Bearer $TOKEN" -d '{"query": "login hangs"}'"#;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Serve searches and policies to tenants, over HTTP and MCP
    #[command(after_help = SERVE_EXAMPLES)]
    Serve(Serve),
    #[command(name = compiler::SUBCOMMAND, hide = true)]
    Compile { job: String },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Serve {
    /// The TOML file with the server's settings and tenants
    #[arg(value_name = "FILE")]
    config: Option<PathBuf>,

    /// Print a new token and its hash, and do nothing else
    #[arg(long)]
    new_token: bool,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Command::Serve(Serve { config: Some(file), .. }) => {
                codegrep_server::run(Config::read(&file)?)?;
            }
            Command::Serve(Serve { config: None, .. }) => {
                let NewToken { token, hash } = NewToken::random();
                writeln!(io::stdout(), "token = \"{token}\"\nhash = \"{hash}\"")?;
            }
            Command::Compile { job } => compiler::run_child(&job)?,
        }
        Ok(Exit::Results)
    }
}
