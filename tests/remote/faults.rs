//! Servers that are busy, broken, slow or forgetful.

use std::time::Duration;

use codegrep::CallErrorKind;
use codegrep::model::{LanguageModel, Role};
use serde_json::json;

use super::server::{Response, Scripted, prompt};

#[tokio::test]
async fn a_500_and_dropped_connections_are_retried() {
    let half = Response::Drop("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"choi");
    let faults = [Response::error(500, "oops"), Response::Drop(""), half];
    let server = Scripted::start(faults.into_iter().chain([Response::text("at last")]));
    assert_eq!(server.ask().await.unwrap().text, "at last");
    let received = server.received();
    assert!(received.iter().all(|request| request.body == received[0].body));
}

#[tokio::test]
async fn retries_are_bounded() {
    let server = Scripted::start([(); 5].map(|()| Response::error(503, "loading weights")));
    let error = server.ask().await.unwrap_err().message;
    assert!(error.contains("503") && error.contains("loading weights"), "{error}");
    assert_eq!(server.received().len(), 4);
}

#[tokio::test]
async fn retry_after_is_honoured() {
    let server =
        Scripted::start([Response::with_header(429, "Retry-After: 2"), Response::text("a")]);
    server.ask().await.unwrap();
    let received = server.received();
    assert!(received[1].at - received[0].at >= Duration::from_secs(2));

    let server = Scripted::start([Response::with_header(429, "Retry-After: 3600")]);
    let error = server.ask().await.unwrap_err().message;
    assert!(error.contains("429") && error.contains("3600 s"), "{error}");
}

#[tokio::test]
async fn a_lasting_fault_is_named_and_not_retried() {
    let raw = |body: String| Response::Http { status: 200, header: None, body };
    for (response, expected) in [
        (Response::error(400, "needs --enable-auto-tool-choice"), "--enable-auto-tool-choice"),
        (Response::error(401, "who are you"), "CODEGREP_API_KEY"),
        (Response::json(404, json!({"detail": "no such route"})), "no such route"),
        (Response::json(200, json!({"error": {"code": 402, "message": "no credit"}})), "no credit"),
        (Response::json(200, json!({"choices": []})), "no `choices[0].message`"),
        (Response::message(json!({"content": "ha"}), "abort"), "gave up on a reply"),
        (raw("<html>".to_owned()), "other than JSON"),
        (raw(" ".repeat(9 << 20)), "more than 8 MiB"),
    ] {
        let server = Scripted::start([response]);
        let error = server.ask().await.unwrap_err();
        assert!(error.message.contains(expected) && error.message.contains(&server.url), "{error}");
        assert_eq!((error.kind, server.received().len()), (CallErrorKind::Other, 1));
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Scripted::start([Response::text("thanks for the code")]);
    let location = format!("Location: {}/chat/completions", elsewhere.url);
    let error = Scripted::start([Response::with_header(307, location)]).ask().await.unwrap_err();
    assert!(error.message.contains("redirects are not followed"), "{error}");
    assert!(elsewhere.received().is_empty());
}

#[tokio::test]
async fn a_byte_a_second_times_out_and_frees_the_connection() {
    let server = Scripted::start([Response::Trickle, Response::text("next")]);
    let mut conversation = server.client().with_timeout(Duration::from_secs(2)).start(Vec::new());
    let error = conversation.generate(prompt(&[(Role::User, "Go")])).await.unwrap_err();
    assert!(error.message.contains("within 2s"), "{error}");
    // The server takes one connection at a time, so it answers only once the first is closed.
    assert_eq!(server.ask().await.unwrap().text, "next");
}

#[tokio::test]
async fn an_overflow_is_over_budget_and_leaves_the_conversation_as_it_was() {
    for wording in [
        "This model's maximum context length is 4096 tokens.",
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
        "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).",
    ] {
        let server = Scripted::start([Response::error(400, wording), Response::text("a")]);
        let mut conversation = server.converse();
        let error = conversation.generate(prompt(&[(Role::User, "long")])).await.unwrap_err();
        assert_eq!(error.kind, CallErrorKind::OverBudget);
        conversation.generate(prompt(&[(Role::User, "short")])).await.unwrap();
        let messages = server.received().remove(1).body["messages"].take();
        assert_eq!(messages, json!([{"role": "user", "content": "short"}]));
    }
}

#[tokio::test]
async fn silently_dropped_context_is_an_error_that_names_the_setting() {
    // The counts for two turns, and the words of the second.
    for (counts, words) in [([1500, 2048], 3000), ([2048, 2048], 400), ([1500, 90], 10)] {
        let server = Scripted::start(counts.map(Response::counting));
        let mut conversation = server.converse();
        conversation.generate(prompt(&[(Role::User, &"word ".repeat(1000))])).await.unwrap();
        let second = prompt(&[(Role::User, &"word ".repeat(words))]);
        let error = conversation.generate(second).await.unwrap_err().message;
        assert!(error.contains("dropped") && error.contains("num_ctx"), "{error}");
    }
    let server = Scripted::start([Response::counting(2048)]);
    let first = server.converse().generate(prompt(&[(Role::User, &"word ".repeat(5000))])).await;
    assert!(first.unwrap_err().message.contains("read 2048 tokens of at least 5000"));
}

#[tokio::test]
async fn thinking_that_a_template_takes_out_of_earlier_replies_is_not_dropped_context() {
    let turn = |prompt_tokens: u32| {
        let usage = json!({"prompt_tokens": prompt_tokens, "completion_tokens": 900});
        Response::json(200, json!({"choices": [{"message": {"content": "ok"}}], "usage": usage}))
    };
    // The third prompt lacks the thinking of both replies.
    let server = Scripted::start([1000, 2000, 1200].map(turn));
    let mut conversation = server.converse();
    for _ in 0..3 {
        let reply = conversation.generate(prompt(&[(Role::User, &"word ".repeat(80))])).await;
        assert!(reply.unwrap().prompt_tokens >= 100);
    }
}
