//! What a policy's author can do: debug a run, and try a version before it serves.

use codegrep::support::digest;
use serde_json::{Value, json};

use super::http::Reply;
use super::rig::{Extra, Server, Site, misbehave, misbehaving, version, wait_until};

fn try_out(server: &Server, how: &str, component: &[u8]) -> Reply {
    server.call(&format!("PUT /v1/policies/mine/candidate{how}")).token("a").body(component).send()
}

fn trial(server: &Server) -> Value {
    server.call("GET /v1/policies").token("a").send().ok()["stored"][0]["trial"].take()
}

#[test]
fn an_author_gets_the_log_the_error_and_a_trace_that_replays() {
    let (site, server) = misbehaving(Extra::default());
    let debug =
        |query| server.call("POST /v1/debug").token("a").json(json!({"query": query})).send();
    let failed = debug("log first\npanic oh no").ok();
    assert_eq!((&failed["log"][0], &failed["error"]["kind"]), (&json!("first"), &json!("panic")));
    assert!(failed["error"]["message"].as_str().unwrap().contains("oh no"));

    let reply = debug("find needle");
    assert!(!reply.text.contains(site.0.path().to_str().unwrap()), "{}", reply.text);
    let ran = reply.ok();
    site.0.write("run.jsonl", ran["trace"].as_str().unwrap());
    site.0.write("mine.wasm", misbehave());
    let replayed = site.0.run(&["replay", "run.jsonl", "--policy", "mine.wasm", "--json"]);
    assert_eq!(replayed.json()["files"], ran["answer"]["files"]);
    assert_eq!(ran["answer"]["files"][0]["path"], "0.py");
    assert!(!server.log().contains("oh no"));
}

#[test]
fn a_candidate_takes_its_share_until_it_is_promoted() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    try_out(&server, "?share=1", &version(2)).refused(404, "not_found");
    server.upload("a", "mine", &version(1)).ok();
    for wrong in ["", "?share=2", "?share=NaN", "?percent=5"] {
        try_out(&server, wrong, &version(2)).refused(400, "input");
    }
    try_out(&server, "?share=0", &version(2)).ok();
    assert!((0..20).all(|_| server.serves(&version(1))));
    let debug = |server: &Server| {
        server.call("POST /v1/debug?candidate=true").token("a").json(json!({"query": "x"})).send()
    };
    assert_eq!(debug(&server).ok()["answer"]["policy"]["digest"], digest(&version(2)));

    try_out(&server, "?share=0.5", &version(2)).ok();
    drop(server);
    let server = site.serve();
    let taken = (0..100).filter(|_| server.serves(&version(2))).count();
    assert!((15..=85).contains(&taken), "{taken}");
    let labels = format!("tenant=\"a\",policy=\"mine\",digest=\"{}\"", digest(&version(2)));
    let runs = format!("policy_runs_total{{{labels},role=\"candidate\",outcome=\"found\"}}");
    assert_eq!(server.metric(&runs), Some(taken as f64));

    let promote = server.call("POST /v1/policies/mine/promote").token("a");
    let promote = promote.json(json!({"digest": digest(&version(2))}));
    assert_eq!(promote.send().ok(), promote.send().ok());
    assert!((0..20).all(|_| server.serves(&version(2))));
    debug(&server).refused(404, "not_found");
}

#[test]
fn a_candidate_in_shadow_is_counted_and_reaches_nobody() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    server.upload("a", "mine", &version(1)).ok();
    try_out(&server, "?shadow=true", &misbehave()).ok();
    for (query, outcome) in [("panic no", "panic"), ("file 1.py", "found")] {
        wait_until("the shadow has run", || {
            assert_eq!(server.ask("a", query).ok()["policy"]["digest"], digest(&version(1)));
            !trial(&server)[1]["outcomes"][outcome].is_null()
        });
    }
    wait_until("they agree", || trial(&server)[1]["agreements"].as_u64() > Some(0));
    assert_eq!(server.metric("searches_total{tenant=\"a\",outcome=\"panic\"}"), None);

    let ended = server.call("DELETE /v1/policies/mine/candidate").token("a").send().ok();
    assert!(ended["candidate"].is_null() && trial(&server).is_null());
}
