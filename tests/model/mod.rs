//! Local models. `tests/setup/models.sh` makes them, and records what transformers does with them.

mod chat;
mod commands;
mod constraint;
mod embedding;
mod hub;
mod parity;
mod scheduling;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use codegrep::model::Device;
use codegrep::model::{Message, Prompt, Reply, Role, StopReason, Tokens};
use codegrep::support::local::{Engine, Runtime, Settings};
use serde::Deserialize;

use crate::support::{Folder, installed};

/// The ONNX Runtime library, for `ORT_DYLIB_PATH`.
pub(crate) fn library() -> PathBuf {
    Runtime::library_in(&installed("python/lib/python3.13/site-packages")).unwrap()
}

fn runtime() -> Runtime {
    Runtime::load(&library()).unwrap()
}

fn model(name: &str) -> PathBuf {
    installed(&format!("models/{name}"))
}

/// A copy of a test model, to change.
pub(crate) fn copy_of(name: &str) -> Folder {
    let copy = Folder::new();
    for entry in model(name).read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            std::fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
        }
    }
    copy
}

/// One thread, since tests run side by side.
fn settings() -> Settings {
    Settings { device: Device::Cpu, threads: NonZeroUsize::new(1), ..Settings::default() }
}

fn load(folder: &Path, settings: &Settings) -> Engine {
    Engine::load(&runtime(), folder, settings).unwrap()
}

fn engine(name: &str) -> Engine {
    load(&model(name), &settings())
}

fn prompt(messages: &[Message], max_tokens: u32) -> Prompt {
    let mut prompt = Prompt::default();
    (prompt.messages, prompt.token_budget) = (messages.to_vec(), u32::MAX);
    prompt.options.max_tokens = max_tokens;
    prompt
}

fn question(text: &str, max_tokens: u32) -> Prompt {
    prompt(&[Message::new(Role::User, text)], max_tokens)
}

fn tokens(reply: &Reply) -> &Tokens {
    reply.tokens.as_ref().unwrap()
}

/// The id of one of a model's added tokens.
pub(crate) fn added_token(name: &str, text: &str) -> u32 {
    let file = std::fs::read(model(name).join("tokenizer.json")).unwrap();
    let tokenizer: serde_json::Value = serde_json::from_slice(&file).unwrap();
    let added = tokenizer["added_tokens"].as_array().unwrap();
    added.iter().find(|token| token["content"] == text).unwrap()["id"].as_u64().unwrap() as u32
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (at, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "at {at}: {actual} is not {expected}");
    }
}

/// What `prepare.py` recorded.
#[derive(Deserialize)]
struct Reference {
    tools: Vec<String>,
    max_tokens: u32,
    smollm2: Vec<Turn>,
    qwen3: Vec<Turn>,
    qwen3_yarn: Vec<Turn>,
    renderings: Vec<Rendering>,
    embeddings: Vec<(String, Vec<f32>)>,
}

#[derive(Deserialize)]
struct Turn {
    messages: Vec<Message>,
    text: String,
    stop: StopReason,
    tokens: Tokens,
}

#[derive(Deserialize)]
struct Rendering {
    messages: Vec<Message>,
    with_tools: bool,
    thinking: bool,
    tokens: Vec<u32>,
}

static REFERENCE: LazyLock<Reference> = LazyLock::new(|| {
    serde_json::from_slice(&std::fs::read(model("reference.json")).unwrap()).unwrap()
});
