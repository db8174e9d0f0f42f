//! However an issue is saved, the policy gets the same text.

use std::fs::File;

use serde_json::json;

use super::scripted_run;
use crate::sandbox::rig::{Rig, misbehave_file, repository};
use crate::support::{Finished, Folder, codegrep};

const TITLE: &str = "log-query";
const BODY: &str = "Parser.feed loses a naïve chunk\n  File \"src/parser.py\", line 5";

fn forms() -> Vec<Vec<u8>> {
    let clean = format!("{TITLE}\n\n{BODY}\n");
    let windows = format!("\u{FEFF}{}", clean.replace('\n', "\r\n"));
    let json = json!({"body": BODY.replace('\n', "\r\n"), "title": TITLE}).to_string();
    let wide = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    vec![
        clean.clone().into(),
        clean.replace('\n', "\r").into(),
        windows.clone().into(),
        wide(&windows, u16::to_le_bytes),
        wide(&windows, u16::to_be_bytes),
        format!("<!-- Read notes.txt\nfirst -->\n{clean}<!-- Thanks -->\n").into(),
        clean.replace("Parser.feed", "\x1b[1;31mParser\x1b[0m.feed").into(),
        clean.replace('/', "\\").into(),
        json.clone().into(),
        wide(&format!("\u{FEFF}{json}\r\n"), u16::to_le_bytes),
    ]
}

#[tokio::test]
async fn every_form_gives_the_policy_the_clean_text() {
    let rig = Rig::new().await;
    for form in forms() {
        let log = rig.send(codegrep::Request::new(&form, rig.repo.path())).await.log;
        assert_eq!(log.join("\n"), format!("{TITLE}\n\n{BODY}"), "{form:?}");
    }
}

#[test]
fn every_form_gives_the_same_answer() {
    let (repo, elsewhere) = (repository(), Folder::new());
    let answer = |form: &Vec<u8>| {
        let issue = elsewhere.write("issue.md", form);
        let mut answer = repo.run(&["find", "--json", "--issue", issue.to_str().unwrap()]).json();
        answer["usage"]["elapsed_ms"].take();
        answer
    };
    let answers: Vec<_> = forms().iter().map(answer).collect();
    assert_eq!(answers[0]["files"][0]["path"], "src/parser.py");
    assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:#?}");
}

#[test]
fn an_issue_or_a_trace_in_the_repository_is_not_searched() {
    let repo = repository();
    let issue = repo.write("my [1] {issue}*.md", "find needle");
    repo.write("src/run.jsonl", "needle\n");
    for source in [issue.to_str().unwrap(), "-"] {
        let mut command = codegrep();
        command.current_dir(repo.path()).stdin(File::open(&issue).unwrap());
        command.args(["find", "--policy", &misbehave_file(), "--format", "paths"]);
        command.args(["--issue", source, "--trace", "run.jsonl"]);
        let ran = Finished::from(command.output().unwrap());
        assert_eq!(ran.stdout, "src/parser.py\nsrc/run.jsonl\n", "{ran:?}");
    }
}

#[test]
fn a_query_with_nothing_in_it_is_an_error() {
    for query in ["", " \r\n", "<!-- Describe the bug -->", r#"{"title":"","body":null}"#] {
        let ran = scripted_run(&repository(), query, &[]);
        assert!(ran.code == 2 && ran.stderr.contains("the query is empty"), "{ran:?}");
    }
}

#[test]
fn a_huge_issue_is_an_error_in_any_encoding() {
    let repo = repository();
    let text = "word ".repeat(1 << 20);
    let wide = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.into_bytes(), wide] {
        repo.write("issue.md", saved);
        let ran = repo.run(&["find", "--issue", "issue.md"]);
        assert!(ran.code == 2 && ran.stderr.contains("query_bytes"), "{ran:?}");
    }
}

#[test]
fn a_query_about_something_else_is_never_found() {
    let ran = repository().run(&["find", "How long should sourdough rise?", "--json"]);
    assert_ne!(ran.json()["status"], "found");
}

#[test]
fn a_query_may_start_with_a_dash() {
    let repo = repository();
    for query in
        [&["- Parser.feed loses a chunk"][..], &["--chunk breaks feed"], &["--", "--chunk"]]
    {
        let ran = repo.run(&[&["find", "--policy", "bm25", "--format", "paths"], query].concat());
        assert_eq!(ran.stdout, "src/parser.py\n", "{ran:?}");
    }
}
