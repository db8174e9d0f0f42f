//! The `commits`, `messages` and `changes` calls.
//!
//! Only Git's object store is opened, never a whole repository. So no configuration, hook,
//! replacement or graft has any effect, and no reference is read but the one searched.

mod concordance;
mod diff;
mod keep;
mod log;
mod memo;
mod messages;
mod reader;

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use codegrep_core::call::{Change, Changes, Commit, CommitLog, Commits};
use codegrep_core::{CallError, CallErrorKind, Cancel};

use self::log::Entry;
pub(crate) use self::log::Log;
use self::memo::{Memo, change_key};
use self::reader::{Reader, Sources};
use crate::cache::Cache;
use crate::deny::Deny;
use crate::git_folders::GitFolders;
use crate::objects::unreadable;
use crate::room::Room;
use crate::root::Root;
use crate::{head, invalid, lock, names, parallel};

/// The commits that a request has read so far.
#[derive(Default)]
pub(crate) struct History {
    log: Mutex<Option<Log>>,
    /// The commits whose changes the cache could have given.
    missed: Mutex<Vec<Entry>>,
}

impl History {
    pub(crate) fn commits(
        &self,
        root: &Root,
        cache: Option<&Cache>,
        call: &Commits,
        cancel: &Cancel,
    ) -> Result<CommitLog, CallError> {
        let listed = self.with_log(root, cache, |log| {
            let mut room = Room::new(root.limits().result_bytes);
            let mut commits = Vec::new();
            let cut = log.each_message(call, cancel, |message| {
                let id = message.id.hex_to_buf(&mut gix_hash::Kind::hex_buf()).to_owned();
                let fits = room.take(id.len() + message.text.len());
                let commit =
                    || Commit { id, message: message.text.into(), merge: message.is_merge };
                commits.extend(fits.then(commit));
                fits
            })?;
            Ok(CommitLog { commits, cut })
        });
        Ok(listed?.unwrap_or_default())
    }

    pub(crate) fn changes(
        &self,
        root: &Root,
        cache: Option<&Cache>,
        call: &Changes,
        cancel: &Cancel,
    ) -> Result<Vec<Change>, CallError> {
        let missing = |position| invalid(format!("there is no commit at position {position}"));
        let Some(&first) = call.positions.first() else { return Ok(Vec::new()) };
        let found = self.with_log(root, cache, |log| {
            let entry = |&at| log.entry(at as usize, cancel)?.ok_or_else(|| missing(at));
            let entries = call.positions.iter().map(entry).collect::<Result<Vec<_>, _>>()?;
            Ok((Arc::clone(&log.reader.sources), entries))
        });
        let (sources, entries) = found?.ok_or_else(|| missing(first))?;

        let mut room = Room::new(root.limits().result_bytes);
        // As in a scan, a thread that has filled a result by itself need keep no more.
        let start_thread = || (Reader::new(&sources), room);
        let batches = parallel::map(&parallel::batches(&entries), start_thread, |thread, batch| {
            let max_paths = call.max_paths as usize;
            let change = |entry| self.change(root.deny(), thread, entry, max_paths, cancel);
            batch.iter().map(change).collect::<Vec<_>>()
        });
        let cut = |change: Result<Change, CallError>| {
            let mut change = change?;
            change.cut |= room.cut(&mut change.paths, String::len);
            Ok(change)
        };
        batches.into_iter().flatten().map(cut).collect()
    }

    fn change(
        &self,
        deny: &Deny,
        (reader, room): &mut (Reader, Room),
        entry: &Entry,
        max_paths: usize,
        cancel: &Cancel,
    ) -> Result<Change, CallError> {
        crate::unless_cancelled(cancel)?;
        let Some(old) = entry.before.tree() else {
            return Ok(Change { paths: Vec::new(), cut: true });
        };
        let is_denied = |path: &String| {
            deny.covers_on_request(path, false)
                || names::folders_above(path).any(|folder| deny.covers_on_request(folder, true))
        };
        let kept = reader.sources.memo.change(change_key(old, entry.tree), &mut Vec::new());
        let is_kept = kept.is_some();
        let is_enough = |it: &Change| !it.cut || max_paths < it.paths.len();
        let is_allowed = |it: &Change| !deny.has_requests() || !it.paths.iter().any(is_denied);
        if let Some(Change { mut paths, cut }) = kept.filter(is_enough).filter(is_allowed) {
            let all = paths.len();
            paths.truncate(
                paths.iter().take(max_paths).take_while(|it| room.admits(it.len())).count(),
            );
            return Ok(Change { cut: cut || paths.len() < all, paths });
        }
        let trees = [old, Some(entry.tree)];
        let compared = diff::compare(reader.objects()?, deny, trees, max_paths, room, cancel)?;
        if !is_kept && !compared.depends_on_request {
            lock(&self.missed).push(*entry);
        }
        Ok(compared.change)
    }

    /// `None` where there is no history.
    fn with_log<T>(
        &self,
        root: &Root,
        cache: Option<&Cache>,
        read: impl FnOnce(&mut Log) -> Result<T, CallError>,
    ) -> Result<Option<T>, CallError> {
        let mut log = lock(&self.log);
        if log.is_none() {
            *log = open_log(root, cache)?;
        }
        log.as_mut().map(read).transpose()
    }
}

fn open_log(root: &Root, cache: Option<&Cache>) -> Result<Option<Log>, CallError> {
    let (git, folder, head, store) = match root.commit() {
        Some(it) => (it.git.clone(), it.folder.clone(), it.id, Ok(it.store.clone()).into()),
        None => {
            let Some((git, folder)) = repository_of(root.path())? else { return Ok(None) };
            let Some(head) = head::commit(&git).map_err(unreadable)? else { return Ok(None) };
            (git, folder, head, OnceLock::new())
        }
    };
    let shallow = head::shallow_commits(&git).map_err(unreadable)?;
    let fits = |log: &Log| {
        let sources = &log.reader.sources;
        (log.head, &log.shallow, &sources.git.common, &sources.folder)
            == (head, &shallow, &git.common, &folder)
    };
    if let Some(log) = cache.and_then(|cache| cache.memory.take_log(fits)) {
        return Ok(Some(log));
    }
    let memo = cache.map(|cache| Memo::open(cache, &git, &folder)).unwrap_or_default();
    let sources = Arc::new(Sources { git, hash: head.kind(), folder, memo, store });
    Log::new(Reader::new(&sources), head, shallow).map(Some)
}

type Repository = (GitFolders, Vec<Vec<u8>>);

fn repository_of(checkout: &Path) -> Result<Option<Repository>, CallError> {
    let has = |folder: &Path, name| folder.join(name).symlink_metadata().is_ok();
    let is_top = |folder: &&Path| has(folder, ".git") || has(folder, ".jj");
    let Some(top) = checkout.ancestors().find(is_top) else { return Ok(None) };
    if !has(top, ".git") {
        return Err(unreadable(
            "this Jujutsu checkout has no `.git`, so tracked files that are ignored are left out \
             too; `jj git colocation enable` adds one",
        ));
    }
    GitFolders::around(checkout).map(Some).map_err(|error| {
        let is_refused = error.kind() == io::ErrorKind::PermissionDenied;
        let kind = if is_refused { CallErrorKind::Denied } else { CallErrorKind::Other };
        CallError::new(kind, format!("cannot use `.git`: {error}"))
    })
}
