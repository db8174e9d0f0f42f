//! Runs the `git` program, deaf to the user's configuration.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::thread;

use codegrep::{Error, ErrorKind};

use crate::{Result, repository_error};

const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.attributesFile=/dev/null",
    "core.excludesFile=/dev/null",
    "core.fsmonitor=false",
    "core.logAllRefUpdates=false",
    // A pack appears whole; loose objects could leave a commit without its files.
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// Variables that say how to reach a server, or where Git's own programs are.
const KEPT_VARIABLES: &[&str] = &["GIT_SSL_", "GIT_SSH", "GIT_EXEC_PATH"];

pub(crate) struct Git {
    command: Command,
    subcommand: &'static str,
}

impl Git {
    /// A command on `git_dir`. Naming the folder keeps Git from looking for one above it.
    pub(crate) fn new(git_dir: &Path, subcommand: &'static str) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !KEPT_VARIABLES.iter().any(|k| text.starts_with(k)) {
                command.env_remove(&name);
            }
        }
        command
            .env("GIT_DIR", git_dir)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("LC_ALL", "C")
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .arg(subcommand)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self { command, subcommand }
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Shares a lock with Git. If this process is killed, Git goes on writing, and must keep others
    /// out until it is done.
    pub(crate) fn holding(mut self, lock: &File) -> Result<Self> {
        self.command.stdin(lock.try_clone().map_err(cannot_run)?);
        Ok(self)
    }

    pub(crate) fn run(mut self) -> Result<String> {
        let output = self.spawn()?.wait_with_output().map_err(cannot_run)?;
        let stdout = succeeded(self.subcommand, output)?;
        Ok(String::from_utf8_lossy(&stdout).into_owned())
    }

    pub(crate) fn run_with_input(mut self, input: &str) -> Result<Vec<u8>> {
        self.command.stdin(Stdio::piped());
        let mut child = self.spawn()?;
        let stdin = child.stdin.take();
        let output = thread::scope(|scope| {
            // A failed write means that Git has gone, and its status says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
            child.wait_with_output()
        });
        succeeded(self.subcommand, output.map_err(cannot_run)?)
    }

    fn spawn(&mut self) -> Result<Child> {
        self.command.spawn().map_err(cannot_run)
    }
}

fn failure(subcommand: &str, output: &Output) -> Error {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let said = stderr.lines().take(3).collect::<Vec<_>>().join("; ");
    repository_error(format!("git {subcommand} failed ({}): {said}", output.status))
}

/// Whether this is an object's id, whole or abbreviated.
pub(crate) fn is_object_id(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn succeeded(subcommand: &str, output: Output) -> Result<Vec<u8>> {
    if output.status.success() { Ok(output.stdout) } else { Err(failure(subcommand, &output)) }
}

fn cannot_run(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot run `git`, which must be on the PATH: {error}"))
}
