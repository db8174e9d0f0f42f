//! A loopback server that follows a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use codegrep::CallError;
use codegrep::model::Server;
use codegrep::model::{Conversation, LanguageModel, Message, Prompt, Reply, Role};
use serde_json::{Value, json};

pub(crate) enum Response {
    Http {
        status: u16,
        header: Option<String>,
        body: String,
    },
    /// Closes the connection after these bytes.
    Drop(&'static str),
    /// Sends a byte a second until the client hangs up.
    Trickle,
}

impl Response {
    pub(crate) fn json(status: u16, body: Value) -> Self {
        Response::Http { status, header: None, body: body.to_string() }
    }

    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({"error": {"message": message}}))
    }

    pub(crate) fn with_header(status: u16, header: impl Into<String>) -> Self {
        Response::Http { status, header: Some(header.into()), body: String::new() }
    }

    pub(crate) fn message(message: Value, finish_reason: &str) -> Self {
        Self::json(200, json!({"choices": [{"message": message, "finish_reason": finish_reason}]}))
    }

    pub(crate) fn text(content: &str) -> Self {
        Self::message(json!({"content": content}), "stop")
    }

    /// Native tool calls, each a name and its arguments, with the ids `id0`, `id1` and so on.
    pub(crate) fn calls(calls: &[(&str, &str)]) -> Self {
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            json!({"id": format!("id{index}"), "function": {"name": name, "arguments": arguments}})
        });
        Self::message(
            json!({"content": null, "tool_calls": calls.collect::<Vec<_>>()}),
            "tool_calls",
        )
    }

    /// A reply of 10 tokens to a conversation of `prompt_tokens`.
    pub(crate) fn counting(prompt_tokens: u32) -> Self {
        let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": 10});
        Self::json(200, json!({"choices": [{"message": {"content": "ok"}}], "usage": usage}))
    }
}

pub(crate) struct Received {
    /// The request line and the headers.
    pub(crate) head: String,
    pub(crate) body: Value,
    pub(crate) at: Instant,
}

/// Lists the models `first` and `second`, and gives every other request the next response.
pub(crate) struct Scripted {
    pub(crate) url: String,
    received: Receiver<Received>,
}

impl Scripted {
    pub(crate) fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let (listener, url) = listen();
        let mut responses = responses.into_iter().collect::<Vec<_>>().into_iter();
        let (sender, received) = mpsc::channel();
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let request = receive(&stream);
                let response = if request.head.starts_with("GET /v1/models") {
                    Response::json(200, json!({"data": [{"id": "first"}, {"id": "second"}]}))
                } else {
                    let _ = sender.send(request);
                    responses.next().unwrap_or_else(|| Response::error(418, "the script has ended"))
                };
                // A client may hang up at any time.
                let _ = respond(&mut stream, response);
            }
        });
        Self { url, received }
    }

    pub(crate) fn client(&self) -> Server {
        Server::new(&self.url, None).unwrap()
    }

    /// The scripted requests since this was last called.
    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.try_iter().collect()
    }

    pub(super) fn converse(&self) -> Box<dyn Conversation> {
        self.client().start(Vec::new())
    }

    pub(super) async fn ask(&self) -> Result<Reply, CallError> {
        self.converse().generate(prompt(&[(Role::User, "Hello")])).await
    }
}

pub(super) fn prompt(messages: &[(Role, &str)]) -> Prompt {
    let messages = messages.iter().map(|&(role, text)| Message::new(role, text));
    let mut prompt = Prompt::default();
    (prompt.messages, prompt.token_budget) = (messages.collect(), 100_000);
    prompt
}

/// Starts a server that answers any number of requests at once, and gives its URL.
pub(crate) fn serve(answer: impl Fn(Received) -> Response + Send + Sync + 'static) -> String {
    let (listener, url) = listen();
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let answer = answer.clone();
            thread::spawn(move || {
                let response = answer(receive(&stream));
                respond(&mut stream, response)
            });
        }
    });
    url
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    (listener, url)
}

fn receive(stream: &TcpStream) -> Received {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n");
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    Received { head, body, at: Instant::now() }
}

fn respond(stream: &mut TcpStream, response: Response) -> std::io::Result<()> {
    match response {
        Response::Http { status, header, body } => {
            let header = header.map(|header| header + "\r\n").unwrap_or_default();
            let length = body.len();
            let head = format!("HTTP/1.1 {status} X\r\n{header}Content-Length: {length}\r\n");
            stream.write_all(format!("{head}Connection: close\r\n\r\n{body}").as_bytes())
        }
        Response::Drop(bytes) => stream.write_all(bytes.as_bytes()),
        Response::Trickle => {
            stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")?;
            loop {
                stream.write_all(b" ")?;
                thread::sleep(Duration::from_secs(1));
            }
        }
    }
}
