//! Repositories by URL, from a Git host on loopback.

use std::fs;
use std::io::{Read as _, Write as _};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::rig::{CODE, Extra, Server, Site, misbehave};
use crate::support::{Folder, checkout, codegrep};

/// `git:hunter2`.
const LOGIN: &str = "Basic Z2l0Omh1bnRlcjI=";

/// Serves a repository at `/.git` to those who have the password. `/moved` leads there.
struct GitHost {
    repo: Folder,
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl GitHost {
    fn start() -> Self {
        let (repo, listener) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (address, files) = (listener.local_addr().unwrap().to_string(), repo.path().to_owned());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut request = [0; 4096];
                let length = stream.read(&mut request).unwrap();
                let request = String::from_utf8_lossy(&request[..length]).into_owned();
                let path = request.split([' ', '?']).nth(1).unwrap_or("/").to_owned();
                let (status, body) = match fs::read(files.join(&path[1..])) {
                    _ if !request.contains(LOGIN) => (403, Vec::new()),
                    _ if path.starts_with("/moved") => (302, Vec::new()),
                    read => read.map_or((404, Vec::new()), |body| (200, body)),
                };
                seen.lock().unwrap().push(path);
                let head = format!(
                    "HTTP/1.0 {status} \r\nLocation: /.git/info/refs?service=git-upload-pack\r\n\
                     Content-Length: {}\r\n\r\n",
                    body.len()
                );
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        Self { repo, address, requests }
    }

    fn push(&self, path: &str, content: &str) -> String {
        self.repo.write(path, content);
        let commit = self.repo.commit("Change");
        self.repo.git(&["update-server-info"]);
        commit
    }

    fn at(&self, path: &str) -> Value {
        json!({"url": format!("http://{}/{path}", self.address), "credentials": "ours"})
    }

    /// A server that may fetch from here, and has no tenant.
    fn empty_server(&self) -> (Site, Server) {
        let (site, host) = (Site::new(Extra::default()), &self.address);
        let config = format!(
            "version = 1\nlisten = '127.0.0.1:0'\nstore = 'store'\noperator_tokens = ['{}']\n\
             [git]\nhosts = ['{host}']\nschemes = ['http']\n\
             credentials.ours = {{ host = '{host}', password_variable = 'GIT_PASSWORD' }}",
            codegrep::support::digest(b"operator")
        );
        site.0.write("codegrep.toml", config);
        let mut command = codegrep();
        command.envs([("GIT_PASSWORD", "hunter2"), ("no_proxy", "*")]);
        let server = site.serve_with(command);
        (site, server)
    }
}

#[test]
fn an_empty_server_gets_a_tenant_a_url_and_a_wrapper_and_answers_on_a_commit() {
    let host = GitHost::start();
    host.push("legacy/header.py", CODE);
    let first = host.push("src/head.py", CODE);
    let (_site, server) = host.empty_server();
    let token = server.add_tenant("acme", json!({"policy": "mine"}));
    server.operate("PUT", "/acme/repos/app", host.at(".git")).ok();
    server.upload(&token, "mine", &fs::read(checkout("tests/fixtures/wrapper.wasm")).unwrap()).ok();

    let ask = |rev: Value| {
        server.search(&token, json!({"query": "parse_header splits wrongly", "rev": rev})).send()
    };
    let place =
        |answer: Value| json!([answer["commit"], answer["files"][0]["path"], answer["root"]]);
    assert_eq!(place(ask(Value::Null).ok()), json!([first, "src/head.py", "app"]));
    fs::remove_file(host.repo.path().join("src/head.py")).unwrap();
    let second = host.push("src/renamed.py", CODE);
    assert_eq!(place(ask(json!("main")).ok()), json!([second, "src/renamed.py", "app"]));

    host.requests.lock().unwrap().clear();
    assert_eq!(place(ask(json!(first)).ok()), json!([first, "src/head.py", "app"]));
    assert_eq!(*host.requests.lock().unwrap(), [""; 0], "a known commit was fetched again");
    for rev in ["nope", "--upload-pack=x", ""] {
        ask(json!(rev)).refused(400, "input");
    }
    assert!(!server.log().contains("hunter") && !server.log().contains(&LOGIN[6..]));
}

#[test]
fn only_what_the_operator_allows_is_fetched() {
    let host = GitHost::start();
    let commit = host.push("0.py", CODE);
    let (site, server) = host.empty_server();
    let tenant_with = |name: &str, mut settings: Value, repo: Value| {
        (settings["repos"], settings["policy"]) = (json!({"app": repo}), json!("mine"));
        let token = server.add_tenant(name, settings);
        server.upload(&token, "mine", &misbehave()).ok();
        server.search(&token, json!({"query": "file 0.py", "rev": commit})).send()
    };
    tenant_with("moved", json!({}), host.at("moved")).refused(500, "repository");
    assert!(host.requests.lock().unwrap().iter().all(|path| path.starts_with("/moved")));
    tenant_with("owner", json!({}), host.at(".git")).ok();
    // Another tenant's mirror is of no use to one without the credentials.
    let without = json!({"url": host.at(".git")["url"]});
    tenant_with("stranger", json!({}), without).refused(500, "repository");
    let small = json!({"quotas": {"cache_bytes": 10}});
    tenant_with("small", small, host.at(".git")).refused(500, "repository");
    assert!(server.log().contains("more than 10 bytes"));
    let of_today = json!({"capabilities": ["files"]});
    tenant_with("today", of_today, host.at(".git")).refused(403, "forbidden");

    let local = site.path("app").display().to_string();
    for url in [&local, &format!("file://{local}"), "http://git.invalid/x", "ssh://git.invalid/x"] {
        server.operate("PUT", "/owner/repos/more", json!({"url": url})).refused(400, "input");
    }
}
