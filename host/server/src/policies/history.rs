//! Edits of the index. An upload adds a version, and a rollback only moves among those that are kept.

use serde::Deserialize;

use super::index::{Candidate, Entries, Entry};
use crate::config::Quotas;
use crate::failure::{Failure, Kind};
use crate::name::Name;
use crate::store::Digest;

/// With either field, a retry changes nothing more.
#[derive(Clone, Default, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rollback {
    /// The version to serve. Without it, the one before the present one.
    digest: Option<Digest>,
    /// The version to leave. If it was left already, nothing is done.
    from: Option<Digest>,
}

pub(super) fn push(
    entries: &mut Entries,
    name: &Name,
    digest: &Digest,
    quotas: &Quotas,
) -> Result<Entry, Failure> {
    let most = quotas.policies;
    if !entries.contains_key(name) && entries.len() >= most.into() {
        return Err(conflict(format!("the tenant may store only {most} (quota policies)")));
    }
    let entry = entries.entry(name.clone()).or_default();
    entry.candidate.take_if(|candidate| candidate.digest == *digest);
    entry.undone.retain(|version| version != digest);
    entry.versions.retain(|version| version != digest);
    entry.versions.insert(0, digest.clone());
    let most = usize::from(quotas.versions.get());
    entry.versions.truncate(most);
    entry.undone.truncate(most - entry.versions.len());
    Ok(entry.clone())
}

pub(super) fn rollback_target(
    entries: &Entries,
    name: &Name,
    Rollback { digest, from }: Rollback,
) -> Result<Digest, Failure> {
    let Entry { versions, undone, .. } = entries.get(name).ok_or_else(|| missing(name))?;
    match (from, digest) {
        (Some(from), _) if undone.contains(&from) => Ok(versions[0].clone()),
        (Some(from), to) if from != versions[0] && to.as_ref() != versions.first() => {
            Err(conflict(format!("`{name}` does not serve the version in `from`")))
        }
        (_, Some(digest)) if versions.contains(&digest) || undone.contains(&digest) => Ok(digest),
        (_, Some(_)) => Err(conflict(format!("`{name}` has no such version"))),
        (_, None) => (versions.get(1).cloned())
            .ok_or_else(|| conflict(format!("`{name}` has no earlier version"))),
    }
}

pub(super) fn roll_back(
    entries: &mut Entries,
    name: &Name,
    asked: &Rollback,
    target: &Digest,
) -> Result<Entry, Failure> {
    // Another server may have changed the index since the target was chosen.
    let asked = Rollback { digest: Some(target.clone()), ..asked.clone() };
    let target = rollback_target(entries, name, asked)?;
    let entry = entries.entry(name.clone()).or_default();
    if let Some(at) = entry.undone.iter().position(|version| *version == target) {
        entry.versions.insert(0, entry.undone.remove(at));
    }
    while entry.versions[0] != target {
        entry.undone.insert(0, entry.versions.remove(0));
    }
    Ok(entry.clone())
}

/// `None` ends any trial.
pub(super) fn try_out(
    entries: &mut Entries,
    name: &Name,
    candidate: Option<&Candidate>,
) -> Result<Entry, Failure> {
    let entry = entries.get_mut(name).ok_or_else(|| missing(name))?;
    if candidate.is_some_and(|candidate| candidate.digest == entry.versions[0]) {
        return Err(conflict(format!("`{name}` serves that version already")));
    }
    entry.candidate = candidate.cloned();
    Ok(entry.clone())
}

/// With `digest`, a retry changes nothing more.
pub(super) fn promote(
    entries: &mut Entries,
    name: &Name,
    digest: Option<&Digest>,
    quotas: &Quotas,
) -> Result<Entry, Failure> {
    let entry = entries.get(name).ok_or_else(|| missing(name))?.clone();
    match &entry.candidate {
        _ if digest == entry.versions.first() => Ok(entry),
        Some(it) if digest.is_none_or(|digest| *digest == it.digest) => {
            push(entries, name, &it.digest, quotas)
        }
        _ => Err(conflict(format!("`{name}` has no such candidate"))),
    }
}

pub(super) fn missing(name: &Name) -> Failure {
    Failure::new(Kind::NotFound, format!("no stored policy is named `{name}`"))
}

fn conflict(message: String) -> Failure {
    Failure::new(Kind::Conflict, message)
}
