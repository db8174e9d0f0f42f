//! Constrained decoding makes even a random model well-formed.

use codegrep::CallErrorKind;
use codegrep::model::{Constraint, LanguageModel, Prompt, Reply, StopReason};
use codegrep::support::local::Engine;
use serde_json::{Value, json};

use super::{added_token, engine, question, tokens};

fn constrained(tag: &str, schema: &str, max_blocks: u32, seed: u64) -> Prompt {
    let mut asked = question("Search for the parser.", 600);
    asked.seed = seed;
    asked.options.temperature = 1.0;
    asked.options.thinking = true;
    asked.options.constraint = Some(Constraint::new(tag, schema, max_blocks));
    asked
}

/// A reply, which is checked to be 1 to 3 blocks that fit the schema.
async fn well_formed(engine: &Engine, tag: &str, seed: u64) -> Reply {
    let schema = json!({
        "type": "object",
        "properties": {
            "name": {"enum": ["grep", "<|im_end|>"]},
            "pattern": {"type": "string", "maxLength": 8},
            "limit": {"type": "integer", "minimum": 1, "maximum": 50},
        },
        "required": ["name", "pattern", "limit"],
        "additionalProperties": false,
    });
    let asked = constrained(tag, &schema.to_string(), 3, seed);
    let reply = engine.start(Vec::new()).generate(asked).await.unwrap();
    assert_eq!(reply.stop, StopReason::End, "{}", reply.text);
    let lines: Vec<&str> = reply.text.split('\n').collect();
    assert!([3, 6, 9].contains(&lines.len()), "{}", reply.text);
    for block in lines.chunks(3) {
        assert_eq!([block[0], block[2]], [format!("<{tag}>"), format!("</{tag}>")]);
        let call: Value = serde_json::from_str(block[1]).unwrap();
        assert!(block[1].starts_with(&format!(r#"{{"name": {}, "pattern": ""#, call["name"])));
        assert!(call["name"] == "grep" || call["name"] == "<|im_end|>");
        assert!(call["pattern"].as_str().unwrap().chars().count() <= 8);
        assert!((1..=50).contains(&call["limit"].as_u64().unwrap()));
    }
    reply
}

#[tokio::test]
async fn tags_are_added_tokens_where_the_model_has_them_and_text_elsewhere() {
    let qwen3 = engine("qwen3");
    let mut lengths = Vec::new();
    for seed in 0..12 {
        let reply = well_formed(&qwen3, "tool_call", seed).await;
        assert_eq!(tokens(&reply).completion[0], added_token("qwen3", "<tool_call>"));
        lengths.push(reply.text.lines().count() / 3);
        well_formed(&qwen3, "answer", seed).await;
    }
    assert!(lengths.contains(&1) && lengths.contains(&3), "{lengths:?}");
    well_formed(&engine("smollm2"), "tool_call", 0).await;
}

#[tokio::test]
async fn an_unusable_constraint_is_an_error_and_the_conversation_goes_on() {
    let mut conversation = engine("qwen3").start(Vec::new());
    for (schema, max_blocks, cause) in [
        ("{", 1, "not JSON"),
        ("[]", 1, "not a JSON object"),
        ("{}", 0, "at least one block"),
        (r#"{"type": "colour"}"#, 1, "colour"),
        (r#"{"$ref": "other.json"}"#, 1, "other.json"),
    ] {
        let error =
            conversation.generate(constrained("a", schema, max_blocks, 0)).await.unwrap_err();
        assert!(error.kind == CallErrorKind::Invalid && error.message.contains(cause), "{error:?}");
    }
    for max_blocks in [1, u32::MAX] {
        let reply =
            conversation.generate(constrained("a\"\\", r#"{"const": 1}"#, max_blocks, 0)).await;
        assert!(reply.unwrap().text.starts_with("<a\"\\>\n1\n</a\"\\>"));
    }
}
