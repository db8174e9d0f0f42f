use codegrep::support::digest;
use serde_json::json;

use super::{assert_names_the_version, copy, from_the_future, samples};
use crate::serve::rig::{Site, version};
use crate::support::{checkout, codegrep};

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
    let folder = samples();
    from_the_future(&folder, "codegrep.toml");
    assert_names_the_version(&folder.run(&["serve", "codegrep.toml"]));

    let (site, index) = (Site(samples()), "store/acme/index.json");
    from_the_future(&site.0, index);
    let (before, server) = (std::fs::read(site.path(index)).unwrap(), site.listen(codegrep()));
    server.upload("sample", "mine", &version(1)).refused(500, "io");
    server.call("GET /readyz").send().refused(503, "starting");
    assert!(server.log().contains("version is 99"));
    assert_eq!(std::fs::read(site.path(index)).unwrap(), before);
}

#[test]
fn a_store_with_tenants_a_trial_and_a_rollback_serves_as_it_did() {
    let site = Site(samples());
    copy(&checkout("tests/fixtures/v2/store"), &site.path("store"));
    let listed = site.serve().call("GET /v1/policies").token("stored").send().ok();
    let mine = &listed["stored"][0];
    let [first, second, third] = [1, 2, 3].map(|number| json!(digest(&version(number))));
    assert_eq!([&mine["serving"], &mine["undone"][0]], [&first, &second]);
    assert_eq!(mine["candidate"], json!({"digest": third, "share": 0.25, "shadow": true}));
}
