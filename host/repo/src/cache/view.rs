//! The part of the cache that one root uses.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use codegrep_core::call::Definition;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::key::Key;
use super::postings;
use super::segment::{Item, Segment};
use super::stamp::Stamp;
use super::table::{Table, TableWriter};
use crate::root::Root;
use crate::{count, parallel};

const HEADER: u64 = 0;
const STAMPS: u64 = 1;
pub(super) const FOLDERS: u64 = 2;
/// A stamp and a key.
const RECORD_BYTES: usize = 24;
/// So many neighbours in a listing mostly lie in or just below one folder.
const RUN: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct Header {
    segments: Vec<String>,
    is_unfinished: bool,
}

#[derive(Default)]
pub(crate) struct View {
    pub(crate) segments: Vec<Segment>,
    slots: FxHashMap<Key, Slot>,
    /// What each file held at its stamp.
    pub(super) keys: FxHashMap<u64, Key>,
    /// A fill was stopped half way, or a segment has gone.
    pub(super) is_unfinished: bool,
}

/// Where an item is.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) segment: u32,
    pub(crate) item: u32,
}

impl View {
    /// As much of it as can be read.
    pub(super) fn open(place: &Path) -> Self {
        Self::read(place).unwrap_or_default()
    }

    fn read(place: &Path) -> io::Result<Self> {
        let (table, mut buffer) = (Table::open(place)?, Vec::new());
        let header: Header =
            postcard::from_bytes(table.get(HEADER, &mut buffer)?).map_err(|_| table.discard())?;
        let records = table.get(STAMPS, &mut buffer)?.as_chunks::<RECORD_BYTES>().0;
        let split = |record: &[u8; RECORD_BYTES]| {
            let (stamp, key) = record.split_first_chunk().expect("a stamp comes first");
            (u64::from_le_bytes(*stamp), Key(key.try_into().expect("a key is the rest")))
        };
        let keys = records.iter().map(split).collect();
        let open = |(): &mut (), name: &String| Segment::open(&place.with_file_name(name)).ok();
        let segments: Vec<_> =
            parallel::map(&header.segments, || (), open).into_iter().flatten().collect();
        let is_unfinished = header.is_unfinished || segments.len() < header.segments.len();
        let mut view = Self { keys, is_unfinished, ..Self::default() };
        view.set_segments(segments);
        Ok(view)
    }

    pub(super) fn write(&self, place: &Path, folders: &[u8]) -> io::Result<()> {
        let name = |segment: &Segment| Some(segment.table.path().file_name()?.to_str()?.to_owned());
        let segments = self.segments.iter().filter_map(name).collect();
        let header = Header { segments, is_unfinished: self.is_unfinished };
        let mut stamps = Vec::with_capacity(self.keys.len() * RECORD_BYTES);
        for (stamp, key) in &self.keys {
            stamps.extend(stamp.to_le_bytes());
            stamps.extend(key.0);
        }
        let mut table = TableWriter::new(place.parent().unwrap_or(place))?;
        table.add(HEADER, &postcard::to_allocvec(&header).map_err(io::Error::other)?)?;
        table.add(STAMPS, &stamps)?;
        table.add(FOLDERS, folders)?;
        table.finish(place).map(drop)
    }

    pub(super) fn set_segments(&mut self, segments: Vec<Segment>) {
        self.slots.clear();
        self.slots.reserve(segments.iter().map(|segment| segment.items.len()).sum());
        for (segment, Segment { items, .. }) in segments.iter().enumerate().rev() {
            let slot = |item| Slot { segment: count(segment), item: count(item) };
            self.slots.extend(items.iter().enumerate().map(|(at, item)| (item.key, slot(at))));
        }
        self.segments = segments;
    }

    /// The key of what the file holds now, if that can be told without reading it.
    pub(super) fn key(&self, root: &Root, path: &str) -> Option<Key> {
        match root.commit() {
            Some(commit) => Some(Key::of_file(path, commit.blob(path)?)),
            None => self.keys.get(&Stamp::of(root, path)?.hash).copied(),
        }
    }

    /// Like [`View::key`], for sorted paths.
    pub(super) fn keys_of(&self, root: &Root, paths: &[Arc<str>]) -> Vec<Option<Key>> {
        if root.commit().is_some() {
            return paths.iter().map(|path| self.key(root, path)).collect();
        }
        // With no system call between them, the look-ups can wait for memory together.
        let stamps: Vec<_> = paths.chunks(RUN).flat_map(|run| Stamp::of_all(root, run)).collect();
        stamps.into_iter().map(|stamp| self.keys.get(&stamp?.hash).copied()).collect()
    }

    pub(super) fn slot(&self, key: Key) -> Option<Slot> {
        self.slots.get(&key).copied()
    }

    /// The item with this key, unless its file is too large for the root's limits.
    pub(super) fn usable(&self, root: &Root, key: Key) -> Option<(Slot, &Item)> {
        let slot = self.slot(key)?;
        let item = &self.segments[slot.segment as usize].items[slot.item as usize];
        (item.bytes as usize <= root.limits().file_bytes).then_some((slot, item))
    }

    pub(super) fn outline(&self, root: &Root, file: Key) -> Option<Vec<Definition>> {
        let (key, mut buffer) = (file.outline(), Vec::new());
        let (slot, _) = self.usable(root, key)?;
        let value =
            self.segments[slot.segment as usize].table.get(key.short(), &mut buffer).ok()?;
        let (_, outline) = postings::read(value).find(|&(item, _)| item == slot.item)?;
        postcard::from_bytes(outline).ok()
    }
}

/// The segments of all views but the one at `own`.
pub(super) fn used_by_others(own: &Path) -> Vec<PathBuf> {
    let entries = own.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let views = entries.flatten().map(|entry| entry.path());
    let header = |view: PathBuf| {
        postcard::from_bytes::<Header>(&Table::peek(&view).ok()?.take(HEADER).ok()?).ok()
    };
    let headers =
        views.filter(|it| it != own && it.extension() == own.extension()).filter_map(header);
    headers.flat_map(|header| header.segments).map(|name| own.with_file_name(name)).collect()
}
