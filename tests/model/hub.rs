//! Downloads, from a stand-in for Hugging Face.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use codegrep::support::digest;
use serde_json::json;

use super::commands::{User, assert_refused};
use crate::support::Finished;

const WEIGHTS: &str = "0123456789";

/// Gives each answer in turn, and passes on the head of each request.
struct Hub {
    address: String,
    requests: mpsc::Receiver<String>,
}

impl Hub {
    fn start(answers: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for answer in answers {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                sender.send(head.join("\n")).unwrap();
                stream.write_all(answer.as_bytes()).unwrap();
            }
        });
        Self { address, requests }
    }

    fn run(&self, user: &User, line: &str) -> Finished {
        let mut command = user.command(line);
        command.env("HF_ENDPOINT", &self.address).env("HF_TOKEN", "secret").env("NO_PROXY", "*");
        command.env("XDG_CACHE_HOME", user.path("cache")).output().unwrap().into()
    }
}

fn answer(status: &str, length: usize, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}")
}

fn listing() -> String {
    let sha256 = digest(WEIGHTS.as_bytes()).replace("sha256:", "");
    let file = |path| json!({"type": "file", "path": path, "oid": "1", "size": 10, "lfs": {"oid": sha256}});
    let files = json!(["onnx/model.onnx", "onnx/other.onnx", "..\\up.json", "run.py"].map(file))
        .to_string();
    answer("200 OK", files.len(), &files)
}

#[test]
fn an_interrupted_download_resumes_and_is_installed_only_when_whole() {
    let rests = [answer("206 Partial Content", 6, &WEIGHTS[4..]), answer("200 OK", 10, WEIGHTS)];
    for rest in rests {
        let user = User::new();
        let cut = answer("200 OK", 10, &WEIGHTS[..4]);
        let hub = Hub::start(vec![listing(), cut, listing(), rest, listing()]);
        assert_refused(&hub.run(&user, "model pull minilm"), "run the command again to resume");
        assert_eq!(user.entries("data/codegrep/models"), [""; 0]);

        let pulled = hub.run(&user, "model pull minilm");
        assert!(
            pulled.code == 0 && pulled.stderr.contains("downloading onnx/model.onnx"),
            "{pulled:?}"
        );
        let request = hub.requests.try_iter().last().unwrap();
        assert!(request.starts_with("GET /Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx "));
        assert!(
            request.contains("range: bytes=4-") && request.contains("Bearer secret"),
            "{request}"
        );
        assert_eq!(user.entries("data/codegrep/models/minilm"), ["codegrep.json", "onnx"]);
        let weights = user.path("data/codegrep/models/minilm/onnx/model.onnx");
        assert_eq!(std::fs::read_to_string(weights).unwrap(), WEIGHTS);
        assert!(hub.run(&user, "model pull minilm").stderr.contains("up to date"));
    }
}

#[test]
fn every_page_of_a_listing_is_asked_of_the_endpoint_with_the_saved_token() {
    let other = Hub::start(Vec::new());
    let link = format!("200 OK\r\nLink: <{}/tree?cursor=two>; rel=\"next\"", other.address);
    let hub = Hub::start(vec![answer(&link, 2, "[]"), listing(), answer("200 OK", 10, WEIGHTS)]);
    let user = User::new();
    std::fs::write(user.path("token"), "saved\r\n").unwrap();
    let mut command = user.command("model pull minilm");
    command.env("HF_ENDPOINT", &hub.address).env("NO_PROXY", "*").env("HF_HOME", user.path(""));
    command.env_remove("HF_TOKEN").env_remove("HF_TOKEN_PATH");
    let pulled: Finished =
        command.env("XDG_CACHE_HOME", user.path("cache")).output().unwrap().into();
    assert_eq!(pulled.code, 0, "{pulled:?}");
    let second = hub.requests.try_iter().nth(1).unwrap();
    assert!(
        second.contains("/tree/main?cursor=two ") && second.contains("Bearer saved"),
        "{second}"
    );
}

#[test]
fn a_damaged_download_is_thrown_away() {
    let user = User::new();
    let sent = |body| answer("200 OK", 10, body);
    let hub = Hub::start(vec![listing(), sent("012345678X"), listing(), sent(WEIGHTS)]);
    assert_refused(&hub.run(&user, "model pull some/Encoder --embedding"), "arrived damaged");
    assert_eq!(hub.run(&user, "model pull some/Encoder --embedding").code, 0);
    assert_eq!(user.entries("data/codegrep/models"), ["some--encoder"]);
}

#[test]
fn a_model_that_is_refused_or_has_no_weights_is_named_in_the_error() {
    let user = User::new();
    let hub = Hub::start(vec![answer("403 Forbidden", 0, ""), listing()]);
    let refused = hub.run(&user, "model pull codescout-4b");
    assert_refused(&refused, "403 Forbidden for OpenHands/CodeScout-4B");
    assert_refused(&refused, "HF_TOKEN");
    assert_refused(
        &hub.run(&user, "model export a/b --out out"),
        "a/b has no weights in safetensors",
    );
    assert_eq!(user.entries(""), ["repo"]);
}
