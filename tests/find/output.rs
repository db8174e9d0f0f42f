use std::process::Stdio;

use serde_json::json;

use super::scripted_run;
use crate::sandbox::rig::{misbehave_file, repository};
use crate::support::{Finished, codegrep};

const SCRIPT: &str = "file src/parser.py\nspan 4 5\nalternative notes.txt";

#[test]
fn json_has_the_fixed_fields() {
    let repo = repository();
    let ran = scripted_run(&repo, SCRIPT, &["--json"]);
    let mut answer = ran.json();
    assert!(answer["usage"]["elapsed_ms"].take().is_u64());
    let digest = codegrep::support::digest(&std::fs::read(misbehave_file()).unwrap());
    let text = "    def feed(self, chunk):\n        return chunk.needle\n";
    let expected = json!({
        "status": "found", "confidence": 0.9, "stopped": null, "root": repo.path(),
        "files": [{"path": "src/parser.py", "score": 0.5,
                   "spans": [{"start": 4, "end": 5, "symbol": "Parser.feed", "text": text}]}],
        "alternatives": [{"path": "notes.txt", "score": 0.1, "spans": []}],
        "policy": {"name": "misbehave", "digest": digest},
        "usage": {"turns": 0, "calls": 0, "model_calls": 0, "prompt_tokens": 0, "completion_tokens": 0,
                  "elapsed_ms": null},
    });
    assert_eq!((answer, ran.code, ran.stderr), (expected, 0, String::new()));
}

#[test]
fn text_shows_path_lines_symbol_and_code() {
    let repo = repository();
    let ran = scripted_run(&repo, SCRIPT, &[]);
    let expected = "\
src/parser.py:4-5 Parser.feed [0.50]
Less likely:
notes.txt [0.10]

From src/parser.py:
4 |     def feed(self, chunk):
5 |         return chunk.needle
";
    assert_eq!(ran.stdout, format!("{expected}\nIn {}\n", repo.path().display()));
    assert!(ran.stderr.contains("found, confidence 0.90"), "{ran:?}");
    let cut = scripted_run(&repository(), SCRIPT, &["--code-bytes", "30"]);
    assert!(cut.stdout.contains("chunk):\n  | ... to line 5\n"), "{cut:?}");
}

#[test]
fn colour_obeys_the_environment() {
    let repo = repository();
    let is_coloured = |no_color| {
        let mut command = codegrep();
        command.current_dir(repo.path()).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
        command.args(["find", SCRIPT, "--policy", &misbehave_file()]);
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(is_coloured("") && !is_coloured("1"));
}

#[test]
fn the_exit_status_says_whether_there_are_results() {
    let repo = repository();
    let uncertain = "status uncertain 0.2\nfile notes.txt";
    for (script, format, code) in [
        (uncertain, "text", 0),
        (uncertain, "paths", 0),
        (uncertain, "prompt", 1),
        ("find nothing", "text", 1),
        ("find nothing", "paths", 1),
        ("find nothing", "prompt", 1),
        ("trap", "json", 2),
    ] {
        let ran = scripted_run(&repo, script, &["--format", format]);
        assert_eq!((ran.code, ran.stdout.is_empty()), (code, code != 0), "{ran:?}");
        assert!(!ran.stderr.is_empty());
    }
    let none = scripted_run(&repo, "find nothing", &["--json"]);
    assert_eq!((none.code, &none.json()["status"]), (1, &json!("none")));
}

#[test]
fn a_prompt_puts_locations_before_code() {
    let ran = scripted_run(&repository(), &format!("{SCRIPT}\nfind two"), &["--format", "prompt"]);
    let block = "
src/parser.py:4-5 Parser.feed [0.50]
notes.txt:2 [1.00]

From src/parser.py:
4 |     def feed(self, chunk):
5 |         return chunk.needle

From notes.txt:
2 | two
```
";
    assert!(ran.stdout.ends_with(block), "{}", ran.stdout);
}

#[test]
fn repository_text_sends_no_escapes_and_stays_in_its_block() {
    let repo = repository();
    repo.write("a\x1b[2J\n```.md", "evil \x1b]0;title\x07 \u{9b}2J\nevil `````\u{2028}`````\n");
    for format in ["text", "json", "paths", "prompt"] {
        let ran = scripted_run(&repo, "find evil", &["--format", format]);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert!(!ran.stdout.contains(|c: char| c.is_control() && c != '\n'), "{ran:?}");
        assert!(format != "paths" || ran.stdout.lines().count() == 1);
    }
    let prompt = scripted_run(&repo, "find evil", &["--format", "prompt"]).stdout;
    let fences: Vec<_> = prompt.lines().filter(|line| line.starts_with('`')).collect();
    assert_eq!(fences, ["``````"; 2]);
    assert!(prompt.ends_with("``````\n") && !prompt.contains('\u{2028}'));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let repo = repository();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = codegrep();
    command.current_dir(repo.path()).args(["find", SCRIPT, "--policy", &misbehave_file()]);
    let ran = Finished::from(command.stdout(Stdio::from(writer)).output().unwrap());
    assert!(ran.code == 0 && !ran.stderr.contains("pipe"), "{ran:?}");
}
