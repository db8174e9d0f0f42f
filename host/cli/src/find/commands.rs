use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use codegrep::support::Upkeep;
use codegrep::support::system::RealPath;
use codegrep::{Engine, Event, Request};
use filepath::FilePath;

use super::print::FormatArgs;
use super::search::{SearchArgs, amount};
use crate::cache;
use crate::exit::{Exit, note};
use crate::source::{FetchReporter, ScopeArgs, SourceArgs};

#[derive(clap::Args)]
pub(crate) struct Find {
    /// What is wrong or wanted, in quotes
    #[arg(allow_hyphen_values = true, conflicts_with = "issue")]
    query: Option<OsString>,

    /// Read the query from a file, or from standard input with -
    #[arg(long, value_name = "FILE|-")]
    issue: Option<PathBuf>,

    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    scope: ScopeArgs,

    #[command(flatten)]
    format: FormatArgs,

    /// Quote at most this much code in all; 0 gives locations only
    #[arg(long, value_name = "N", value_parser = amount)]
    #[arg(default_value_t = Request::DEFAULT_CODE_BYTES as u64)]
    code_bytes: u64,

    /// Record the run in this file, for `codegrep replay`
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// Print the policy's log on standard error
    #[arg(long)]
    log: bool,

    #[command(flatten, next_help_heading = "Search")]
    search: SearchArgs,
}

impl Find {
    pub(super) async fn run(mut self) -> anyhow::Result<Exit> {
        self.format.check()?;
        self.search.upkeep = Upkeep::Deferred;
        let query = self.read_query()?;
        let code_bytes = usize::try_from(self.code_bytes).unwrap_or(usize::MAX);
        let mut request =
            Request::new(query, self.scope.of(self.source.source())).code_bytes(code_bytes);
        if let Some(issue) = self.issue_file() {
            request = request.hide(issue);
        }
        if let Some(trace) = &self.trace {
            let inputs = self.issue_file().into_iter().chain(self.search.policy.clone());
            for input in inputs {
                ensure!(
                    !is_same_file(&input, trace),
                    "--trace would overwrite {}",
                    input.display()
                );
            }
            request = request.trace(trace);
        }
        let engine = self.search.builder().build()?;
        if self.search.starts_with_all_files() {
            request = engine.open_early(request);
        }
        let search = self.search.resolve_with(engine).await?;
        let (fetching, logs) = (Arc::new(FetchReporter::default()), self.log);
        let reporter = Arc::clone(&fetching);
        let request = search.apply(request).on_event(move |event| match event {
            Event::Log(line) if logs => note(format_args!("log: {line}")),
            Event::Fetching { progress, .. } => reporter.show(&progress),
            _ => reporter.finish(),
        });
        let found = search.engine.find(&search.policy, request).await;
        fetching.finish();
        let printed = found.map_err(Into::into).and_then(|answer| self.format.print(&answer));
        cache::hand_over(&search.engine);
        // The process is about to end, which frees all this sooner.
        std::mem::forget(search);
        printed
    }

    /// Standard input too may be redirected from a file of the repository.
    fn issue_file(&self) -> Option<PathBuf> {
        if self.issue.as_deref()? != "-" {
            return self.issue.clone();
        }
        #[cfg(unix)]
        let input = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
        #[cfg(windows)]
        let input = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
        File::from(input.ok()?).path().ok()
    }

    fn read_query(&self) -> anyhow::Result<Vec<u8>> {
        let Some(issue) = &self.issue else {
            let query = self.query.as_ref().context("give a query, or --issue FILE")?;
            check_argument(query)?;
            return Ok(query.as_encoded_bytes().to_vec());
        };
        // Enough to be over the limit in UTF-16 too, so that an endless input ends.
        let enough = (self.search.limits().query_bytes as u64).saturating_add(2).saturating_mul(2);
        let mut query = Vec::new();
        let read = if issue == Path::new("-") {
            io::stdin().take(enough).read_to_end(&mut query)
        } else {
            File::open(issue).and_then(|file| file.take(enough).read_to_end(&mut query))
        };
        read.with_context(|| format!("cannot read the issue {}", issue.display()))?;
        Ok(query)
    }
}

/// A query may start with a dash, but one such word is more likely a misspelt flag.
fn check_argument(query: &OsString) -> anyhow::Result<()> {
    let text = query.to_string_lossy();
    if text == "-" {
        bail!("to read the query from standard input, use --issue -");
    }
    let is_escaped = || std::env::args_os().any(|argument| argument == "--");
    if text.starts_with('-') && !text.contains(char::is_whitespace) && !is_escaped() {
        bail!("there is no flag {text}; to search for it, put -- before it");
    }
    if Path::new(query).is_file() {
        note(format_args!("the query is the name {text}; to read that file, use --issue {text}"));
    }
    Ok(())
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.is_file() && matches!((a.real(), b.real()), (Ok(a), Ok(b)) if a == b)
}

#[derive(clap::Args)]
pub(crate) struct Replay {
    /// A file that `find --trace` wrote
    trace: PathBuf,

    /// The policy to run [default: the one that the trace names]
    #[arg(long, value_name = "NAME|FILE.wasm")]
    policy: Option<PathBuf>,

    #[command(flatten)]
    format: FormatArgs,
}

impl Replay {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        self.format.check()?;
        let engine = Engine::builder().build()?;
        let policy = match &self.policy {
            Some(source) => Some(engine.load(source).await?),
            None => None,
        };
        self.format.print(&engine.replay(&self.trace, policy.as_ref()).await?)
    }
}
