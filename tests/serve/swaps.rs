//! Changing a policy while it serves.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fs, thread};

use codegrep::support::digest;
use serde_json::{Value, json};

use super::http::{Call, Reply};
use super::rig::{Extra, Server, Site, misbehave, misbehaving, version, wait_until};

/// Which [`version`] gave an answer. Its digest, confidence and file must all agree.
fn version_of(answer: &Value, digests: &[String]) -> usize {
    let number = digests.iter().position(|digest| answer["policy"]["digest"] == *digest).unwrap();
    assert_eq!(answer["confidence"], number as f64 / 1000.0);
    assert_eq!(answer["files"][0]["path"], format!("{}.py", number % 2));
    number
}

fn roll_back(server: &Server) -> Call {
    server.call("POST /v1/policies/mine/rollback").token("a")
}

#[test]
fn a_hundred_swaps_under_load_lose_no_request() {
    const LAST: usize = 100;
    let site = Site::new(Extra::default());
    let server = site.serve();
    let versions: Vec<_> = (0..=LAST as u32).map(version).collect();
    let digests: Vec<_> = versions.iter().map(|component| digest(component)).collect();
    server.upload("a", "mine", &versions[0]).ok();

    let answered = AtomicU32::new(0);
    let load = || {
        let mut seen = vec![0];
        while seen.last() != Some(&LAST) && seen.len() < 100_000 {
            seen.push(version_of(&server.ask("a", "x").ok(), &digests));
            answered.fetch_add(1, Ordering::Relaxed);
        }
        assert!(seen.is_sorted(), "a version came back after its successor");
        seen
    };
    let seen: HashSet<_> = thread::scope(|scope| {
        let clients = [scope.spawn(load), scope.spawn(load)];
        for component in &versions[1..] {
            // With two clients, the third answer from now began after the last swap.
            let before = answered.load(Ordering::Relaxed);
            wait_until("the load goes on", || answered.load(Ordering::Relaxed) >= before + 3);
            server.upload("a", "mine", component).ok();
        }
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(seen.len(), LAST + 1);
}

#[test]
fn a_running_search_finishes_on_the_version_that_it_began_with() {
    let (_site, server) = misbehaving(Extra::default());
    server.upload("a", "spare", &version(1)).ok();
    let question = json!({"query": "file 0.py\nsubmit\nloop", "timeout_seconds": 3});
    let running = server.search("a", question).start().unwrap();
    server.wait_for(1, "running");
    server.upload("a", "mine", &version(1)).ok();
    assert!(server.serves(&version(1)));
    let answer = Reply::read(running).unwrap().ok();
    assert_eq!(answer["policy"], json!({"name": "mine", "digest": digest(&misbehave())}));
    assert_eq!([&answer["files"][0]["path"], &answer["stopped"]], ["0.py", "deadline"]);
}

#[test]
fn a_bad_upload_leaves_the_old_version_serving() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    server.upload("a", "mine", &version(1)).ok();
    let whole = version(2);
    for (component, cause) in [
        (&b""[..], "not WebAssembly"),
        (b"(component)", "not WebAssembly"),
        (b"\0asm\x01\0\0\0", "not a component"),
        (b"\0asm\x0d\0\x01\0", "does not fit"),
        (&whole[..whole.len() / 2], "not a valid component"),
    ] {
        let message = server.upload("a", "mine", component).refused(422, "policy");
        assert!(message.contains(cause), "{message}");
    }
    let promised = whole.len() + 1;
    let upload = server.call("PUT /v1/policies/mine").token("a").body(whole.clone());
    drop(upload.header("Content-Length", promised).start().unwrap());
    server.upload("a", "rank", &whole).refused(409, "conflict");
    for name in ["Mine", "%2e%2e", "a%2Fb", "%ff"] {
        server.upload("a", name, &whole).refused(400, "input");
    }

    assert!(server.serves(&version(1)));
    let digest = digest(&version(1));
    let stored = json!([{"name": "mine", "digest": digest, "earlier": [], "serving": digest}]);
    assert_eq!(server.call("GET /v1/policies").token("a").send().ok()["stored"], stored);
}

#[test]
fn compiling_has_caps_on_time_and_memory() {
    for cap in ["compile_seconds = 0.001", "compile_memory_bytes = 1_000_000"] {
        let site = Site::new(Extra { top: &format!("cache = 'cache'\nserver.{cap}"), a: "" });
        let server = site.serve();
        let message = server.upload("a", "mine", &misbehave()).refused(422, "policy");
        assert!(message.contains(cap.split(' ').next().unwrap()), "{message}");
        assert_eq!(server.call("GET /v1/policies").token("a").send().ok()["stored"], json!([]));
    }
}

#[test]
fn machine_code_comes_only_from_the_tenants_own_cache() {
    let site = Site::new(Extra { top: "cache = 'cache'", a: "" });
    let server = site.serve();
    server.upload("a", "mine", &version(1)).ok();
    assert_eq!(fs::read_dir(site.path("cache/tenants/a/compiled")).unwrap().count(), 1);
    // With no cache to take it from, the server must not compile it by itself.
    site.0.write("cache/tenants/b", "not a folder");
    server.upload("b", "mine", &version(1)).refused(500, "io");
}

#[test]
fn a_rollback_goes_to_what_served_before() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    for number in 1..=3 {
        server.upload("a", "mine", &version(number)).ok();
    }
    assert_eq!(roll_back(&server).send().ok()["digest"], digest(&version(2)));
    assert!(server.serves(&version(2)));
    server.upload("a", "mine", &version(4)).ok();
    roll_back(&server).send().ok();
    assert!(server.serves(&version(2)));

    let to = |number| roll_back(&server).json(json!({"digest": digest(&version(number))})).send();
    to(5).refused(409, "conflict");
    assert_eq!(to(1).ok(), to(1).ok());
    assert!(roll_back(&server).send().refused(409, "conflict").contains("no earlier version"));
    assert!(server.serves(&version(1)));
    for number in [3, 4, 2] {
        to(number).ok();
        assert!(server.serves(&version(number)), "a rollback lost a version");
    }
}

#[test]
fn a_rollback_is_never_misread_and_can_be_retried() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    let [first, second, third] = [1, 2, 3].map(|number| {
        server.upload("a", "mine", &version(number)).ok()["digest"].as_str().unwrap().to_owned()
    });
    let in_url = server.call(&format!("POST /v1/policies/mine/rollback?digest={first}"));
    in_url.token("a").send().refused(400, "input");
    roll_back(&server).json(json!({"to": first})).send().refused(400, "input");
    roll_back(&server).json(json!({"from": first})).send().refused(409, "conflict");
    assert!(server.serves(&version(3)));

    for _ in 0..2 {
        let now = roll_back(&server).json(json!({"from": third})).send().ok();
        assert_eq!([&now["digest"], &now["undone"]], [&json!(second), &json!([third])]);
    }
}

#[test]
fn two_servers_on_one_store_follow_each_other() {
    let site = Site::new(Extra::default());
    let servers = site.serve_twice(&[]);
    let both_serve = |number| {
        wait_until("both have swapped", || servers.iter().all(|it| it.serves(&version(number))));
    };
    servers[0].upload("a", "mine", &version(1)).ok();
    both_serve(1);
    servers[1].upload("a", "mine", &version(2)).ok();
    both_serve(2);
    roll_back(&servers[0]).send().ok();
    both_serve(1);
    servers[1].call("DELETE /v1/policies/mine").token("a").send();
    wait_until("both have dropped it", || servers.iter().all(|it| it.ask("a", "x").status == 404));
}

#[test]
fn a_watched_file_swaps_only_when_it_is_whole() {
    let site = Site::new(Extra { top: "", a: "watch.mine = 'mine.wasm'" });
    let file = site.0.write("mine.wasm", version(1));
    let server = site.serve();
    assert!(server.serves(&version(1)));

    let refusals = || server.events("watched file refused").len();
    fs::write(&file, &version(2)[..300]).unwrap();
    wait_until("half a file is refused", || refusals() > 0);
    assert!(server.serves(&version(1)));
    fs::write(&file, version(2)).unwrap();
    wait_until("the whole file serves", || server.serves(&version(2)));

    let before = refusals();
    fs::remove_file(&file).unwrap();
    wait_until("the file is missed", || refusals() > before);
    assert!(server.serves(&version(2)));
    fs::rename(site.0.write("next.wasm", version(3)), &file).unwrap();
    wait_until("the renamed file serves", || server.serves(&version(3)));

    roll_back(&server).send().ok();
    drop(server);
    assert!(site.serve().serves(&version(2)), "a restart undid the rollback");
    fs::write(&file, "damaged").unwrap();
    assert!(site.serve().serves(&version(2)));
}
