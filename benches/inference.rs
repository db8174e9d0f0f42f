//! The engine's speed on a CPU: against onnxruntime-genai, and against itself without its cache
//! and without batching. Each ratio is the median over rounds in which its two sides take turns.
//!
//!     tests/setup/models.sh
//!     cargo bench -p codegrep-local --bench inference [-- MODEL_DIR...]

use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use codegrep_core::model::{Constraint, Device, LanguageModel, Message, Prompt};
use codegrep_local::{Engine, Runtime, Sequence, Settings};
use futures::executor::block_on;
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;
const EPISODE_ROUNDS: usize = 3;
const PROMPT_TOKENS: usize = 1024;
const DECODE_TOKENS: usize = 64;
/// An issue with its tools, then three turns of results.
const TURN_TOKENS: [usize; 4] = [1024, 512, 512, 512];
const REPLY_TOKENS: usize = 32;
const CONCURRENT: usize = 4;
const CONCURRENT_PROMPT_TOKENS: usize = 256;
/// Three turns of the `codegrep` agent and a choice of `cascade`, with model-written replies.
const TURNS: &str = include_str!("turns.jsonl");

fn main() -> Result<()> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let tools = checkout.join("target/tools");
    let library = Runtime::library_in(&tools.join("python/lib/python3.13/site-packages"));
    let runtime = Runtime::load(&library.ok_or("run tests/setup/models.sh first")?)?;
    let named = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let mut models: Vec<PathBuf> = named.map(|folder| checkout.join(folder)).collect();
    if models.is_empty() {
        models.push(tools.join("models/smollm2"));
    }
    let threads = std::thread::available_parallelism()?;
    let drafted = Settings { device: Device::Cpu, threads: Some(threads), ..Settings::default() };
    // The filler repeats itself, which no real text does so well.
    let settings = Settings { drafts: false, ..drafted };
    for model in models {
        println!("{}, {threads} threads", model.display());
        let mut bench = Bench { engine: Engine::load(&runtime, &model, &settings)?, tenants: 0 };
        let mut peer = Peer::start(&checkout, &model, threads)?;
        copying(&Engine::load(&runtime, &model, &drafted)?, &mut peer)?;
        bench.against_peer(&mut peer)?;
        drop(peer);
        bench.episode()?;
        bench.concurrency()?;
    }
    Ok(())
}

struct Bench {
    engine: Engine,
    tenants: usize,
}

/// Seconds to the first token, seconds for the rest, and the tokens.
type Timing = (f64, f64, Vec<u32>);

impl Bench {
    /// A conversation that can reuse nothing.
    fn fresh(&mut self) -> Sequence {
        self.tenants += 1;
        self.engine.for_tenant(&self.tenants.to_string()).sequence()
    }

    fn generate(&mut self, prompt: &[u32], count: usize) -> Result<Timing> {
        let mut sequence = self.fresh();
        let (prefill, mut tokens) = timed(|| Ok(block_on(sequence.complete(prompt, 1))?.tokens))?;
        let longer = [prompt, &tokens].concat();
        let (decode, rest) = timed(|| Ok(block_on(sequence.complete(&longer, count))?.tokens))?;
        tokens.extend(rest);
        Ok((prefill, decode, tokens))
    }

    fn against_peer(&mut self, peer: &mut Peer) -> Result<()> {
        let prompt = filler(0, PROMPT_TOKENS);
        let (.., ours) = self.generate(&prompt, DECODE_TOKENS)?;
        let (.., theirs) = peer.generate(&prompt, DECODE_TOKENS)?;
        let same = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
        println!("  the first {same} of {} tokens equal onnxruntime-genai's", ours.len());

        let (mut prefill, mut decode) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let ours = self.generate(&prompt, DECODE_TOKENS)?;
            let theirs = peer.generate(&prompt, DECODE_TOKENS)?;
            prefill.push([ours.0, theirs.0].map(|seconds| PROMPT_TOKENS as f64 / seconds));
            decode.push([ours.1, theirs.1].map(|seconds| DECODE_TOKENS as f64 / seconds));
        }
        report("prefill, to onnxruntime-genai", "tokens/s", &prefill);
        report("decode, to onnxruntime-genai", "tokens/s", &decode);
        Ok(())
    }

    fn episode(&mut self) -> Result<()> {
        let mut run = |cached: bool| {
            timed(|| {
                let (mut sequence, mut tokens) = (self.fresh(), Vec::new());
                for (turn, added) in TURN_TOKENS.into_iter().enumerate() {
                    if !cached {
                        sequence = self.fresh();
                    }
                    tokens.extend(filler(turn, added));
                    tokens.extend(block_on(sequence.complete(&tokens, REPLY_TOKENS))?.tokens);
                }
                Ok(())
            })
        };
        let rounds = (0..EPISODE_ROUNDS).map(|_| Ok([run(false)?.0, run(true)?.0]));
        report("4 turns, afresh to cached", "s", &rounds.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn concurrency(&mut self) -> Result<()> {
        let mut requests: Vec<_> = (0..CONCURRENT)
            .map(|number| (self.fresh(), filler(number, CONCURRENT_PROMPT_TOKENS)))
            .collect();
        let mut speed = |count: usize| -> Result<f64> {
            let all = requests.iter_mut().take(count);
            let all = all.map(|(sequence, prompt)| sequence.complete(prompt, DECODE_TOKENS));
            let (seconds, _) = timed(|| Ok(block_on(try_join_all(all))?))?;
            Ok((count * DECODE_TOKENS) as f64 / seconds)
        };
        // This leaves the prompts cached, so that the rounds only decode.
        speed(CONCURRENT)?;
        let rounds = (0..ROUNDS).map(|_| Ok([speed(CONCURRENT)?, speed(1)?]));
        report("decode, 4 requests to 1", "tokens/s", &rounds.collect::<Result<Vec<_>>>()?);
        Ok(())
    }
}

/// A constraint holds the model to each reply, so that a tiny one copies as a good one would. The
/// peer's speed does not depend on what it writes.
fn copying(engine: &Engine, peer: &mut Peer) -> Result<()> {
    #[derive(Deserialize)]
    struct Turn {
        tools: Vec<String>,
        messages: Vec<Message>,
        tag: String,
        reply: Value,
    }
    let tokio = tokio::runtime::Builder::new_current_thread().build()?;
    let mut rounds = vec![[0.0; 2]; ROUNDS];
    for line in TURNS.lines() {
        let Turn { tools, messages, tag, reply } = serde_json::from_str(line)?;
        let mut prompt = Prompt::default();
        (prompt.messages, prompt.token_budget) = (messages, u32::MAX);
        prompt.options.constraint =
            Some(Constraint::new(tag, json!({"const": reply}).to_string(), 1));
        let reply = |max_tokens| {
            let mut prompt = prompt.clone();
            prompt.options.max_tokens = max_tokens;
            Ok(tokio.block_on(engine.start(tools.clone()).generate(prompt))?)
        };
        // This leaves the prompt cached. Both sides are then timed from their first token on.
        let tokens = reply(256)?.tokens.ok_or("no tokens")?;
        for [theirs, ours] in &mut rounds {
            *ours += timed(|| reply(256))?.0 - timed(|| reply(1))?.0;
            *theirs += peer.generate(&tokens.prompt, tokens.completion.len() - 1)?.1;
        }
    }
    report("copying, to onnxruntime-genai", "s for it and for codegrep", &rounds);
    Ok(())
}

/// It ends when its input is closed.
struct Peer {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Peer {
    fn start(checkout: &Path, model: &Path, threads: NonZeroUsize) -> Result<Self> {
        let mut process = Command::new(checkout.join("target/tools/python/bin/python"))
            .args([&checkout.join("benches/inference_peer.py"), model])
            .arg(threads.to_string())
            .env("ORT_DISABLE_TELEMETRY", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().ok_or("no pipe")?);
        Ok(Self { process, answers })
    }

    fn generate(&mut self, prompt: &[u32], count: usize) -> Result<Timing> {
        settle();
        writeln!(self.process.stdin.as_mut().ok_or("no pipe")?, "[{prompt:?}, {count}]")?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        settle();
        Ok(serde_json::from_str(&answer)?)
    }
}

/// Lets the other side's threads stop spinning.
fn settle() {
    std::thread::sleep(Duration::from_millis(200));
}

fn filler(seed: usize, count: usize) -> Vec<u32> {
    (0..count).map(|at| (100 + (at * at / 7 + at * 31 + seed * 17) % 400) as u32).collect()
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let outcome = work()?;
    Ok((start.elapsed().as_secs_f64(), outcome))
}

fn report(name: &str, unit: &str, rounds: &[[f64; 2]]) {
    let sorted = |measure: fn(&[f64; 2]) -> f64| {
        let mut values: Vec<f64> = rounds.iter().map(measure).collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let (middle, ratios) = (rounds.len() / 2, sorted(|[first, second]| first / second));
    println!(
        "  {name:<30} {:.2} (rounds: {:.2} to {:.2}); {:.1} and {:.1} {unit}",
        ratios[middle],
        ratios[0],
        ratios[ratios.len() - 1],
        sorted(|round| round[0])[middle],
        sorted(|round| round[1])[middle],
    );
}
