//! The tenants that the operator's routes made. They lie in the store, so that all servers have them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::config;
use crate::failure::Failure;
use crate::name::Name;
use crate::store::{self, Read, Shelf, Written};

const VERSION: u64 = 1;
/// No tenant can have this name.
const SHELF: &str = "_tenants";

pub(crate) type Tenants = BTreeMap<Name, Registered>;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Registered {
    /// It is random, so that a later tenant of the same name inherits nothing.
    pub(crate) id: Name,
    pub(crate) settings: config::Tenant,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    tenants: Tenants,
}

pub(crate) struct Registry {
    shelf: Shelf,
    /// What was last read, and when that reading began.
    known: Mutex<Option<(Read, Instant)>>,
    /// From then on, a missing index is damage, and not an empty registry.
    has_existed: Arc<AtomicBool>,
    is_failing: AtomicBool,
}

impl Registered {
    /// The name of its place in the store and in the cache.
    pub(crate) fn shelf(&self, name: &Name) -> String {
        format!("{name}.{}", self.id)
    }
}

impl Registry {
    pub(crate) fn new(store: &Shelf) -> Self {
        let (known, has_existed, is_failing) = Default::default();
        Self { shelf: store.inner(SHELF), known, has_existed, is_failing }
    }

    pub(crate) fn is_well(&self) -> bool {
        !self.is_failing.load(Ordering::Relaxed)
    }

    /// Gives `adopt` any change, unless a reading began within `allowed_age` before this call. So
    /// requests that come together share one. A poll does not rely on a file's times.
    pub(crate) async fn read(
        &self,
        allowed_age: Duration,
        is_poll: bool,
        adopt: impl FnOnce(Arc<Tenants>),
    ) {
        let asked = Instant::now();
        let mut known = self.known.lock().await;
        if known.as_ref().is_some_and(|(_, began)| *began + allowed_age >= asked) {
            return;
        }
        let began = Instant::now();
        let reading = async {
            let read = match &mut *known {
                Some((last, since)) if !(is_poll && self.shelf.is_near()) => {
                    let Some(read) = self.shelf.read_if_changed(last).await? else {
                        *since = began;
                        return Ok(());
                    };
                    read
                }
                _ => self.shelf.read().await?,
            };
            if known.as_ref().is_none_or(|(last, _)| last.index != read.index) {
                let tenants = parse(read.index.as_deref(), &self.has_existed);
                adopt(Arc::new(tenants.with_context(|| format!("cannot use {}", self.shelf))?));
            }
            *known = Some((read, began));
            anyhow::Ok(())
        };
        let read = reading.await;
        if let (false, Err(error)) = (self.is_failing.swap(read.is_err(), Ordering::Relaxed), read)
        {
            tracing::error!(cause = format!("{error:#}"), "the store's tenants cannot be read");
        }
    }

    pub(crate) async fn update<T: Send + 'static>(
        &self,
        edit: impl Fn(&mut Tenants) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Result<T, Failure> {
        let has_existed = self.has_existed.clone();
        let edit = move |index: Option<&[u8]>| {
            let mut tenants = parse(index, &has_existed)?;
            let edited = edit(&mut tenants);
            let index = serde_json::to_vec_pretty(&Stored { version: VERSION, tenants })?;
            Ok(edited.map(|value| (Written { index, components: Vec::new() }, value)))
        };
        let edited = self.shelf.update(None, edit).await;
        edited.map_err(|error| Failure::internal("the store failed", error))?
    }
}

fn parse(index: Option<&[u8]>, has_existed: &AtomicBool) -> anyhow::Result<Tenants> {
    let is_lost = has_existed.fetch_or(index.is_some(), Ordering::Relaxed) && index.is_none();
    ensure!(!is_lost, "its index is missing");
    let stored = index.map(|index| store::parse::<Stored>(index, VERSION)).transpose()?;
    Ok(stored.map(|stored| stored.tenants).unwrap_or_default())
}
