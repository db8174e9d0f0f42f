use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::thread;

use codegrep::support::Cancel;
use codegrep::support::call::{Call, Changes, Commits, Glob, Grep, Outcome, Read};
use codegrep::{Answer, Source};
use serde_json::{Value, json};

use super::fixture::{Bench, assert_none_failed, engine, files};
use crate::support::{Finished, Folder};

fn no_answer(_: &str, _: Source) -> Answer {
    Answer::default()
}

fn call(root: &Source, call: Call) -> Option<Outcome> {
    let repo = engine().open(root.clone()).unwrap();
    repo.run(&[call], &Cancel::default()).remove(0).ok()
}

fn history(root: &Source) -> Vec<String> {
    let Some(Outcome::Commits(log)) = call(root, Call::Commits(Commits::new(100))) else {
        panic!("no history");
    };
    log.commits.into_iter().map(|commit| commit.message.trim().to_owned()).collect()
}

fn at(bench: &Bench, id: &str, commit: &str) -> Value {
    let mut task = bench.task(id, id);
    task["base_commit"] = json!(commit);
    task
}

/// Commit `n` has the file `only-n`, and its task's issue is `n`. The tasks come newest first.
fn numbered_tasks(bench: &Bench, count: usize) {
    let task = |n: usize| {
        let file = bench.repo.write(format!("only-{n}"), "");
        let commit = bench.repo.commit("Step");
        fs::remove_file(file).unwrap();
        at(bench, &n.to_string(), &commit)
    };
    let mut tasks: Vec<_> = (0..count).map(task).collect();
    tasks.reverse();
    bench.write_tasks(&tasks);
}

fn paths(root: Source) -> Vec<String> {
    let listed = engine().open(root).unwrap().glob(Glob::new("**")).unwrap();
    listed.entries.into_iter().map(|entry| entry.path).collect()
}

fn check_numbered(issue: &str, root: Source) -> Answer {
    let only = format!("only-{issue}");
    assert_eq!(paths(root), [&only, "src/parser.py", "src/remedy.py", "src/socket.py"]);
    Answer::default()
}

#[test]
fn no_call_reaches_the_fix_though_the_clone_has_it() {
    let bench = Bench::new();
    let seen = |commit: &str| {
        bench.write_tasks(&[at(&bench, "a", commit)]);
        let seen = Mutex::new(String::new());
        let rows = bench.run(bench.repo.path(), 1, |_, root| {
            let read = |path: &str| Call::Read(Read { path: path.into(), lines: None });
            let calls = [
                Call::Grep(Grep::new(".")),
                Call::Glob(Glob::new("**")),
                Call::Commits(Commits::new(100)),
                Call::Changes(Changes::new(vec![0])),
                Call::Changes(Changes::new(vec![1])),
                read("src/remedy.py"),
                read(".git"),
                read("HEAD"),
                read(&bench.repo.path().join("src/remedy.py").display().to_string()),
            ];
            *seen.lock().unwrap() = format!("{:?}", calls.map(|each| call(&root, each)));
            Answer::default()
        });
        assert_none_failed(&rows);
        seen.into_inner().unwrap()
    };
    let traces = ["zanzibar(chunk)", "Fix the feed", "src/remedy.py", &bench.fix];

    let at_fix = seen(&bench.fix);
    assert!(traces.iter().all(|trace| at_fix.contains(trace)), "{at_fix}");

    let at_base = seen(&bench.base);
    assert!(at_base.contains(&bench.base) && at_base.contains("+= chunk"), "{at_base}");
    assert!(!traces.iter().any(|trace| at_base.contains(trace)), "{at_base}");
}

#[test]
fn a_policy_finds_no_word_of_the_fix() {
    let bench = Bench::new();
    let mut tasks = [at(&bench, "before", &bench.base), at(&bench, "after", &bench.fix)];
    for task in &mut tasks {
        task["problem_statement"] = json!("zanzibar");
    }
    bench.write_tasks(&tasks);
    let recall = |id| {
        let report = bench.eval(&["--json", "--only-id", id]).json();
        assert_eq!(report["failures"], json!([]));
        report["overall"]["metrics"]["recall"]["mean"].clone()
    };
    assert_eq!([recall("after"), recall("before")], [1.0, 0.0]);
}

#[test]
fn runs_at_once_each_see_their_own_commit() {
    let bench = Bench::new();
    numbered_tasks(&bench, 12);
    let before = files(bench.repo.path());
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_none_failed(&bench.run(bench.repo.path(), 2, check_numbered)));
        }
    });
    assert_eq!(bench.kept().len(), 1);
    assert!(files(bench.repo.path()) == before, "the source was changed");
}

#[test]
fn whatever_a_kill_leaves_behind_is_cleared() {
    let bench = Bench::new();
    numbered_tasks(&bench, 2);
    let run = || assert_none_failed(&bench.run(bench.repo.path(), 1, check_numbered));
    run();
    let clone = &bench.kept()[0];
    fs::rename(clone, clone.with_extension("draft")).unwrap();
    run();
    assert_eq!(bench.kept(), std::slice::from_ref(clone));
}

#[test]
fn the_usual_layouts_of_clones_are_found() {
    let bench = Bench::new();
    bench.write_tasks(&[bench.task("a", "issue")]);
    let origin = bench.repo.path().to_str().unwrap();
    for place in ["acme/tool", "acme/tool.git", "acme__tool", "tool", "tool.git"] {
        let clones = Folder::new();
        let kind = if place.ends_with(".git") { "--bare" } else { "--no-checkout" };
        clones.git(&["clone", "-q", kind, origin, place]);
        assert_none_failed(&bench.run(clones.path(), 1, no_answer));
    }
    let clones = Folder::new();
    let rows = bench.run(clones.path(), 1, no_answer);
    assert!(rows[0].failure.as_ref().unwrap().message.ends_with("holds no clone of `acme/tool`"));

    bench.repo.git(&["worktree", "add", "-q", "--detach", clones.path().to_str().unwrap()]);
    assert_none_failed(&bench.run(clones.path(), 1, no_answer));
}

#[test]
fn a_url_is_cloned_once_and_asked_again_only_for_new_commits() {
    let bench = Bench::new();
    let server = Folder::new();
    server.git(&["clone", "-q", "--bare", bench.repo.path().to_str().unwrap(), "acme/tool.git"]);
    let template = format!("file://{}/{{owner}}/{{name}}.git", server.path().display());
    let run = |commit: &str| {
        bench.write_tasks(&[at(&bench, "a", commit)]);
        bench.run(template.as_ref(), 1, no_answer)
    };
    assert_none_failed(&run(&bench.base));

    let later = bench.repo.commit("Later");
    assert!(run(&later)[0].failure.as_ref().unwrap().message.contains("has no commit"));
    let url = server.path().join("acme/tool.git");
    bench.repo.git(&["push", "-q", url.to_str().unwrap(), "HEAD:refs/pull/1/head"]);
    assert_none_failed(&run(&later));

    drop(server);
    assert_none_failed(&run(&bench.fix));
    assert_eq!(bench.kept().len(), 1);
}

#[test]
fn a_shallow_source_gives_the_history_that_it_has() {
    let bench = Bench::new();
    bench.write_tasks(&[at(&bench, "a", &bench.fix[..10])]);
    let shallow = Folder::new();
    shallow.git(&[
        "clone",
        "-q",
        "--depth=1",
        &format!("file://{}", bench.repo.path().display()),
        ".",
    ]);
    let expect = |messages: &[&str]| {
        assert_none_failed(&bench.run(shallow.path(), 1, |_, root| {
            assert_eq!(history(&root), messages);
            Answer::default()
        }));
    };
    expect(&["Fix the feed with zanzibar"]);
    shallow.git(&["fetch", "-q", "--unshallow"]);
    expect(&["Fix the feed with zanzibar", "Start"]);
}

#[test]
fn a_file_that_a_partial_clone_lacks_is_left_out_with_a_warning() {
    let bench = Bench::new();
    let blob = bench.repo.git(&["rev-parse", "HEAD:src/socket.py"]);
    let (folder, file) = blob.split_at(2);
    fs::remove_file(bench.repo.path().join(".git/objects").join(folder).join(file)).unwrap();
    bench.write_tasks(&[at(&bench, "a", &bench.base), at(&bench, "b", &bench.fix)]);
    let rows = bench.run(bench.repo.path(), 1, |_, root| {
        assert!(!paths(root).contains(&"src/socket.py".into()));
        Answer::default()
    });
    assert_none_failed(&rows);
    let run = bench.eval(&[]);
    assert!(run.stderr.contains("2 task(s)") && run.stderr.contains("lacks 1 file(s)"), "{run:?}");
}

#[test]
fn no_hook_filter_or_setting_of_anybody_applies() {
    let bench = Bench::new();
    bench.repo.write(".gitattributes", "*.py filter=mark eol=crlf\n");
    bench.write_tasks(&[at(&bench, "a", &bench.repo.commit("Attributes"))]);
    let mark = bench.work.path().join("ran");
    let hook = bench.work.write("hooks/post-checkout", format!("#!/bin/sh\ntouch {mark:?}; cat\n"));
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    let settings = format!(
        "[core]\nhooksPath = {:?}\nautocrlf = true\n[filter \"mark\"]\nsmudge = {hook:?}\n",
        hook.parent().unwrap()
    );
    let global = bench.work.write(".gitconfig", &settings);
    bench.repo.git(&["config", "include.path", global.to_str().unwrap()]);

    let mut command = bench.command(&[]);
    command.env("HOME", bench.work.path()).env("GIT_CONFIG_SYSTEM", &global);
    command.env("GIT_INDEX_FILE", &mark).env("GIT_CONFIG_COUNT", "1");
    command.env("GIT_CONFIG_KEY_0", "include.path").env("GIT_CONFIG_VALUE_0", &global);
    let run = Finished::from(command.output().unwrap());
    assert_eq!(run.code, 0, "{run:?}");
    assert!(!mark.exists());

    bench.repo.git(&["checkout", "-q", &bench.base]);
    assert!(mark.exists(), "these settings do run a program under plain Git");
}
