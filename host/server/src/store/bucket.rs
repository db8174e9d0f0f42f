//! A shelf in an S3-compatible bucket. The index is replaced only if it is still the one that was read.
//!
//! There is no lock, so a component that no index names may be one that another server is about to
//! name. Hence each upload has a key of its own, and only old ones are deleted.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail};
use object_store::aws::AmazonS3Builder;
use object_store::client::SpawnedReqwestConnector;
use object_store::path::Path;
use object_store::{
    Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion,
};
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};

use super::{COMPONENT_PREFIX, Digest, Edited, INDEX, Read, Written};
use crate::token::random_hex;

/// How long a change may go on losing to those of other servers.
const PATIENCE: Duration = Duration::from_secs(60);
/// Far more than that, and than clocks differ.
const GRACE: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub(crate) struct Bucket {
    store: Arc<dyn ObjectStore>,
    prefix: Path,
}

impl Bucket {
    /// The endpoint and the credentials are those of the `AWS_` variables.
    pub(super) fn at(url: &str) -> anyhow::Result<Self> {
        let place = url.strip_prefix("s3://").context("it is neither a folder nor s3://BUCKET")?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let retry_timeout = Duration::from_secs(10);
        let store = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_retry(RetryConfig { max_retries: 3, retry_timeout, ..RetryConfig::default() })
            // A tenant's threads may be busy or gone.
            .with_http_connector(SpawnedReqwestConnector::new(Handle::current()))
            .build()?;
        Ok(Self { store: Arc::new(store), prefix: Path::parse(prefix)? })
    }

    pub(super) fn inner(&self, name: &str) -> Self {
        Self { store: self.store.clone(), prefix: self.key(name) }
    }

    fn key(&self, name: &str) -> Path {
        self.prefix.clone().join(name)
    }

    /// Gives `None` if the index still has the tag `known`.
    pub(super) async fn read(&self, known: Option<String>) -> anyhow::Result<Option<Read>> {
        let options = GetOptions { if_none_match: known, ..GetOptions::default() };
        match self.store.get_opts(&self.key(INDEX), options).await {
            Ok(object) => {
                let tag = object.meta.e_tag.clone();
                Ok(Some(Read { index: Some(object.bytes().await?.into()), tag }))
            }
            Err(Error::NotModified { .. }) => Ok(None),
            Err(Error::NotFound { .. }) => Ok(Some(Read::default())),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn component(&self, stem: &str) -> anyhow::Result<Vec<u8>> {
        let copies = self.components().await?.into_iter().filter(|it| is_of(it, stem));
        let newest = copies.max_by_key(|copy| copy.last_modified).context("it is missing")?;
        Ok(self.store.get(&newest.location).await?.bytes().await?.into())
    }

    pub(super) async fn update<T>(
        &self,
        mut component: Option<&[u8]>,
        edit: impl Fn(Option<&[u8]>) -> Edited<(Written, T)>,
    ) -> Edited<T> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let Read { index, tag } = self.read(None).await?.unwrap_or_default();
            let (written, value) = match edit(index.as_deref())? {
                Ok(edited) => edited,
                Err(refusal) => return Ok(Err(refusal)),
            };
            if let Some(component) = component.take() {
                let name = format!("{}.{}.wasm", Digest::of(component).stem(), random_hex());
                self.store.put(&self.key(&name), component.to_vec().into()).await?;
            }
            let mode = match index {
                Some(_) => PutMode::Update(UpdateVersion { e_tag: tag, version: None }),
                None => PutMode::Create,
            };
            match self.store.put_opts(&self.key(INDEX), written.index.into(), mode.into()).await {
                Ok(_) => {
                    if let Err(error) = self.sweep(&written.components).await {
                        tracing::warn!(cause = %error, "old versions are left in the store");
                    }
                    return Ok(Ok(value));
                }
                Err(Error::Precondition { .. } | Error::AlreadyExists { .. }) => {
                    sleep(Duration::from_millis(rand::random_range(1..100))).await;
                }
                Err(error) => return Err(error.into()),
            }
        }
        bail!("other servers kept changing it")
    }

    /// Deletes the old copies of what is not `kept`, and of the rest, all but the newest.
    async fn sweep(&self, kept: &[Digest]) -> anyhow::Result<()> {
        let mut copies = self.components().await?;
        copies.sort_by_key(|copy| copy.last_modified);
        for digest in kept {
            let newest = copies.iter().rposition(|copy| is_of(copy, &digest.stem()));
            newest.map(|at| copies.remove(at));
        }
        for copy in copies {
            if SystemTime::from(copy.last_modified).elapsed().is_ok_and(|age| age > GRACE) {
                self.store.delete(&copy.location).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn components(&self) -> anyhow::Result<Vec<ObjectMeta>> {
        let mut objects = self.store.list_with_delimiter(Some(&self.prefix)).await?.objects;
        objects.retain(|object| is_of(object, COMPONENT_PREFIX));
        Ok(objects)
    }

    pub(super) async fn remove(&self) -> anyhow::Result<()> {
        for object in self.store.list_with_delimiter(Some(&self.prefix)).await?.objects {
            self.store.delete(&object.location).await?;
        }
        Ok(())
    }
}

fn is_of(object: &ObjectMeta, stem: &str) -> bool {
    object.location.filename().is_some_and(|name| name.starts_with(stem))
}

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.store, self.prefix)
    }
}
