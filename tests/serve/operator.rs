//! Tenants, repositories, tokens and quotas that come and go while two servers run.

use std::{fs, thread};

use codegrep::support::digest;
use serde_json::{Value, json};

use super::rig::{Extra, Server, Site, version, wait_until};

/// Each change is made at one server, and holds at the other as soon as it is acknowledged.
pub(super) fn changes_hold_at_once(site: &Site, [one, two]: &[Server; 2]) {
    let folder = |name| json!({"folder": site.path(name)});
    let token = one.add_tenant("c", json!({"repos": {"app": folder("app")}, "policy": "mine"}));
    two.upload(&token, "mine", &version(2)).ok();
    assert_eq!(one.ask(&token, "x").ok()["root"], "app");

    let in_other = || one.search(&token, json!({"query": "x", "repo": "org/other"})).send();
    two.operate("PUT", "/c/repos/org%2Fother", folder("other")).ok();
    in_other().ok();
    assert_eq!(two.operate("DELETE", "/c/repos/org%2Fother", json!({})).status, 204);
    in_other().refused(404, "not_found");

    two.operate("PUT", "/c/quotas", json!({"requests_per_minute": 1})).ok();
    one.ask(&token, "x").ok();
    one.ask(&token, "x").refused(429, "overloaded");
    two.operate("PUT", "/c/quotas", json!({})).ok();

    let spare = one.operate("POST", "/c/tokens", json!({"rights": ["search"]})).ok();
    let [spare, hash] = ["token", "hash"].map(|field| spare[field].as_str().unwrap().to_owned());
    two.ask(&spare, "x").ok();
    assert_eq!(one.operate("DELETE", &format!("/c/tokens/{hash}"), json!({})).status, 204);
    two.ask(&spare, "x").refused(401, "unauthorized");

    assert_eq!(one.operate("DELETE", "/c", json!({})).status, 204);
    two.ask(&token, "x").refused(401, "unauthorized");
    let successor = two.add_tenant("c", json!({}));
    assert_eq!(one.call("GET /v1/policies").token(&successor).send().ok()["stored"], json!([]));
}

pub(super) fn changes_at_both_servers_are_all_kept(servers: &[Server; 2]) {
    thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || servers[number % 2].add_tenant(&format!("t{number}"), json!({})));
        }
    });
    let listed = servers[0].operate("GET", "", json!({})).ok();
    for number in 0..8 {
        let tokens = &listed["tenants"][format!("t{number}")]["settings"]["tokens"];
        assert_eq!(tokens.as_array().map(Vec::len), Some(1), "{listed}");
    }
}

#[test]
fn two_servers_share_the_tenants_of_a_folder() {
    let site = Site::new(Extra::default());
    let servers = site.serve_twice(&[]);
    changes_hold_at_once(&site, &servers);
    changes_at_both_servers_are_all_kept(&servers);
}

#[test]
fn a_tenant_outlasts_a_kill_and_leaves_nothing_once_it_is_removed() {
    let site = Site::new(Extra { top: "cache = 'cache'", a: "" });
    let settings = json!({"repos": {"app": {"folder": site.path("app")}}, "policy": "mine"});
    let server = site.serve();
    let token = server.add_tenant("c", settings);
    server.upload(&token, "mine", &version(1)).ok();
    server.operate("PUT", "/c", json!({"deny": ["*.md"]})).ok();
    assert!(!server.log().contains(&token));
    assert!(!fs::read_to_string(site.path("store/_tenants/index.json")).unwrap().contains(&token));
    drop(server);

    let server = site.serve();
    assert_eq!(server.ask(&token, "x").ok()["policy"]["digest"], digest(&version(1)));
    assert_eq!(server.operate("DELETE", "/c", json!({})).status, 204);
    let caches = fs::read_dir(site.path("cache/stores")).unwrap().next().unwrap().unwrap().path();
    wait_until("its cache is gone", || fs::read_dir(&caches).unwrap().count() == 0);
    let mut shelves = fs::read_dir(site.path("store")).unwrap();
    assert!(!shelves.any(|shelf| shelf.unwrap().file_name().to_string_lossy().starts_with("c.")));
}

#[test]
fn a_wrong_change_is_named_and_changes_nothing() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    let refused = |path, body: Value, status, kind, cause| {
        let message = server.operate("PUT", path, body).refused(status, kind);
        assert!(message.contains(cause), "{message}");
    };
    for (body, cause) in [
        (json!({"quota": {}}), "unknown field `quota`"),
        (json!({"deny": ["["]}), "cannot deny"),
        (json!({"model": "big"}), "no [models.big]"),
        (json!({"repos": {"app": "/srv/app"}}), "plain string"),
        (json!({"repos": {"app": {"folder": "app"}}}), "absolute"),
        (json!({"watch": {"mine": "/srv/mine.wasm"}}), "only the file"),
    ] {
        refused("/c", body, 400, "input", cause);
    }
    let of_another = json!({"tokens": [{"hash": digest(b"b"), "rights": ["search"]}]});
    refused("/c", of_another, 409, "conflict", "listed elsewhere");
    refused("/a", json!({}), 409, "conflict", "in the configuration file");
    refused("/_tenants", json!({}), 400, "input", "a name is");
    refused("/c/quotas", json!({}), 404, "not_found", "no tenant");
    let listed = server.operate("GET", "", json!({})).ok();
    assert_eq!(listed["tenants"].as_object().unwrap().keys().collect::<Vec<_>>(), ["a", "b"]);
}
