//! One tenant's policies on disk, which several servers may share.
//!
//! Each component is a file named by its digest, and `index.json` says which of them serve. A
//! writer holds the lock, writes the component, then renames a new index into place, and only then
//! deletes what the index does not name. So a kill at any moment leaves the old state or the new,
//! and readers need no lock.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::name::Name;

const VERSION: u32 = 1;
const INDEX: &str = "index.json";
const UNFINISHED: &str = "unfinished";
const COMPONENT_PREFIX: &str = "sha256-";

/// `sha256:` and 64 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(pattern = "^sha256:[0-9a-f]{64}$")]
pub(crate) struct Digest(String);

pub(super) type Entries = BTreeMap<Name, Entry>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    /// The one that serves, then those that served before it.
    pub(super) versions: Vec<Digest>,
    /// What a watched file last held, so that a restart does not undo a rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) watched: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
struct Index<Policies> {
    version: u32,
    policies: Policies,
}

/// Every method blocks.
#[derive(Clone)]
pub(super) struct Store {
    folder: PathBuf,
}

impl Store {
    pub(super) fn open(folder: PathBuf) -> anyhow::Result<Self> {
        let store = Self { folder };
        let open = || {
            fs::create_dir_all(&store.folder)?;
            if !store.folder.join(INDEX).try_exists()? {
                store.create()?;
            }
            store.entries()
        };
        open().with_context(|| format!("cannot open the store {}", store.folder.display()))?;
        Ok(store)
    }

    fn create(&self) -> anyhow::Result<()> {
        let _lock = self.lock()?;
        if self.folder.join(INDEX).try_exists()? {
            return Ok(());
        }
        // The next write would delete them.
        ensure!(self.components()?.is_empty(), "it holds components, and its {INDEX} is missing");
        self.write_index(&Entries::new())?;
        Ok(self.folder.ancestors().skip(1).take(2).try_for_each(sync_folder)?)
    }

    pub(super) fn entries(&self) -> anyhow::Result<Entries> {
        let path = self.folder.join(INDEX);
        let read = || {
            let index: Index<serde_json::Value> = serde_json::from_slice(&fs::read(&path)?)?;
            if index.version != VERSION {
                bail!("its version is {}, and this codegrep reads {VERSION}", index.version);
            }
            let entries: Entries = serde_json::from_value(index.policies)?;
            ensure!(entries.values().all(|it| !it.versions.is_empty()), "a policy has no version");
            Ok(entries)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn component(&self, digest: &Digest) -> anyhow::Result<Vec<u8>> {
        let path = self.folder.join(digest.file_name());
        let component =
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(Digest::of(&component) == *digest, "{} is damaged", path.display());
        Ok(component)
    }

    /// Edits the index in one step, and keeps `component` if there is one.
    pub(super) fn update<T>(
        &self,
        component: Option<&[u8]>,
        edit: impl FnOnce(&mut Entries) -> Result<T, Failure>,
    ) -> anyhow::Result<Result<T, Failure>> {
        let _lock = self.lock()?;
        let mut entries = self.entries()?;
        let edited = edit(&mut entries);
        if edited.is_ok() {
            if let Some(component) = component {
                self.write(&Digest::of(component).file_name(), component)?;
            }
            self.write_index(&entries)?;
            if let Err(error) = self.sweep(&entries) {
                tracing::warn!(cause = %error, "old versions are left in the store");
            }
        }
        Ok(edited)
    }

    /// The system lets go of it when its holder dies.
    fn lock(&self) -> io::Result<File> {
        let file = File::options().create(true).append(true).open(self.folder.join("lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn write_index(&self, policies: &Entries) -> io::Result<()> {
        self.write(INDEX, &serde_json::to_vec_pretty(&Index { version: VERSION, policies })?)
    }

    fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let unfinished = self.folder.join(UNFINISHED);
        let mut file = File::create(&unfinished)?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(unfinished, self.folder.join(name))?;
        sync_folder(&self.folder)
    }

    fn sweep(&self, entries: &Entries) -> io::Result<()> {
        let kept: HashSet<_> =
            entries.values().flat_map(|entry| &entry.versions).map(Digest::file_name).collect();
        let mut unused = self.components()?.into_iter().filter(|name| !kept.contains(name));
        unused.try_for_each(|name| fs::remove_file(self.folder.join(name)))
    }

    fn components(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let name = entry?.file_name().into_string().ok();
            names.extend(name.filter(|name| name.starts_with(COMPONENT_PREFIX)));
        }
        Ok(names)
    }
}

/// Makes a rename survive a loss of power. Only Unix can open a folder for that.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

impl Digest {
    pub(super) fn of(component: &[u8]) -> Self {
        Self(codegrep::support::digest(component))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    fn file_name(&self) -> String {
        format!("{}.wasm", self.0.replace(':', "-"))
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(digest: String) -> Result<Self, Self::Error> {
        let digits = digest.strip_prefix("sha256:").unwrap_or_default();
        if digits.len() == 64 && digits.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f')) {
            return Ok(Self(digest));
        }
        Err("a digest is `sha256:` and 64 hexadecimal digits in lower case")
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    fn put(store: &Store, name: &str, component: &[u8]) -> anyhow::Result<()> {
        let entry = Entry { versions: vec![Digest::of(component)], watched: None };
        let name = Name::try_from(name.to_owned()).unwrap();
        store.update(Some(component), |entries| Ok(entries.insert(name, entry)))?.unwrap();
        Ok(())
    }

    fn with_one_policy() -> (TempDir, Store) {
        let folder = TempDir::new().unwrap();
        let store = Store::open(folder.path().to_owned()).unwrap();
        put(&store, "a", b"one").unwrap();
        (folder, store)
    }

    #[test]
    fn writers_at_once_lose_nothing() {
        let (_folder, store) = with_one_policy();
        std::thread::scope(|scope| {
            for name in ["b", "c", "d", "e"] {
                let store = Store::open(store.folder.clone()).unwrap();
                scope.spawn(move || put(&store, name, name.as_bytes()).unwrap());
            }
        });
        let entries = store.entries().unwrap();
        assert_eq!(entries.len(), 5);
        assert!(entries.values().all(|entry| store.component(&entry.versions[0]).is_ok()));
    }

    #[test]
    fn what_a_killed_writer_left_is_ignored_and_then_removed() {
        let (folder, store) = with_one_policy();
        fs::write(folder.path().join(UNFINISHED), "{\"vers").unwrap();
        fs::write(folder.path().join(Digest::of(b"two").file_name()), "two").unwrap();
        assert_eq!(Store::open(store.folder.clone()).unwrap().entries().unwrap().len(), 1);
        put(&store, "a", b"three").unwrap();
        assert_eq!(store.components().unwrap(), [Digest::of(b"three").file_name()]);
        assert!(!folder.path().join(UNFINISHED).exists());
    }

    #[test]
    fn a_bad_index_is_an_error_and_costs_no_component() {
        let (folder, store) = with_one_policy();
        let index = folder.path().join(INDEX);
        for (text, cause) in [
            (Some("{"), "EOF"),
            (Some(r#"{"version": 2, "policies": []}"#), "its version is 2"),
            (Some(r#"{"version": 1, "policies": {"a": {"versions": ["../x"]}}}"#), "a digest is"),
            (None, "is missing"),
        ] {
            text.map_or_else(|| fs::remove_file(&index), |text| fs::write(&index, text)).unwrap();
            let error = format!("{:#}", Store::open(store.folder.clone()).err().unwrap());
            assert!(error.contains(cause), "{error}");
            assert!(put(&store, "b", b"two").is_err());
            assert_eq!(store.component(&Digest::of(b"one")).unwrap(), b"one");
        }
    }

    #[test]
    fn a_changed_component_is_refused() {
        let (folder, store) = with_one_policy();
        fs::write(folder.path().join(Digest::of(b"one").file_name()), "on").unwrap();
        assert!(store.component(&Digest::of(b"one")).unwrap_err().to_string().contains("damaged"));
    }
}
