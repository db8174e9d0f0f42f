//! The flags that name a model.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::ensure;
use codegrep::model::{Choice, Device, Loaded};

use crate::exit::note;

const KEY_VARIABLE: &str = "CODEGREP_API_KEY";
pub(super) const GIB: f64 = (1 << 30) as f64;

#[derive(clap::Args)]
pub(crate) struct ModelArgs {
    /// A model's name (see `model list`), its folder, an OpenAI-compatible server's URL, or
    /// PROVIDER:MODEL with anthropic, deepseek, gemini, ollama, openai or openrouter
    #[arg(long, value_name = "NAME|DIR|URL")]
    model: Option<String>,

    /// Which of the server's models to use [default: the first that it lists]
    #[arg(long, value_name = "NAME", requires = "model")]
    model_name: Option<String>,

    /// Send the server token ids, made with the tokenizer and chat template in this folder
    #[arg(long, value_name = "DIR", requires = "model")]
    tokenizer: Option<PathBuf>,

    #[command(flatten)]
    local: LocalArgs,
}

#[derive(clap::Args)]
pub(super) struct LocalArgs {
    /// Where a local model runs
    #[arg(long, value_name = "auto|cpu|cuda[:N]", default_value = "auto")]
    pub(super) device: Device,

    /// CPU threads for a local model [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// Memory for a local model's KV cache [default: 8 on a CPU, most of what is free on a GPU]
    #[arg(long, value_name = "GIB", value_parser = gibibytes)]
    pub(super) kv_memory: Option<usize>,
}

impl ModelArgs {
    pub(crate) fn choice(&self) -> Option<Choice> {
        let mut choice = Choice::new(self.model.as_ref()?);
        (choice.name, choice.tokenizer) = (self.model_name.clone(), self.tokenizer.clone());
        let key = std::env::var_os(KEY_VARIABLE).filter(|_| choice.is_url());
        choice.key = key.map(|key| key.to_string_lossy().into_owned());
        (choice.device, choice.kv_bytes) = (self.local.device, self.local.kv_memory);
        choice.threads = self.local.threads();
        Some(choice)
    }

    /// Without `--model`, that is neither a language model nor an embedding model.
    pub(crate) async fn load(&self) -> anyhow::Result<Loaded> {
        let Some(choice) = self.choice() else { return Ok(Loaded::default()) };
        if !choice.is_server() {
            let model = &choice.source;
            let not_a_server = |flag| format!("{flag} is for a server, and {model} is not a URL");
            ensure!(self.model_name.is_none(), not_a_server("--model-name"));
            ensure!(self.tokenizer.is_none(), not_a_server("--tokenizer"));
        }
        let loaded = tokio::task::spawn_blocking(move || choice.load()).await??;
        if let Some(placement) = loaded.placement().filter(|_| self.local.device == Device::Auto) {
            note(format_args!("the model runs on {placement}"));
        }
        Ok(loaded)
    }
}

impl LocalArgs {
    pub(super) fn threads(&self) -> Option<NonZeroUsize> {
        self.threads.and_then(|count| NonZeroUsize::new(count.into()))
    }
}

fn gibibytes(text: &str) -> anyhow::Result<usize> {
    let count = text.parse::<f64>().unwrap_or(f64::NAN);
    ensure!(count > 0.0 && count.is_finite(), "expected a number of GiB above 0, such as 0.5");
    Ok((count * GIB) as usize)
}
