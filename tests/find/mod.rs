//! `find` and `replay`, as a user runs them.

mod flags;
mod issues;
mod output;
mod replay;
mod scope;

use crate::sandbox::rig::misbehave_file;
use crate::support::{Finished, Folder};

/// Runs `find` with the `misbehave` policy, which answers as its script says.
fn scripted_run(repo: &Folder, script: &str, flags: &[&str]) -> Finished {
    repo.run(&[&["find", script, "--policy", &misbehave_file()], flags].concat())
}
