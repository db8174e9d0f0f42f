//! A command line goes in, and what it printed comes out.

use crate::host::{Capability, Host};
use crate::session::Session;
use crate::{interpreter, syntax};

/// What a command line left on the terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// Standard output and standard error, in the order written.
    pub text: String,
    pub status: i32,
}

/// One terminal on the repository.
pub struct Shell {
    session: Session,
}

impl Shell {
    /// `root` is the absolute path at which the repository appears to be.
    pub fn new(root: &str) -> Self {
        Self::on(root, Capability)
    }

    pub(crate) fn on(root: &str, host: impl Host + 'static) -> Self {
        Self { session: Session::new(root, Box::new(host)) }
    }

    pub fn run(&mut self, command_line: &str) -> Output {
        self.session.start_line();
        let status = match syntax::parse(command_line) {
            Ok(script) => interpreter::run(&mut self.session, &script),
            Err(refusal) => self.session.report(refusal.by("bash")),
        };
        Output { text: self.session.streams.take_screen(), status }
    }

    /// The absolute working directory, which `cd` changes for later command lines too.
    pub fn cwd(&self) -> &str {
        &self.session.cwd
    }
}
