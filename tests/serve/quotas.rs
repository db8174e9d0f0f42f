//! Each quota is reached, named and recovered from, and no tenant's overload reaches another.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;

use super::http::Reply;
use super::rig::{Extra, misbehave, misbehaving, version, wait_until};
use crate::remote::server::{Response, Scripted};

#[track_caller]
fn retry_after(reply: &Reply, quota: &str) -> u32 {
    assert!(reply.refused(429, "overloaded").contains(quota), "{reply:?}");
    reply.header("retry-after").unwrap().parse().unwrap()
}

#[test]
fn a_full_queue_gives_429_and_a_client_that_leaves_frees_its_place() {
    let a = "timeout_seconds = 600\nquotas = { concurrency = 1, queue = 1 }";
    let (_site, server) = misbehaving(Extra { top: "", a });
    server.upload("b", "mine", &version(2)).ok();
    let start = |query| server.search("a", json!({"query": query})).start().unwrap();
    let running = start("loop");
    server.wait_for(1, "running");
    let hasty = server.search("a", json!({"query": "file 0.py", "timeout_seconds": 0.2}));
    retry_after(&hasty.send(), "in the queue");
    let leaving = start("loop");
    server.wait_for(1, "waiting");

    assert_eq!(retry_after(&server.ask("a", "file 0.py"), "quota queue"), 1);
    let params = json!({"name": "find_code", "arguments": {"query": "file 0.py"}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let reply = server.call("POST /mcp").token("a").json(call).send();
    assert_eq!((reply.status, reply.header("retry-after")), (429, Some("1")));
    let body: serde_json::Value = serde_json::from_str(&reply.text).unwrap();
    assert!(body["id"] == 1 && body["error"]["data"]["kind"] == "overloaded", "{body}");
    assert!(reply.text.contains("quota queue"), "{body}");
    server.ask("b", "x").ok();
    server.call("GET /v1/policies").token("a").send().ok();

    drop(leaving);
    server.wait_for(0, "waiting");
    let next = start("file 0.py");
    server.wait_for(1, "waiting");
    drop(running);
    Reply::read(next).unwrap().ok();
    server.wait_for(0, "running");
}

#[test]
fn a_wait_for_the_servers_own_slots_is_bounded() {
    let top = "server.concurrency = 1";
    let (_site, server) = misbehaving(Extra { top, a: "timeout_seconds = 1" });
    server.upload("b", "mine", &misbehave()).ok();
    let _running = server.search("b", json!({"query": "loop"})).start().unwrap();
    let series = r#"searches_running{tenant="b"}"#;
    wait_until("b runs", || server.metric(series) == Some(1.0));
    retry_after(&server.ask("a", "file 0.py"), "in the queue");
}

#[test]
fn searches_and_uploads_share_a_rate() {
    let (_site, server) = misbehaving(Extra { top: "", a: "quotas.requests_per_minute = 2" });
    // A slow upload may have earned one more.
    let refused = (0..3).map(|_| server.ask("a", "file 0.py")).find(|reply| reply.status != 200);
    assert!((1..=30).contains(&retry_after(&refused.unwrap(), "requests_per_minute")));
    retry_after(&server.upload("a", "mine", &version(1)), "requests_per_minute");
    server.upload("b", "mine", &version(2)).ok();
}

#[test]
fn a_failed_run_pays_for_its_tokens_and_only_the_granted_tenant_has_the_model() {
    let model = Scripted::start([Response::counting(5000)]);
    let top = format!("models.big = {{ source = '{}', name = 'test' }}", model.url);
    let a = "model = 'big'\nquotas.tokens_per_minute = 100";
    let (_site, server) = misbehaving(Extra { top: &top, a });
    server.upload("b", "mine", &misbehave()).ok();
    assert_eq!(server.ask("b", "chat hello").ok()["usage"]["prompt_tokens"], 0);
    assert!(model.received().is_empty());

    server.ask("a", "chat one two\ntrap").refused(422, "trap");
    assert_eq!(model.received().len(), 1);
    assert!(server.metric(r#"model_tokens_total{tenant="a"}"#).unwrap() >= 5000.0);
    assert!(retry_after(&server.ask("a", "chat three"), "tokens_per_minute") > 2000);
    server.upload("a", "mine", &version(1)).ok();
    server.ask("a", "a policy that needs no model").ok();
}

#[test]
fn stored_policies_and_their_versions_are_bounded() {
    let (site, server) =
        misbehaving(Extra { top: "", a: "quotas = { policies = 1, versions = 2 }" });
    assert!(server.upload("a", "more", &version(1)).refused(409, "conflict").contains("quota"));
    server.upload("a", "mine", &version(1)).ok();
    let stored = server.upload("a", "mine", &version(2)).ok();
    assert_eq!(stored["earlier"], json!([codegrep::support::digest(&version(1))]));
    let files = std::fs::read_dir(site.path("store/a")).unwrap().flatten();
    assert_eq!(files.filter(|file| file.path().extension() == Some("wasm".as_ref())).count(), 2);

    assert_eq!(server.call("DELETE /v1/policies/mine").token("a").send().status, 204);
    server.ask("a", "x").refused(404, "not_found");
    server.upload("a", "more", &version(1)).ok();
}

#[test]
fn a_tenant_is_served_while_another_loops_hoards_and_floods() {
    let a = "timeout_seconds = 600\nlimits = { memory_bytes = 32_000_000, run_bytes = 2_000_000 }";
    let (_site, server) = misbehaving(Extra { top: "", a });
    server.upload("b", "mine", &version(2)).ok();
    let _looping = server.search("a", json!({"query": "loop"})).start().unwrap();
    server.wait_for(1, "running");

    let done = AtomicBool::new(false);
    let statuses = thread::scope(|scope| {
        for (query, kind) in [
            ("allocate 20000000\nallocate 40000000", "memory_limit"),
            ("flood-log\nsend 100 100000", "byte_limit"),
        ] {
            let (server, done) = (&server, &done);
            scope.spawn(move || {
                for _ in (0..200).take_while(|&round| round == 0 || !done.load(Ordering::Relaxed)) {
                    server.ask("a", query).refused(422, kind);
                }
            });
        }
        let statuses: Vec<_> = (0..100).map(|_| server.ask("b", "x").status).collect();
        done.store(true, Ordering::Relaxed);
        statuses
    });
    assert_eq!(statuses, [200; 100]);
    server.wait_for(1, "running");
}
