//! A server with two tenants, `a` and `b`, and policies to give it.
//!
//! Tenant `a` has the repository `app` and the tokens `a` (both rights), `a-search` and `a-manage`.
//! Tenant `b` has `other` and the token `b`. The token `monitor` reads the metrics, and `operator`
//! changes the tenants.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use codegrep::support::digest;
use serde_json::{Value, json};

use super::http::{Call, Reply};
use crate::support::{Folder, checkout, codegrep};

pub(crate) const CODE: &str = "def parse_header(line):\n    return line.split('needle')\n";

/// Lines to add to the configuration: at its top, and for tenant `a`.
#[derive(Default)]
pub(crate) struct Extra<'a> {
    pub(crate) top: &'a str,
    pub(crate) a: &'a str,
}

pub(crate) struct Site(pub(crate) Folder);

pub(crate) struct Server {
    pub(crate) address: String,
    pub(crate) process: Child,
    log: PathBuf,
}

impl Site {
    pub(crate) fn new(extra: Extra) -> Self {
        let files = [("app/0.py", CODE), ("app/1.py", "one = 1\n"), ("other/0.py", "other = 1\n")];
        let token = |token: &str, rights: &str| {
            format!("{{ hash = '{}', rights = [{rights}] }}", digest(token.as_bytes()))
        };
        let (both, Extra { top, a }) = ("'search', 'manage'", extra);
        let config = format!(
            "version = 1\nlisten = '127.0.0.1:0'\nstore = 'store'\nmetrics_tokens = ['{}']\n\
             operator_tokens = ['{}']\nserver.poll_seconds = 0.05\n{top}\n\
             [tenants.b]\nrepos.other = 'other'\ntokens = [{}]\npolicy = 'mine'\n\
             [tenants.a]\nrepos.app = 'app'\ntokens = [{}, {}, {}]\npolicy = 'mine'\n{a}",
            digest(b"monitor"),
            digest(b"operator"),
            token("b", both),
            token("a", both),
            token("a-search", "'search'"),
            token("a-manage", "'manage'"),
        );
        let folder = Folder::with(&files);
        folder.write("codegrep.toml", config);
        Self(folder)
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Replaces some text of the configuration, in one step.
    pub(crate) fn edit(&self, from: &str, to: &str) {
        let config = fs::read_to_string(self.path("codegrep.toml")).unwrap();
        assert!(config.contains(from), "{from}");
        fs::rename(self.0.write("next", config.replace(from, to)), self.path("codegrep.toml"))
            .unwrap();
    }

    /// Two servers on the one store, each with a cache of its own.
    pub(crate) fn serve_twice(&self, variables: &[(&str, &str)]) -> [Server; 2] {
        ["one", "two"].map(|name| {
            let mut command = codegrep();
            command.env("XDG_CACHE_HOME", self.path(name)).envs(variables.iter().copied());
            self.serve_with(command)
        })
    }

    /// Starts a server, from another folder than the configuration's, and waits until it is ready.
    pub(crate) fn serve(&self) -> Server {
        self.serve_with(codegrep())
    }

    pub(crate) fn serve_with(&self, command: Command) -> Server {
        let server = self.listen(command);
        wait_until("the server is ready", || server.call("GET /readyz").send().status == 200);
        server
    }

    pub(crate) fn listen(&self, mut command: Command) -> Server {
        static SERVERS: AtomicU32 = AtomicU32::new(0);
        let log = self.path(&format!("{}.log", SERVERS.fetch_add(1, Ordering::Relaxed)));
        command.arg("serve").arg(self.path("codegrep.toml")).stderr(File::create(&log).unwrap());
        let mut server = Server { address: String::new(), process: command.spawn().unwrap(), log };
        wait_until("the server listens", || {
            assert!(server.process.try_wait().unwrap().is_none(), "{}", server.log());
            !server.events("listening").is_empty()
        });
        server.address = server.events("listening")[0]["address"].as_str().unwrap().into();
        server
    }
}

impl Server {
    pub(crate) fn call(&self, line: &str) -> Call {
        Call::new(&self.address, line)
    }

    pub(crate) fn search(&self, token: &str, question: Value) -> Call {
        self.call("POST /v1/find").token(token).json(question)
    }

    /// Searches with the tenant's default policy, which is `mine`.
    pub(crate) fn ask(&self, token: &str, query: &str) -> Reply {
        self.search(token, json!({"query": query})).send()
    }

    pub(crate) fn upload(&self, token: &str, name: &str, component: &[u8]) -> Reply {
        self.call(&format!("PUT /v1/policies/{name}")).token(token).body(component).send()
    }

    /// A request of the operator's, to a path under `/v1/tenants`.
    pub(crate) fn operate(&self, method: &str, path: &str, body: Value) -> Reply {
        self.call(&format!("{method} /v1/tenants{path}")).token("operator").json(body).send()
    }

    /// Makes a tenant in the store, and gives a token of it with both rights.
    pub(crate) fn add_tenant(&self, name: &str, settings: Value) -> String {
        self.operate("PUT", &format!("/{name}"), settings).ok();
        let rights = json!({"rights": ["search", "manage"]});
        let made = self.operate("POST", &format!("/{name}/tokens"), rights).ok();
        made["token"].as_str().unwrap().into()
    }

    /// Why a tenant is not ready.
    pub(crate) fn causes(&self, tenant: &str) -> String {
        let ready = self.call("GET /readyz").token("monitor").send().ok();
        ready["tenants"][tenant]["causes"].to_string()
    }

    /// Whether `mine` answers tenant `a` as this component.
    pub(crate) fn serves(&self, component: &[u8]) -> bool {
        let reply = self.ask("a", "file 0.py");
        reply.status == 200 && reply.ok()["policy"]["digest"] == digest(component)
    }

    /// The value of a series, given without its prefix.
    pub(crate) fn metric(&self, series: &str) -> Option<f64> {
        let text = self.call("GET /metrics").token("monitor").send().text;
        let start = format!("codegrep_{series} ");
        text.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    /// Waits until this many searches of tenant `a` are `running` or `waiting`.
    pub(crate) fn wait_for(&self, count: u32, state: &str) {
        let series = format!("searches_{state}{{tenant=\"a\"}}");
        wait_until(&format!("{count} {state}"), || self.metric(&series) == Some(count.into()));
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub(crate) fn events(&self, message: &str) -> Vec<Value> {
        let log = self.log();
        let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.filter(|event| event["message"] == message).collect()
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A server whose tenant `a` has [`misbehave`] as its default policy.
pub(crate) fn misbehaving(extra: Extra) -> (Site, Server) {
    let site = Site::new(extra);
    let server = site.serve();
    server.upload("a", "mine", &misbehave()).ok();
    (site, server)
}

/// The policy that takes its query as a script.
pub(crate) fn misbehave() -> Vec<u8> {
    fs::read(checkout("tests/fixtures/misbehave.wasm")).unwrap()
}

/// A small policy that answers `0.py` or `1.py`, by the parity of `number`, with a confidence of
/// `number` thousandths.
pub(crate) fn version(number: u32) -> Vec<u8> {
    let (confidence, path) = (f64::from(number) / 1000.0, format!("{}.py", number % 2));
    wat::parse_str(format!(
        r#"(component
          (import "codegrep:policy/run@1.0.0" (instance $run
            (export "request" (type (sub resource)))
            (export "answer" (type $answer (sub resource)))
            (type $cases (enum "found" "uncertain" "none"))
            (export "status" (type $status (eq $cases)))
            (export "[constructor]answer"
              (func (param "status" $status) (param "confidence" f64) (result (own $answer))))
            (export "[method]answer.add-file"
              (func (param "self" (borrow $answer)) (param "path" string) (param "score" f64)))))
          (alias export $run "request" (type $request))
          (alias export $run "answer" (type $answer))
          (core module $heap (memory (export "memory") 1) (data (i32.const 16) "{path}"))
          (core instance $heap (instantiate $heap))
          (alias core export $heap "memory" (core memory $memory))
          (core func $new (canon lower (func $run "[constructor]answer")))
          (core func $add (canon lower (func $run "[method]answer.add-file") (memory $memory)))
          (core module $main
            (import "host" "memory" (memory 1))
            (import "host" "new" (func $new (param i32 f64) (result i32)))
            (import "host" "add" (func $add (param i32 i32 i32 f64)))
            (func (export "find") (param i32) (result i32)
              (i32.store (i32.const 4) (call $new (i32.const 0) (f64.const {confidence})))
              (call $add (i32.load (i32.const 4)) (i32.const 16) (i32.const 4) (f64.const 1))
              (i32.const 0)))
          (core instance $main (instantiate $main (with "host" (instance
            (export "memory" (memory $memory))
            (export "new" (func $new))
            (export "add" (func $add))))))
          (func (export "find") (param "request" (own $request))
            (result (result (own $answer) (error string)))
            (canon lift (core func $main "find") (memory $memory))))"#
    ))
    .unwrap()
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}
