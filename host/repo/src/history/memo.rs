//! The part of the cache that holds a clone's commits, and the files that they changed.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use codegrep_core::call::Change;
use gix_hash::ObjectId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::cache::key::Key;
use crate::cache::table::{Table, TableWriter};
use crate::git_folders::GitFolders;

/// The key of all the commits, which are nearly always wanted by the thousand. Changes have hashes.
const COMMITS: u64 = 0;
/// Enough for the tools' defaults. A call that asks for more reads Git's objects.
pub(super) const MESSAGE_BYTES: usize = 1000;
pub(super) const PATHS: usize = 101;
/// Every search reads all the commits, so beyond this many the memo starts afresh.
const MAX_COMMITS: usize = 60_000;

/// A commit as a log of one folder sees it.
#[derive(Serialize, Deserialize)]
pub(super) struct Record<'a> {
    pub(super) id: &'a [u8],
    /// The folder's tree; empty where the commit does not have the folder.
    pub(super) tree: &'a [u8],
    /// One id after another.
    pub(super) parents: &'a [u8],
    pub(super) seconds: i64,
    /// Masked, and cut to [`MESSAGE_BYTES`].
    pub(super) message: &'a [u8],
    pub(super) is_cut: bool,
}

/// The place of a message in the [`Memo`].
#[derive(Clone, Copy)]
pub(super) struct Stored {
    start: usize,
    bytes: u16,
    is_cut: bool,
}

#[derive(Default)]
pub(super) struct Memo {
    place: PathBuf,
    table: Option<Table>,
    records: Vec<u8>,
    /// By the first bytes of their ids.
    starts: FxHashMap<u64, usize>,
}

impl Memo {
    pub(super) fn open(cache: &Cache, git: &GitFolders, folder: &[Vec<u8>]) -> Self {
        Self::at(cache.history_of(git, folder))
    }

    fn at(place: PathBuf) -> Self {
        let table = Table::open(&place).ok();
        let records = table.as_ref().and_then(|it| it.take(COMMITS).ok()).unwrap_or_default();
        let (mut starts, mut rest) = (FxHashMap::default(), &records[..]);
        starts.reserve(records.len() / 128);
        while let Ok((record, after)) = postcard::take_from_bytes::<Record>(rest) {
            starts.insert(short(record.id), records.len() - rest.len());
            rest = after;
        }
        Self { place, table, records, starts }
    }

    pub(super) fn commits(&self) -> usize {
        self.starts.len()
    }

    /// A commit, and where its message lies.
    pub(super) fn commit(&self, id: ObjectId) -> Option<(Record<'_>, Stored)> {
        let start = *self.starts.get(&short(id.as_bytes()))?;
        let record: Record = postcard::from_bytes(&self.records[start..]).ok()?;
        let start = record.message.as_ptr().addr() - self.records.as_ptr().addr();
        let stored = Stored { start, bytes: record.message.len() as u16, is_cut: record.is_cut };
        (record.id == id.as_bytes()).then_some((record, stored))
    }

    /// `None` if it was cut to less than `max_bytes`.
    pub(super) fn message(&self, stored: Stored, max_bytes: usize) -> Option<&str> {
        let message = &self.records[stored.start..][..stored.bytes.into()];
        // A character that the cut splits is left out.
        let start = &message[..message.len().min(max_bytes)];
        let start = str::from_utf8(start).or_else(|it| str::from_utf8(&start[..it.valid_up_to()]));
        start.ok().filter(|_| !stored.is_cut || max_bytes <= MESSAGE_BYTES)
    }

    /// The first [`PATHS`] files in which two trees differ.
    pub(super) fn change(&self, key: u64, buffer: &mut Vec<u8>) -> Option<Change> {
        postcard::from_bytes(self.table.as_ref()?.get(key, buffer).ok()?).ok()
    }

    /// Writes the memo again, with these records and changes too. It starts from what is stored
    /// now, which another process may have added to.
    pub(super) fn add(
        &self,
        commits: &[(ObjectId, Vec<u8>)],
        changes: &[(u64, Change)],
    ) -> io::Result<()> {
        let mut stored = Self::at(self.place.clone());
        if stored.starts.len() > MAX_COMMITS {
            stored = Self::default();
        }
        let mut values = BTreeMap::new();
        if let Some(mut entries) = stored.table.as_ref().map(Table::entries) {
            while let Ok(Some(key)) = entries.next_key() {
                values.insert(key, entries.take_value().to_vec());
            }
        }
        let new = commits.iter().filter(|(id, _)| stored.commit(*id).is_none());
        let new: Vec<_> = new.map(|(_, record)| &record[..]).collect();
        values.insert(COMMITS, [stored.records, new.concat()].concat());
        for (key, change) in changes {
            values.insert(*key, postcard::to_allocvec(change).map_err(io::Error::other)?);
        }
        let mut table = TableWriter::new(self.place.parent().unwrap_or(&self.place))?;
        values.iter().try_for_each(|(&key, value)| table.add(key, value))?;
        table.finish(&self.place).map(drop)
    }
}

pub(super) fn change_key(old: Option<ObjectId>, new: ObjectId) -> u64 {
    Key::of(&[old.as_ref().map_or(&[], |old| old.as_bytes()), new.as_bytes()]).short()
}

fn short(id: &[u8]) -> u64 {
    id.first_chunk().copied().map_or(0, u64::from_le_bytes)
}
