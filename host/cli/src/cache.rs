//! `cache`, and the process that fills the cache after a `find` has ended.

use std::io::{self, Write};
use std::path::Path;
use std::process::{self, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use codegrep::cache::Progress;
use codegrep::support::Chore;
use codegrep::support::text::one_line;
use codegrep::{Engine, EngineBuilder};
use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use crate::exit::{Exit, note};
use crate::find::search::amount;
use crate::source::SourceArgs;

pub(crate) const EXAMPLES: &str = "\
Examples:
  codegrep cache warm --repo ~/src/app
  codegrep cache status
  codegrep cache clear

Searches fill the cache by themselves, and give the same answers without it.";

/// Lets whoever ran the search go on, or remove a temporary home, before anything is written.
const HEAD_START: Duration = Duration::from_millis(100);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a repository to the cache now
    #[command(after_help = EXAMPLES)]
    Warm {
        #[command(flatten)]
        args: Args,
        /// Leave matching files out, besides .git and credential files
        #[arg(long, value_name = "GLOB")]
        deny: Vec<String>,
    },
    /// Show the cache's place and size, and how much of a repository it holds
    #[command(after_help = EXAMPLES)]
    Status {
        #[command(flatten)]
        args: Args,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Empty the cache, or with --repo, only that repository's part
    #[command(after_help = EXAMPLES)]
    Clear {
        #[command(flatten)]
        args: Args,
    },
    /// Does the chores on standard input.
    #[command(hide = true)]
    Chores,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    size: SizeArgs,
}

#[derive(clap::Args)]
struct SizeArgs {
    /// The most that the cache may take, such as 500M [default: 4G]
    #[arg(long, value_name = "N", env = "CODEGREP_CACHE_BYTES", value_parser = amount)]
    cache_bytes: Option<u64>,
}

/// The flags of every command that searches.
#[derive(clap::Args)]
pub(crate) struct CacheArgs {
    /// Neither use nor keep anything from the repository
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    size: SizeArgs,
}

impl CacheArgs {
    pub(crate) fn builder(&self) -> EngineBuilder {
        if self.no_cache { Engine::builder().cache_bytes(0) } else { self.size.builder() }
    }
}

impl SizeArgs {
    fn builder(&self) -> EngineBuilder {
        self.cache_bytes.into_iter().fold(Engine::builder(), EngineBuilder::cache_bytes)
    }
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Command::Warm { args, deny } => warm(&args, deny),
            Command::Status { args, json } => status(&args, json),
            Command::Clear { args } => clear(&args),
            Command::Chores => do_chores(),
        }
        .map(|()| Exit::Results)
    }
}

fn cache_of(engine: &Engine) -> anyhow::Result<codegrep::cache::Cache<'_>> {
    engine.cache().context("there is no cache: its size is 0, or there is no home folder")
}

fn warm(args: &Args, deny: Vec<String>) -> anyhow::Result<()> {
    let started = Instant::now();
    let engine = deny.into_iter().fold(args.size.builder(), EngineBuilder::deny).build()?;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {wide_msg}")?;
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let show = |progress: Progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(one_line(progress.step).to_string());
    };
    let cache = cache_of(&engine)?;
    let coverage = cache.warm(args.source.source(), show)?;
    bar.set_message("compiling the default policy");
    tokio::runtime::Builder::new_current_thread().build()?.block_on(engine.load("rank"))?;
    drop(bar);
    note(format_args!(
        "{} of {} files are cached, after {:.1} s; the index takes {}",
        coverage.cached_files,
        coverage.files,
        started.elapsed().as_secs_f64(),
        HumanBytes(cache.status().index_bytes),
    ));
    Ok(())
}

fn status(args: &Args, as_json: bool) -> anyhow::Result<()> {
    let engine = args.size.builder().build()?;
    let (cache, source) = (cache_of(&engine)?, args.source.source());
    // Any other working directory may be a home folder, with millions of files.
    let coverage = match args.source.repo {
        Some(_) => Some(cache.coverage(source.clone())?),
        None if Path::new(".git").exists() => cache.coverage(source.clone()).ok(),
        None => None,
    };
    let (status, mut out) = (cache.status(), io::stdout().lock());
    if as_json {
        let mut fields = serde_json::to_value(status)?;
        fields["repository"] = json!(coverage);
        return Ok(writeln!(out, "{fields}")?);
    }
    let [index, mirrors, most] =
        [status.index_bytes, status.mirror_bytes, status.max_bytes].map(HumanBytes);
    writeln!(out, "folder   {}", one_line(&status.folder.to_string_lossy()))?;
    writeln!(out, "index    {index} of at most {most}")?;
    writeln!(out, "mirrors  {mirrors} of at most {most}, in {} repositories", status.mirrors)?;
    if let Some(coverage) = coverage {
        let (cached, all, source) = (coverage.cached_files, coverage.files, source.to_string());
        writeln!(out, "cached   {cached} of {all} files in {}", one_line(&source))?;
    }
    Ok(())
}

fn clear(args: &Args) -> anyhow::Result<()> {
    // What was kept earlier must go even if the size is 0 now.
    let engine = Engine::builder().build()?;
    let cache = cache_of(&engine)?;
    let held = |status: codegrep::cache::Status| status.index_bytes + status.mirror_bytes;
    let before = held(cache.status());
    match args.source.repo {
        Some(_) => cache.forget(args.source.source())?,
        None => cache.clear()?,
    }
    note(format_args!("removed {}", HumanBytes(before.saturating_sub(held(cache.status())))));
    Ok(())
}

/// Hands an engine's chores to a process that outlives this one. If that fails, the next search
/// finds them undone.
pub(crate) fn hand_over(engine: &Engine) -> Option<process::Child> {
    let chores = engine.take_chores();
    let start = || -> anyhow::Result<_> {
        let mut command = process::Command::new(std::env::current_exe()?);
        command.args(["cache", "chores"]).stdin(Stdio::piped());
        // Whoever reads this process's output must not wait for that one's.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        child.stdin.take().context("it is piped")?.write_all(&serde_json::to_vec(&chores)?)?;
        Ok(child)
    };
    (!chores.is_empty()).then(start)?.ok()
}

fn do_chores() -> anyhow::Result<()> {
    let chores: Vec<Chore> = serde_json::from_reader(io::stdin().lock())?;
    std::thread::sleep(HEAD_START);
    // A cache folder that has been removed stays so.
    chores
        .into_iter()
        .filter(|chore| chore.folder().is_some_and(Path::exists))
        .for_each(Chore::run);
    Ok(())
}
