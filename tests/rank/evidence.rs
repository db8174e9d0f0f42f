//! What an answer gives a reader to choose by.

use serde_json::json;

use super::{find, project};

const TRACE: &str = "Downloads give up too early\n\nTraceback (most recent call last):\n  \
    File \"fetcher/client.py\", line 7, in download\n  File \"fetcher/retry.py\", line 9, in \
    backoff_delay\nRuntimeError: gave up after too many attempts";

#[test]
fn candidates_come_with_the_lines_that_speak_for_them() {
    let folder = project();
    folder.write("tests/test_retry.py", "def test_delay():\n    assert backoff_delay(1) == 2\n");
    let head = folder.commit("Start");
    let answer = find(&folder, TRACE, &["--set=beta=0"]);
    let (first, second) = (&answer["files"][0], &answer["alternatives"][0]);
    let frame = json!({"line": 9, "reason": "frame", "text": "if attempt > self.attempts:"});
    assert!(first["evidence"].as_array().unwrap().contains(&frame), "{first}");
    assert!(first["evidence"].as_array().unwrap().iter().any(|it| it["reason"] == "message"));
    let heading = json!({"start": 4, "end": 7, "symbol": "download", "cut": true,
        "text": "def download(url, attempts=3):\n"});
    assert_eq!(second["spans"], json!([heading]));
    assert_eq!(answer["tests"], json!(["tests/test_retry.py"]));

    let root = folder.path().canonicalize().unwrap().display().to_string();
    assert_eq!((&answer["root"], &answer["head"]), (&json!(root), &json!(head)));
    for format in ["text", "prompt", "paths"] {
        let ran = folder.run(&["find", TRACE, "--format", format, "--set=threshold=0"]);
        assert!((ran.stdout + &ran.stderr).contains(&format!("{root}, checked out at {head:.12}")));
    }
}

#[test]
fn only_a_sure_answer_is_quoted_whole() {
    let text = |threshold| project().run(&["find", TRACE, threshold]).stdout;
    assert!(text("--set=threshold=0").contains("return 2 ** attempt"));
    let unsure = text("--set=threshold=1");
    assert!(!unsure.contains("return 2 ** attempt") && unsure.contains("10 message: raise"));
    let bare = find(&project(), TRACE, &["--code-bytes=0"]).to_string();
    assert!(bare.contains("frame") && !bare.contains("raise"), "{bare}");
}
