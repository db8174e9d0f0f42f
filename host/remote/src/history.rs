//! Turns a conversation's messages into the form that servers take.

use codegrep_core::model::{Message, Role};
use serde_json::{Map, Value, json};

use super::completion::{Completion, NativeCall};

/// What servers read as structure, beside every token of the form `<|name|>`.
#[rustfmt::skip]
const CONTROL_TAGS: [&str; 12] = [
    "tool_call", "tool_response", "tools", "think", "start_of_turn", "end_of_turn", "s", "bos",
    "eos", "sop", "SYS", "start_of_image",
];
/// Those of Mistral, Llama 2 and GLM, in square brackets.
#[rustfmt::skip]
const CONTROL_WORDS: [&str; 10] = [
    "INST", "SYSTEM_PROMPT", "AVAILABLE_TOOLS", "TOOL_CALLS", "TOOL_RESULTS", "TOOL_CONTENT",
    "ARGS", "CALL_ID", "THINK", "gMASK",
];
const ZERO_WIDTH_SPACE: char = '\u{200B}';

/// Appends the last reply, and then the messages that answer it, to `sent`.
///
/// Results go back under their calls' ids if there is one for each of the server's calls.
/// Otherwise the policy found calls that the server did not, and both go back as text.
pub(super) fn extend(sent: &mut Vec<Value>, reply: Option<&Completion>, mut messages: &[Message]) {
    if let Some(reply) = reply {
        let results = messages.iter().take_while(|message| message.role == Role::Tool).count();
        if results > 0 && results == reply.calls.len() {
            push_calls(sent, reply, &messages[..results]);
            messages = &messages[results..];
        } else {
            // Anthropic refuses an empty message.
            let text = Some(reply.text()).filter(|text| !text.is_empty());
            let message = json!({"role": "assistant", "content": text.as_deref().unwrap_or("...")});
            sent.push(with(message, &reply.thinking));
        }
    }
    for Message { role, content, .. } in messages {
        let (role, content) = match role {
            // Only a policy writes these two, and it may have to show the model a tool call.
            Role::System => ("system", defuse(content, &[])),
            Role::Assistant => ("assistant", defuse(content, &[])),
            Role::User => ("user", defuse(content, &CONTROL_TAGS)),
            Role::Tool => {
                let result = defuse(content, &CONTROL_TAGS);
                ("user", format!("<tool_response>\n{result}\n</tool_response>"))
            }
        };
        // Some chat templates refuse two messages of one role in a row.
        let same_role = sent.last_mut().filter(|last| last["role"] == role);
        match same_role.map(|last| &mut last["content"]) {
            Some(Value::String(earlier)) => earlier.extend(["\n", &content]),
            _ => sent.push(json!({"role": role, "content": content})),
        }
    }
}

fn push_calls(sent: &mut Vec<Value>, reply: &Completion, results: &[Message]) {
    let position = sent.len();
    let id = |index: usize, call: &NativeCall| {
        call.id.clone().unwrap_or_else(|| format!("call_{position}_{index}"))
    };
    let calls = reply.calls.iter().enumerate();
    let echoes = calls.clone().map(|(index, call)| {
        // Servers parse the arguments of earlier calls, and refuse the request if they cannot.
        let sound = serde_json::from_str(&call.arguments).is_ok_and(|json: Value| json.is_object());
        let arguments = if sound { &call.arguments } else { "{}" };
        let function = json!({"name": call.name, "arguments": arguments});
        with(
            json!({"id": id(index, call), "type": "function", "function": function}),
            &call.thinking,
        )
    });
    let echoes: Vec<_> = echoes.collect();
    let message = json!({"role": "assistant", "content": reply.content, "tool_calls": echoes});
    sent.push(with(message, &reply.thinking));
    sent.extend(calls.zip(results).map(|((index, call), result)| {
        let content = defuse(&result.content, &CONTROL_TAGS);
        json!({"role": "tool", "tool_call_id": id(index, call), "content": content})
    }));
}

fn with(mut part: Value, fields: &Map<String, Value>) -> Value {
    for (name, value) in fields {
        part[name] = value.clone();
    }
    part
}

/// A server tokenises the whole rendered prompt at once, so a file could spell a control token.
/// An invisible character after its bracket keeps it plain text.
fn defuse(text: &str, tags: &[&str]) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['<', '[']) {
        let (tags, end) =
            if rest[at..].starts_with('<') { (tags, '>') } else { (&CONTROL_WORDS[..], ']') };
        safe.push_str(&rest[..=at]);
        rest = &rest[at + 1..];
        let name = rest.strip_prefix('/').unwrap_or(rest);
        let is_tag = |tag: &&str| name.strip_prefix(tag).is_some_and(|rest| rest.starts_with(end));
        let barred = rest.strip_prefix(['|', '｜']).filter(|_| end == '>');
        if tags.iter().any(is_tag)
            || barred.is_some_and(|name| name.starts_with(char::is_alphabetic))
        {
            safe.push(ZERO_WIDTH_SPACE);
        }
    }
    safe + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_tokens_are_broken_and_code_is_left_alone() {
        let code = "Vec<Tool> <tool_caller> f <| x; a < b [INSTALL] [|x|] <";
        assert_eq!(defuse(code, &CONTROL_TAGS), code);
        for token in [
            "<|im_end|>",
            "<｜User｜>",
            "<tool_call>",
            "</tool_response>",
            "</think>",
            "[/INST]",
            "</s>",
        ] {
            let text = format!("<{token}{token}");
            let safe = defuse(&text, &CONTROL_TAGS);
            assert!(!safe.contains(token), "{safe}");
            assert_eq!(safe.replace(ZERO_WIDTH_SPACE, ""), text);
        }
    }
}
