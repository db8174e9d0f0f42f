//! Starting, reloading and stopping.

use std::net::{TcpListener, TcpStream};

use codegrep::support::digest;
use serde_json::json;

use super::http::Reply;
use super::rig::{Extra, Site, misbehaving, wait_until};

#[test]
fn a_server_that_cannot_start_says_why() {
    let failed = Site::new(Extra { top: "stor = 'x'", a: "" }).0.run(&["serve", "codegrep.toml"]);
    assert!(
        failed.code == 2 && failed.stderr.contains("line 7: unknown field `stor`"),
        "{failed:?}"
    );

    let site = Site::new(Extra::default());
    assert!(site.0.run(&["serve", "gone.toml"]).stderr.contains("gone.toml"));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    site.edit("127.0.0.1:0", &address);
    let failed = site.0.run(&["serve", "codegrep.toml"]);
    assert!(failed.stderr.contains(&format!("cannot listen on {address}")), "{failed:?}");
}

#[test]
fn a_hangup_reads_the_file_again_and_a_running_search_ends_well() {
    let site = Site::new(Extra::default());
    site.edit("poll_seconds = 0.05", "poll_seconds = 3600");
    let server = site.serve();
    server.upload("a", "mine", &super::rig::misbehave()).ok();
    let slow = json!({"query": "file 0.py\nsubmit\nloop", "timeout_seconds": 3});
    let running = server.search("a", slow).start().unwrap();
    server.wait_for(1, "running");

    site.edit(&digest(b"a-search"), &digest(b"fresh"));
    site.edit("repos.app = 'app'", "repos.app = 'app'\nquotas.queue = 1");
    server.signal("HUP");
    wait_until("it is read", || !server.events("configuration reloaded").is_empty());
    server.ask("a-search", "file 0.py").refused(401, "unauthorized");
    server.ask("fresh", "file 0.py").ok();
    assert_eq!(Reply::read(running).unwrap().ok()["files"][0]["path"], "0.py");
}

#[test]
fn a_changed_file_is_followed_unless_it_is_bad() {
    let (site, server) = misbehaving(Extra::default());
    let of_second = || server.search("a", json!({"query": "file 0.py", "repo": "second"})).send();
    site.edit("repos.app = 'app'", "repos.second = 'other'\nrepos.app = 'app'");
    wait_until("the repository is there", || of_second().status == 200);

    site.edit("repos.second", "repo.second");
    wait_until("it is refused", || !server.events("configuration refused").is_empty());
    assert!(server.log().contains("unknown field `repo`"));
    of_second().ok();

    site.edit("store = 'store'", "store = 'elsewhere'");
    site.edit("repo.second = 'other'", "");
    wait_until("the repository is gone", || of_second().status == 404);
    assert_eq!(server.events("this change takes a restart")[0]["setting"], "store");
    server.ask("a", "file 0.py").ok();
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
