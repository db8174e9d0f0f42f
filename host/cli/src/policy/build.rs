//! Builds a policy's project with the user's own Cargo.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use codegrep::support::system::RealPath;
use serde::Deserialize;

use crate::exit::Exit;

const TARGET: &str = "wasm32-unknown-unknown";

/// It ships with Rust, and wraps the module as a component.
const LINKER: &str = "wasm-component-ld";

#[derive(clap::Args)]
pub(crate) struct Build {
    /// The folder that holds the project's Cargo.toml
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

/// One of Cargo's messages: what it made for one target of one package.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

impl Build {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let shown = self.folder.display();
        let manifest = self.folder.join("Cargo.toml").real().with_context(|| {
            format!("no Cargo.toml is in {shown} (`codegrep policy new DIR` makes a project)")
        })?;
        ensure!(
            !lacks_target(&self.folder),
            "this Rust cannot build for WebAssembly; run `rustup target add {TARGET}`, or \
             without rustup, install your distribution's Rust library for {TARGET}"
        );
        let component = component(&self.cargo()?, &manifest).with_context(|| {
            format!(
                "{shown} makes no component: its Cargo.toml must be a package's, with \
                 `crate-type = [\"cdylib\"]` under `[lib]`"
            )
        })?;
        writeln!(io::stdout(), "{}", component.display())?;
        Ok(Exit::Results)
    }

    /// Gives Cargo's messages. Its progress and diagnostics go straight to the user.
    fn cargo(&self) -> anyhow::Result<Vec<u8>> {
        let ran = Command::new("cargo")
            .args(["build", "--release", "--target", TARGET])
            .args(["--config", &format!("target.{TARGET}.linker='{LINKER}'")])
            .arg("--message-format=json-render-diagnostics")
            .current_dir(&self.folder)
            .stderr(Stdio::inherit())
            .output();
        match ran {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(_) => bail!("cargo could not build {}", self.folder.display()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(
                "cargo is not on PATH; install Rust with rustup, then run `rustup target add \
                 {TARGET}`"
            ),
            Err(error) => Err(error).context("cannot run cargo"),
        }
    }
}

/// Asks in the project's folder, which may choose a toolchain. Other faults are Cargo's to report.
fn lacks_target(folder: &Path) -> bool {
    let asked = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--print", "target-libdir", "--target", TARGET])
        .current_dir(folder)
        .output();
    let printed = asked.ok().filter(|output| output.status.success()).map(|output| output.stdout);
    let library = printed.and_then(|bytes| String::from_utf8(bytes).ok());
    library.is_some_and(|library| !Path::new(library.trim_end()).is_dir())
}

/// The package's own library, wherever the user's configuration put it.
fn component(messages: &[u8], manifest: &Path) -> Option<PathBuf> {
    messages
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .filter(|made| made.executable.is_none())
        .filter(|made| made.manifest_path.real().is_ok_and(|path| path == manifest))
        .flat_map(|made| made.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
}
