//! What the user ignores stays out.

use serde_json::json;

use super::*;
use crate::support::{Finished, codegrep};

#[test]
fn the_global_ignore_file_counts_except_where_results_are_measured() {
    let (folder, home) = (project(&[("office/kept.draft.py", "kept = 1\n")]), Folder::new());
    folder.write("office/seats.draft.py", SEATS);
    home.write(".gitconfig", "[core]\n\texcludesFile = ~/ignored\n");
    home.write("ignored", "*.draft.py\n");
    let run = |arguments: &[&str]| -> Finished {
        let mut command = codegrep();
        command.env("HOME", home.path()).env_remove("GIT_CONFIG_GLOBAL");
        command.current_dir(folder.path()).args(arguments).output().unwrap().into()
    };
    assert_eq!(run(&["glob", "*.draft.py"]).stdout, "office/kept.draft.py\n");
    assert!(!run(&["find", SEATS_ISSUE, "--json"]).stdout.contains("seats.draft"));
    assert_eq!(run(&["read", "office/seats.draft.py"]).code, 2);

    // An unreadable one would show in the answer's warnings, if it were opened.
    home.write("ignored", "#".repeat(1 << 20));
    assert!(run(&["find", SEATS_ISSUE]).stderr.contains("global ignore file"));
    let task = json!({"instance_id": "a", "repo": "a", "base_commit": folder.commit("Add seats"),
                      "problem_statement": SEATS_ISSUE, "gold_files": ["office/seats.draft.py"]});
    let [tasks, results] = [home.write("tasks", task.to_string()), home.path().join("results")];
    let [tasks, results] = [&tasks, &results].map(|path| path.to_str().unwrap());
    let report = run(&["eval", tasks, "--source=.", "--json", "--results", results]).json();
    assert_eq!(report["overall"]["metrics"]["f1"]["mean"], 1.0);
    assert!(!std::fs::read_to_string(results).unwrap().contains("global ignore file"));
}

#[test]
fn gitignore_counts_without_git_and_in_a_subfolder() {
    let folder =
        Folder::with(&[(".gitignore", "notes/\n"), ("a/notes/n.py", "x\n"), ("a/b.py", "x\n")]);
    assert_eq!(folder.run(&["glob", "*.py"]).stdout, "a/b.py\n");
    assert_eq!(folder.run(&["glob", "*.py", "--repo=a"]).stdout, "b.py\n");
    // As in a home folder, which is not about the projects in it.
    folder.write(".gitignore", "*\n");
    assert_eq!(folder.run(&["glob", "b.py", "--repo=a"]).stdout, "b.py\n");
    assert_warns(&find(&folder, "where is x?"), "all are ignored");
}

#[test]
fn no_name_or_link_reaches_an_ignored_untracked_file() {
    let folder = project(&[(".ignore", "old/\n"), ("old/kept.py", "x\n")]);
    folder.write(".gitignore", "notes/\n");
    for path in ["notes/a.py", "old/new.py"] {
        folder.write(path, "x\n");
    }
    std::os::unix::fs::symlink("notes/a.py", folder.path().join("link")).unwrap();
    for path in ["notes/a.py", "office/../notes/a.py", "link", "old/new.py"] {
        let read = folder.run(&["read", path]);
        assert!(read.code == 2 && read.stderr.contains("is ignored"), "{read:?}");
    }
    assert_eq!(folder.run(&["read", "old/kept.py"]).stdout, "x\n");
}

#[test]
fn an_ignore_file_that_cannot_be_read_keeps_untracked_files_out() {
    let folder = project(&[]);
    folder.write(".gitignore", format!("{}\nnotes.py\n", "#".repeat(1 << 20)));
    folder.write("notes.py", "def capacity(): pass\n");
    let found = folder.run(&["grep", "def capacity"]);
    assert_eq!(found.stdout, "office/venues.py:1:def capacity(venue):\n");
    assert!(found.stderr.contains("ignore_file_bytes"), "{found:?}");
}
