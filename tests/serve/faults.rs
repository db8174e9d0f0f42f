//! One tenant's trouble stays that tenant's.

use std::fs;

use codegrep::support::digest;
use serde_json::json;

use super::rig::{Extra, Server, Site, version, wait_until};

fn b_is_served(server: &Server) {
    server.upload("b", "mine", &version(2)).ok();
    assert_eq!(server.ask("b", "x").ok()["files"][0]["path"], "0.py");
    assert_eq!(server.causes("b"), "[]");
}

#[test]
fn a_tenant_that_cannot_start_is_told_so_and_the_log_says_why() {
    for (top, a, cause) in [
        ("", "deny = ['[']", "cannot deny the files of `[`"),
        ("models.m.source = 'ftp://localhost'", "model = 'm'", "cannot load the model m"),
        ("models.m.source = 'no-such-model'", "model = 'm'", "no-such-model"),
        (
            "models.m = { source = 'http://localhost', key_variable = 'NO' }",
            "model = 'm'",
            "not set",
        ),
    ] {
        let site = Site::new(Extra { top, a });
        let server = site.serve();
        assert!(server.ask("a", "x").refused(500, "io").contains("cannot start"));
        assert!(
            server.causes("a").contains("cannot start") && server.log().contains(cause),
            "{cause}"
        );
        b_is_served(&server);
    }
}

#[test]
fn a_bad_folder_watched_file_or_index_is_named_while_the_others_serve() {
    for (top, a, index, cause) in [
        ("", "repos.gone = 'gone'", None, "`gone`: its folder is missing or empty"),
        ("", "repos.bare = 'empty'", None, "`bare`: its folder is missing or empty"),
        ("", "watch.mine = 'gone.wasm'", None, "the watched file of the policy `mine`"),
        ("", "watch.mine = 'app/0.py'", None, "the watched file of the policy `mine`"),
        ("cache = 'app'", "", None, "it is also the store or the cache"),
        ("", "", Some("{"), "its policy store cannot be read"),
    ] {
        let site = Site::new(Extra { top, a });
        fs::create_dir(site.path("empty")).unwrap();
        index.map(|index| site.0.write("store/a/index.json", index));
        let server = site.serve();
        assert!(server.causes("a").contains(cause), "{cause}: {}", server.causes("a"));
        assert_eq!(server.metric("tenant_ready{tenant=\"a\"}"), Some(0.0));
        b_is_served(&server);

        let seen_by = |token| server.call("GET /readyz").token(token).send().ok();
        assert_eq!(seen_by("nobody"), json!({"status": "degraded", "not_ready": 1, "tenants": {}}));
        assert_eq!(seen_by("b")["tenants"], json!({"b": {"ready": true, "causes": []}}));
    }
}

#[test]
fn a_tenant_recovers_with_its_folder() {
    let site = Site::new(Extra { top: "", a: "repos.late = 'late'" });
    let server = site.serve();
    server.upload("a", "mine", &version(2)).ok();
    let ask = || server.search("a", json!({"query": "x", "repo": "late"})).send();
    let message = ask().refused(500, "repository");
    assert!(message.contains("`late`") && !message.contains(site.0.path().to_str().unwrap()));
    site.0.write("late/0.py", "x = 1\n");
    ask().ok();
    wait_until("it is ready", || server.causes("a") == "[]");
}

#[test]
fn a_corrupt_default_policy_shows_in_readiness_until_it_is_uploaded_again() {
    let site = Site::new(Extra::default());
    site.serve().upload("a", "mine", &version(1)).ok();
    site.0.write(format!("store/a/{}.wasm", digest(&version(1)).replace(':', "-")), "junk");
    let server = site.serve();
    assert!(server.causes("a").contains("`mine` did not load"), "{}", server.causes("a"));
    assert!(server.ask("a", "x").refused(422, "policy").contains("upload it again"));
    b_is_served(&server);

    server.upload("a", "mine", &version(1)).ok();
    assert!(server.serves(&version(1)));
    wait_until("it is ready", || server.causes("a") == "[]");
}

#[test]
fn stalled_uploads_hold_up_no_search_and_no_change() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    for number in 1..=2 {
        server.upload("a", "mine", &version(number)).ok();
    }
    let begun = server.call("PUT /v1/policies/mine").token("a").body(&version(3)[..10]);
    let begun = begun.header("Content-Length", 30 << 20);
    let stalled: Vec<_> = (0..60).map(|_| begun.start().unwrap()).collect();

    server.call("POST /v1/policies/mine/rollback").token("a").send().ok();
    assert!(server.serves(&version(1)));
    server.upload("a", "mine", &version(4)).ok();
    for stream in &stalled {
        stream.set_nonblocking(true).unwrap();
        assert!(stream.peek(&mut [0]).is_err(), "the changes waited for an upload to end");
    }
    drop(stalled);
    assert!(server.serves(&version(4)));
}

#[test]
fn a_damaged_registry_stops_no_tenant_that_is_known() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    let token = server.add_tenant("c", json!({"repos": {"app": {"folder": site.path("app")}}}));
    site.0.write("store/_tenants/index.json", "{");
    wait_until("it is seen", || server.call("GET /readyz").send().ok()["status"] == "degraded");
    server.call("GET /v1/policies").token(&token).send().ok();
    server.operate("PUT", "/d", json!({})).refused(500, "io");
    assert_eq!(fs::read(site.path("store/_tenants/index.json")).unwrap(), b"{");

    let restarted = site.serve();
    restarted.call("GET /v1/policies").token(&token).send().refused(503, "starting");
    b_is_served(&restarted);
}
