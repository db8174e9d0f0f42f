//! Folders that a package manager or a tool filled.

use crate::names;
use crate::root::{Kind, Root};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".dart_tool", ".eggs", ".history", ".ipynb_checkpoints", ".next", ".nox", ".nuxt",
    ".parcel-cache", ".svelte-kit", ".terraform", ".tox", "__pycache__", "__pypackages__",
    "bower_components", "dist-packages", "jspm_packages", "site-packages",
];
/// People also build, or make an environment, right in a project's folder.
const PROJECTS: &[&str] = &["CMakeLists.txt", "pyproject.toml", "setup.py"];

/// If the name shows it, whether files that Git tracks in the folder are installed ones too.
pub(crate) fn by_name(root: &Root, folder: &str) -> Option<bool> {
    let (parent, name) = names::split(folder);
    if name == "node_modules" {
        // Some projects keep their own packages in one, with no manifest beside it.
        let manifest = names::join(parent, "package.json");
        return Some(parent.is_empty() || root.look(&manifest).is_ok());
    }
    let is_record = name.ends_with(".dist-info") || name.ends_with(".egg-info");
    (is_record || NAMES.contains(&name)).then_some(true)
}

/// The entry that shows it.
pub(crate) fn marker<'a>(
    folder: &str,
    entries: &'a [(String, Kind)],
) -> Option<&'a (String, Kind)> {
    let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
    let own_name = names::split(folder).1;
    let marks = |name: &str| match name {
        ".cargo-checksum.json"
        | "CACHEDIR.TAG"
        | "CMakeCache.txt"
        | "conda-meta"
        | "hex_metadata.config"
        | "pyvenv.cfg" => true,
        "autoload.php" | "modules.txt" => own_name == "vendor",
        "Manifest.lock" => own_name == "Pods",
        "workspace-state.json" => own_name == ".build",
        // Bundler's.
        "specifications" => has("gems"),
        _ => false,
    };
    let marker = entries.iter().find(|(name, _)| marks(name))?;
    (!PROJECTS.iter().any(|project| has(project))).then_some(marker)
}

/// The folders that `pip install --target` put here, each beside its `NAME-VERSION.dist-info`.
pub(crate) fn packages(folder: &str, entries: &[(String, Kind)]) -> Vec<String> {
    let records = entries.iter().filter_map(|(name, _)| name.strip_suffix(".dist-info"));
    let packages = records.filter_map(|record| Some(record.split_once('-')?.0.to_lowercase()));
    packages.map(|package| names::join(folder, &package)).collect()
}
