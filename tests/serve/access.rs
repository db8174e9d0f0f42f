//! Tokens, Host, Origin and sizes, on every route that the OpenAPI document lists.

use serde_json::json;

use super::http::Call;
use super::rig::{Extra, Server, Site, version};

const PUBLIC: [&str; 3] = ["GET /healthz", "GET /readyz", "GET /openapi.json"];

/// Each route's method and path, and a token that it accepts.
fn routes(server: &Server) -> Vec<(String, &'static str)> {
    let document = server.call("GET /openapi.json").send().ok();
    let mut routes = Vec::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys().filter(|&key| key != "parameters") {
            let names = [("{name}", "mine"), ("{tenant}", "c"), ("{repo}", "r"), ("{hash}", "h")];
            let filled = names.iter().fold(path.clone(), |path, (from, to)| path.replace(from, to));
            let line = format!("{} {filled}", method.to_uppercase());
            assert_eq!(item[method]["security"] == json!([{}]), PUBLIC.contains(&&*line), "{line}");
            let token = match path.as_str() {
                "/metrics" => "monitor",
                "/v1/find" | "/mcp" => "a-search",
                "/v1/debug" => "a",
                _ if path.starts_with("/v1/tenants") => "operator",
                _ => "a-manage",
            };
            routes.push((line, token));
        }
    }
    assert_eq!(routes.len(), 23);
    routes
}

fn is_let_in(call: &Call) -> bool {
    let reply = call.send();
    ![401, 403, 405, 413].contains(&reply.status) && !reply.text.contains("no such route")
}

#[test]
fn a_route_takes_only_a_token_with_its_right() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    let hash = codegrep::support::digest(b"a");
    for (line, right_token) in routes(&server) {
        let call = server.call(&line);
        assert!(is_let_in(&call.clone().token(right_token)), "{line}");
        if PUBLIC.contains(&&*line) {
            call.send().ok();
            continue;
        }
        let missing = call.send();
        assert!(missing.refused(401, "unauthorized").contains("give a token"));
        assert_eq!(missing.header("www-authenticate"), Some("Bearer"));
        for wrong in ["Bearer wrong", "Bearer ", "Basic a", "a", &format!("Bearer {hash}")] {
            call.clone().header("Authorization", wrong).send().refused(401, "unauthorized");
        }
        let tokens = ["a-search", "a-manage", "monitor", "operator"];
        for token in tokens.into_iter().filter(|&it| it != right_token) {
            call.clone().token(token).send().refused(403, "forbidden");
        }
    }
}

#[test]
fn another_tenants_token_reaches_no_repository_or_policy() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    server.upload("a", "mine", &version(1)).ok();
    let digest = server.upload("a", "mine", &version(2)).ok()["digest"].take();

    server.ask("b", "x").refused(404, "not_found");
    for line in ["DELETE /v1/policies/mine", "POST /v1/policies/mine/rollback"] {
        server.call(line).token("b").send().refused(404, "not_found");
    }
    assert_eq!(server.call("GET /v1/policies").token("b").send().ok()["stored"], json!([]));
    server.call("GET /metrics").token("b").send().refused(403, "forbidden");

    server.upload("b", "mine", &version(4)).ok();
    let back = server.call("POST /v1/policies/mine/rollback").token("b");
    back.json(json!({"digest": digest})).send().refused(409, "conflict");
    for repo in ["app", "../app", site.path("app").to_str().unwrap()] {
        let arguments = json!({"query": "x", "repo": repo});
        let message = server.search("b", arguments.clone()).send().refused(404, "not_found");
        assert!(message.ends_with("there are other"), "{message}");
        let params = json!({"name": "find_code", "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let result = server.call("POST /mcp").token("b").json(call).send().ok()["result"].take();
        assert_eq!(result["isError"], true);
        assert!(result["content"][0]["text"].as_str().unwrap().contains("not_found"));
    }
    assert!(server.serves(&version(2)));
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let top = "hosts = ['search.example']\norigins = ['https://ide.example']";
    let site = Site::new(Extra { top, a: "" });
    let server = site.serve();
    for (line, token) in routes(&server) {
        let call = server.call(&line).token(token);
        for host in
            ["foreign.example", "localhost.example", "search.example.org", "x@localhost", ""]
        {
            let message = call.clone().header("Host", host).send().refused(403, "forbidden");
            assert!(message.contains("Host"), "{message}");
        }
        call.clone().without("Host").send().refused(403, "forbidden");
        for origin in ["https://foreign.example", "http://ide.example", "null", "http://localhost"]
        {
            let message = call.clone().header("Origin", origin).send().refused(403, "forbidden");
            assert!(message.contains("Origin"), "{message}");
        }
        for host in ["localhost", "[::1]:80", "Search.example:443"] {
            let own = call.clone().header("Host", host).header("Origin", "https://ide.example");
            assert!(is_let_in(&own), "{line} {host}");
        }
        let is_probe = line.ends_with('z') || line.ends_with("/metrics");
        assert_eq!(is_let_in(&call.header("Host", "192.0.2.1")), is_probe, "{line}");
    }
}

#[test]
fn an_oversized_body_is_refused_whether_or_not_its_length_is_declared() {
    const LIMIT: usize = 2 << 20;
    let site = Site::new(Extra { top: "", a: "limits.component_bytes = 3_000_000" });
    let server = site.serve();
    for (line, token) in routes(&server) {
        let limit = if line.starts_with("PUT /v1/policies") { 3_000_000 } else { LIMIT };
        let call = server.call(&line.replace("/candidate", "/candidate?share=1")).token(token);
        let over = call.clone().body(vec![b'x'; limit + 1]);
        assert!(over.send().refused(413, "too_large").contains(&limit.to_string()));
        // The other routes never read a body.
        if line.starts_with('P') {
            over.chunked().send().refused(413, "too_large");
            assert!(is_let_in(&call.body(vec![b'x'; limit])), "{line}");
        }
    }
    let upload = server.call("PUT /v1/policies/mine").token("b");
    let message = upload.header("Content-Length", (32 << 20) + 1).send().refused(413, "too_large");
    assert!(message.contains("33554432"));
    server.upload("a", "mine", &version(1)).ok();
}

#[test]
fn a_new_token_works_and_is_never_the_same() {
    let site = Site::new(Extra::default());
    let new_token = || site.0.run(&["serve", "--new-token"]).stdout;
    let printed = new_token();
    assert_ne!(printed, new_token());
    let [_, token, _, hash, _] = printed.split('"').collect::<Vec<_>>()[..] else {
        panic!("{printed}")
    };
    site.edit(&codegrep::support::digest(b"b"), hash);
    site.serve().call("GET /v1/policies").token(token).send().ok();
}

#[test]
fn a_refusal_before_the_body_has_come_says_that_the_connection_ends() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    let call = server.call("POST /v1/find").without("Connection").header("Content-Length", 10);
    assert_eq!(call.send().header("connection"), Some("close"));
}
