//! `POST /v1/find`, and what it leaves in the log and the metrics.

use std::process::Command;

use serde_json::json;

use super::rig::{CODE, Extra, Site, misbehave, misbehaving};
use crate::remote::server::{Response, Scripted};
use crate::support::{Finished, checkout, codegrep, installed};

#[test]
fn a_built_in_policy_answers_as_the_command_does() {
    let site = Site::new(Extra::default());
    let query = "parse_header splits the line at a needle";
    let mut printed = site.0.run(&["find", query, "--repo=app", "--policy=bm25", "--json"]).json();
    let mut served =
        site.serve().search("a", json!({"query": query, "policy": "bm25"})).send().ok();
    assert_eq!(served["files"][0]["path"], "0.py");
    assert_eq!(served["root"], "app", "a tenant learns no path of the server");
    for answer in [&mut printed, &mut served] {
        answer["root"].take();
        answer["usage"]["elapsed_ms"].take();
    }
    assert_eq!(served, printed);
}

#[test]
fn a_bad_question_is_named_and_the_next_is_served() {
    let (_site, server) = misbehaving(Extra { top: "", a: "repos.second = 'other'" });
    for (question, cause) in [
        (json!({"query": "x"}), "give `repo`, as one of app, second"),
        (json!({"repo": "app"}), "missing field `query`"),
        (json!({"repo": "app", "query": " "}), "the query is empty"),
        (json!({"repo": "app", "query": "x", "root": "/"}), "unknown field `root`"),
        (json!({"repo": "app", "query": "x", "policy": "../b/mine"}), "a name is"),
        (json!({"repo": "app", "query": "x", "timeout_seconds": 1e300}), "at most a year"),
        (json!({"repo": "app", "query": "x", "code_bytes": 2_000_000}), "is at most"),
        (json!(["x"]), "not a JSON object"),
    ] {
        let message = server.search("a", question).send().refused(400, "input");
        assert!(message.contains(cause), "{message}");
    }
    server.call("GET /v1/find").send().refused(405, "method_not_allowed");
    server.call("GET /v2/find").send().refused(404, "not_found");

    let found_in = |repo| {
        let answer = server.search("a", json!({"repo": repo, "query": "find = 1"})).send().ok();
        answer["files"][0]["spans"][0]["text"].clone()
    };
    assert_eq!([found_in("app"), found_in("second")], ["one = 1\n", "other = 1\n"]);
}

#[test]
fn a_tenants_grants_limits_and_settings_hold() {
    let a = "capabilities = ['log']\ntimeout_seconds = 2\nsettings.unread = 'x'\n\
             limits.memory_bytes = 8_000_000";
    let (_site, server) = misbehaving(Extra { top: "", a });
    assert!(server.ask("a", "find needle").refused(422, "policy_failed").contains("not granted"));
    server.ask("a", "allocate 9000000").refused(422, "memory_limit");
    let long = server.search("a", json!({"query": "loop", "timeout_seconds": 999}));
    assert!(long.send().refused(422, "deadline").contains("of 2 s"));
    let question = json!({"query": "file 0.py", "settings": {"own": "y"}});
    let warnings = server.search("a", question).send().ok()["warnings"].to_string();
    assert!(warnings.contains("`unread`") && warnings.contains("`own`"), "{warnings}");
}

#[test]
fn denied_files_and_the_servers_own_stay_hidden() {
    let a = "repos.all = '.'\ndeny = ['1.py']";
    let (_site, server) = misbehaving(Extra { top: "", a });
    let read = |path| server.search("a", json!({"repo": "all", "query": format!("file {path}")}));
    read("app/0.py").send().ok();
    for path in ["app/1.py", "codegrep.toml", "store/b/index.json"] {
        read(path).send().refused(422, "invalid_answer");
    }
}

#[test]
fn a_repository_that_vanishes_is_an_error_without_its_path() {
    let (site, server) = misbehaving(Extra::default());
    std::fs::remove_dir_all(site.path("app")).unwrap();
    let path = site.path("app").display().to_string();
    assert!(!server.ask("a", "file 0.py").refused(500, "repository").contains(&path));
    assert!(server.log().contains(&path));
    site.0.write("app/0.py", CODE);
    server.ask("a", "file 0.py").ok();
}

#[test]
fn the_log_and_the_metrics_count_searches_and_hold_no_text() {
    let (_site, server) = misbehaving(Extra::default());
    assert!(server.ask("a-search", "log SECRET\nfind needle").text.contains("line.split"));
    assert!(server.ask("a-search", "panic SECRET").refused(422, "panic").contains("SECRET"));
    server.ask("SECRET", "x").refused(401, "unauthorized");
    server.call("SECRET /SECRET?SECRET").send().refused(404, "not_found");
    server.call("POST /mcp").token("a").json(json!({"method": "SECRET"})).send();

    let search = &server.events("search")[0];
    let digest = codegrep::support::digest(&misbehave());
    assert_eq!([&search["tenant"], &search["outcome"], &search["digest"]], ["a", "found", &digest]);
    for series in [
        r#"searches_total{tenant="a",outcome="found"}"#,
        r#"searches_total{tenant="a",outcome="panic"}"#,
        r#"requests_total{tenant="",route="/v1/find",status="401"}"#,
        r#"policy_swaps_total{tenant="a"}"#,
    ] {
        assert_eq!(server.metric(series), Some(1.0), "{series}");
    }
    assert_eq!(server.metric(r#"search_seconds_count{tenant="a"}"#), Some(2.0));
    let told = server.log() + &server.call("GET /metrics").token("monitor").send().text;
    for private in ["SECRET", "needle", "0.py", "a-search"] {
        assert!(!told.contains(private), "{private}: {told}");
    }
    for line in server.log().lines() {
        assert!(serde_json::from_str::<serde_json::Value>(line).unwrap()["level"].is_string());
    }
}

#[test]
fn the_openapi_document_is_valid_and_describes_the_replies() {
    let (_site, server) = misbehaving(Extra::default());
    let mut check = Command::new(installed("mcp/bin/python"));
    check.arg(checkout("tests/serve/openapi.py")).arg(&server.address);
    let checked = Finished::from(check.output().unwrap());
    assert_eq!(checked.code, 0, "{}", checked.stderr);
}

#[test]
fn local_models_serve_and_vectors_stay_with_their_tenant() {
    let [language, embedder] = ["models/qwen3", "models/minilm"].map(installed);
    let top = format!(
        "cache = 'cache'\nmodels.talk = {{ source = {language:?}, device = 'cpu', threads = 1 }}\n\
         models.embed = {{ source = {embedder:?}, device = 'cpu', threads = 1 }}"
    );
    let site = Site::new(Extra {
        top: &top,
        a: "model = 'talk'\nembedder = 'embed'\nlimits.tokens = 400",
    });
    let mut command = codegrep();
    command.env("ORT_DYLIB_PATH", crate::model::library());
    let mut server = site.serve_with(command);
    server.upload("a", "mine", &misbehave()).ok();

    let answer = server.ask("a", "chat hello\nembed one two").ok();
    assert!(answer["usage"]["completion_tokens"].as_u64() > Some(0), "{answer}");
    assert!(site.path("cache/tenants/a/vectors").is_dir() && !site.path("cache/vectors").exists());
    server.signal("TERM");
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn a_key_goes_only_to_the_model_that_names_its_variable() {
    for (more, is_sent) in [("", false), (", key_variable = 'CODEGREP_API_KEY'", true)] {
        let model = Scripted::start([Response::text("hi")]);
        let top = format!("models.m = {{ source = '{}', name = 'test'{more} }}", model.url);
        let site = Site::new(Extra { top: &top, a: "model = 'm'" });
        let mut command = codegrep();
        command.env("CODEGREP_API_KEY", "sk-for-one-server");
        let server = site.serve_with(command);
        server.upload("a", "mine", &misbehave()).ok();
        server.ask("a", "chat hi\nfile 0.py").ok();
        assert_eq!(model.received()[0].head.contains("sk-for-one-server"), is_sent);
    }
}

#[test]
fn warnings_do_not_show_where_the_server_keeps_a_repository() {
    let (site, server) = misbehaving(Extra::default());
    site.0.write("app/.git", "junk");
    site.0.write("app/sub/.ignore", "#".repeat(1 << 20));
    let query = json!({"query": "parse_header", "policy": "rank"});
    let said = server.search("a", query).send().ok()["warnings"].to_string();
    assert!(said.contains("without history") && said.contains("ignore_file_bytes"), "{said}");
    assert!(!said.contains(site.0.path().to_str().unwrap()), "{said}");
}
