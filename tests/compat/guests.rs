//! `guest.wasm` is `guest/testing/misbehave` as it was built against 1.0.0. `every-import.wasm` does
//! nothing, and imports every function and type of 1.0.0.

use std::fs;

use codegrep::{Capability, Error, ErrorKind, Policy};

use crate::sandbox::rig::{Rig, paths};
use crate::support::checkout;

/// Loads a sample as if it had been built against `version`.
async fn load(rig: &Rig, name: &str, version: &str) -> Result<Policy, Error> {
    let mut wasm = fs::read(checkout("tests/fixtures/v1").join(name)).unwrap();
    for at in 0..wasm.len() {
        if wasm[at..].starts_with(b"@1.0.0") {
            wasm[at + 1..at + 6].copy_from_slice(version.as_bytes());
        }
    }
    rig.engine.load_bytes(name, wasm).await
}

#[tokio::test]
async fn a_compiled_guest_still_searches() {
    let rig = Rig::new().await;
    rig.repo.commit("Start");
    let policy = load(&rig, "guest.wasm", "1.0.0").await.unwrap();
    assert_eq!(policy.interface_version(), "1.0.0");
    let calls = "grep:needle glob:*.py read:notes.txt terms:chunk outline:src/parser.py commits";
    let script = format!("call {calls} changes read:gone\nfind needle");
    let ran = rig.send_to(&policy, rig.request(&script)).await;
    assert_eq!(ran.log, ["ok (1, 2)", "ok 1", "ok 2", "ok 1", "ok 3", "ok 1", "ok 2", "not-found"]);
    assert_eq!(paths(&ran.ended.unwrap()), ["src/parser.py"]);
}

#[tokio::test]
async fn every_function_keeps_its_name_and_type() {
    let policy = load(&Rig::new().await, "every-import.wasm", "1.0.0").await.unwrap();
    assert!(policy.imports(Capability::Embed));
}

#[tokio::test]
async fn a_later_minor_version_loads_if_it_uses_nothing_new_and_another_major_is_named() {
    let rig = Rig::new().await;
    let later = load(&rig, "every-import.wasm", "1.9.0").await.unwrap();
    assert_eq!(later.interface_version(), "1.9.0");
    let other = load(&rig, "every-import.wasm", "2.0.0").await;
    rig.failed(other, ErrorKind::Policy, "built for 2.0.0, and this codegrep has 1.").await;
}
