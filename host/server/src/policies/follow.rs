//! Follows what changes outside this server: the store, and watched files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;
use codegrep::ErrorKind;

use super::Policies;
use super::change::RETRY;
use crate::failure::{Failure, Kind};
use crate::name::Name;
use crate::stamp::Watch;
use crate::store::Digest;

pub(crate) struct Follower<'a> {
    policies: &'a Policies,
    files: Vec<Watched>,
}

struct Watched {
    name: Name,
    file: Watch,
    /// When to read it though it has not changed.
    due: Option<Instant>,
}

impl<'a> Follower<'a> {
    pub(crate) async fn new(policies: &'a Policies, watch: &BTreeMap<Name, PathBuf>) -> Self {
        let mut files = Vec::new();
        for (name, path) in watch {
            let file = Watch::start(path.clone()).await;
            files.push(Watched { name: name.clone(), file, due: Some(Instant::now()) });
        }
        Self { policies, files }
    }

    /// Loads what is there now, and says what is wrong, in words that the tenant may read.
    pub(crate) async fn poll(&mut self) -> Vec<String> {
        for file in &mut self.files {
            file.poll(self.policies).await;
        }
        let mut change = self.policies.change().await;
        change.catch_up().await;
        let mut faults = change.faults();
        for Watched { name, .. } in self.files.iter().filter(|it| !self.policies.has(&it.name)) {
            faults.push(format!("the watched file of the policy `{name}` is missing or no policy"));
        }
        faults
    }
}

impl Watched {
    async fn poll(&mut self, policies: &Policies) {
        let is_due = self.due.is_some_and(|due| due <= Instant::now());
        if !(self.file.has_settled_anew().await || is_due) {
            return;
        }
        self.due = None;
        // The old version serves on.
        if let Err(failure) = self.import(policies).await {
            self.due = failure.is_passing().then(|| Instant::now() + RETRY);
            let (tenant, cause) = (&policies.tenant, &failure.message);
            let file = self.file.path.display();
            tracing::warn!(%tenant, policy = %self.name, %file, cause, "watched file refused");
        }
    }

    async fn import(&self, policies: &Policies) -> Result<(), Failure> {
        let mut change = policies.change().await;
        let (path, limit) = (self.file.path.clone(), policies.engine.limits().component_bytes);
        let reading = tokio::task::spawn_blocking(move || read(&path, limit));
        let component = async { reading.await?.context("cannot read it") }.await;
        let component = component.map_err(|error| {
            change.count_failure();
            Failure::new(Kind::Library(ErrorKind::Policy), format!("{error:#}"))
        })?;
        let entries = policies.entries().await?;
        let last_seen = entries.get(&self.name).and_then(|entry| entry.watched.as_ref());
        if last_seen != Some(&Digest::of(&component)) {
            change.upload(self.name.clone(), component.into(), true).await?;
        }
        Ok(())
    }
}

/// Reads just enough to tell that a file is over the limit.
fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    // Opening a FIFO would hang.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut component = Vec::new();
    File::open(path)?.take((limit as u64).saturating_add(1)).read_to_end(&mut component)?;
    Ok(component)
}
