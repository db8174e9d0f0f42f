//! Each language has one test, so that its large component is compiled once.

use serde_json::json;

use crate::support::{Folder, installed};

#[test]
fn the_python_example_searches() {
    searches("python");
}

#[test]
fn the_javascript_example_searches() {
    searches("javascript");
}

fn searches(language: &str) {
    let wasm = installed(&format!("components/{language}/policy.wasm"));
    let wasm = wasm.to_str().unwrap();
    let repo = Folder::with(&[
        ("cache.js", "// Über\nfunction evictOldest() {\n  max_items -= 1;\n}\n"),
        ("main.js", "evictOldest();\n"),
        ("other.js", "evictOldestFirst();\n"),
    ]);

    let checked = repo.run(&["policy", "check", wasm, "--json"]);
    assert_eq!(checked.code, 0, "{checked:?}");
    assert!(checked.stderr.contains("log: names: retry_delay MAX_DELAY"), "{checked:?}");
    let report = checked.json();
    assert_eq!(report["interface"], "1.1.0");
    assert_eq!(report["capabilities"], json!(["files"]));
    assert_eq!(report["sample"]["answer"]["files"][0]["path"], report["sample"]["expected"]);

    let find = |query: &str, flags: &[&str]| {
        repo.run(&[&["find", query, "--policy", wasm, "--json"], flags].concat())
    };
    let query = "evictOldest ignores max_items";
    let files = find(query, &[]).json()["files"].take();
    assert_eq!(files.as_array().unwrap().len(), 2);
    assert_eq!((&files[0]["path"], &files[0]["score"]), (&json!("cache.js"), &json!(0.75)));
    assert_eq!(files[0]["spans"][0]["start"], 2);
    assert_eq!(find(query, &["--set", "files=1"]).json()["files"], json!([files[0]]));
    assert_eq!(find("nothing is named", &[]).json()["status"], "none");

    for (flag, cause) in [("--set=files=x", "setting `files=x`"), ("--without=files", "granted")] {
        let failed = find(query, &[flag]);
        assert!(failed.code == 2 && failed.stderr.contains("the policy failed"), "{failed:?}");
        assert!(failed.stderr.contains(cause), "{failed:?}");
    }
}
