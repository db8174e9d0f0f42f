//! `examples/openhands/hint.py`.

use std::process::Command;

use codegrep::Status;
use serde_json::{Value, json};

use super::{assert_refused, result, write_results};
use crate::mine::lines;
use crate::support::{Finished, Folder, checkout, installed};

fn hint(folder: &Folder, arguments: &[&str]) -> Finished {
    let mut python = Command::new(installed("python/bin/python"));
    python.arg(checkout("examples/openhands/hint.py")).args(arguments).current_dir(folder.path());
    python.output().unwrap().into()
}

#[test]
fn the_hint_has_the_answer_s_places_and_every_other_column_stays() {
    let repo = Folder::with(&[
        ("src/budget.py", "class MemoryBudget:\n    def grow(self):\n        pass\n"),
        ("src/socket.py", "def connect():\n    pass\n"),
    ]);
    let issue = "`MemoryBudget.grow` in src/budget.py goes past the limit";
    let mut task = json!({
        "instance_id": "a", "repo": "tool", "base_commit": repo.commit("Start"),
        "problem_statement": issue, "version": "1.10", "FAIL_TO_PASS": "[\"test_grow\"]",
        "patch": "--- a/src/socket.py\n+++ b/src/socket.py\n@@ -2 +2 @@\n-    pass\n+    return\n",
    });
    let folder = Folder::with(&[("tasks", &task.to_string())]);
    let source = repo.path().to_str().unwrap();
    folder.run(&["eval", "tasks", "--source", source, "--work-dir", "w", "--results", "results"]);

    let mut hinted = hint(&folder, &["tasks", "results"]).json();
    let statement = hinted["problem_statement"].take();
    let statement = statement.as_str().unwrap();
    assert!(statement.starts_with(&format!("{issue}\n\n")), "{statement}");
    let places = "```\n- src/budget.py\n  - lines 2-3 (MemoryBudget.grow)\n";
    assert!(statement.contains(places), "{statement}");
    task["problem_statement"].take();
    assert_eq!(hinted, task);
}

#[test]
fn an_unsure_answer_is_no_hint_unless_asked_for() {
    let tasks = ["a", "b"].map(|id| json!({"instance_id": id, "problem_statement": "Broken"}));
    let folder = Folder::with(&[("tasks", &lines(&tasks))]);
    write_results(&folder, &[result("a", Status::Uncertain, "x\n```.py", 0)]);

    let plain = hint(&folder, &["tasks", "results"]);
    assert_eq!(plain.json(), tasks[0]);
    assert!(plain.stderr.contains("0 with a hint; left out 1"), "{plain:?}");
    let hinted: Value = hint(&folder, &["tasks", "results", "--uncertain"]).json();
    assert!(hinted["problem_statement"].as_str().unwrap().ends_with("````\n- x\\n```.py\n````\n"));

    assert_refused(hint(&folder, &["tasks", "tasks"]), "tasks was not written by");
    assert_refused(hint(&folder, &["results", "results"]), "results:1: `instance_id` is missing");
}
