//! `model` and `doctor`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use codegrep::model::Device;
use codegrep::support::install::{self, Export};
use codegrep::support::local::catalog::{self, Manifest, Precision};
use codegrep::support::local::{Kind, Runtime};
use codegrep::support::text::printable;

use super::progress::Reporter;
use super::{check, doctor};
use crate::exit::{Exit, note};

const MODEL_EXAMPLES: &str = "\
Examples:
  codegrep model runtime
  codegrep model pull smollm2-135m
  codegrep find --policy codegrep --model smollm2-135m \"where is the retry limit set?\"";

const DOCTOR_EXAMPLES: &str = "\
Examples:
  codegrep doctor
  codegrep doctor --python .venv/bin/python";

const PULL_EXAMPLES: &str = "\
Examples:
  codegrep model pull minilm
  codegrep model pull codescout-4b --device cpu --precision int4";

const EXPORT_EXAMPLES: &str = "\
Examples:
  codegrep model export ./checkpoint --out ./exported
  codegrep model export codescout-14b --device cuda --precision int4 --out ./codescout";

const RUNTIME_EXAMPLES: &str = "\
Examples:
  codegrep model runtime
  codegrep model runtime --gpu";

const CHECK_EXAMPLES: &str = "\
Examples:
  codegrep model check
  codegrep model check --device cpu --shape tiny --tokens 1024

The exit status is 0 if the logits agree, 1 if they do not, and 2 on an error.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Install, list and check local models
    #[command(subcommand, after_help = MODEL_EXAMPLES)]
    Model(ModelCommand),
    /// Say what is installed for local models, and what is missing
    #[command(after_help = DOCTOR_EXAMPLES)]
    Doctor(PythonArg),
}

#[derive(clap::Subcommand)]
pub(crate) enum ModelCommand {
    /// List the models that have a name, and those that are installed
    #[command(after_help = "Examples:\n  codegrep model list")]
    List,
    /// Install a model, so that --model NAME finds it
    #[command(after_help = PULL_EXAMPLES)]
    Pull {
        /// A name from `model list`, or a Hugging Face OWNER/NAME
        name: String,
        /// It is an embedding model that is published with a model.onnx
        #[arg(long, conflicts_with = "precision")]
        embedding: bool,
        #[command(flatten)]
        how: ExportArgs,
    },
    /// Convert a Qwen3 or Llama checkpoint, or its LoRA adapter, into a folder that --model DIR runs
    #[command(after_help = EXPORT_EXAMPLES)]
    Export {
        /// A name from `model list`, a Hugging Face OWNER/NAME, or a checkpoint's folder
        #[arg(value_name = "NAME|DIR")]
        source: String,
        /// A new or empty folder [default: among the installed models]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        #[command(flatten)]
        how: ExportArgs,
    },
    /// Install the ONNX Runtime library, through pip or uv
    #[command(after_help = RUNTIME_EXAMPLES)]
    Runtime {
        /// Install the build for NVIDIA GPUs, with CUDA and cuDNN
        #[arg(long)]
        gpu: bool,
        #[command(flatten)]
        python: PythonArg,
    },
    /// Compare a GPU's logits, speed and memory with PyTorch's, on random weights
    #[command(after_help = CHECK_EXAMPLES)]
    Check(check::CheckArgs),
}

#[derive(clap::Args)]
pub(crate) struct PythonArg {
    /// The Python to use [default: the system's, or one that codegrep sets up]
    #[arg(long, value_name = "FILE", env = "CODEGREP_PYTHON")]
    python: Option<PathBuf>,
}

impl PythonArg {
    pub(super) fn path(&self) -> Option<&Path> {
        self.python.as_deref()
    }
}

#[derive(clap::Args)]
pub(crate) struct ExportArgs {
    /// [default: fp16 for CUDA; for a CPU, what `model list` shows, or else fp32]
    #[arg(long, value_name = "fp32|fp16|bf16|int4")]
    precision: Option<Precision>,
    /// The device to export for; it need not be present
    #[arg(long, value_name = "auto|cpu|cuda", default_value = "auto")]
    device: Device,
    #[command(flatten)]
    python: PythonArg,
}

impl ExportArgs {
    fn export(&self) -> Export<'_> {
        let cuda = match self.device {
            Device::Auto if self.precision == Some(Precision::Fp32) => false,
            Device::Auto if self.precision == Some(Precision::Bf16) => true,
            Device::Auto => Runtime::find().and_then(|runtime| runtime.gpu_memory(0)).is_ok(),
            device => device != Device::Cpu,
        };
        Export { precision: self.precision, cuda, python: self.python.path() }
    }
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Command::Doctor(python) => doctor::run(python.path()),
            Command::Model(command) => {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                runtime.block_on(command.run())
            }
        }
    }
}

impl ModelCommand {
    async fn run(self) -> anyhow::Result<Exit> {
        let progress = Reporter::default();
        let made = match self {
            ModelCommand::List => return list(),
            ModelCommand::Check(args) => return args.run(&progress).await,
            ModelCommand::Pull { name, embedding: true, .. } => {
                install::pull_embedder(&name, None, &progress).await?
            }
            ModelCommand::Pull { name, how, .. } => {
                how.export().run(&name, None, &progress).await?
            }
            ModelCommand::Export { source, out, how } => {
                how.export().run(&source, out.as_deref(), &progress).await?
            }
            ModelCommand::Runtime { gpu, python } => {
                let library = install::install_runtime(gpu, python.path())?;
                let runtime = Runtime::load(&library)?;
                if gpu && let Err(error) = runtime.gpu_memory(0) {
                    note(format_args!("installed, but models will run on the CPU: {error}"));
                }
                library
            }
        };
        writeln!(io::stdout(), "{}", made.display())?;
        if let Err(error) = Runtime::find() {
            note(error);
        }
        Ok(Exit::Results)
    }
}

fn list() -> anyhow::Result<Exit> {
    let installed = catalog::installed();
    let mut table = vec![["NAME", "POLICY", "ON A CPU", "SOURCE", "INSTALLED"].map(String::from)];
    for Manifest { name, policy, cpu_precision, repository, .. } in catalog::manifests() {
        let folder = installed.iter().find(|(found, _)| *found == name);
        let folder = folder.map_or("no".to_owned(), |(_, folder)| folder.display().to_string());
        let precision = cpu_precision.map_or("-", Precision::name).to_owned();
        table.push([name, policy, precision, repository, folder]);
    }
    for (name, folder) in installed.into_iter().filter(|(name, _)| Manifest::find(name).is_none()) {
        let policy = match Kind::of(&folder) {
            Ok(Kind::Language) => "codegrep",
            Ok(Kind::Embedding) => "dense",
            Err(_) => "-",
        };
        table.push([name, policy.into(), "-".into(), "-".into(), folder.display().to_string()]);
    }
    let width = |column: usize| table.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let mut out = io::stdout().lock();
    for row in &table {
        let cells =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
        writeln!(out, "{}", printable(cells.collect::<Vec<_>>().join("  ").trim_end()))?;
    }
    Ok(Exit::Results)
}
