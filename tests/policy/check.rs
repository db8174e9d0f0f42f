use std::fs;

use serde_json::json;

use crate::support::{Finished, Folder, checkout};

fn check(arguments: &[&str]) -> Finished {
    Folder::new().run(&[&["policy", "check"], arguments].concat())
}

#[test]
fn the_report_describes_a_policy_and_its_answer() {
    let digest =
        codegrep::support::digest(&fs::read(checkout("host/codegrep/policies/bm25.wasm")).unwrap());
    let report = check(&["bm25", "--json"]).json();
    assert_eq!((&report["name"], &report["digest"]), (&json!("bm25"), &json!(digest)));
    assert_eq!(report["interface"], "1.1.0");
    assert_eq!(report["capabilities"], json!(["terms"]));
    assert_eq!(report["sample"]["answer"]["files"][0]["path"], report["sample"]["expected"]);
    assert_eq!(report["sample"]["error"], json!(null));

    let text = check(&["bm25"]);
    assert_eq!(text.code, 0, "{text:?}");
    for row in [
        format!("digest        {digest}\n").as_str(),
        "interface     codegrep:policy@1.1.0\n",
        "capabilities  terms\n",
        "answer        fetch/retry.py",
    ] {
        assert!(text.stdout.contains(row), "{text:?}");
    }
}

#[test]
fn a_setting_that_is_not_read_gets_a_warning() {
    let checked = check(&["bm25", "--set", "colour=red"]);
    assert!(checked.code == 0 && checked.stderr.contains("colour"), "{checked:?}");
}

#[test]
fn a_policy_that_fails_is_still_described() {
    let checked = check(&["bm25", "--without", "terms", "--json"]);
    assert_eq!(checked.code, 2, "{checked:?}");
    assert!(checked.stderr.contains("the policy failed"), "{checked:?}");
    let report = checked.json();
    assert_eq!(report["capabilities"], json!(["terms"]));
    assert_eq!(report["sample"]["error"]["kind"], "policy_failed");
    assert_eq!(report["sample"]["answer"], json!(null));
}

#[test]
fn a_policy_without_its_model_is_neither_passed_nor_failed() {
    let checked = check(&["dense"]);
    assert_eq!(checked.code, 1, "{checked:?}");
    assert!(checked.stdout.contains("embed") && checked.stderr.contains("give --model"));
}

#[test]
fn what_is_not_a_policy_is_refused_with_the_cause() {
    let folder = Folder::with(&[("text.wasm", "hello")]);
    folder.write("module.wasm", wat::parse_str("(module)").unwrap());
    folder.write("empty.wasm", wat::parse_str("(component)").unwrap());
    for (policy, cause) in [
        ("text.wasm", "not WebAssembly"),
        ("module.wasm", "not a component"),
        ("empty.wasm", "does not fit"),
        ("missing.wasm", "cannot read"),
        ("bm26", "no policy is named"),
    ] {
        let checked = folder.run(&["policy", "check", policy]);
        assert_eq!((checked.code, checked.stdout.as_str()), (2, ""), "{checked:?}");
        assert!(checked.stderr.contains(cause), "{checked:?}");
    }
    assert!(check(&[]).stderr.contains("required"));
}
