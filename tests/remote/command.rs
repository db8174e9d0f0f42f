//! `find --model URL`, as a user runs it.

use serde_json::json;

use super::server::{Response, Scripted};
use crate::agents::rig::{ISSUE, VAGUE_ISSUE, answer_of, repository};
use crate::support::{Finished, Folder, codegrep};

const KEY: &str = "sk-never/show-this";

fn find(server: &Scripted, flags: &[&str]) -> Finished {
    let repository = repository();
    let mut command = codegrep();
    command.args(["find", ISSUE, "--policy", "codegrep", "--json", "--model", &server.url]);
    command.args(flags).current_dir(repository.path()).env("CODEGREP_API_KEY", KEY);
    command.output().unwrap().into()
}

#[test]
fn a_search_survives_a_servers_quirks() {
    let two_in_one = r#"{"pattern": "feed"}{"pattern": "x"}"#;
    let server = Scripted::start([
        Response::calls(&[("grep", two_in_one), ("read", r#"{"path": "src/writer.py""#)]),
        Response::message(json!({"content": "First I shall"}), "length"),
        Response::message(json!({"reasoning_content": answer_of(&["src/parser.py"])}), "stop"),
    ]);
    let answer = find(&server, &["--model-name", "second"]).json();
    assert_eq!([&answer["status"], &answer["files"][0]["path"]], ["found", "src/parser.py"]);
    assert_eq!(answer["alternatives"][0]["path"], "src/writer.py");
    assert!(server.received().iter().all(|request| request.body["model"] == "second"));
}

#[test]
fn the_key_goes_to_the_server_and_nowhere_else() {
    let server = Scripted::start([
        Response::calls(&[("grep", &json!({"pattern": KEY}).to_string())]),
        Response::error(401, &format!("Incorrect API key: {KEY}")),
    ]);
    let folder = Folder::new();
    let trace = folder.path().join("trace");
    let finished = find(&server, &["--log", "--trace", trace.to_str().unwrap()]);

    assert!(finished.code == 2 && finished.stderr.contains("Incorrect API key"), "{finished:?}");
    let trace = std::fs::read_to_string(trace).unwrap();
    assert!(trace.contains("[key]"));
    assert!([trace, finished.stdout, finished.stderr].iter().all(|text| !text.contains(KEY)));
    for request in server.received() {
        assert!(request.head.contains(&format!("authorization: Bearer {KEY}")));
    }
}

#[test]
fn the_deadline_holds_against_a_byte_a_second() {
    let server = Scripted::start([Response::Trickle]);
    let finished = find(&server, &["--timeout", "2"]);
    assert!(finished.code == 2 && finished.stderr.contains("timeout of 2 s"), "{finished:?}");
}

#[test]
fn a_model_without_a_policy_means_cascade() {
    let server = Scripted::start([Response::text(&answer_of(&["src/writer.py"]))]);
    let answer = repository().run(&["find", VAGUE_ISSUE, "--model", &server.url, "--json"]).json();
    assert_eq!(
        [&answer["policy"]["name"], &answer["files"][0]["path"]],
        ["cascade", "src/writer.py"]
    );
    assert_eq!(answer["usage"]["model_calls"], 1);
}
