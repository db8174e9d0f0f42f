//! The cache as a user of the command and of the library meets it.

use std::time::{Duration, Instant};

use codegrep::Request;

use super::*;

/// Large enough to be worth caching.
const MODULES: usize = 400;

#[track_caller]
fn wait_until_cached(home: &Home, folder: &Folder, files: usize) {
    let started = Instant::now();
    while home.cache().coverage(folder.path()).unwrap().cached_files != files {
        assert!(started.elapsed() < Duration::from_secs(600), "the cache was never filled");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn a_find_leaves_the_filling_to_another_process_with_its_own_denied_files() {
    let (home, folder) = (Home::new(), project(MODULES));
    folder.write("issue.md", ISSUE);
    let find = |flag| {
        let mut answer =
            home.run(&folder, &["find", "--issue=issue.md", "--deny=m7.py", flag]).json();
        answer["usage"]["elapsed_ms"].take();
        answer
    };
    let uncached = find("--json");
    assert_eq!(uncached["files"][0]["path"], "venue/seats.py");
    wait_until_cached(&home, &folder, MODULES + 1);
    assert_eq!(find("--json"), uncached);
}

#[test]
fn an_engine_fills_it_on_a_thread() {
    let (home, folder) = (Home::new(), project(MODULES));
    let compiling = Engine::builder().cache(Some(scratch("cache/codegrep"))).build().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let policy = compiling.load("bm25").await.unwrap();
        home.cached.find(&policy, Request::new(ISSUE, folder.path())).await.unwrap();
    });
    wait_until_cached(&home, &folder, MODULES + 2);
}

#[test]
fn it_can_be_warmed_shown_cleared_and_turned_off() {
    let (home, folder, other) = (Home::new(), project(3), project(30));
    let cached = |root| {
        home.run(root, &["cache", "status", "--json"]).json()["repository"]["cached_files"].take()
    };
    let url = format!("file://{}", folder.path().display());
    assert_eq!(home.run(&folder, &["find", ISSUE, "--no-cache", "--repo", &url]).code, 0);
    assert_eq!(home.folder.path().join("codegrep").read_dir().unwrap().count(), 1);
    assert_eq!(cached(&folder), 0);

    let warmed = home.run(&folder, &["cache", "warm"]);
    assert!(warmed.code == 0 && warmed.stderr.contains("5 of 5 files"), "{warmed:?}");
    home.warm(other.path());
    assert!(home.run(&folder, &["cache", "status"]).stdout.contains("cached   5 of 5 files"));

    assert_eq!(home.run(&folder, &["cache", "clear", "--repo", "."]).code, 0);
    assert_eq!([cached(&folder), cached(&other)], [0, 32]);
    assert_eq!(home.run(&folder, &["cache", "clear"]).code, 0);
    assert_eq!(home.cache().status().index_bytes, 0);

    let missing = home.run(&folder, &["cache", "warm", "--repo", "missing"]);
    assert!(missing.code == 2 && missing.stderr.contains("does not exist"), "{missing:?}");
}

#[test]
fn the_first_find_answers_as_later_ones_do() {
    let (folder, empty) = (project(3), Folder::new());
    let find = |mut command: Command| {
        let output = command.current_dir(folder.path()).args(["find", ISSUE, "--json"]).output();
        let answer = Finished::from(output.unwrap()).json();
        (answer["files"].clone(), answer["alternatives"].clone())
    };
    let mut first = codegrep();
    first.env("XDG_CACHE_HOME", empty.path());
    // This compiles the policy well.
    assert_eq!(Home::new().run(&folder, &["cache", "warm"]).code, 0);
    assert_eq!(find(first), find(codegrep()));
}
