//! Puts commits and their changes into the cache.

use std::{io, mem};

use codegrep_core::{CallError, Cancel};

use super::concordance::Concordance;
use super::log::{Entry, Log};
use super::memo::{MESSAGE_BYTES, PATHS, change_key};
use super::reader::Reader;
use super::{History, diff};
use crate::cache::Cache;
use crate::room::Room;
use crate::root::Root;
use crate::{lock, parallel};

/// How far back a fill goes. What a call misses beyond that is no reason for another.
const RECENT_COMMITS: usize = 10_000;
const MICROS_FOR_A_COMMIT: usize = 5;
const MICROS_FOR_A_CHANGE: usize = 50;

impl History {
    /// Roughly how much work a fill would have saved the calls so far.
    pub(crate) fn missed_micros(&self) -> usize {
        let log = lock(&self.log);
        let is_recent = |log: &&Log| log.len() <= RECENT_COMMITS;
        let commits = log.as_ref().filter(is_recent).map_or(0, |log| log.reader.missed.len());
        commits * MICROS_FOR_A_COMMIT + lock(&self.missed).len() * MICROS_FOR_A_CHANGE
    }

    /// Offers the log to later requests, unless they would do better with a fresh look at the cache.
    pub(crate) fn remember(&self, cache: &Cache) {
        let is_whole =
            |log: &mut Log| log.reader.missed.is_empty() && lock(&self.missed).is_empty();
        let Some(mut log) = lock(&self.log).take_if(is_whole) else { return };
        if let [Some(before), Some(last)] = log.counted.clone()
            && before == last
            && last.max_commits as usize <= RECENT_COMMITS
            && last.max_message_bytes as usize <= MESSAGE_BYTES
            && log.concordance.as_ref().is_none_or(|it| it.commits != last)
        {
            log.concordance = Concordance::of(&mut log, last).ok();
        }
        cache.memory.keep_log(log);
    }

    /// Says whether anything was added. A history that cannot be read is for a search to report.
    pub(crate) fn keep_recent(
        &self,
        root: &Root,
        cache: &Cache,
        cancel: &Cancel,
    ) -> io::Result<bool> {
        let _ = self.with_log(root, Some(cache), |log| {
            for at in 0..RECENT_COMMITS {
                let Some(entry) = log.entry(at, cancel)? else { break };
                lock(&self.missed).push(entry);
            }
            Ok(())
        });
        self.keep_missed(root, cancel)
    }

    pub(crate) fn keep_missed(&self, root: &Root, cancel: &Cancel) -> io::Result<bool> {
        let mut log = lock(&self.log);
        let Some(Reader { sources, missed, .. }) = log.as_mut().map(|log| &mut log.reader) else {
            return Ok(false);
        };
        let (ids, entries) = (mem::take(missed), mem::take(&mut *lock(&self.missed)));
        let record = |reader: &mut Reader, &id: &_| Some((id, reader.record(id).ok()?));
        let commits: Vec<_> =
            parallel::map(&ids, || Reader::new(sources), record).into_iter().flatten().collect();

        let change = |reader: &mut Reader, entry: &Entry| -> Result<_, CallError> {
            let Some(old) = entry.before.tree() else { return Ok(None) };
            let key = change_key(old, entry.tree);
            if sources.memo.change(key, &mut Vec::new()).is_some() {
                return Ok(None);
            }
            let (objects, room) = (reader.objects()?, &mut Room::new(usize::MAX));
            let compared =
                diff::compare(objects, root.deny(), [old, Some(entry.tree)], PATHS, room, cancel)?;
            // It would be wrong for a search that denies other files.
            Ok((!compared.depends_on_request).then_some((key, compared.change)))
        };
        let change_batch = |reader: &mut Reader, batch: &&[Entry]| -> Vec<_> {
            batch.iter().filter_map(|entry| change(reader, entry).ok()?).collect()
        };
        let batches = parallel::batches(&entries);
        let changes = parallel::map(&batches, || Reader::new(sources), change_batch).concat();
        let has_any = !commits.is_empty() || !changes.is_empty();
        if has_any {
            sources.memo.add(&commits, &changes)?;
        }
        Ok(has_any)
    }
}
