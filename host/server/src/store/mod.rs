//! What all servers share, in a `folder` or a `bucket`.
//!
//! A [`Shelf`] is one `index.json`, and the components that it names. A change replaces the index
//! in one step, after its component is written and before any other is deleted. So a kill at any
//! moment leaves the old state or the new, and readers need no lock.

mod bucket;
mod digest;
mod folder;

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use anyhow::{Context, bail, ensure};
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;

use crate::config::Config;
use crate::failure::Failure;
use bucket::Bucket;
pub(crate) use digest::Digest;
use folder::Folder;

const INDEX: &str = "index.json";
const COMPONENT_PREFIX: &str = "sha256-";

#[derive(Clone)]
pub(crate) enum Shelf {
    Folder(Folder),
    Bucket(Bucket),
}

/// An index, or the lack of one.
#[derive(Clone, Default)]
pub(crate) struct Read {
    pub(crate) index: Option<Vec<u8>>,
    /// Differs once the index has been written again.
    tag: Option<String>,
}

/// What is to replace an index.
pub(crate) struct Written {
    pub(crate) index: Vec<u8>,
    /// Every component that it names.
    pub(crate) components: Vec<Digest>,
}

/// The outer error is the store's, and the inner one a refusal of the change.
pub(crate) type Edited<T> = anyhow::Result<Result<T, Failure>>;

impl Shelf {
    /// A bucket's connections stay on the runtime that calls this.
    pub(crate) fn of_all(config: &Config) -> anyhow::Result<Self> {
        let Some(url) = config.bucket() else {
            let folder = config.store.clone();
            std::fs::create_dir_all(&folder)
                .with_context(|| format!("cannot make the store {}", folder.display()))?;
            return Ok(Self::in_folder(folder));
        };
        Ok(Self::Bucket(Bucket::at(url).with_context(|| format!("cannot use the store {url}"))?))
    }

    pub(crate) fn in_folder(folder: PathBuf) -> Self {
        Self::Folder(Folder(folder))
    }

    pub(crate) fn inner(&self, name: &str) -> Self {
        match self {
            Self::Folder(folder) => Self::in_folder(folder.0.join(name)),
            Self::Bucket(bucket) => Self::Bucket(bucket.inner(name)),
        }
    }

    /// Whether asking for a change costs so little that every request can.
    pub(crate) fn is_near(&self) -> bool {
        matches!(self, Self::Folder(_))
    }

    /// Gives `None` if the index is still as `known`.
    pub(crate) async fn read_if_changed(&self, known: &Read) -> anyhow::Result<Option<Read>> {
        let tag = known.tag.clone();
        let read = match self {
            Self::Folder(folder) => on_disk(folder, move |it| Ok(it.read(tag.as_deref())?)).await,
            Self::Bucket(bucket) => bucket.read(tag).await,
        };
        read.with_context(|| format!("cannot read {self}/{INDEX}"))
    }

    pub(crate) async fn read(&self) -> anyhow::Result<Read> {
        Ok(self.read_if_changed(&Read::default()).await?.unwrap_or_default())
    }

    pub(crate) async fn has_components(&self) -> anyhow::Result<bool> {
        match self {
            Self::Folder(folder) => on_disk(folder, |it| Ok(!it.components()?.is_empty())).await,
            Self::Bucket(bucket) => Ok(!bucket.components().await?.is_empty()),
        }
    }

    pub(crate) async fn component(&self, digest: &Digest) -> anyhow::Result<Vec<u8>> {
        let stem = digest.stem();
        let component = match self {
            Self::Folder(folder) => on_disk(folder, move |it| Ok(it.component(&stem)?)).await,
            Self::Bucket(bucket) => bucket.component(&stem).await,
        };
        let named = || format!("cannot read the component {} in {self}", digest.as_str());
        let component = component.with_context(named)?;
        ensure!(Digest::of(&component) == *digest, "{}: it is damaged", named());
        Ok(component)
    }

    /// Edits the index in one step, and keeps `component` if there is one. `edit` is called again if
    /// another server came between.
    pub(crate) async fn update<T: Send + 'static>(
        &self,
        component: Option<Arc<[u8]>>,
        edit: impl Fn(Option<&[u8]>) -> Edited<(Written, T)> + Send + Sync + 'static,
    ) -> Edited<T> {
        let edited = match self {
            Self::Folder(folder) => {
                on_disk(folder, move |it| it.update(component.as_deref(), edit)).await
            }
            Self::Bucket(bucket) => bucket.update(component.as_deref(), edit).await,
        };
        edited.with_context(|| format!("cannot change {self}/{INDEX}"))
    }

    pub(crate) async fn remove(&self) -> anyhow::Result<()> {
        match self {
            Self::Folder(folder) => match tokio::fs::remove_dir_all(&folder.0).await {
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            },
            Self::Bucket(bucket) => bucket.remove().await,
        }
    }
}

impl fmt::Display for Shelf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.0.display().fmt(f),
            Self::Bucket(bucket) => bucket.fmt(f),
        }
    }
}

/// The version comes first, since a later one has other fields.
pub(crate) fn parse<T: DeserializeOwned>(index: &[u8], latest: u64) -> anyhow::Result<T> {
    let index: serde_json::Value = serde_json::from_slice(index)?;
    match index["version"].as_u64() {
        Some(version) if (1..=latest).contains(&version) => Ok(T::deserialize(index)?),
        _ => bail!("its version is {}, and this codegrep reads up to {latest}", index["version"]),
    }
}

async fn on_disk<T: Send + 'static>(
    folder: &Folder,
    work: impl FnOnce(&Folder) -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let folder = folder.clone();
    spawn_blocking(move || work(&folder)).await?
}
