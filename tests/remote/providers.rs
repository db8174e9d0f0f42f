//! Whole searches against loopback servers that hold a request to each provider's rules. The rules
//! and the wording of refusals are from the providers' documents, SDKs and users' reports.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::server::{Received, Response, Scripted, serve};
use crate::agents::rig::{ISSUE, answer_of, repository};
use crate::support::{Finished, codegrep};

const KEY_VARIABLES: [&str; 6] = [
    "ANTHROPIC_API_KEY",
    "CODEGREP_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
];
const OPENAI_FIELDS: [&str; 12] = [
    "model",
    "messages",
    "stream",
    "tools",
    "parallel_tool_calls",
    "response_format",
    "reasoning_effort",
    "max_tokens",
    "max_completion_tokens",
    "temperature",
    "top_p",
    "seed",
];

/// The refusal of a request, if it breaks a rule.
type Rules = fn(&Value) -> Option<Response>;

struct Provider {
    name: &'static str,
    url_variable: &'static str,
    /// What the variable holds after the address, and what the provider's base path is.
    paths: [&'static str; 2],
    rules: Rules,
    /// What it adds to a message with a call, and to the call.
    thinking: [Value; 2],
}

impl Provider {
    /// Searches by its name and by its URL, greedily and with sampling, with thinking and without.
    fn assert_serves(&self) {
        let sampling = "--set=temperature=0.7 --set=top-p=0.8 --set=top-k=20";
        for is_named in [true, false] {
            for flags in ["", sampling, "--set=thinking=on"] {
                let (finished, heads) = self.search(is_named, flags);
                let answer = finished.json();
                assert_eq!(
                    [&answer["status"], &answer["warnings"]],
                    [&json!("found"), &json!(null)]
                );
                let owner = if is_named { self.name } else { "codegrep" };
                for head in heads {
                    assert!(head.starts_with(&format!("POST {}/chat/completions ", self.paths[1])));
                    assert!(head.contains(&format!("Bearer {}_API_KEY!", owner.to_uppercase())));
                    assert_eq!(head.matches("_API_KEY!").count(), 1, "{head}");
                }
            }
        }
    }

    fn search(&self, is_named: bool, flags: &str) -> (Finished, Vec<String>) {
        let (rules, [of_message, of_call]) = (self.rules, self.thinking.clone());
        let heads = Arc::new(Mutex::new(Vec::new()));
        let seen = heads.clone();
        let url = serve(move |Received { head, body, .. }| {
            seen.lock().unwrap().push(head);
            assert_eq!(body["model"], "vendor/model:tag");
            rules(&body).unwrap_or_else(|| match replies(&body).next() {
                Some(_) => Response::text(&answer_of(&["src/parser.py"])),
                None => Response::message(read_call(&of_message, &of_call), "tool_calls"),
            })
        });
        let address = url.trim_end_matches("/v1");
        let (repository, mut command) = (repository(), codegrep());
        command.args(["find", ISSUE, "--policy=codegrep", "--json"]).args(flags.split_whitespace());
        command.envs(KEY_VARIABLES.map(|name| (name, format!("{name}!"))));
        command.env(self.url_variable, format!("{address}{}", self.paths[0]));
        match is_named {
            true => command.arg(format!("--model={}:vendor/model:tag", self.name)),
            false => command
                .args(["--model", &format!("{address}{}", self.paths[1])])
                .arg("--model-name=vendor/model:tag"),
        };
        let finished = command.current_dir(repository.path()).output().unwrap().into();
        (finished, heads.lock().unwrap().clone())
    }
}

fn read_call(of_message: &Value, of_call: &Value) -> Value {
    let (mut message, mut call) = (of_message.clone(), of_call.clone());
    call["id"] = json!("call-1");
    call["function"] = json!({"name": "read", "arguments": r#"{"path": "src/parser.py"}"#});
    message["tool_calls"] = json!([call]);
    message
}

fn replies(body: &Value) -> impl Iterator<Item = &Value> {
    body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant")
}

fn has(body: &Value, field: &str) -> bool {
    body.get(field).is_some()
}

fn unknown_field(body: &Value) -> Option<&String> {
    body.as_object().unwrap().keys().find(|field| !OPENAI_FIELDS.contains(&field.as_str()))
}

fn first_broken<const N: usize>(rules: [(bool, &str); N]) -> Option<&str> {
    rules.into_iter().find_map(|(is_broken, message)| is_broken.then_some(message))
}

fn openai(rules: Rules) -> Provider {
    let thinking = [json!({}), json!({})];
    Provider { name: "openai", url_variable: "OPENAI_BASE_URL", paths: ["/v1"; 2], rules, thinking }
}

fn anthropic(rules: Rules) -> Provider {
    let (name, url_variable) = ("anthropic", "ANTHROPIC_BASE_URL");
    Provider { name, url_variable, paths: ["", "/v1"], ..openai(rules) }
}

#[test]
fn openai_serves_a_model_that_must_reason() {
    openai(|body| {
        let unknown = unknown_field(body).map(|field| format!("Unknown parameter: '{field}'."));
        let broken = first_broken([
            (
                has(body, "max_tokens"),
                "Unsupported parameter: 'max_tokens' is not supported with this model. \
                 Use 'max_completion_tokens' instead.",
            ),
            (
                has(body, "temperature"),
                "Unsupported value: 'temperature' does not support 0 with this model.",
            ),
            (
                has(body, "top_p"),
                "Unsupported parameter: 'top_p' is not supported with this model.",
            ),
            (
                body["reasoning_effort"] == "none",
                "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
            ),
        ]);
        // Its reasoning counts against the limit.
        let has_no_room =
            has(body, "reasoning_effort") && body["max_completion_tokens"].as_u64() < Some(2000);
        let refusal = unknown.as_deref().or(broken).map(|message| Response::error(400, message));
        refusal.or_else(|| has_no_room.then(|| Response::message(json!({"content": ""}), "length")))
    })
    .assert_serves();
}

#[test]
fn openai_serves_a_model_that_cannot_reason() {
    openai(|body| {
        let effort = has(body, "reasoning_effort").then_some("reasoning_effort");
        let field = unknown_field(body).map(String::as_str).or(effort)?;
        Some(Response::error(400, &format!("Unrecognized request argument supplied: {field}")))
    })
    .assert_serves();
}

#[test]
fn anthropic_keeps_the_temperature_of_a_model_that_takes_only_one_of_two() {
    anthropic(|body| {
        assert!(has(body, "temperature"));
        let message = "`temperature` and `top_p` cannot both be specified for this model.";
        has(body, "top_p").then(|| Response::error(400, message))
    })
    .assert_serves();
}

#[test]
fn anthropic_serves_a_model_that_takes_no_sampling() {
    anthropic(|body| {
        let field = ["temperature", "top_p", "top_k"].into_iter().find(|field| has(body, field))?;
        Some(Response::error(400, &format!("`{field}` is deprecated for this model.")))
    })
    .assert_serves();
}

#[test]
fn gemini_gets_its_thought_signatures_back() {
    let rules: Rules = |body| {
        let unknown =
            unknown_field(body).map(String::as_str).or(has(body, "seed").then_some("seed"));
        let unknown = unknown.map(|field| format!("Unknown name \"{field}\": Cannot find field."));
        let signature = "/tool_calls/0/extra_content/google/thought_signature";
        let broken = first_broken([
            (
                body["reasoning_effort"] == "none",
                "Budget 0 is invalid. This model only works in thinking mode.",
            ),
            (
                has(body, "tools") && has(body, "response_format"),
                "Function calling with a response mime type: 'application/json' is unsupported",
            ),
            (
                replies(body).any(|reply| reply.pointer(signature) != Some(&json!("c2lnbmVk"))),
                "Function call is missing a thought_signature in functionCall parts.",
            ),
        ]);
        let error = json!({"code": 400, "message": unknown.as_deref().or(broken)?});
        Some(Response::json(400, json!([{"error": error}])))
    };
    let signed = json!({"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}});
    let (url_variable, paths) = ("GOOGLE_GEMINI_BASE_URL", ["", "/v1beta/openai"]);
    Provider { name: "gemini", url_variable, paths, rules, thinking: [json!({}), signed] }
        .assert_serves();
}

#[test]
fn openrouter_serves_a_model_whose_reasoning_is_mandatory() {
    let rules: Rules = |body| {
        if body["reasoning_effort"] == "none" {
            let message = "Reasoning is mandatory for this endpoint and cannot be disabled.";
            return Some(Response::error(400, message));
        }
        let raw = first_broken([
            (has(body, "top_p"), "top_p is not supported"),
            (
                replies(body).any(|reply| reply["reasoning_details"][0]["data"] != "c2lnbmVk"),
                "Gemini models require OpenRouter reasoning details to be preserved",
            ),
        ])?;
        let error =
            json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}});
        Some(Response::json(200, json!({"error": error})))
    };
    let details =
        json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": "c2lnbmVk"}]});
    let (url_variable, paths) = ("OPENROUTER_BASE_URL", ["/api/v1"; 2]);
    Provider { name: "openrouter", url_variable, paths, rules, thinking: [details, json!({})] }
        .assert_serves();
}

#[test]
fn deepseek_gets_its_reasoning_back() {
    let rules: Rules = |body| {
        let broken = first_broken([
            (has(body, "response_format"), "This response_format type is unavailable now"),
            (
                replies(body).any(|reply| reply["reasoning_content"] != "Hm."),
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            ),
        ]);
        Some(Response::error(400, broken?))
    };
    let thinking = [json!({"reasoning_content": "Hm."}), json!({})];
    Provider { name: "deepseek", url_variable: "DEEPSEEK_BASE_URL", thinking, ..openai(rules) }
        .assert_serves();
}

#[tokio::test]
async fn a_passing_error_under_status_200_is_retried_and_a_lasting_one_quotes_its_provider() {
    let failed = |code: u16| {
        let metadata = json!({"raw": {"detail": "the region is closed"}});
        json!({"error": {"code": code, "message": "Provider returned error", "metadata": metadata}})
    };
    let midway = json!({"choices": [failed(502)]});
    let bodies = [failed(429), midway, json!({"error": "upstream"}), failed(403)];
    let server = Scripted::start(bodies.map(|body| Response::json(200, body)));
    let error = server.ask().await.unwrap_err().message;
    assert!(error.contains("403") && error.contains("the region is closed"), "{error}");
    assert_eq!(server.received().len(), 4);
}

#[test]
fn a_wrong_provider_or_a_missing_key_or_model_is_named_before_anything_is_sent() {
    let server = Scripted::start([]);
    for (model, cause) in [
        ("openai:gpt", "openai needs a key in OPENAI_API_KEY"),
        ("openai:", "name a model"),
        ("opnai:gpt", "with anthropic, deepseek, gemini"),
    ] {
        let (repository, mut command) = (repository(), codegrep());
        command.args(["find", ISSUE, "--model", model]).current_dir(repository.path());
        command.env("OPENAI_BASE_URL", &server.url).env("OPENAI_API_KEY", " ");
        let finished = Finished::from(command.env("CODEGREP_API_KEY", "other").output().unwrap());
        assert!(finished.code == 2 && finished.stderr.contains(cause), "{finished:?}");
    }
    assert!(server.received().is_empty());
}
