//! Spans, as a collector on loopback gets them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use super::rig::{Extra, Site, version};
use crate::support::codegrep;

#[test]
fn a_search_joins_the_callers_trace_and_keeps_its_query_out() {
    let collector = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", collector.local_addr().unwrap());
    let (sender, exports) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in collector.incoming().flatten().map(BufReader::new) {
            let lines = (&mut stream).lines().map(|line| line.unwrap().to_lowercase());
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.unwrap().parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            let reply = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
            stream.get_mut().write_all(reply).unwrap();
            let _ = sender.send((head[0].clone(), String::from_utf8_lossy(&body).into_owned()));
        }
    });
    let site = Site::new(Extra::default());
    let mut command = codegrep();
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint).env("no_proxy", "*");
    let mut server = site.serve_with(command);
    server.upload("a", "mine", &version(1)).ok();
    // The id's bytes spell `ZZZZ...`.
    let parent = format!("00-{}-{}-01", "5a".repeat(16), "01".repeat(8));
    server.search("a", json!({"query": "private words"})).header("traceparent", parent).send().ok();
    server.signal("TERM");
    server.process.wait().unwrap();

    let mut spans = String::new();
    while !spans.contains("POST /v1/find") {
        let (line, body) = exports.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_eq!(line, "post /v1/traces http/1.1");
        spans += &body;
    }
    assert_eq!(spans.matches(&"Z".repeat(16)).count(), 2, "{spans:?}");
    assert!(spans.contains(&codegrep::support::digest(&version(1))));
    assert!(!spans.contains("private words"));
}
