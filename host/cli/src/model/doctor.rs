//! `doctor`: what local models need, and whether it is there.

use std::io::{self, Write};
use std::path::Path;

use codegrep::support::folders;
use codegrep::support::install::Python;
use codegrep::support::local::{Kind, Runtime, catalog};
use codegrep::support::text::printable;

use super::args::GIB;
use crate::exit::Exit;

pub(super) fn run(python: Option<&Path>) -> anyhow::Result<Exit> {
    let mut out = io::stdout().lock();
    let mut report = |part: &str, finding: Result<String, String>| {
        let (verdict, detail) = finding.map_or_else(|why| ("missing", why), |what| ("ok", what));
        writeln!(out, "{verdict:<8} {part}: {}", printable(&detail))
    };

    let runtime = Runtime::find().map_err(|error| error.to_string());
    report("ONNX Runtime", runtime.clone().map(|runtime| runtime.library().display().to_string()))?;
    let gpu = runtime.map_err(|_| "it needs `codegrep model runtime --gpu`".to_owned());
    let gpu = gpu.and_then(|runtime| runtime.gpu_memory(0).map_err(|error| error.to_string()));
    report(
        "GPU",
        gpu.map(|memory| {
            let (free, total) = (memory.free as f64 / GIB, memory.total as f64 / GIB);
            format!("cuda:0 has {free:.1} of {total:.1} GiB free")
        }),
    )?;

    let advice = if python.is_some() { "" } else { "; `codegrep model export` sets up its own" };
    let python = Python::find(python).map_err(|error| format!("{error}{advice}"));
    report("Python for exporting", python.map(|python| python.path().display().to_string()))?;

    let installed = catalog::installed();
    if installed.is_empty() {
        report("models", Err("none is installed: see `codegrep model list`".to_owned()))?;
    }
    for (name, folder) in installed {
        let kind = Kind::of(&folder).map_err(|error| error.to_string());
        report(&format!("model {name}"), kind.map(|_| folder.display().to_string()))?;
    }
    report("cache", writable_cache())?;
    writeln!(
        out,
        "\nOnly a local --model needs these. The default policy and a model server do not."
    )?;
    Ok(Exit::Results)
}

fn writable_cache() -> Result<String, String> {
    let folder = folders::cache().ok_or("there is no home folder: set XDG_CACHE_HOME")?;
    let probe = folder.join(format!("doctor-{}", std::process::id()));
    std::fs::create_dir_all(&probe)
        .and_then(|()| std::fs::remove_dir(&probe))
        .map(|()| folder.display().to_string())
        .map_err(|error| format!("cannot write in {}: {error}", folder.display()))
}
