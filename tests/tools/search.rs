//! What calls find in files, however those are stored.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use codegrep::CallErrorKind::{Denied, Invalid, NotFound};
use codegrep::support::call::Lines;

use super::*;
use crate::support::Folder;

#[test]
fn a_turn_answers_in_call_order_and_one_failure_spoils_no_other() {
    let folder = Folder::with(&[("a.py", "def hit(): pass\n"), ("b.rs", "// hit\n")]);
    folder.commit("Start");
    let calls = [
        Call::Commits(Commits::new(5)),
        Call::Grep(Grep::new("(")),
        Call::Grep(grep_in("hit", &["*.rs"], &[])),
        Call::Glob(Glob::new("*")),
        Call::Terms(terms("hit", &["a.py"])),
        Call::Read(Read { path: "a.py".into(), lines: Some(Lines { start: 1, end: 9 }) }),
        Call::Changes(Changes::new(vec![0])),
        Call::Outline(Outline { paths: strings(&["a.py"]) }),
        Call::Grep(Grep::new("hit")),
    ];
    let together = Tools::open(folder.path()).0.run(&calls, &Cancel::default());
    let apart = calls.map(|call| Tools::open(folder.path()).ask(call));
    assert_eq!(together, apart);
    assert_fails(together[1].clone(), Invalid, "unclosed group");
    assert_eq!(together.iter().filter(|result| result.is_ok()).count(), 8);
}

#[test]
fn grep_options_follow_ripgrep() {
    let folder = Folder::with(&[("a", "1\ncat\n3\n4\n5\nCat.\nconcat\n8\n"), ("b", "cat\n")]);
    let tools = Tools::open(folder.path());
    let lines = |call| listed(&tools.grep(call).unwrap());
    let cat = || Grep::new("cat");
    assert_eq!(
        lines(Grep { whole_word: true, ignore_case: true, ..cat() }),
        ["a:2:cat", "a:6:Cat.", "b:1:cat"]
    );
    assert_eq!(lines(Grep { invert: true, ..Grep::new(r"\d|cat") }), ["a:6:Cat."]);
    assert_eq!(
        lines(Grep { before: 1, after: 1, max_matches: Some(1), ..cat() }),
        ["a-1-1", "a:2:cat", "a-3-3"]
    );
    assert_eq!(lines(Grep { max_per_file: Some(1), ..cat() }), ["a:2:cat", "b:1:cat"]);

    let counts = |call| {
        let found = tools.grep(call).unwrap();
        (found.files.iter().map(|file| (file.count, file.lines.len())).collect(), found.cut)
    };
    assert_eq!(counts(Grep { max_per_file: Some(0), ..cat() }), (vec![(2, 0), (1, 0)], false));
    assert_eq!(counts(Grep { max_matches: Some(1), ..cat() }), (vec![(2, 1), (1, 0)], true));
    assert_eq!(counts(Grep { max_matches: Some(3), ..cat() }), (vec![(2, 2), (1, 1)], false));
}

#[test]
fn a_match_in_a_giant_line_gives_a_window() {
    let line = format!("{}needle{}", "€".repeat(400_000), "€".repeat(400_000));
    let folder = Folder::with(&[("min.js", &format!("first\n{line}\nneedle\n"))]);
    let found = Tools::open(folder.path()).grep(Grep::new("needle")).unwrap();
    let [window, short] = &found.files[0].lines[..] else { panic!("{found:?}") };
    assert_eq!(window.text, format!("{0}needle{0}", "€".repeat(65)) + "€");
    assert_eq!((window.number, window.cut, short.number, short.cut), (2, true, 3, false));
}

#[test]
fn every_encoding_reads_like_the_clean_file() {
    let clean = "def first():\n    return 'café'\n\ndef last(): pass\n";
    let crlf = clean.replace('\n', "\r\n");
    let marked = format!("\u{FEFF}{crlf}");
    let forms: [Vec<u8>; 4] = [
        crlf.clone().into(),
        format!("\u{FEFF}{clean}").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let results = |bytes: &[u8]| {
        let folder = Folder::new();
        folder.write("a.py", bytes);
        let tools = Tools::open(folder.path());
        let lines = tools.lines("^def|café'$");
        (lines, tools.read("a.py"), tools.terms("café", &[]), tools.outline(&["a.py"]))
    };
    let expected = results(clean.as_bytes());
    assert_eq!(expected.0.len(), 3);
    for form in forms {
        assert_eq!(results(&form), expected);
    }
    let legacy = results(&clean.chars().map(|c| c as u8).collect::<Vec<_>>());
    assert_eq!(legacy.1.unwrap().text, clean.replace('é', "\u{FFFD}"));
    let unmarked = results(&clean.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(unmarked.2.unwrap().skipped, 1);
}

#[test]
fn binary_data_is_not_searched() {
    let late = format!("hit\n{}hit\0\nhit\n", "text\n".repeat(20_000));
    let folder = Folder::with(&[("image", "hit\n\0hit\n"), ("late", &late)]);
    let tools = Tools::open(folder.path());
    assert_eq!(tools.lines("hit"), ["late:1:hit", "late:20002:hit\0", "late:20003:hit"]);
    assert_eq!(tools.terms("hit", &[]).unwrap().files.len(), 1);
    assert_eq!(tools.glob("*").unwrap(), ["image", "late"]);
    assert_fails(tools.read("image"), Denied, "binary");
}

#[test]
fn odd_names_survive_a_round_trip() {
    let names: [&[u8]; 7] =
        [b"caf\xE9/x", b"caf\xE8", "caf\u{FFFD}E8".as_bytes(), b"a b", b"-n", b"a\\b", b"a\nb"];
    let folder = Folder::new();
    for (number, name) in names.iter().enumerate() {
        folder.write(OsStr::from_bytes(name), number.to_string());
    }
    let tools = Tools::open(folder.path());
    let mut texts = Vec::new();
    for path in tools.glob("*").unwrap() {
        texts.push(tools.read(&path).unwrap().text);
        assert_eq!(tools.grep(grep_in(".", &[], &[&path])).unwrap().files[0].path, path);
    }
    texts.sort();
    assert_eq!(texts.concat(), "0123456");
}

#[test]
fn paths_and_globs_narrow_a_search() {
    let files = ["src/a.py", "src/t/b.py", "src2/c.py", "src.py", "d.rs"].map(|path| (path, "x"));
    let folder = Folder::with(&files);
    let tools = Tools::open(folder.path());
    let paths = |globs, paths| -> Vec<_> {
        let found = tools.grep(grep_in("x", globs, paths)).unwrap();
        assert_eq!(found.selected as usize, found.files.len());
        found.files.into_iter().map(|file| file.path).collect()
    };
    assert_eq!(paths(&[], &["src/", "./src/a.py", "d.rs"]), ["d.rs", "src/a.py", "src/t/b.py"]);
    assert_eq!(paths(&["*.py", "!t/"], &["src", "d.rs"]), ["src/a.py"]);
    assert_eq!(paths(&["!*.py", "c.py"], &["."]), ["src2/c.py"]);
    assert_eq!(paths(&["./*.py"], &[]), ["src.py"]);
    assert_eq!(paths(&["src/*"], &[]), ["src/a.py"]);
    assert_fails(tools.grep(grep_in("x", &[], &["src", "lib"])), NotFound, "`lib`");
    assert_fails(tools.terms("x", &["src.py/a"]), NotFound, "`src.py/a`");
    assert_fails(tools.glob(""), Invalid, "empty");
}

#[test]
fn terms_lists_every_text_file_with_its_length() {
    let folder = Folder::with(&[("a", "x\nreadFile(read_file)\n"), ("b", "no hit\n"), ("c", "")]);
    let counts = Tools::open(folder.path()).terms("read file", &[]).unwrap();
    let lengths: Vec<_> = counts.files.iter().map(|file| (&*file.path, file.words)).collect();
    assert_eq!(lengths, [("a", 5), ("b", 2), ("c", 0)]);
    assert_eq!(counts.files[0].hits, [(0, 2)]);
    assert_eq!(counts.files[0].places, [(0, 2), (0, 2)]);
}

#[test]
fn outlines_come_in_the_order_asked() {
    let large = format!("{}def large(): pass\n", "# filler\n".repeat(100));
    let folder =
        Folder::with(&[("small.go", "package p\nfunc Small() {}\n"), ("large.py", &large)]);
    let found = Tools::open(folder.path()).outline(&["small.go", "gone.py", "large.py"]);
    assert_eq!([&found[0], &found[2]], [&Ok(strings(&["Small"])), &Ok(strings(&["large"]))]);
    assert_fails(found[1].clone(), NotFound, "gone.py");
}

#[test]
fn changed_files_are_never_stale() {
    let folder = Folder::with(&[("a", "old\n"), ("b", "old\n"), ("c/d", "old\n")]);
    let during = Tools::open(folder.path());
    assert_eq!(during.lines("old").len(), 3);
    folder.write("a", "new\n");
    folder.write("e", "new\n");
    std::fs::remove_file(folder.path().join("b")).unwrap();
    std::fs::remove_dir_all(folder.path().join("c")).unwrap();

    let found = during.grep(Grep::new("old|new")).unwrap();
    assert_eq!((listed(&found), found.skipped), (strings(&["a:1:new"]), 2));
    assert_eq!(during.glob("*").unwrap(), ["a"]);
    assert_eq!(Tools::open(folder.path()).lines("old|new"), ["a:1:new", "e:1:new"]);
}

#[test]
fn a_very_long_line_matches_as_a_short_one_does() {
    let line = |padding: usize| format!("{0}Start a.b end_é{0}\nother\n", "- ".repeat(padding));
    let folder = Folder::with(&[("long", &line(20_000)), ("short", &line(2))]);
    let tools = Tools::open(folder.path());
    for pattern in
        ["start", "Start", "a.b", r"a\.b", "end", "end_é", "^-.* $", "^Start", "t.*é", "[^-]$"]
    {
        for options in 0..16 {
            let [ignore_case, fixed_string, whole_word, invert] =
                [1, 2, 4, 8].map(|bit| options & bit != 0);
            let numbers = |path| -> Vec<u32> {
                let call = Grep {
                    ignore_case,
                    fixed_string,
                    whole_word,
                    invert,
                    ..grep_in(pattern, &[], &[path])
                };
                let files = tools.grep(call).unwrap().files;
                files.iter().flat_map(|file| &file.lines).map(|line| line.number).collect()
            };
            assert_eq!(numbers("long"), numbers("short"), "{pattern} {options}");
        }
    }
}
