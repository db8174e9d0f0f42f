//! Turns a name or a checkpoint into a folder that `--model` can run.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use codegrep_core::system::RealPath;
use codegrep_core::{Error, digest};
use serde_json::{Value, json};

use super::hub::Snapshot;
use super::staging::Staging;
use super::{Progress, Python, unwritable};
use codegrep_core::failure::failure;
use codegrep_local::catalog::{self, Manifest, Precision};
use codegrep_local::{Kind, RECEIPT, RECEIPT_VERSION};

const ARCHITECTURES: [&str; 2] = ["Qwen3ForCausalLM", "LlamaForCausalLM"];

/// How to export a language model.
#[derive(Clone, Copy, Debug)]
pub struct Export<'a> {
    /// Unless set: fp16 for CUDA, and for a CPU the manifest's choice or else fp32.
    pub precision: Option<Precision>,
    pub cuda: bool,
    pub python: Option<&'a Path>,
}

enum Source {
    Folder(PathBuf),
    Hub(Snapshot),
}

impl Export<'_> {
    /// Exports a checkpoint folder or a Hugging Face model to `out`, or else among the installed
    /// models. Returns the folder.
    pub async fn run(
        &self,
        name: &str,
        out: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<PathBuf, Error> {
        let manifest = Manifest::find(name);
        let given = Path::new(name);
        // `--out` may well have made a folder with the model's name.
        let is_folder =
            given.join("config.json").exists() || (given.is_dir() && manifest.is_none());
        let manifest = manifest.filter(|_| !is_folder);
        if manifest.as_ref().is_some_and(|manifest| manifest.kind == Kind::Embedding) {
            return pull_embedder(name, out, progress).await;
        }
        let precision = self.precision_for(manifest.as_ref())?;

        let (source, origin, revision) = if is_folder {
            let folder = given.real().map_err(|e| failure(format!("cannot read {name}: {e}")))?;
            let revision = folder_revision(&folder);
            let origin = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            (Source::Folder(folder), origin, revision)
        } else {
            let repository = repository(name)?;
            let snapshot = Snapshot::list(&repository, is_checkpoint_file).await?;
            if !snapshot.paths().any(|path| path.ends_with(".safetensors")) {
                return Err(failure(format!("{repository} has no weights in safetensors format")));
            }
            let revision = snapshot.revision();
            (Source::Hub(snapshot), repository, revision)
        };
        let out = out.map_or_else(|| catalog::home(&origin), |out| Ok(out.to_owned()))?;
        let receipt = json!({"version": RECEIPT_VERSION, "source": origin, "revision": revision,
            "precision": precision.name(), "device": self.device()});
        let Some(staging) = stage(&out, &receipt, progress)? else { return Ok(out) };

        if let Source::Folder(folder) = &source {
            check_checkpoint(folder)?;
        }
        let python = Python::obtain(self.python, false, progress)?;
        let checkpoint = match source {
            Source::Folder(folder) => folder,
            Source::Hub(snapshot) => {
                let folder = snapshot.download(progress).await?;
                check_checkpoint(&folder)?;
                folder
            }
        };
        progress.step(&format!(
            "converting {origin} to {} for {}",
            precision.name(),
            self.device()
        ));
        let folders = [checkpoint.as_os_str(), staging.path().as_os_str()];
        python.run("convert.py", &[&folders[..], &self.flags(precision)].concat())?;
        finish(staging, &receipt)?;
        Ok(out)
    }

    pub(super) fn precision_for(&self, manifest: Option<&Manifest>) -> Result<Precision, Error> {
        match (self.precision, self.cuda) {
            (Some(Precision::Fp32), true) => Err(failure(
                "CUDA has no in-place attention in fp32: choose fp16, bf16 or int4, or `--device cpu`",
            )),
            (Some(Precision::Bf16), false) => {
                Err(failure("a CPU has no attention in bf16: choose another, or `--device cuda`"))
            }
            (Some(precision), _) => Ok(precision),
            (None, true) => Ok(Precision::Fp16),
            (None, false) => Ok(manifest.and_then(|m| m.cpu_precision).unwrap_or(Precision::Fp32)),
        }
    }

    fn device(&self) -> &'static str {
        if self.cuda { "cuda" } else { "cpu" }
    }

    pub(super) fn flags(&self, precision: Precision) -> [&OsStr; 4] {
        ["--precision", precision.name(), "--device", self.device()].map(OsStr::new)
    }
}

/// Downloads an embedding model that is published in ONNX form. Returns its folder.
pub async fn pull_embedder(
    name: &str,
    out: Option<&Path>,
    progress: &dyn Progress,
) -> Result<PathBuf, Error> {
    let repository = repository(name)?;
    let snapshot = Snapshot::list(&repository, is_embedder_file).await?;
    if !snapshot.paths().any(|path| path.ends_with("model.onnx")) {
        return Err(failure(format!("{repository} has no model.onnx")));
    }
    let out = out.map_or_else(|| catalog::home(&repository), |out| Ok(out.to_owned()))?;
    let receipt =
        json!({"version": RECEIPT_VERSION, "source": repository, "revision": snapshot.revision()});
    let Some(staging) = stage(&out, &receipt, progress)? else { return Ok(out) };
    let folder = snapshot.download(progress).await?;
    for path in snapshot.paths() {
        let copy = staging.path().join(path);
        fs::create_dir_all(copy.parent().unwrap_or(&copy)).map_err(unwritable(&copy))?;
        fs::copy(folder.join(path), &copy).map_err(unwritable(&copy))?;
    }
    finish(staging, &receipt)?;
    Ok(out)
}

fn repository(name: &str) -> Result<String, Error> {
    match Manifest::find(name) {
        Some(manifest) => Ok(manifest.repository),
        None if catalog::is_repository(name) => Ok(name.to_owned()),
        None => Err(failure(format!(
            "{name} is not a folder, a name from `codegrep model list` or a Hugging Face OWNER/NAME"
        ))),
    }
}

fn is_checkpoint_file(path: &str) -> bool {
    let kinds = [".json", ".jinja", ".safetensors", "merges.txt", "tokenizer.model"];
    !path.contains('/') && kinds.iter().any(|kind| path.ends_with(kind))
}

fn is_embedder_file(path: &str) -> bool {
    let graphs = ["model.onnx", "model.onnx_data", "model.onnx.data"];
    graphs.contains(&path.strip_prefix("onnx/").unwrap_or(path))
        || path == "1_Pooling/config.json"
        || (path.ends_with(".json") && !path.contains('/'))
}

/// Changes when a file of the checkpoint is written.
fn folder_revision(folder: &Path) -> String {
    let describe = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| is_checkpoint_file(name))?;
        let metadata = fs::metadata(entry.path()).ok()?;
        Some(format!("{name} {} {:?}\n", metadata.len(), metadata.modified().ok()?))
    };
    let mut files: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort();
    digest(files.concat().as_bytes())
}

fn check_checkpoint(folder: &Path) -> Result<(), Error> {
    // The conversion merges a LoRA adapter into its base, and checks that.
    if folder.join("adapter_config.json").is_file() {
        return Ok(());
    }
    let path = folder.join("config.json");
    let unusable = |cause: String| {
        failure(format!("{} is not a checkpoint: config.json: {cause}", folder.display()))
    };
    let text = fs::read(&path).map_err(|error| unusable(error.to_string()))?;
    let config: Value =
        serde_json::from_slice(&text).map_err(|error| unusable(error.to_string()))?;
    let architecture = config["architectures"][0].as_str().unwrap_or("no architecture");
    if ARCHITECTURES.contains(&architecture) {
        return Ok(());
    }
    let known = ARCHITECTURES.join(" and ");
    Err(failure(format!(
        "{} names {architecture}, and only {known} can be exported",
        path.display()
    )))
}

/// A place to build `out`, or `None` if it holds this very model already.
fn stage(out: &Path, receipt: &Value, progress: &dyn Progress) -> Result<Option<Staging>, Error> {
    let stored = fs::read(out.join(RECEIPT)).ok();
    if stored.and_then(|text| serde_json::from_slice::<Value>(&text).ok()).as_ref() == Some(receipt)
    {
        progress.step("the model is there already, and up to date");
        return Ok(None);
    }
    if out.exists() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(failure(format!(
            "{} exists and holds something else: remove it, or choose another folder with --out",
            out.display()
        )));
    }
    Staging::new(out).map(Some)
}

fn finish(staging: Staging, receipt: &Value) -> Result<(), Error> {
    Kind::of(staging.path())?;
    let path = staging.path().join(RECEIPT);
    fs::write(&path, format!("{receipt:#}\n")).map_err(unwritable(&path))?;
    staging.commit()
}
