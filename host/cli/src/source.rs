//! The flags that say what to search.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use codegrep::Source;
use codegrep::support::is_url;
use codegrep::support::text::one_line;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::exit::note;

#[derive(clap::Args)]
pub(crate) struct SourceArgs {
    /// The folder to search, or a repository's URL: https, ssh or file [default: .]
    #[arg(long, value_name = "DIR|URL")]
    pub(crate) repo: Option<PathBuf>,

    /// Search this commit, branch or tag, and not the files as they are
    #[arg(long, value_name = "COMMIT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    rev: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct ScopeArgs {
    /// Search only this folder or file, given from the root. May be repeated
    #[arg(long = "path", value_name = "DIR")]
    paths: Vec<PathBuf>,

    /// Search only the files that match, or with ! before it, those that do not. May be repeated
    #[arg(long = "glob", value_name = "GLOB")]
    globs: Vec<String>,
}

impl ScopeArgs {
    pub(crate) fn of(&self, source: Source) -> Source {
        self.globs.iter().fold(self.paths.iter().fold(source, Source::path), Source::glob)
    }
}

impl SourceArgs {
    #[cfg(feature = "mcp")]
    pub(crate) fn is_given(&self) -> bool {
        self.repo.is_some() || self.rev.is_some()
    }

    pub(crate) fn source(&self) -> Source {
        let repo = self.repo.as_deref().unwrap_or(Path::new("."));
        let source = repo.to_str().filter(|it| is_url(it)).map_or_else(|| repo.into(), Source::url);
        self.rev.iter().fold(source, Source::at)
    }
}

/// Shows Git's progress: each line on a terminal, and elsewhere only the ends of its stages.
#[derive(Default)]
pub(crate) struct FetchReporter(OnceLock<ProgressBar>);

impl FetchReporter {
    pub(crate) fn show(&self, line: &str) {
        if io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
            let bar =
                || ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
            self.0.get_or_init(bar).set_message(one_line(line).to_string());
        } else if line.ends_with("done.") && !line.starts_with("remote:") {
            note(line);
        }
    }

    pub(crate) fn finish(&self) {
        self.0.get().inspect(|bar| bar.finish_and_clear());
    }
}
