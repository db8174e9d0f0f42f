//! The ways into a coding agent, and the real agents with a scripted model.

mod hook;
mod install;
mod roots;

use std::process::Command;

use crate::support::{Finished, checkout, installed};

fn drive(client: &str, flags: &[&str]) {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net"]).arg(installed("mcp/bin/python"));
    command.arg("-B").arg(checkout("tests/clients/drive.py"));
    command.args([client, env!("CARGO_BIN_EXE_codegrep")]).arg(installed("clients")).args(flags);
    let ran = Finished::from(command.output().unwrap());
    assert!(ran.code == 0 && ran.stdout.contains("found"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn claude_code_gets_the_tool_and_the_hint() {
    drive("claude", &[]);
    drive("claude", &["--hook"]);
}

#[test]
fn codex_gets_the_tool() {
    drive("codex", &[]);
}

#[test]
fn gemini_cli_gets_the_tool_and_the_hint() {
    drive("gemini", &[]);
    drive("gemini", &["--hook"]);
}

#[test]
fn opencode_gets_the_tool() {
    drive("opencode", &[]);
}
