//! `model check`: does a device compute what PyTorch does, how fast, and in how much memory?

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use codegrep::model::Device;
use codegrep::support::install::{Export, Progress, RandomModel};
use codegrep::support::local::catalog::{self, Precision};
use codegrep::support::local::{Engine, Runtime, Settings};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::args::{GIB, LocalArgs};
use super::commands::PythonArg;
use crate::exit::Exit;

const TURNS: usize = 4;
const REPLY_TOKENS: usize = 32;
const WARM_UP_TOKENS: usize = 512;
/// Of the logits' own size. Rounding to fp16 or int8 stays under it; unrelated logits give 1.4.
const TOLERANCE: f32 = 0.1;

#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.default_value("cuda")))]
pub(crate) struct CheckArgs {
    /// Check this model instead of a random one, against the CPU instead of PyTorch
    #[arg(long, value_name = "NAME|DIR", conflicts_with_all = ["shape", "layers", "precision"])]
    model: Option<String>,
    /// The random Qwen3's width and vocabulary
    #[arg(long, value_parser = ["14b", "tiny"], default_value = "14b")]
    shape: String,
    /// Its layers [default: 40 for 14b]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    layers: Option<u16>,
    /// Its weights [default: fp16 for CUDA, int4 for a CPU]
    #[arg(long, value_name = "fp32|fp16|bf16|int4")]
    precision: Option<Precision>,
    /// The length that the conversation reaches
    #[arg(long, value_name = "N", default_value_t = 16_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(256..=1 << 20))]
    tokens: u32,
    #[command(flatten)]
    local: LocalArgs,
    #[command(flatten)]
    python: PythonArg,
}

impl CheckArgs {
    pub(super) async fn run(&self, progress: &dyn Progress) -> anyhow::Result<Exit> {
        let runtime = Runtime::find()?;
        let LocalArgs { device, kv_memory: kv_bytes, .. } = self.local;
        let mut settings =
            Settings { device, threads: self.local.threads(), kv_bytes, ..Settings::default() };
        if settings.device == Device::Auto {
            settings.device = runtime.gpu_memory(0).map_or(Device::Cpu, |_| Device::Cuda(0));
        }
        let device = settings.device;
        let gauge = Gauge::new(&runtime, device).map_err(|cause| {
            anyhow!("cannot use {device}: {cause}. `--device cpu --layers 2` checks all but CUDA")
        })?;
        let (folder, random) = match &self.model {
            Some(name) => (catalog::locate(name)?, None),
            None => {
                let cuda = device != Device::Cpu;
                let precision = self.precision.or((!cuda).then_some(Precision::Int4));
                let export = Export { precision, cuda, python: self.python.path() };
                let random = RandomModel::new(&export, &self.shape, self.layers, progress)?;
                (random.path().to_owned(), Some(random))
            }
        };

        let tokens = self.tokens as usize;
        // On a GPU all of the cache counts as used, so it is no larger than the conversation.
        settings.kv_tokens = tokens;
        // Random weights repeat themselves, so drafts would flatter the speed.
        let engine = Engine::load(&runtime, &folder, &Settings { drafts: false, ..settings })?;
        let Conversation { turns, prefill, decode, last_logits } =
            converse(&engine, tokens, progress).await?;
        let ours = Figures { prefill, decode, peak_bytes: gauge.peak() };
        let mut out = io::stdout();
        writeln!(out, "device       {device}")?;
        writeln!(out, "weights      {}", gib(folder_bytes(&folder)?))?;
        writeln!(out, "KV cache     {} for {tokens} tokens", gib(engine.token_bytes() * tokens))?;
        writeln!(out, "codegrep     {ours}")?;
        drop(engine);

        let engine = Engine::load(&runtime, &folder, &settings)?;
        let (samples, mut logits): (Vec<_>, Vec<_>) = sample(&engine).await?.into_iter().unzip();
        drop(engine);
        let (judge, expected) = if let Some(random) = random {
            progress.step("running the same weights in PyTorch");
            // A GPU has other kernels for a long context. On the CPU a real model would take hours.
            logits.push(last_logits);
            let (device, precision) = (device.to_string(), random.precision.name());
            let job = json!({"device": device, "precision": precision, "threads": settings.threads,
                "warm_up": WARM_UP_TOKENS, "turns": turns, "samples": samples});
            let Reference { figures, logits } = serde_json::from_value(random.in_pytorch(&job)?)?;
            writeln!(out, "Transformers {figures}")?;
            ("PyTorch", logits)
        } else {
            progress.step("running the model on the CPU");
            let cpu =
                Engine::load(&runtime, &folder, &Settings { device: Device::Cpu, ..settings })?;
            ("the CPU", plain_logits(&cpu, &samples).await?)
        };
        let differences = logits.iter().zip(&expected).map(|(a, b)| difference(a, b));
        let difference = differences.max_by(f32::total_cmp).context("there are no logits")?;
        let agree = difference <= TOLERANCE;
        let verdict = if agree { "agree" } else { "DISAGREE" };
        let percent = difference * 100.0;
        writeln!(out, "logits       {verdict} with {judge}'s: they differ by {percent:.3}%")?;
        Ok(Exit::with_results(agree))
    }
}

#[derive(Deserialize)]
struct Reference {
    figures: Figures,
    logits: Vec<Vec<f32>>,
}

#[derive(Deserialize)]
struct Figures {
    /// Tokens a second.
    prefill: f64,
    decode: f64,
    peak_bytes: Option<usize>,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { prefill, decode, peak_bytes } = self;
        let peak = peak_bytes.map_or("not known on this system".to_owned(), gib);
        write!(f, "prefill {prefill:.1} tokens/s, decode {decode:.1} tokens/s, peak memory {peak}")
    }
}

#[derive(Default)]
struct Speed {
    tokens: usize,
    time: Duration,
}

impl Speed {
    fn add(&mut self, tokens: usize, since: Instant) {
        self.tokens += tokens;
        self.time += since.elapsed();
    }

    fn per_second(&self) -> f64 {
        self.tokens as f64 / self.time.as_secs_f64()
    }
}

/// Ids that every vocabulary has.
fn filler(seed: usize) -> impl Iterator<Item = u32> {
    (0..).map(move |at: usize| ((at * at / 7 + at * 31 + seed * 17) % 251) as u32)
}

#[derive(Serialize)]
struct Turn {
    /// Read in one piece.
    prefilled: Vec<u32>,
    /// Read one at a time.
    decoded: Vec<u32>,
}

struct Conversation {
    turns: Vec<Turn>,
    /// Tokens a second.
    prefill: f64,
    decode: f64,
    last_logits: Vec<f32>,
}

async fn converse(
    engine: &Engine,
    length: usize,
    progress: &dyn Progress,
) -> anyhow::Result<Conversation> {
    let added = length / TURNS - REPLY_TOKENS;
    // The first run pays for loading kernels.
    let warm_up: Vec<u32> = filler(0).take(added.min(WARM_UP_TOKENS)).collect();
    engine.sequence().complete(&warm_up, 2).await?;
    let (mut sequence, mut tokens) = (engine.sequence(), Vec::new());
    let (mut prefill, mut decode) = (Speed::default(), Speed::default());
    let (mut turns, mut last_logits) = (Vec::new(), Vec::new());
    for turn in 1..=TURNS {
        let prefilled: Vec<u32> = filler(turn).take(added).collect();
        tokens.extend(&prefilled);
        progress.step(&format!("turn {turn} of {TURNS}, from {} tokens", tokens.len()));
        let (asked, start) = (tokens.len(), Instant::now());
        tokens.extend(sequence.complete(&tokens, 1).await?.tokens);
        prefill.add(added, start);
        let start = Instant::now();
        let reply = sequence.complete(&tokens, REPLY_TOKENS - 1).await?;
        decode.add(reply.tokens.len(), start);
        // The model has not read the last token that it picked.
        tokens.extend(&reply.tokens[..reply.tokens.len() - 1]);
        turns.push(Turn { prefilled, decoded: tokens[asked..].to_vec() });
        last_logits = reply.last_logits;
    }
    let (prefill, decode) = (prefill.per_second(), decode.per_second());
    Ok(Conversation { turns, prefill, decode, last_logits })
}

/// Texts, and the logits after each. The requests share a prefix and end out of order, so that rows
/// are copied, batched and moved, and the last is drafted.
async fn sample(engine: &Engine) -> anyhow::Result<[(Vec<u32>, Vec<f32>); 3]> {
    let [first, second, third] = [(3, 24), (8, 3), (15, 8)].map(|(own, count)| async move {
        let mut text: Vec<u32> = filler(0).take(12).chain(filler(own).take(own)).collect();
        let completion = engine.sequence().complete(&text, count).await?;
        text.extend(&completion.tokens[..count - 1]);
        anyhow::Ok((text, completion.last_logits))
    });
    Ok(tokio::try_join!(first, second, third)?.into())
}

/// Runs each text in one piece and from no cache.
async fn plain_logits(engine: &Engine, texts: &[Vec<u32>]) -> anyhow::Result<Vec<Vec<f32>>> {
    let mut logits = Vec::new();
    for (number, text) in texts.iter().enumerate() {
        let mut sequence = engine.for_tenant(&number.to_string()).sequence();
        logits.push(sequence.complete(text, 1).await?.last_logits);
    }
    Ok(logits)
}

/// The root mean square, as a share of the expected one.
fn difference(actual: &[f32], expected: &[f32]) -> f32 {
    let error: f32 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|b| b * b).sum::<f32>()).sqrt().abs()
}

enum Gauge<'a> {
    Process,
    Gpu { runtime: &'a Runtime, index: u16, free_before: usize },
}

impl<'a> Gauge<'a> {
    fn new(runtime: &'a Runtime, device: Device) -> anyhow::Result<Self> {
        let Device::Cuda(index) = device else { return Ok(Gauge::Process) };
        Ok(Gauge::Gpu { runtime, index, free_before: runtime.gpu_memory(index)?.free })
    }

    fn peak(&self) -> Option<usize> {
        match self {
            // ONNX Runtime's arena never shrinks, so what is in use now is the peak.
            Gauge::Gpu { runtime, index, free_before } => {
                free_before.checked_sub(runtime.gpu_memory(*index).ok()?.free)
            }
            Gauge::Process => {
                let status = std::fs::read_to_string("/proc/self/status").ok()?;
                let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
                Some(line.split_whitespace().next()?.parse::<usize>().ok()? * 1024)
            }
        }
    }
}

fn folder_bytes(folder: &Path) -> io::Result<usize> {
    folder.read_dir()?.map(|entry| Ok(entry?.path().metadata()?.len() as usize)).sum()
}

fn gib(bytes: usize) -> String {
    format!("{:.2} GiB", bytes as f64 / GIB)
}
