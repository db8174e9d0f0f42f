//! Policies that run a built-in one.

use codegrep::ErrorKind;
use serde_json::json;

use crate::sandbox::rig::Rig;
use crate::support::{Folder, checkout, installed};

const CODE: &str = "def retry_delay(attempt):\n    return 2 ** attempt\n";

#[test]
fn in_rust() {
    leaves_out_legacy(checkout("tests/fixtures/wrapper.wasm").to_str().unwrap());
}

#[test]
fn in_python() {
    leaves_out_legacy(installed("components/python/wrapper.wasm").to_str().unwrap());
}

#[test]
fn in_javascript() {
    leaves_out_legacy(installed("components/javascript/wrapper.wasm").to_str().unwrap());
}

fn leaves_out_legacy(wrapper: &str) {
    let repo =
        Folder::with(&[("legacy/retry.py", CODE), ("net/wait.py", CODE), ("ui.py", "x = 1\n")]);
    let find = |policy, flags: &[&str]| {
        let query = "retry_delay in legacy/retry.py grows without end";
        repo.run(&[&["find", query, "--json", "--policy", policy], flags].concat()).json()
    };
    let (ranked, wrapped) = (find("rank", &[]), find(wrapper, &["--trace=.run"]));
    assert_eq!(ranked["files"][0]["path"], "legacy/retry.py");
    assert_eq!(wrapped["files"][0]["path"], "net/wait.py");
    assert_eq!(wrapped["files"][0]["spans"][0]["symbol"], "retry_delay");
    assert!(!wrapped.to_string().contains("legacy/"), "{wrapped}");
    assert_eq!(wrapped["usage"]["calls"], ranked["usage"]["calls"]);
    assert_eq!(repo.run(&["replay", ".run", "--json"]).json()["files"], wrapped["files"]);
    assert_eq!(find(wrapper, &["--set=beta=1"])["warnings"], json!(null));
}

#[tokio::test]
async fn both_policies_share_one_budget() {
    let rig = Rig::new().await;
    let log = rig.log("run nope\nbudget\nrun bm25\nbudget").await;
    let turns = |line: &str| line.split(' ').next().unwrap().parse::<u32>().unwrap();
    assert!(log[0] == "not-found" && turns(&log[3]) < turns(&log[1]), "{log:?}");

    let rig = Rig::limited(|limits| limits.turns = 1).await;
    let ran = rig.run("run bm25\nrun bm25\nfile notes.txt").await;
    assert!(ran.log[0].starts_with("ok") && !ran.log[1].starts_with("ok"), "{:?}", ran.log);
    assert_eq!(ran.ended.unwrap().usage.turns, 1);

    let rig = Rig::limited(|limits| limits.memory_bytes = 16 << 20).await;
    rig.log("run bm25").await;
    rig.fails("allocate 15000000\nrun bm25", ErrorKind::MemoryLimit, "memory").await;
}
