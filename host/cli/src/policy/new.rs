//! Writes a policy's project, with its own copy of the SDK, which is on no registry.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use codegrep::support::system::RealPath;

use crate::exit::{Exit, note};

// `cargo package` leaves out a folder that holds a `Cargo.toml`, so the manifests go by other names.
const TEMPLATES: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("template/project.toml")),
    ("README.md", include_str!("template/README.md")),
    ("sdk/Cargo.toml", include_str!("template/sdk.toml")),
    ("sdk/conventions/Cargo.toml", include_str!("template/conventions.toml")),
];

const COPIES: &[(&str, &str)] = &[
    (".gitignore", "/target/\n"),
    (".cargo/config.toml", include_str!("../../../../guest/.cargo/config.toml")),
    ("src/lib.rs", include_str!("template/lib.rs")),
    ("sdk/LICENSE", include_str!("../../../../LICENSE")),
    ("sdk/src/counting.rs", include_str!("../../../../guest/sdk/src/counting.rs")),
    ("sdk/src/lib.rs", include_str!("../../../../guest/sdk/src/lib.rs")),
    ("sdk/conventions/src/languages.rs", include_str!("../../../../conventions/src/languages.rs")),
    ("sdk/conventions/src/lib.rs", include_str!("../../../../conventions/src/lib.rs")),
    ("sdk/conventions/src/paths.rs", include_str!("../../../../conventions/src/paths.rs")),
    ("sdk/conventions/src/scripts.rs", include_str!("../../../../conventions/src/scripts.rs")),
    ("sdk/conventions/src/words.rs", include_str!("../../../../conventions/src/words.rs")),
    ("sdk/wit/model.wit", include_str!("../../../../wit/model.wit")),
    ("sdk/wit/repository.wit", include_str!("../../../../wit/repository.wit")),
    ("sdk/wit/world.wit", include_str!("../../../../wit/world.wit")),
];

#[derive(clap::Args)]
pub(crate) struct New {
    /// A new or empty folder, which gives the policy its name
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl New {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let (folder, shown) = (&self.folder, self.folder.display());
        let failed = || format!("cannot make a project in {shown}");
        if folder.exists() && !folder.is_dir() {
            bail!("{shown} is a file; give a new or empty folder");
        }
        fs::create_dir_all(folder).with_context(failed)?;
        if !is_empty(folder).with_context(failed)? {
            bail!("{shown} is not empty; give a new or empty folder");
        }

        let full = folder.real().with_context(failed)?;
        let name = package_name(&full.file_name().unwrap_or_default().to_string_lossy());
        write_project(folder, &name).with_context(failed)?;
        note(format_args!(
            "made the policy {name} in {shown}; edit its src/lib.rs, then run `codegrep policy \
             build` there"
        ));
        Ok(Exit::Results)
    }
}

/// A fresh clone of an empty repository counts as empty.
fn is_empty(folder: &Path) -> io::Result<bool> {
    Ok(fs::read_dir(folder)?.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git")))
}

/// The nearest name that Cargo takes, and that is not the SDK's.
fn package_name(folder: &str) -> String {
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name = name.to_ascii_lowercase();
    let is_taken = name.replace('_', "-") == "codegrep-guest";
    match name.chars().next() {
        None => "policy".to_owned(),
        Some(first) if first.is_ascii_alphabetic() && !is_taken => name,
        Some(_) => format!("policy-{name}"),
    }
}

fn write_project(folder: &Path, name: &str) -> io::Result<()> {
    for (path, template) in TEMPLATES {
        let text = template.replace("{name}", name).replace("{version}", env!("CARGO_PKG_VERSION"));
        create(&folder.join(path), &text)?;
    }
    // A project has the interface inside its SDK.
    let moved = |text: &str| text.replace(r#"path: "../../"#, r#"path: ""#);
    COPIES.iter().try_for_each(|(path, text)| create(&folder.join(path), &moved(text)))
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}
