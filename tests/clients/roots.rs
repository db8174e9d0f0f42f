//! `codegrep mcp` searches where the client says that the agent is.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, codegrep};

struct Session {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    roots: Vec<PathBuf>,
}

impl Session {
    fn start(folder: &Path, flags: &[&str]) -> Self {
        let mut command = codegrep();
        command.arg("mcp").args(flags).current_dir(folder);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut session = Self { server, replies, roots: Vec::new() };
        let started = session.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {"roots": {}},
                   "clientInfo": {"name": "test", "version": "1"}}),
        );
        assert!(started["instructions"].as_str().unwrap().contains("find_code"));
        session.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        session
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": "own", "method": method, "params": params}));
        loop {
            let message: Value =
                serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap();
            if message["method"] != "roots/list" {
                return message["result"].clone();
            }
            let uri = |root: &PathBuf| format!("file://{}", root.display()).replace(' ', "%20");
            let roots: Vec<_> = self.roots.iter().map(|root| json!({"uri": uri(root)})).collect();
            self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": {"roots": roots}}));
        }
    }

    /// The file that defines `feed`, or the error.
    fn definer(&mut self, path: Option<&Path>) -> String {
        let arguments = json!({"name": "feed", "path": path});
        let result = self.ask("tools/call", json!({"name": "find_symbol", "arguments": arguments}));
        let found = &result["structuredContent"]["definitions"][0]["path"];
        found.as_str().or(result["content"][0]["text"].as_str()).unwrap().to_owned()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn workspace() -> Folder {
    let files = ["start/s.py", "one/a.py", "my two/b.py", "one/trees/new/c.py", "out/d.py"];
    let folder = Folder::with(&files.map(|path| (path, "def feed(): pass\n")));
    folder.write("one/.gitignore", "trees/\n");
    folder.git(&["init", "-q", "one/trees/new"]);
    std::os::unix::fs::symlink("../out", folder.path().join("one/link")).unwrap();
    folder
}

#[test]
fn the_roots_of_each_call_are_searched_and_nothing_else() {
    let folder = workspace();
    let at = |path: &str| folder.path().join(path);
    let mut session = Session::start(&at("start"), &[]);
    assert_eq!(session.definer(None), "s.py");
    session.roots = vec![at("one"), at("my two")];
    assert_eq!(session.definer(None), "a.py");
    assert_eq!(session.definer(Some(&at("my two"))), "b.py");
    assert_eq!(session.definer(Some(Path::new("trees/new"))), "c.py");
    for outside in [at("start"), at("out"), "../out".into(), "link".into()] {
        assert!(session.definer(Some(&outside)).contains("within the client's roots"));
    }
    session.roots.remove(0);
    assert_eq!(session.definer(None), "b.py");
}

#[test]
fn the_command_line_has_the_last_word() {
    let folder = workspace();
    let mut named = Session::start(folder.path(), &["--repo=start"]);
    named.roots = vec![folder.path().join("one")];
    assert_eq!(named.definer(None), "s.py");
    assert!(named.definer(Some(&folder.path().join("one"))).contains("outside"));

    let mut denying = Session::start(&folder.path().join("one"), &["--deny=/trees/new/c.py"]);
    assert_ne!(denying.definer(Some(Path::new("trees/new"))), "c.py");
}

#[test]
fn the_tools_are_listed_while_the_policy_still_loads() {
    let folder = workspace();
    let made = std::process::Command::new("mkfifo").arg(folder.path().join("slow.wasm")).status();
    assert!(made.unwrap().success());
    let listed =
        Session::start(folder.path(), &["--policy=slow.wasm"]).ask("tools/list", json!({}));
    assert_eq!(listed["tools"][0]["_meta"]["anthropic/alwaysLoad"], true);
}
