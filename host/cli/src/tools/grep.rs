//! `codegrep grep`.

use std::io;

use codegrep::tools::{Grep, Matches};

use super::output::Output;
use super::{RepoArgs, plural};
use crate::exit::{Exit, note};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A regular expression in Rust's syntax. Put `--` before one that is also a flag
    #[arg(allow_hyphen_values = true)]
    pattern: String,
    /// Search only the files that match; `!GLOB` excludes. May be repeated, and the last match wins
    #[arg(long = "glob", value_name = "GLOB")]
    globs: Vec<String>,
    /// Ignore letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Take the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// List at most this many lines; 0 lists them all, and whole
    #[arg(long, value_name = "N", default_value_t = Grep::DEFAULT_MAX_MATCHES)]
    max_matches: u32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    repo: RepoArgs,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let mut call = Grep::new(self.pattern);
        call.selection.globs = self.globs;
        call.ignore_case = self.ignore_case;
        call.fixed_string = self.fixed_strings;
        call.max_matches = Some(self.max_matches);
        if self.max_matches == 0 {
            (call.max_matches, call.max_line_bytes) = (None, None);
        }
        let is_filtered = !call.selection.globs.is_empty();
        let matches = self.repo.ask(|repo| repo.grep(call))?;

        let mut output = Output::new();
        if self.json {
            output.json(&matches)?;
        } else {
            print_lines(&matches, &mut output)?;
        }
        output.finish()?;
        note_gaps(&matches, is_filtered);
        Ok(Exit::with_results(!matches.files.is_empty()))
    }
}

fn print_lines(matches: &Matches, output: &mut Output) -> io::Result<()> {
    for file in &matches.files {
        for line in &file.lines {
            output.path(&file.path)?;
            output.line_number(line.number)?;
            output.text(&line.text)?;
            output.end_line()?;
        }
    }
    Ok(())
}

/// Says what is missing from the output, so that no gap looks like "no matches".
fn note_gaps(matches: &Matches, is_filtered: bool) {
    let lines = || matches.files.iter().flat_map(|file| &file.lines);
    if matches.cut {
        let all: u64 = matches.files.iter().map(|file| u64::from(file.count)).sum();
        let (listed, files) = (lines().count(), plural(matches.files.len(), "file"));
        note(format_args!(
            "cut to {listed} of {all} matches in {files}; --max-matches 0 lists all"
        ));
    }
    let shortened = lines().filter(|line| line.cut).count();
    if shortened > 0 {
        let lines = plural(shortened, "long line");
        note(format_args!("cut {lines} around the match; --max-matches 0 lists whole lines"));
    }
    if matches.selected == 0 && is_filtered {
        note("the filter selects no file");
    }
}
