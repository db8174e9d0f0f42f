//! The three calls that the shell makes on its host. Each takes one batch.

use codegrep_guest::files::{Entry, FileMatches, Glob, Grep, Read};
use codegrep_guest::{Batch, Error};

/// Which lines a search wants.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Query {
    /// In Rust's syntax.
    pub(crate) pattern: String,
    pub(crate) invert: bool,
    pub(crate) before: u32,
    pub(crate) after: u32,
    /// With `Some(0)`, matching lines are only counted.
    pub(crate) max_per_file: Option<u32>,
}

#[derive(Debug, Default)]
pub(crate) struct Matches {
    pub(crate) files: Vec<FileMatches>,
    pub(crate) cut: bool,
    pub(crate) skipped: u32,
}

/// The flag beside a result says that it was cut.
pub(crate) trait Host {
    fn list(&self) -> Result<(Vec<Entry>, bool), Error>;
    fn read(&self, path: &str) -> Result<(String, bool), Error>;
    /// Searches the whole repository if `paths` is empty.
    fn search(&self, query: &Query, paths: &[String], max_matches: u32) -> Result<Matches, Error>;
}

/// The `files` capability.
pub(crate) struct Capability;

impl Host for Capability {
    fn list(&self) -> Result<(Vec<Entry>, bool), Error> {
        let batch = Batch::new();
        let glob = Glob::new(&batch, "**");
        batch.run()?;
        Ok((glob.outcome()?, glob.cut()))
    }

    fn read(&self, path: &str) -> Result<(String, bool), Error> {
        let batch = Batch::new();
        let read = Read::new(&batch, path);
        batch.run()?;
        Ok((read.outcome()?.text, read.cut()))
    }

    fn search(&self, query: &Query, paths: &[String], max_matches: u32) -> Result<Matches, Error> {
        let batch = Batch::new();
        let grep = Grep::new(&batch, &query.pattern);
        grep.set_paths(paths);
        grep.set_context(query.before, query.after);
        grep.set_max_matches(max_matches);
        grep.set_max_line_bytes(0);
        if query.invert {
            grep.invert();
        }
        if let Some(count) = query.max_per_file {
            grep.set_max_per_file(count);
        }
        batch.run()?;
        Ok(Matches { files: grep.outcome()?, cut: grep.cut(), skipped: grep.skipped() })
    }
}
