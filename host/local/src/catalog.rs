//! The models that have a name, and those that are installed.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use codegrep_core::{Error, folders};
use serde::Deserialize;

use crate::Kind;
use codegrep_core::failure::failure;

const MANIFESTS: [&str; 6] = [
    include_str!("../../../models/manifests/codescout-1.7b.toml"),
    include_str!("../../../models/manifests/codescout-4b.toml"),
    include_str!("../../../models/manifests/codescout-14b.toml"),
    include_str!("../../../models/manifests/qwen3-14b.toml"),
    include_str!("../../../models/manifests/smollm2-135m.toml"),
    include_str!("../../../models/manifests/minilm.toml"),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub version: u32,
    pub name: String,
    /// On Hugging Face.
    pub repository: String,
    pub kind: Kind,
    /// The policy that the model suits.
    pub policy: String,
    pub cpu_precision: Option<Precision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    Fp32,
    Fp16,
    Bf16,
    Int4,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Precision::Fp32 => "fp32",
            Precision::Fp16 => "fp16",
            Precision::Bf16 => "bf16",
            Precision::Int4 => "int4",
        }
    }
}

impl FromStr for Precision {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let all = [Precision::Fp32, Precision::Fp16, Precision::Bf16, Precision::Int4];
        all.into_iter()
            .find(|one| one.name() == text)
            .ok_or("a precision is fp32, fp16, bf16 or int4")
    }
}

pub fn manifests() -> impl Iterator<Item = Manifest> {
    MANIFESTS.iter().map(|text| toml::from_str(text).expect("a test parses every manifest"))
}

impl Manifest {
    /// The manifest with this name or repository, in any case.
    pub fn find(name: &str) -> Option<Self> {
        manifests().find(|manifest| {
            let short = manifest.repository.rsplit('/').next().unwrap_or_default();
            [&manifest.name, &manifest.repository, short]
                .iter()
                .any(|n| n.eq_ignore_ascii_case(name))
        })
    }
}

/// Whether this has the form `OWNER/NAME`, and so is safe in a URL and a path.
pub fn is_repository(name: &str) -> bool {
    name.split_once('/').is_some_and(|(owner, name)| is_plain(owner) && is_plain(name))
}

pub fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn root() -> Result<PathBuf, Error> {
    let data =
        folders::data().ok_or_else(|| failure("there is no home folder: set XDG_DATA_HOME"))?;
    Ok(data.join("models"))
}

/// The name under which a model is installed: its manifest's, or its repository's in lower case.
fn installed_name(name: &str) -> Option<String> {
    match Manifest::find(name) {
        Some(manifest) => Some(manifest.name),
        None if is_repository(name) || is_plain(name) => {
            Some(name.to_lowercase().replace('/', "--"))
        }
        None => None,
    }
}

/// Where the model with this name is installed, or would be.
pub fn home(name: &str) -> Result<PathBuf, Error> {
    let folder = installed_name(name)
        .ok_or_else(|| failure(format!("{name} cannot be a model's name: give --out DIR")))?;
    Ok(root()?.join(folder))
}

/// The names and folders of the installed models, by name.
pub fn installed() -> Vec<(String, PathBuf)> {
    let entries = root().ok().and_then(|root| root.read_dir().ok());
    let named = entries.into_iter().flatten().flatten().filter_map(|entry| {
        Some((entry.file_name().into_string().ok().filter(|name| is_plain(name))?, entry.path()))
    });
    let mut models: Vec<_> = named.collect();
    models.sort();
    models
}

/// The folder that `--model` means: a model's own folder, or else an installed model's.
pub fn locate(name: &str) -> Result<PathBuf, Error> {
    let given = Path::new(name);
    let installed = home(name).ok().filter(|home| home.exists());
    match (installed, Manifest::find(name)) {
        // A folder that merely has a model's name, such as its checkpoint, does not hide it.
        (Some(home), _) if Kind::of(given).is_err() => Ok(home),
        _ if given.exists() => Ok(given.to_owned()),
        (_, Some(Manifest { name, .. })) => {
            Err(failure(format!("{name} is not installed: run `codegrep model pull {name}`")))
        }
        _ => Err(failure(format!(
            "{name} is neither a folder nor an installed model: see `codegrep model list`, or name \
             a hosted one as PROVIDER:MODEL"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_manifest_is_built_in_and_found_by_name_and_repository() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../models/manifests");
        assert_eq!(manifests().count(), folder.read_dir().unwrap().count());
        for manifest in manifests() {
            assert_eq!(manifest.version, 1);
            assert!(is_plain(&manifest.name) && is_repository(&manifest.repository));
            assert_eq!(manifest.cpu_precision.is_some(), manifest.kind == Kind::Language);
            for name in [manifest.name.to_uppercase(), manifest.repository] {
                assert_eq!(Manifest::find(&name).unwrap().name, manifest.name);
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_name_leads_out_of_the_models_folder(name in r"[aB./\\:~-]{0,6}") {
            if let Some(folder) = installed_name(&name) {
                let parts: Vec<_> = Path::new(&folder).components().collect();
                prop_assert!(matches!(parts[..], [Component::Normal(_)]), "{}", folder);
                prop_assert_eq!(installed_name(&folder), Some(folder));
            }
        }
    }
}
