//! Runs the `git` program, with the user's own configuration and credentials.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use codegrep_core::Cancel;

const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    // A pack appears whole; loose objects could leave a commit without its files.
    "fetch.unpackLimit=1",
    // Nothing may go on after the command, or remove a pack that a search is reading.
    "gc.auto=0",
    "maintenance.auto=false",
];
/// These would lead to another repository, as they do inside a hook.
const LOCATIONS: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
const POLL: Duration = Duration::from_millis(50);
/// How many of its last lines explain a failure.
const KEPT_LINES: usize = 6;

/// A command on `git_dir`, which may use no network.
pub(crate) fn git(git_dir: &Path) -> Command {
    let mut command = Command::new("git");
    LOCATIONS.iter().for_each(|name| _ = command.env_remove(name));
    command.env("GIT_DIR", git_dir).env("GIT_ALLOW_PROTOCOL", "");
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_NO_REPLACE_OBJECTS", "1");
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).stdin(Stdio::null());
    command
}

/// Runs a clone or a fetch, and gives `progress` each line of it.
///
/// Git shares `lock`: if this process is killed, Git goes on, and must keep others out.
pub(crate) fn transfer(
    command: &mut Command,
    lock: &File,
    progress: &dyn Fn(&str),
    cancel: &Cancel,
    is_too_large: &dyn Fn() -> bool,
) -> io::Result<()> {
    command.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
    command.stdin(lock.try_clone()?).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cannot_run)?;
    let (sender, lines) = mpsc::channel();
    let stderr = BufReader::new(child.stderr.take().expect("it is piped"));
    // Git redraws a line after a carriage return.
    thread::Builder::new().spawn(move || {
        for part in stderr.split(b'\r').map_while(Result::ok) {
            String::from_utf8_lossy(&part).lines().for_each(|it| _ = sender.send(it.to_owned()));
        }
    })?;
    let mut said = Vec::new();
    let mut is_given_up = false;
    while !is_given_up {
        is_given_up = cancel.is_cancelled() || is_too_large();
        match lines.recv_timeout(POLL) {
            Ok(line) if line.trim().is_empty() || line.starts_with("Cloning into") => {}
            Ok(line) => {
                progress(line.trim());
                said.extend((!line.contains("% (")).then(|| line.trim().to_owned()));
                said.drain(..said.len().saturating_sub(KEPT_LINES));
            }
            // A shared ssh connection can keep the pipe open.
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_none() => {}
            Err(_) => break,
        }
    }
    if is_given_up {
        child.kill()?;
    }
    if child.wait()?.success() { Ok(()) } else { Err(io::Error::other(said.join(" "))) }
}

pub(crate) fn cannot_run(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot run `git`, which must be on the PATH: {error}"))
}
