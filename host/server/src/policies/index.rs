//! Which of a tenant's stored components serve under which name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::name::Name;
use crate::store::{self, Digest, Edited, Shelf, Written};

/// Version 1 has neither `undone` nor `candidate`.
const VERSION: u64 = 2;

pub(super) type Entries = BTreeMap<Name, Entry>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    /// The one that serves, then those that served before it.
    pub(super) versions: Vec<Digest>,
    /// Those that rollbacks passed, the last one first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) undone: Vec<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) candidate: Option<Candidate>,
    /// What a watched file last held, so that a restart does not undo a rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) watched: Option<Digest>,
}

/// A version on trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Candidate {
    pub(crate) digest: Digest,
    /// The share of the searches that it runs.
    pub(crate) share: f64,
    /// It runs after the serving version, and its answers reach nobody.
    pub(crate) shadow: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    policies: Entries,
}

pub(super) struct Index {
    pub(super) shelf: Shelf,
    /// From then on, a missing index is damage.
    is_open: AtomicBool,
}

impl Index {
    pub(super) fn new(shelf: Shelf) -> Self {
        Self { shelf, is_open: AtomicBool::new(false) }
    }

    pub(super) async fn entries(&self) -> anyhow::Result<Entries> {
        let mut index = self.shelf.read().await?.index;
        if index.is_none() && !self.is_open.load(Ordering::Acquire) {
            // The next write would delete any components, unless another server has just begun.
            if !self.shelf.has_components().await? {
                let create = |index: Option<&[u8]>| {
                    let entries = index.map(|index| parse(Some(index))).transpose()?;
                    Ok(Ok((written(entries.unwrap_or_default())?, ())))
                };
                let _ = self.shelf.update(None, create).await?;
            }
            index = self.shelf.read().await?.index;
        }
        self.is_open.fetch_or(index.is_some(), Ordering::AcqRel);
        parse(index.as_deref()).with_context(|| format!("cannot use {}/index.json", self.shelf))
    }

    pub(super) async fn update<T: Send + 'static>(
        &self,
        component: Option<Arc<[u8]>>,
        edit: impl Fn(&mut Entries) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Edited<T> {
        let edit = move |index: Option<&[u8]>| {
            let mut entries = parse(index)?;
            Ok(match edit(&mut entries) {
                Ok(value) => Ok((written(entries)?, value)),
                Err(refusal) => Err(refusal),
            })
        };
        self.shelf.update(component, edit).await
    }
}

fn parse(index: Option<&[u8]>) -> anyhow::Result<Entries> {
    let Stored { policies, .. } = store::parse(index.context("it is missing")?, VERSION)?;
    ensure!(policies.values().all(|it| !it.versions.is_empty()), "a policy has no version");
    Ok(policies)
}

/// It stays at version 1 for as long as it can, for servers that are yet to be upgraded.
fn written(policies: Entries) -> anyhow::Result<Written> {
    let is_plain = policies.values().all(|it| it.undone.is_empty() && it.candidate.is_none());
    let components = policies.values().flat_map(|entry| {
        let on_trial = entry.candidate.iter().map(|candidate| &candidate.digest);
        entry.versions.iter().chain(&entry.undone).chain(on_trial).cloned()
    });
    let components = components.collect();
    let stored = Stored { version: if is_plain { 1 } else { VERSION }, policies };
    Ok(Written { index: serde_json::to_vec_pretty(&stored)?, components })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use futures::future::join_all;
    use tempfile::TempDir;

    use super::*;

    fn open(folder: &Path) -> Index {
        Index::new(Shelf::in_folder(folder.to_owned()))
    }

    async fn put(index: &Index, name: &str, component: &[u8]) -> anyhow::Result<()> {
        let entry = Entry { versions: vec![Digest::of(component)], ..Entry::default() };
        let name = Name::try_from(name.to_owned()).unwrap();
        let insert = move |entries: &mut Entries| Ok(entries.insert(name.clone(), entry.clone()));
        index.update(Some(component.into()), insert).await?.unwrap();
        Ok(())
    }

    async fn with_one_policy() -> (TempDir, Index) {
        let folder = TempDir::new().unwrap();
        let index = open(folder.path());
        index.entries().await.unwrap();
        put(&index, "a", b"one").await.unwrap();
        (folder, index)
    }

    fn file_of(folder: &TempDir, component: &[u8]) -> std::path::PathBuf {
        folder.path().join(Digest::of(component).as_str().replace(':', "-") + ".wasm")
    }

    #[tokio::test]
    async fn writers_at_once_lose_nothing() {
        let (_folder, index) = with_one_policy().await;
        join_all(["b", "c", "d", "e"].map(|name| put(&index, name, name.as_bytes()))).await;
        let entries = index.entries().await.unwrap();
        assert_eq!(entries.len(), 5);
        for entry in entries.values() {
            index.shelf.component(&entry.versions[0]).await.unwrap();
        }
    }

    #[tokio::test]
    async fn what_a_killed_writer_left_is_ignored_and_then_removed() {
        let (folder, index) = with_one_policy().await;
        fs::write(folder.path().join("unfinished"), "{\"vers").unwrap();
        fs::write(file_of(&folder, b"two"), "two").unwrap();
        assert_eq!(open(folder.path()).entries().await.unwrap().len(), 1);
        put(&index, "a", b"three").await.unwrap();
        let left = [&b"one"[..], b"two", b"three"].map(|it| file_of(&folder, it).exists());
        assert_eq!(left, [false, false, true]);
        assert!(!folder.path().join("unfinished").exists());
    }

    #[tokio::test]
    async fn a_bad_index_is_an_error_and_costs_no_component() {
        let (folder, index) = with_one_policy().await;
        let file = folder.path().join("index.json");
        for (text, cause) in [
            (Some("{"), "EOF"),
            (Some(r#"{"version": 3, "policies": []}"#), "its version is 3"),
            (Some(r#"{"version": 1, "policies": {"a": {"versions": ["../x"]}}}"#), "a digest is"),
            (None, "is missing"),
        ] {
            text.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
            let error = format!("{:#}", open(folder.path()).entries().await.unwrap_err());
            assert!(error.contains(cause), "{error}");
            assert!(put(&index, "b", b"two").await.is_err());
            assert_eq!(index.shelf.component(&Digest::of(b"one")).await.unwrap(), b"one");
        }
    }

    #[tokio::test]
    async fn a_changed_component_is_refused() {
        let (folder, index) = with_one_policy().await;
        fs::write(file_of(&folder, b"one"), "on").unwrap();
        let error = index.shelf.component(&Digest::of(b"one")).await.unwrap_err();
        assert!(error.to_string().contains("damaged"));
    }
}
