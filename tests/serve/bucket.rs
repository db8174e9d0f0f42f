//! The store in a bucket of a real MinIO.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::http::Call;
use super::operator::{changes_at_both_servers_are_all_kept, changes_hold_at_once};
use super::rig::{Extra, Site, version, wait_until};
use crate::support::installed;

const LOGIN: &str = "only-for-tests";

struct Minio(Child);

impl Minio {
    fn start(site: &Site) -> (Self, String) {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        fs::create_dir_all(site.path("minio/bucket")).unwrap();
        let mut command = Command::new(installed("deploy/bin/minio"));
        command.args(["server", "--quiet", "--address", &address]).arg(site.path("minio"));
        command.envs([("MINIO_ROOT_USER", LOGIN), ("MINIO_ROOT_PASSWORD", LOGIN)]);
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CI_CD", "on")]);
        command.env("HOME", site.path("home")).stdout(Stdio::null()).stderr(Stdio::null());
        let minio = Self(command.spawn().unwrap());
        let ready = Call::new(&address, "GET /minio/health/cluster");
        wait_until("MinIO is ready", || ready.try_send().is_ok_and(|reply| reply.status == 200));
        (minio, format!("http://{address}"))
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn two_servers_share_a_bucket_and_serve_on_without_it() {
    let site = Site::new(Extra::default());
    site.edit("store = 'store'", "store = 's3://bucket/codegrep'");
    let (minio, endpoint) = Minio::start(&site);
    let variables = [
        ("AWS_ENDPOINT", &*endpoint),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", LOGIN),
        ("AWS_SECRET_ACCESS_KEY", LOGIN),
    ];
    let servers = site.serve_twice(&variables);
    changes_hold_at_once(&site, &servers);
    changes_at_both_servers_are_all_kept(&servers);

    std::thread::scope(|scope| {
        for number in 0..4 {
            let server = &servers[number as usize % 2];
            scope.spawn(move || server.upload("a", "mine", &version(number)).ok());
        }
    });
    servers[0].upload("a", "mine", &version(4)).ok();
    drop(servers);
    fs::remove_dir_all(site.path("two")).unwrap();
    let [_, server] = site.serve_twice(&variables);
    assert!(server.serves(&version(4)));
    let listed = server.call("GET /v1/policies").token("a").send().ok();
    assert_eq!(listed["stored"][0]["earlier"].as_array().unwrap().len(), 4);

    let settings = json!({"repos": {"app": {"folder": site.path("app")}}, "policy": "mine"});
    let token = server.add_tenant("d", settings);
    server.upload(&token, "mine", &version(1)).ok();
    drop(minio);
    wait_until("the loss is seen", || {
        !server.events("the store's tenants cannot be read").is_empty()
    });
    assert!(server.serves(&version(4)));
    server.ask(&token, "x").ok();
    server.upload("a", "mine", &version(5)).refused(500, "io");
}
