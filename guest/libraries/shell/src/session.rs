//! What a running command can reach: its streams, the working directory and the repository.

use std::collections::BTreeMap;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use crate::failure::Refusal;
use crate::host::Host;
use crate::repository::Repository;
use crate::streams::Streams;

/// A step is one file met in a walk. The limit ends a line whose work multiplies.
const MAX_STEPS_PER_LINE: usize = 4_000_000;
const MAX_REGEXES_PER_LINE: usize = 24;
const MAX_REGEX_BYTES: usize = 4 << 20;

pub(crate) struct Session {
    /// Absolute and normalised, as are the two directories.
    pub(crate) root: String,
    pub(crate) cwd: String,
    pub(crate) previous_cwd: Option<String>,
    pub(crate) streams: Streams,
    pub(crate) repository: Repository,
    /// The commands that are running, outermost first: `xargs` and `find` run others.
    pub(crate) programs: Vec<&'static str>,
    steps: usize,
    regexes: BTreeMap<String, Rc<Regex>>,
}

impl Session {
    pub(crate) fn new(root: &str, host: Box<dyn Host>) -> Self {
        let names: Vec<_> = root.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let root = format!("/{}", names.join("/"));
        Self {
            cwd: root.clone(),
            root,
            previous_cwd: None,
            streams: Streams::default(),
            repository: Repository::new(host),
            programs: Vec::new(),
            steps: 0,
            regexes: BTreeMap::new(),
        }
    }

    pub(crate) fn start_line(&mut self) {
        self.streams = Streams::default();
        self.repository.start_line();
        self.steps = 0;
        self.regexes.clear();
    }

    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), Refusal> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS_PER_LINE {
            return Err(Refusal::new("too much work for one command line; name a smaller folder"));
        }
        Ok(())
    }

    /// Compiles a pattern once for the whole line, however many times a command runs.
    pub(crate) fn regex(
        &mut self,
        pattern: &str,
    ) -> Result<Result<Rc<Regex>, regex::Error>, Refusal> {
        if let Some(regex) = self.regexes.get(pattern) {
            return Ok(Ok(Rc::clone(regex)));
        }
        if self.regexes.len() == MAX_REGEXES_PER_LINE {
            return Err(Refusal::new("too many patterns for one command line; join them with |"));
        }
        let regex = RegexBuilder::new(pattern).size_limit(MAX_REGEX_BYTES).build().map(Rc::new);
        Ok(regex.inspect(|regex| drop(self.regexes.insert(pattern.to_owned(), Rc::clone(regex)))))
    }

    /// Runs `work` as a child process would be: its `cd` does not last.
    pub(crate) fn isolated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let directories = (self.cwd.clone(), self.previous_cwd.clone());
        let outcome = work(self);
        (self.cwd, self.previous_cwd) = directories;
        outcome
    }

    pub(crate) fn program(&self) -> &'static str {
        self.programs.last().copied().unwrap_or("bash")
    }

    /// Writes the running command's name and a message to standard error.
    pub(crate) fn complain(&mut self, message: &str) {
        self.streams.print_error(&format!("{}: {message}", self.program()));
    }

    /// Shows a refusal, and returns its exit status.
    pub(crate) fn report(&mut self, refusal: Refusal) -> i32 {
        self.streams.notice(&refusal.message);
        refusal.status
    }
}
