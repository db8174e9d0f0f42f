use super::scripted_run;
use crate::sandbox::rig::{misbehave_file, repository};
use crate::support::{Finished, Folder, codegrep};

#[test]
fn flags_reach_the_policy() {
    let repo = repository();
    repo.write("prompt.txt", "\u{FEFF}two\r\nlines");
    let script = "setting a\nsetting b\nsetting c\nbudget\ncall commits read:notes.txt";
    let flags = "--log --json --set a=x=y --set b=@prompt.txt --set c=@@me --deny *.txt \
                 --without history,terms --limit turns=3 --limit calls-per-turn=2 --limit tokens=2K";
    let ran = scripted_run(&repo, script, &flags.split(' ').collect::<Vec<_>>());
    let log: Vec<_> = ran.stderr.lines().map(|line| line.replace("codegrep: log: ", "")).collect();
    let settings = [r#"Some("x=y")"#, r#"Some("two\nlines")"#, r#"Some("@me")"#];
    assert_eq!(log, [settings, ["3 2 2048", "not-granted", "denied"]].concat());
}

#[test]
fn the_timeout_ends_a_search() {
    let ran = scripted_run(&repository(), "loop", &["--timeout", "0.2"]);
    assert!(ran.code == 2 && ran.stderr.contains("timeout of 0.2 s"), "{ran:?}");
    let ran =
        scripted_run(&repository(), "file notes.txt\nsubmit\nloop", &["--timeout=2", "--json"]);
    assert_eq!((ran.code, ran.json()["stopped"].as_str()), (0, Some("deadline")));
}

#[test]
fn bad_input_is_an_error_that_names_the_cause() {
    let repo = repository();
    for (arguments, words) in [
        ("find", "give a query"),
        ("find -", "--issue -"),
        ("find --jsno", "no flag --jsno"),
        ("find q --issue notes.txt", "cannot be used with"),
        ("find --issue gone.md", "gone.md"),
        ("find --issue src", "cannot read the issue src"),
        ("find q --repo gone", "gone"),
        ("find q --repo notes.txt", "notes.txt"),
        ("find q --policy rnak", "one of rank"),
        ("find q --policy gone.wasm", "cannot read the policy gone.wasm"),
        ("find q --policy notes.txt", "not WebAssembly"),
        ("find q --timeout -1", "above 0"),
        ("find q --timeout NaN", "above 0"),
        ("find q --set top", "NAME=VALUE"),
        ("find q --set a=@gone.txt", "gone.txt"),
        ("find q --without net", "there are files"),
        ("find q --limit ram=1", "memory_bytes"),
        ("find q --limit turns=8G", "too large"),
        ("find q --limit turns=many", "whole number"),
        ("find q --deny [", "glob"),
        ("find q --json --format paths", "different formats"),
        ("find q --trace gone/run.jsonl", "cannot write the trace"),
        ("find --issue notes.txt --trace ./notes.txt", "would overwrite"),
        ("replay gone.jsonl", "gone.jsonl"),
    ] {
        let ran = repo.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(ran.code == 2 && ran.stdout.is_empty(), "{arguments}: {ran:?}");
        assert!(ran.stderr.contains(words), "{arguments}: {ran:?}");
    }
    assert_eq!(std::fs::read_to_string(repo.path().join("notes.txt")).unwrap(), "one\ntwo\n");
}

#[test]
fn the_compile_cache_may_be_missing_raced_corrupt_or_unwritable() {
    let (repo, home) = (repository(), Folder::new());
    let finds = |cache: &str| {
        let mut command = codegrep();
        command.current_dir(repo.path()).env("XDG_CACHE_HOME", home.path().join(cache));
        command.args(["find", "find needle", "--format", "paths", "--policy", &misbehave_file()]);
        let ran = Finished::from(command.output().unwrap());
        assert_eq!(ran.paths_without_complaint(), "src/parser.py\n");
    };
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| finds("cache"));
        }
    });
    let entries = std::fs::read_dir(home.path().join("cache/codegrep/compiled")).unwrap();
    let [entry] = &entries.map(|entry| entry.unwrap().path()).collect::<Vec<_>>()[..] else {
        panic!("one policy should leave one entry");
    };
    let written = || entry.metadata().unwrap().modified().unwrap();
    let first = written();
    finds("cache");
    assert_eq!(written(), first);

    let mut damaged = std::fs::read(entry).unwrap();
    damaged[5000..6000].fill(0xFF);
    std::fs::write(entry, &damaged).unwrap();
    finds("cache");
    assert_ne!(std::fs::read(entry).unwrap(), damaged);

    home.write("a-file", "");
    finds("a-file");
}

#[test]
fn a_model_that_the_policy_cannot_use_is_a_warning() {
    // Neither policy calls the model, so this server need not answer.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", server.local_addr().unwrap());
    let warns = |policy: &str| {
        let ran = repository().run(&["find", "find needle", "--model", &url, "--policy", policy]);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stderr.contains("does not use this model")
    };
    assert!(warns("bm25") && !warns(&misbehave_file()));
}
