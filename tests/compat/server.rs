use codegrep::support::digest;
use serde_json::json;

use super::{assert_names_the_version, from_the_future, samples};
use crate::serve::rig::Site;

#[test]
fn a_configuration_and_a_store_serve_as_they_did() {
    let site = Site(samples());
    let [guest, earlier] = ["guest.wasm", "every-import.wasm"]
        .map(|name| digest(&std::fs::read(site.path(name)).unwrap()));
    let server = site.serve();

    let answer = server.ask("sample", "find retry_delay").ok();
    assert_eq!(answer["policy"], json!({"name": "mine", "digest": guest}));
    assert_eq!(answer["files"][0]["path"], "retry.py");
    assert!(server.metric("searches_running{tenant=\"acme\"}").is_some());
    let listed = server.call("GET /v1/policies").token("sample").send().ok();
    assert_eq!(listed["stored"][0]["earlier"], json!([earlier]));
    let back = server.call("POST /v1/policies/mine/rollback").token("sample").send().ok();
    assert_eq!(back["serving"], earlier);
}

#[test]
fn a_newer_configuration_or_store_is_refused() {
    for file in ["codegrep.toml", "store/acme/index.json"] {
        let folder = samples();
        from_the_future(&folder, file);
        assert_names_the_version(&folder.run(&["serve", "codegrep.toml"]));
    }
}
