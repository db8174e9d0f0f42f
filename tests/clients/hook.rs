use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::rank::project;
use crate::support::{Finished, codegrep};

const TASK: &str = "`RetryPolicy.backoff_delay` raises 'gave up after too many attempts' too early";

/// The input stays open, as a client's may.
fn hook(flags: &[&str], input: &str) -> Finished {
    let mut command = codegrep();
    command.arg("hook").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut running = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut open = running.stdin.take().unwrap();
    let _ = open.write_all(input.as_bytes());
    running.wait_with_output().unwrap().into()
}

#[test]
fn a_sure_answer_to_a_task_becomes_a_hint() {
    let folder = project();
    let event = json!({"prompt": TASK, "cwd": folder.path(), "hook_event_name": "BeforeAgent"});
    let output = &hook(&["--timeout=300"], &event.to_string()).json()["hookSpecificOutput"];
    assert_eq!(output["hookEventName"], "BeforeAgent");
    assert!(output["additionalContext"].as_str().unwrap().contains("fetcher/retry.py:8-11"));
}

#[test]
fn nothing_else_is_printed_and_nothing_fails() {
    let folder = project();
    let event = |prompt: &str| json!({"prompt": prompt, "cwd": folder.path()}).to_string();
    let patient = ["--timeout=300"];
    for (flags, input) in [
        (&patient[..], event("thanks, that is all for today")),
        (&patient, event(&format!("<task-notification>{TASK}</task-notification>"))),
        (&patient, json!({"prompt": TASK, "cwd": folder.path().join("gone")}).to_string()),
        (&patient, "not JSON".to_owned()),
        (&["--policy=gone"], event(TASK)),
        (&["--no-such-flag"], event(TASK)),
        (&["--timeout=0.1"], "{\"prompt\": \"an event that never ends".to_owned()),
    ] {
        let ran = hook(flags, &input);
        assert_eq!((ran.code, &*ran.stdout), (0, ""), "{input}: {}", ran.stderr);
    }
}
