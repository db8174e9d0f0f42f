//! The store through kills and damage.

use std::time::Duration;
use std::{fs, thread};

use codegrep::support::digest;
use serde_json::json;

use super::rig::{Extra, Site, version, wait_until};

/// A [`version`] with a large custom section, so that writing it takes a while.
fn padded(number: u32) -> Vec<u8> {
    // Section 0, of 2^21 bytes, with an empty name.
    [&version(number)[..], &[0, 0x80, 0x80, 0x80, 0x01], &vec![0; 1 << 21]].concat()
}

#[test]
fn a_kill_during_an_upload_loses_no_stored_policy() {
    let site = Site::new(Extra::default());
    let versions = [1, 2, 3].map(padded);
    let mut server = site.serve();
    server.upload("a", "other", &version(9)).ok();
    for component in &versions {
        server.upload("a", "mine", component).ok();
    }
    let mut acknowledged = 2;

    for round in 0..8 {
        let upload = server.call("PUT /v1/policies/mine").token("a");
        thread::scope(|scope| {
            scope.spawn(|| {
                for next in acknowledged + 1..acknowledged + 1000 {
                    let upload = upload.clone().body(versions[next % 3].clone());
                    let Ok(reply) = upload.try_send() else { break };
                    reply.ok();
                    acknowledged = next;
                }
            });
            // Half of the kills come while a file is being written, and the rest at any moment.
            if round % 2 == 0 {
                let unfinished = site.path("store/a/unfinished");
                (0..100_000).find(|_| {
                    thread::sleep(Duration::from_micros(50));
                    unfinished.exists()
                });
            } else {
                thread::sleep(Duration::from_millis(37 * round));
            }
            server.process.kill().unwrap();
        });

        drop(server);
        server = site.serve();
        let either = [acknowledged, acknowledged + 1];
        acknowledged = either.into_iter().find(|at| server.serves(&versions[at % 3])).unwrap();
        server.search("a", json!({"query": "x", "policy": "other"})).send().ok();
        let listed = server.call("GET /v1/policies").token("a").send().ok();
        assert_eq!(listed["stored"][0]["earlier"].as_array().unwrap().len(), 2);
        for component in &versions {
            let file = format!("store/a/{}.wasm", digest(component).replace(':', "-"));
            assert!(fs::read(site.path(&file)).unwrap() == *component);
        }
        // The next write also clears what the killed one left.
        acknowledged += 1;
        server.upload("a", "mine", &versions[acknowledged % 3]).ok();
    }
}

#[test]
fn a_damaged_store_stops_changes_and_not_searches() {
    let site = Site::new(Extra::default());
    let server = site.serve();
    server.upload("a", "mine", &version(1)).ok();
    let index = fs::read_to_string(site.path("store/a/index.json")).unwrap();

    site.0.write("store/a/index.json", "{");
    wait_until("the damage is seen", || !server.events("the policy store failed").is_empty());
    server.upload("a", "mine", &version(2)).refused(500, "io");
    assert!(server.serves(&version(1)));
    assert!(site.serve().causes("a").contains("its policy store cannot be read"));

    // The index now names a component that is not there.
    site.0.write("store/a/index.json", index.replace(&digest(&version(1)), &digest(&version(2))));
    wait_until("the gap is seen", || !server.events("policy not loaded").is_empty());
    assert!(server.serves(&version(1)));
    server.upload("a", "mine", &version(2)).ok();
    assert!(server.serves(&version(2)));
}
