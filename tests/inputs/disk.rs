//! Where nothing can be written, `find` still answers and nothing is lost.

use std::fs;

use serde_json::json;

use super::bash;
use crate::sandbox::rig::{misbehave_file, repository};
use crate::support::Folder;

/// Writes past 256 KiB then fail part of the way through, as on a full disk.
const FULL: &str = "trap '' XFSZ; ulimit -f 256";

fn find(flags: &str) -> String {
    format!("codegrep find 'find needle' --format paths --policy '{}' {flags}", misbehave_file())
}

#[test]
fn a_cache_that_fills_up_keeps_what_it_had_and_gains_no_scrap() {
    let (repo, home) = (repository(), Folder::new());
    let kept = home.write("codegrep/compiled/policy-earlier", "machine code");
    let cache = format!("export XDG_CACHE_HOME='{}'", home.path().display());
    let ran = bash(&repo, &format!("{cache}; {FULL}; {}", find("")));
    assert_eq!(ran.paths_without_complaint(), "src/parser.py\n");
    assert_eq!(fs::read_dir(kept.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(kept).unwrap(), "machine code");
}

#[test]
fn a_cache_folder_may_be_read_only() {
    // Even root can make nothing in this folder.
    let ran = bash(&repository(), &format!("export XDG_CACHE_HOME=/proc; {}", find("")));
    assert_eq!(ran.paths_without_complaint(), "src/parser.py\n");
}

#[test]
fn a_trace_on_a_full_disk_costs_a_warning_and_not_the_answer() {
    let ran = bash(&repository(), &find("--trace /dev/full"));
    assert_eq!((ran.code, &*ran.stdout), (0, "src/parser.py\n"));
    assert!(ran.stderr.contains("warning: cannot write the trace /dev/full: No space"), "{ran:?}");
}

#[test]
fn output_that_was_lost_is_an_error() {
    for line in [&find(""), "codegrep grep needle", "codegrep glob '*'", "codegrep read notes.txt"]
    {
        let ran = bash(&repository(), &format!("{line} >/dev/full"));
        assert!(ran.code == 2 && ran.stderr.contains("No space left"), "{line}: {ran:?}");
    }
}

#[test]
fn results_that_were_written_before_the_disk_filled_are_kept() {
    let (repo, work) = (repository(), Folder::new());
    let base = repo.commit("Start");
    // The long ids make each result about 100 KB.
    let task = |id: &str| {
        json!({"instance_id": id.repeat(100_000), "repo": "app", "base_commit": base,
               "problem_statement": "find needle", "gold_files": ["src/parser.py"]})
    };
    work.write("tasks", json!(["a", "b", "c", "d"].map(task)).to_string());
    let (policy, source) = (misbehave_file(), repo.path().display());
    let eval = format!(
        "codegrep eval tasks --policy '{policy}' --source '{source}' --work-dir work --results results --json"
    );

    let stopped = bash(&work, &format!("{FULL}; {eval}"));
    assert!(stopped.code == 2 && stopped.stderr.contains("results: File too large"), "{stopped:?}");
    let resumed = bash(&work, &eval);
    assert!(resumed.stderr.contains("2 of 4 tasks are done"), "{}", resumed.stderr);
    let overall = &resumed.json()["overall"];
    assert_eq!((&overall["tasks"], &overall["metrics"]["f1"]["mean"]), (&json!(4), &json!(1.0)));
}
