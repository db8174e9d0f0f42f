//! Each limit is reached, and the repository then serves an ordinary call.

use std::os::unix::fs::symlink;
use std::time::Duration;

use codegrep::CallErrorKind::{Denied, Invalid, Other};

use super::*;
use crate::support::Folder;

#[test]
fn patterns_have_a_size() {
    let folder = Folder::with(&[("a", "hit\n")]);
    let tools = Tools::open(folder.path());
    assert_fails(tools.grep(Grep::new("a".repeat(4097))), Invalid, "pattern_bytes");
    assert_fails(tools.grep(Grep::new(r"(\w{100}){100}")), Invalid, "size limit");
    assert_fails(tools.grep(Grep::new("a\nb")), Invalid, "not allowed");
    assert_fails(tools.glob(&"a".repeat(4097)), Invalid, "pattern_bytes");
    assert_fails(tools.glob(&("{".repeat(2000) + &"}".repeat(2000))), Invalid, "braces");
    assert_fails(tools.grep(grep_in("a", &["*.py"; 20_000], &[])), Invalid, "together");
    assert_eq!(tools.glob(&"*?".repeat(2048)).unwrap(), [""; 0]);
    assert_eq!(tools.lines(&format!("hit|{}", "a".repeat(4092))), ["a:1:hit"]);
}

#[test]
fn a_large_file_is_skipped_and_counted() {
    let folder = Folder::with(&[("fits.py", "hit = 1\n"), ("over.py", "hit = 10\n")]);
    folder.write("film", "\0".repeat(9));
    let tools = Tools::limited(folder.path(), |limits| limits.file_bytes = 8);
    assert_fails(tools.read("over.py"), Denied, "file_bytes");
    assert_fails(tools.outline(&["over.py"]).remove(0), Denied, "file_bytes");
    assert_eq!(tools.terms("hit", &[]).unwrap().skipped, 1);
    let found = tools.grep(Grep::new("hit")).unwrap();
    assert_eq!((found.selected, found.skipped), (3, 1));
    assert_eq!(listed(&found), ["fits.py:1:hit = 1"]);
    assert_eq!(
        tools.0.warnings(),
        ["skipped 1 file: `over.py` is larger than 8 bytes (the limit `file_bytes`)"]
    );
}

#[test]
fn too_many_files_is_an_error() {
    let folder = Folder::with(&[("a", "x"), ("b/c", "x"), ("b/d/e", "x")]);
    let tools = Tools::limited(folder.path(), |limits| limits.files = 2);
    assert_fails(tools.grep(Grep::new("x")), Other, "more than 2 files");
    assert_fails(tools.glob("*"), Other, "more than 2 files");
    assert_eq!(tools.read("a").unwrap().text, "x");
    assert_eq!(Tools::limited(folder.path(), |limits| limits.files = 3).lines("x").len(), 3);
}

#[test]
fn an_ignore_file_that_is_too_large_or_not_inside_keeps_its_folder_out() {
    let huge = format!("early\n{}late\n", "# filler\n".repeat(30_000));
    let folder = Folder::with(&[("rules", "*\n"), ("repo/huge/.ignore", &huge)]);
    for path in ["plain", "huge/late", "fifo/a", "link/a", "braces/a"] {
        folder.write(format!("repo/{path}"), "hit");
    }
    folder.write("repo/braces/.ignore", "{".repeat(100_000) + "\na\n");
    let root = folder.path().join("repo");
    make_fifo(&root.join("fifo/.ignore"));
    symlink("../../rules", root.join("link/.ignore")).unwrap();

    let tools = Tools::open(&root);
    assert_eq!(tools.lines("hit"), ["plain:1:hit"]);
    let warnings = tools.0.warnings().join("\n");
    for cause in ["ignore_file_bytes", "not a regular file", "outside the repository"] {
        assert!(warnings.contains(cause), "{warnings}");
    }
}

#[test]
fn every_result_is_cut_to_its_size() {
    let folder = Folder::new();
    let paths: Vec<_> = (10..99).map(|number| format!("file{number}.py")).collect();
    for path in &paths {
        folder.write(path, "hit = 1\n".repeat(5));
    }
    folder.write("long.txt", "line\n".repeat(500));
    for _ in 0..2 {
        folder.commit(&"word ".repeat(150));
    }
    let whole = Tools::open(folder.path());
    let tools = Tools::limited(folder.path(), |limits| limits.result_bytes = 1000);

    let found = tools.grep(Grep { max_matches: None, ..Grep::new("hit") }).unwrap();
    assert!(found.cut && !found.files.is_empty());
    assert!(whole.lines("hit").starts_with(&listed(&found)));

    let counts = tools.terms("hit", &[]).unwrap();
    assert!(counts.cut && !counts.files.is_empty());
    assert!(whole.terms("hit", &[]).unwrap().files.starts_with(&counts.files));

    let Ok(Outcome::Glob(entries)) = tools.ask(Call::Glob(Glob::new("*"))) else { panic!() };
    assert!(entries.cut && entries.entries[0].path == paths[0]);

    let excerpt = tools.read("long.txt").unwrap();
    assert_eq!((excerpt.cut, excerpt.lines.end, excerpt.total_lines), (true, 200, 500));

    let mut outlines = tools.outline(&paths.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((outlines.len(), outlines[0].is_ok()), (paths.len(), true));
    assert_fails(outlines.pop().unwrap(), Other, "result_bytes");

    let log = tools.commits(10).unwrap();
    assert_eq!((log.cut, log.commits.len()), (true, 1));
    let changes = tools.changes(&[1, 1]).unwrap();
    assert!(changes[0].cut && !changes[0].paths.is_empty() && paths.starts_with(&changes[0].paths));
    assert_eq!(changes[1], Change { paths: Vec::new(), cut: true });
}

/// Each call here would take minutes or hours, so the test ends only if cancelling works.
#[test]
fn cancelling_stops_work_in_progress() {
    let folder = Folder::with(&[
        ("small.txt", "hit\n"),
        ("words.txt", &"a ".repeat(2_000_000)),
        ("line.txt", &"é ".repeat(2_000_000)),
        ("code.js", &"function f(a) { return [a, a]; }\n".repeat(30_000)),
    ]);
    folder.commit("Start");
    let slow_calls = [
        Call::Terms(terms(&"a ".repeat(100_000), &["words.txt"])),
        Call::Grep(grep_in(r"\b(é \b){5000}[xy]", &[], &["line.txt"])),
        Call::Outline(Outline { paths: vec!["code.js".into(); 100_000] }),
        Call::Changes(Changes::new(vec![0; 2_000_000])),
    ];
    let tools = Tools::limited(folder.path(), |limits| limits.result_bytes = usize::MAX);
    for call in slow_calls {
        let cancel = Cancel::default();
        let results = std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(100));
                cancel.cancel();
            });
            tools.0.run(&[call], &cancel)
        });
        assert_fails(results[0].clone(), Other, "cancelled");
    }
    assert_eq!(tools.lines("hit"), ["small.txt:1:hit"]);
}
