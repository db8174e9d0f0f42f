//! The `commits` and `changes` calls.
//!
//! Only Git's object store is opened, never a whole repository. So no configuration, hook,
//! replacement or graft has any effect, and `HEAD` is the only reference that is ever read.

mod diff;
mod head;
mod log;
mod objects;

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use codegrep_core::call::{Change, Changes, Commit, CommitLog, Commits};
use codegrep_core::{CallError, CallErrorKind, Cancel};

use self::log::{Entry, Log};
use self::objects::Store;
use crate::git_folders::GitFolders;
use crate::room::Room;
use crate::root::Root;
use crate::{invalid, mask_message, parallel};

/// The commits that a request has read so far.
#[derive(Default)]
pub(crate) struct History {
    log: Mutex<Option<Log>>,
}

impl History {
    pub(crate) fn commits(
        &self,
        root: &Root,
        call: &Commits,
        cancel: &Cancel,
    ) -> Result<CommitLog, CallError> {
        let listed = self.with_log(root, |log| {
            let mut room = Room::new(root.limits().result_bytes);
            let mut commits = Vec::new();
            while let Some((entry, message)) = log.with_message(commits.len(), cancel)? {
                let message = mask_message(&message);
                let kept = message.floor_char_boundary(call.max_message_bytes as usize);
                let id = entry.id.to_string();
                if commits.len() == call.max_commits as usize || !room.take(id.len() + kept) {
                    return Ok(CommitLog { commits, cut: true });
                }
                commits.push(Commit { id, message: message[..kept].into(), merge: entry.is_merge });
            }
            Ok(CommitLog { commits, cut: log.has_unread_commits() })
        });
        Ok(listed?.unwrap_or_default())
    }

    pub(crate) fn changes(
        &self,
        root: &Root,
        call: &Changes,
        cancel: &Cancel,
    ) -> Result<Vec<Change>, CallError> {
        let missing = |position| invalid(format!("there is no commit at position {position}"));
        let Some(&first) = call.positions.first() else { return Ok(Vec::new()) };
        let found = self.with_log(root, |log| {
            let entry = |&at| log.entry(at as usize, cancel)?.ok_or_else(|| missing(at));
            let entries = call.positions.iter().map(entry).collect::<Result<Vec<_>, _>>()?;
            Ok((log.store().clone(), entries))
        });
        let (store, entries) = found?.ok_or_else(|| missing(first))?;
        diff_all(root, &store, &entries, call.max_paths as usize, cancel)
    }

    /// `None` where there is no history.
    fn with_log<T>(
        &self,
        root: &Root,
        read: impl FnOnce(&mut Log) -> Result<T, CallError>,
    ) -> Result<Option<T>, CallError> {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        if log.is_none() {
            *log = open_log(root)?;
        }
        log.as_mut().map(read).transpose()
    }
}

fn open_log(root: &Root) -> Result<Option<Log>, CallError> {
    let has = |folder: &Path, name| folder.join(name).symlink_metadata().is_ok();
    let is_top = |folder: &&Path| has(folder, ".git") || has(folder, ".jj");
    let Some(top) = root.path().ancestors().find(is_top) else { return Ok(None) };
    if !has(top, ".git") {
        return Err(unreadable(
            "this Jujutsu checkout has no `.git`, so tracked files that are ignored are left out \
             too; `jj git colocation enable` adds one",
        ));
    }
    let git = GitFolders::of(top).map_err(|error| {
        let is_refused = error.kind() == io::ErrorKind::PermissionDenied;
        let kind = if is_refused { CallErrorKind::Denied } else { CallErrorKind::Other };
        CallError::new(kind, format!("cannot use `.git`: {error}"))
    })?;
    let Some(head) = head::commit(&git).map_err(unreadable)? else { return Ok(None) };
    let shallow = head::shallow_commits(&git).map_err(unreadable)?;
    let folder = root.path().iter().skip(top.iter().count());
    let folder = folder.map(|name| name.as_encoded_bytes().to_vec()).collect();
    Log::new(Store::open(&git, head.kind())?, head, folder, shallow).map(Some)
}

fn diff_all(
    root: &Root,
    store: &Store,
    entries: &[Entry],
    max_paths: usize,
    cancel: &Cancel,
) -> Result<Vec<Change>, CallError> {
    let mut room = Room::new(root.limits().result_bytes);
    // As in a scan, a thread that has filled a result by itself need keep no more.
    let start_thread = || (store.objects(), room);
    let batches = parallel::map(&parallel::batches(entries), start_thread, |thread, batch| {
        let (objects, room) = thread;
        let diff = |entry| diff::change(objects, root.deny(), entry, max_paths, room, cancel);
        batch.iter().map(diff).collect::<Vec<_>>()
    });
    let cut = |change: Result<Change, CallError>| {
        let mut change = change?;
        change.cut |= room.cut(&mut change.paths, String::len);
        Ok(change)
    };
    batches.into_iter().flatten().map(cut).collect()
}

fn unreadable(cause: impl Display) -> CallError {
    CallError::new(CallErrorKind::Other, format!("cannot read the Git history: {cause}"))
}
