//! `grep`, `glob` and `read`: the repository's tools, as a policy sees them.

mod grep;
mod output;

use std::path::{Path, PathBuf};

use codegrep::tools::{Glob, Lines, Repository};
use codegrep::{CallError, EngineBuilder};

use self::output::Output;
use crate::cache::CacheArgs;
use crate::exit::{Exit, note};
use crate::source::SourceArgs;

const GREP_EXAMPLES: &str = "\
Examples:
  codegrep grep 'def parse_\\w+' --glob '*.py' --glob '!tests/'
  codegrep grep -iF 'retry(' --repo ~/src/app --json
  codegrep grep --max-matches 0 -- -i

The exit status is 0 with matches, 1 with none, and 2 on an error.";

const GLOB_EXAMPLES: &str = "\
Examples:
  codegrep glob '*.{toml,yml}'
  codegrep glob 'src/**/test_*.py' --repo ~/src/app

The exit status is 0 with files, 1 with none, and 2 on an error.";

const READ_EXAMPLES: &str = "\
Examples:
  codegrep read src/parser.py --lines 40:80
  codegrep read README.md --lines :20 --repo ~/src/app";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the lines that match a pattern, as path:line:text
    #[command(after_help = GREP_EXAMPLES)]
    Grep(grep::Args),
    /// Print the paths of the files that match a glob
    #[command(after_help = GLOB_EXAMPLES)]
    Glob {
        /// As for ripgrep's --glob: with no `/` it matches a name at any depth
        #[arg(allow_hyphen_values = true)]
        pattern: String,
        #[command(flatten)]
        repo: RepoArgs,
    },
    /// Print a text file, or some of its lines
    #[command(after_help = READ_EXAMPLES)]
    Read {
        /// Relative to the repository, or absolute and inside it
        #[arg(allow_hyphen_values = true)]
        path: PathBuf,
        /// Lines A to B inclusive, counted from 1; either may be left out
        #[arg(long, value_name = "A:B", value_parser = parse_lines)]
        lines: Option<Lines>,
        #[command(flatten)]
        repo: RepoArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct RepoArgs {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    cache: CacheArgs,
    /// Keep the files that match out of reach, like .git and credential files. May be repeated
    #[arg(long, value_name = "GLOB")]
    deny: Vec<String>,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Command::Grep(args) => args.run(),
            Command::Glob { pattern, repo } => glob(pattern, &repo),
            Command::Read { path, lines, repo } => read(&path, lines, &repo),
        }
    }
}

impl RepoArgs {
    fn ask<T>(&self, call: impl FnOnce(&Repository) -> Result<T, CallError>) -> anyhow::Result<T> {
        // That limit protects a policy's memory. Here only the flags cut the output.
        let builder = self.cache.builder().limits(|limits| limits.result_bytes = usize::MAX);
        let repo = self
            .deny
            .iter()
            .fold(builder, EngineBuilder::deny)
            .build()?
            .open(self.source.source())?;
        let result = call(&repo);
        repo.warnings().into_iter().for_each(note);
        Ok(result?)
    }
}

fn glob(pattern: String, repo: &RepoArgs) -> anyhow::Result<Exit> {
    let found = repo.ask(|repo| repo.glob(Glob::new(pattern)))?;
    let mut output = Output::new();
    for entry in &found.entries {
        output.path(&entry.path)?;
        output.end_line()?;
    }
    output.finish()?;
    if found.entries.is_empty() {
        note("the glob selects no file");
    }
    Ok(Exit::with_results(!found.entries.is_empty()))
}

fn read(path: &Path, lines: Option<Lines>, repo: &RepoArgs) -> anyhow::Result<Exit> {
    let excerpt = repo.ask(|repo| repo.read(path, lines))?;
    let mut output = Output::new();
    output.text(&excerpt.text)?;
    output.finish()?;
    Ok(Exit::Results)
}

/// Reads `A:B`, `A:`, `:B`, or `A` for one line.
fn parse_lines(text: &str) -> Result<Lines, String> {
    let number = |digits: &str, if_absent| match digits.trim() {
        "" => Ok(if_absent),
        digits => digits.parse().map_err(|_| format!("`{digits}` is not a line number")),
    };
    let (start, end) = text.split_once(':').unwrap_or((text, text));
    Ok(Lines { start: number(start, 1)?, end: number(end, u32::MAX)? })
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
