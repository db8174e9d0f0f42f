//! `model check`: does a device compute what the CPU does, how fast, and in how much memory?

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use codegrep::model::Device;
use codegrep::support::install::{Export, Progress, RandomModel};
use codegrep::support::local::catalog::{self, Precision};
use codegrep::support::local::{Completion, Engine, Runtime, Settings};

use super::args::{GIB, LocalArgs};
use super::commands::PythonArg;
use crate::exit::Exit;

const TURNS: usize = 4;
const REPLY_TOKENS: usize = 32;
/// Of the logits' own size. Rounding to fp16 or int8 stays under it; unrelated logits give 1.4.
const TOLERANCE: f32 = 0.1;

#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.default_value("cuda")))]
pub(crate) struct CheckArgs {
    /// Check this model instead of a random one
    #[arg(long, value_name = "NAME|DIR", conflicts_with_all = ["shape", "layers", "precision"])]
    model: Option<String>,
    /// The random Qwen3's width and vocabulary
    #[arg(long, value_parser = ["14b", "tiny"], default_value = "14b")]
    shape: String,
    /// Its layers [default: 40 for 14b]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    layers: Option<u16>,
    /// Its weights
    #[arg(long, value_name = "fp32|fp16|int4", default_value = "int4")]
    precision: Precision,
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
        let gauge = Gauge::new(&runtime, device).with_context(|| format!("cannot use {device}"))?;
        let random;
        let folder = match &self.model {
            Some(name) => catalog::locate(name)?,
            None => {
                let (precision, python) = (Some(self.precision), self.python.path());
                let export = Export { precision, cuda: device != Device::Cpu, python };
                random = RandomModel::new(&export, &self.shape, self.layers, progress)?;
                random.path().to_owned()
            }
        };

        let tokens = self.tokens as usize;
        // On a GPU all of the cache counts as used, so it is no larger than the conversation.
        settings.kv_tokens = tokens;
        let engine = Engine::load(&runtime, &folder, &settings)?;
        let (prefill, decode) = converse(&engine, tokens, progress).await?;
        let peak = gauge.peak().map_or("not known on this system".to_owned(), gib);
        let mut out = io::stdout();
        writeln!(out, "device       {device}")?;
        writeln!(out, "prefill      {:.1} tokens/s", prefill.per_second())?;
        writeln!(out, "decode       {:.1} tokens/s", decode.per_second())?;
        writeln!(out, "weights      {}", gib(folder_bytes(&folder)?))?;
        writeln!(out, "KV cache     {} for {tokens} tokens", gib(engine.token_bytes() * tokens))?;
        writeln!(out, "peak memory  {peak}")?;

        progress.step("comparing logits with the CPU's");
        let samples = sample_together(&engine).await?;
        drop(engine);
        let cpu = Engine::load(&runtime, &folder, &Settings { device: Device::Cpu, ..settings })?;
        let difference = largest_difference(&cpu, samples).await?;
        let agree = difference <= TOLERANCE;
        let verdict = if agree { "agree" } else { "DISAGREE" };
        let percent = difference * 100.0;
        writeln!(out, "logits       {verdict} with the CPU's: they differ by {percent:.3}%")?;
        Ok(Exit::with_results(agree))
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

/// Runs one conversation to `length` tokens, and returns its prefill and decode speeds.
async fn converse(
    engine: &Engine,
    length: usize,
    progress: &dyn Progress,
) -> anyhow::Result<(Speed, Speed)> {
    // The first run pays for loading kernels.
    engine.sequence().complete(&[1, 2], 2).await?;
    let (mut sequence, mut tokens) = (engine.sequence(), Vec::new());
    let (mut prefill, mut decode) = (Speed::default(), Speed::default());
    for turn in 1..=TURNS {
        let end = length * turn / TURNS;
        progress.step(&format!("turn {turn} of {TURNS}, to {end} tokens"));
        let added = end - REPLY_TOKENS - tokens.len();
        tokens.extend(filler(turn).take(added));
        let start = Instant::now();
        tokens.extend(sequence.complete(&tokens, 1).await?.tokens);
        prefill.add(added, start);
        let start = Instant::now();
        let reply = sequence.complete(&tokens, REPLY_TOKENS - 1).await?.tokens;
        decode.add(reply.len(), start);
        tokens.extend(reply);
    }
    Ok((prefill, decode))
}

/// Requests that share a prefix and end out of order, so that rows are copied, batched and moved.
async fn sample_together(engine: &Engine) -> anyhow::Result<Vec<(Vec<u32>, Completion)>> {
    let [first, second, third] = [(3, 9), (8, 3), (15, 8)].map(|(own, count)| async move {
        let prompt: Vec<u32> = filler(0).take(12).chain(filler(own).take(own)).collect();
        let completion = engine.sequence().complete(&prompt, count).await?;
        anyhow::Ok((prompt, completion))
    });
    Ok(<[_; 3]>::from(tokio::try_join!(first, second, third)?).into())
}

/// Runs each sample plainly, in one piece and from no cache, and compares its last logits.
async fn largest_difference(
    cpu: &Engine,
    samples: Vec<(Vec<u32>, Completion)>,
) -> anyhow::Result<f32> {
    let mut largest = 0.0_f32;
    for (number, (mut tokens, sample)) in samples.into_iter().enumerate() {
        tokens.extend(sample.tokens);
        tokens.pop();
        let plain = cpu.for_tenant(&number.to_string()).sequence().complete(&tokens, 1).await?;
        let pairs = plain.last_logits.iter().zip(&sample.last_logits);
        let error: f32 = pairs.map(|(a, b)| (a - b).powi(2)).sum();
        let size: f32 = plain.last_logits.iter().map(|a| a * a).sum();
        largest = std::cmp::max_by(largest, (error / size).sqrt().abs(), f32::total_cmp);
    }
    Ok(largest)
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
