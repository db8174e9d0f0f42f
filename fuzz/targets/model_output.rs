//! A model's reply: its tool calls, and the answers of the `codegrep` and `codescout` policies.

#![no_main]

#[path = "../../guest/libraries/agent/src/codegrep/claims.rs"]
mod claims;
#[path = "../../guest/policies/codescout/src/finish.rs"]
mod finish;
#[path = "../../guest/libraries/agent/src/json.rs"]
mod json;
#[path = "../../guest/libraries/agent/src/codegrep/ranges.rs"]
mod ranges;
#[path = "../../guest/libraries/agent/src/reply.rs"]
mod reply;
#[path = "../../guest/libraries/agent/src/schema.rs"]
mod schema;

use agent::{Constraint, Location, Repository};
use serde_json::json;

use crate::reply::{Arguments, Reply};

const CALL: &str = r#"<tool_call>{"name": "last", "arguments": {}}</tool_call>"#;
const ANSWER: &str = r#"<answer>{"files": ["last.py"]}</answer>"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for cut_off in [false, true] {
        let reply = Reply::parse(text, cut_off);
        claims::read(&reply);
        finish::read(&agent::Reply::parse(text, cut_off));
        for span in reply.objects().flat_map(|object| ranges::spans(&object)) {
            assert!(span.start >= 1 && span.end >= 1);
        }
        reply.calls().for_each(|call| drop(ranges::bounds(&call.arguments)));
    }

    // Any text survives as an argument.
    let call = json!({"name": "grep", "arguments": {"pattern": text}});
    let reply = Reply::parse(&format!("<tool_call>{call}</tool_call>"), false);
    let [Ok(call)] = &reply.calls[..] else { panic!("{:?}", reply.calls) };
    assert_eq!(call.arguments.value(&["pattern"]).map_or(Some(""), |it| it.as_str()), Some(text));

    // Only open thinking, or more calls than are ever run, may hide what follows.
    if !text.contains("<think>") && Reply::parse(text, false).calls.len() < 100 {
        let reply = Reply::parse(&format!("{text}\n{CALL}"), false);
        assert_eq!(reply.calls().last().map(|call| call.name.as_str()), Some("last"));
        let answer = |text: &str| claims::read(&Reply::parse(text, false));
        assert_eq!(answer(&format!("{text}\n{ANSWER}")), answer(ANSWER));
    }
});
