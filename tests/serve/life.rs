//! Starting and stopping.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::http::Reply;
use super::rig::{Extra, Site, misbehaving, wait_until};

#[test]
fn a_server_that_cannot_start_says_why() {
    for (top, a, cause) in [
        ("stor = 'x'", "", "line 6: unknown field `stor`"),
        ("", "repos.gone = 'gone'", "tenant a: repository gone: "),
        ("", "watch.mine = 'gone.wasm'", "gone.wasm: cannot read it"),
        ("", "watch.mine = 'app/0.py'", "not WebAssembly"),
        ("", "deny = ['[']", "cannot deny the files of `[`"),
        ("cache = 'app'", "", "repository app is also the store or the cache"),
        ("models.m.source = 'ftp://localhost'", "model = 'm'", "cannot load the model m"),
        ("models.m.source = 'no-such-model'", "model = 'm'", "no-such-model"),
        (
            "models.m = { source = 'http://localhost', key_variable = 'NO' }",
            "model = 'm'",
            "not set",
        ),
    ] {
        let failed = Site::new(Extra { top, a }).0.run(&["serve", "codegrep.toml"]);
        assert!(failed.code == 2 && failed.stderr.contains(cause), "{cause}: {failed:?}");
    }

    let site = Site::new(Extra::default());
    assert!(site.0.run(&["serve", "gone.toml"]).stderr.contains("gone.toml"));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let config = std::fs::read_to_string(site.path("codegrep.toml")).unwrap();
    site.0.write("codegrep.toml", config.replace("127.0.0.1:0", &address));
    let failed = site.0.run(&["serve", "codegrep.toml"]);
    assert!(failed.stderr.contains(&format!("cannot listen on {address}")), "{failed:?}");
}

#[test]
fn a_stop_lets_running_and_waiting_searches_finish() {
    let (_site, mut server) = misbehaving(Extra { top: "", a: "quotas.concurrency = 1" });
    let _idle = TcpStream::connect(&server.address).unwrap();
    let slow = json!({"query": "file 0.py\nsubmit\nloop", "timeout_seconds": 4});
    let running = server.search("a", slow).start().unwrap();
    server.wait_for(1, "running");
    let waiting = server.search("a", json!({"query": "file 1.py"})).start().unwrap();
    server.wait_for(1, "waiting");

    server.signal("TERM");
    wait_until("the server stops", || !server.events("stopping").is_empty());
    assert_eq!(Reply::read(running).unwrap().ok()["files"][0]["path"], "0.py");
    assert_eq!(Reply::read(waiting).unwrap().ok()["files"][0]["path"], "1.py");
    assert!(server.process.wait().unwrap().success());
    assert_eq!(server.events("stopped").len(), 1);
}

#[test]
fn a_stop_does_not_wait_for_ever() {
    let (top, a) = ("server.stop_seconds = 0.2", "timeout_seconds = 600");
    let (_site, mut server) = misbehaving(Extra { top, a });
    let _running = server.search("a", json!({"query": "loop"})).start().unwrap();
    server.wait_for(1, "running");
    server.signal("INT");
    assert!(server.process.wait().unwrap().success());
    assert_eq!(server.events("stopped with requests still open").len(), 1);
}

#[test]
fn connections_beyond_the_limit_wait_their_turn() {
    let site = Site::new(Extra { top: "server.connections = 1", a: "" });
    let server = site.serve();
    let holder = TcpStream::connect(&server.address).unwrap();
    let next = server.call("GET /healthz").start().unwrap();
    next.set_read_timeout(Some(std::time::Duration::from_millis(200))).unwrap();
    assert!(next.peek(&mut [0]).is_err());
    next.set_read_timeout(None).unwrap();
    drop(holder);
    Reply::read(next).unwrap().ok();
}
