//! The walk lists what ripgrep lists.

use std::process::Command;

use super::*;
use crate::support::{Finished, Folder, installed};

#[track_caller]
fn assert_lists_like_ripgrep(root: &Path, globs: &[&str]) -> Vec<String> {
    let mut ripgrep = Command::new(installed("peers/bin/rg"));
    ripgrep.args(["--no-config", "--no-ignore-global", "--files", "--hidden"]);
    ripgrep.args(globs.iter().chain(&["!.git"]).flat_map(|glob| ["-g", glob]));
    let finished = Finished::from(ripgrep.current_dir(root).output().unwrap());
    let mut expected: Vec<_> = finished.stdout.lines().map(str::to_owned).collect();
    expected.sort();
    // An empty pattern matches every line, and no file here is empty.
    let found = Tools::open(root).grep(grep_in("", globs, &[])).unwrap();
    let found: Vec<_> = found.files.into_iter().map(|file| file.path).collect();
    assert_eq!(found, expected, "{globs:?}");
    found
}

fn layered() -> Folder {
    let folder = Folder::with(&[
        (".gitignore", "*.log\r\nbuild/\n/top\nsub/deep/*.tmp\n[broken\n!keep.log\n\\#hash\n"),
        (".ignore", "plain\n!ruled.log\n"),
        (".rgignore", "!sub/plain\n"),
        ("sub/.gitignore", "!sub.log\n/only\n!plain\n"),
    ]);
    let names = ["a.log", "keep.log", "ruled.log", "sub.log", "top", "only", "plain", "#hash"];
    for place in ["", "sub/", "sub/deep/", "nested/", ".hidden/"] {
        for name in names.iter().chain(&["build/x", "a.tmp", "excluded"]) {
            folder.write(format!("{place}{name}"), "x\n");
        }
    }
    std::os::unix::fs::symlink("sub", folder.path().join("link")).unwrap();
    folder
}

#[test]
fn ignore_files_overrule_each_other() {
    let folder = layered();
    folder.git(&["init", "-q"]);
    folder.git(&["init", "-q", "nested"]);
    folder.write(".git/info/exclude", "excluded\n");
    folder.write("nested/.git/info/exclude", "only\n");
    let listed = assert_lists_like_ripgrep(folder.path(), &[]);
    assert!(listed.contains(&"nested/a.log".into()) && !listed.contains(&"a.log".into()));
    for subfolder in ["sub", "sub/deep", "nested", "build"] {
        assert_lists_like_ripgrep(&folder.path().join(subfolder), &[]);
    }
}

#[test]
fn without_git_the_same_files_count() {
    let folder = layered();
    let without = Tools::open(folder.path()).glob("*").unwrap();
    folder.git(&["init", "-q"]);
    assert_eq!(without, assert_lists_like_ripgrep(folder.path(), &[]));
}

#[test]
fn a_linked_worktree_uses_the_shared_exclude_file() {
    let (main, outside) = (Folder::with(&[("a", "x\n")]), Folder::new());
    main.commit("Start");
    main.write(".git/info/exclude", "excluded\n");
    let linked = outside.path().join("linked");
    main.git(&["worktree", "add", "-q", linked.to_str().unwrap()]);
    outside.write("linked/excluded", "x\n");
    assert_eq!(assert_lists_like_ripgrep(&linked, &[]), ["a"]);
}

#[test]
fn globs_mean_what_they_do_to_ripgrep() {
    let files = ["a.py", "B.PY", "src/a.py", "src/t/b.rs", "t/c.py", ".ci/d.yml"];
    let folder = Folder::with(&files.map(|path| (path, "x\n")));
    let single = ["*.py", "*.{rs,yml}", "src", "src/**", "**/t/*", "/a.py", "[aB].*", "!t", "!t/"];
    for glob in single {
        assert_lists_like_ripgrep(folder.path(), &[glob]);
    }
    for globs in [["*.py", "!src/**"], ["!*.py", "a.py"], ["!src", "*.py"], ["!t", "*"]] {
        assert_lists_like_ripgrep(folder.path(), &globs);
    }
}

#[test]
fn an_ignored_place_that_is_named_gives_its_tracked_files() {
    let folder = Folder::with(&[(".ignore", "vendor/\n"), ("vendor/lib/a.js", "hit\n")]);
    folder.commit("Start");
    folder.write("vendor/lib/new.js", "hit\n");
    let tools = Tools::open(folder.path());
    let grep = |path| tools.grep(grep_in("hit", &[], &[path]));
    assert_eq!(listed(&grep(".").unwrap()), [""; 0]);
    assert_eq!(listed(&grep("vendor/lib").unwrap()), ["vendor/lib/a.js:1:hit"]);
    assert_fails(grep("vendor/lib/new.js"), CallErrorKind::Denied, "is ignored");
    assert_fails(
        tools.outline(&["vendor/lib/new.js"]).remove(0),
        CallErrorKind::Denied,
        "is ignored",
    );
}
