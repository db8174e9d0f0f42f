//! A table about some items: the texts of files, and outlines.

use std::io;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::key::Key;
use super::postings;
use super::table::{Table, TableWriter};
use crate::count;

pub(super) const EXTENSION: &str = "segment";
/// The list of items, and the sieve. All other keys are hashes, and so are not these.
pub(super) const ITEMS: u64 = 0;
pub(super) const SIEVE: u64 = u64::MAX;
/// Keys with this bit are in the sieve. Most forms of a word occur nowhere, and each look-up is a
/// system call.
pub(crate) const SIFTED: u64 = 1;
const SIEVE_BITS_FOR_A_KEY: usize = 12;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) key: Key,
    /// The size of the file, since a later search may have a lower limit.
    pub(crate) bytes: u32,
    pub(crate) facts: Facts,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Facts {
    Text {
        words: u32,
        /// If the file is generated, the sources that it names.
        generated: Option<Box<[String]>>,
    },
    Binary,
    Outline,
}

pub(crate) struct Segment {
    pub(crate) table: Table,
    pub(crate) items: Vec<Item>,
    sieve: Vec<u8>,
}

impl Segment {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Self::peek(path).inspect(|segment| segment.table.note_use())
    }

    /// Opens it without putting off its eviction.
    pub(super) fn peek(path: &Path) -> io::Result<Self> {
        let table = Table::peek(path)?;
        let items = postcard::from_bytes(table.get(ITEMS, &mut Vec::new())?);
        Ok(Self { items: items.map_err(|_| table.discard())?, sieve: table.take(SIEVE)?, table })
    }

    /// The postings under a key.
    pub(crate) fn get<'a>(&self, key: u64, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        let (byte, bit) = sieve_place(key, self.sieve.len());
        let is_absent = key & SIFTED != 0 && self.sieve.get(byte).is_some_and(|it| it & bit == 0);
        if is_absent { Ok(&[]) } else { self.table.get(key, buffer) }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.table.bytes()
    }
}

/// A segment that is still in memory.
#[derive(Default)]
pub(crate) struct Piece {
    items: Vec<Item>,
    /// A key, an item's number, and its payload's place.
    postings: Vec<(u64, u32, Range<u32>)>,
    payloads: Vec<u8>,
}

impl Piece {
    /// Adds a posting for the item that is [ended](Self::end_item) next.
    pub(crate) fn post(&mut self, key: u64, write: impl FnOnce(&mut Vec<u8>)) {
        let start = count(self.payloads.len());
        write(&mut self.payloads);
        self.postings.push((key, count(self.items.len()), start..count(self.payloads.len())));
    }

    pub(crate) fn end_item(&mut self, item: Item) {
        self.items.push(item);
    }

    /// `None` if it has no items.
    pub(crate) fn write(mut self, folder: &Path) -> io::Result<Option<Segment>> {
        if self.items.is_empty() {
            return Ok(None);
        }
        self.postings.sort_unstable_by_key(|&(key, item, _)| (key, item));
        let mut writer = SegmentWriter::new(folder, self.items)?;
        for (key, item, Range { start, end }) in self.postings {
            writer.post(key, item, &self.payloads[start as usize..end as usize])?;
        }
        writer.finish().map(Some)
    }
}

pub(super) struct SegmentWriter {
    table: TableWriter,
    items: Vec<Item>,
    key: u64,
    last_item: u32,
    value: Vec<u8>,
    sifted: Vec<u64>,
}

impl SegmentWriter {
    pub(super) fn new(folder: &Path, items: Vec<Item>) -> io::Result<Self> {
        let value = postcard::to_allocvec(&items).map_err(io::Error::other)?;
        Ok(Self {
            table: TableWriter::new(folder)?,
            items,
            key: ITEMS,
            last_item: 0,
            value,
            sifted: Vec::new(),
        })
    }

    /// Postings come in order of their keys, and then of their items.
    pub(super) fn post(&mut self, key: u64, item: u32, payload: &[u8]) -> io::Result<()> {
        if key != self.key {
            self.table.add(self.key, &self.value)?;
            self.value.clear();
            self.sifted.extend((key & SIFTED != 0).then_some(key));
            (self.key, self.last_item) = (key, 0);
        }
        postings::put(&mut self.value, item - self.last_item, payload);
        self.last_item = item;
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<Segment> {
        self.table.add(self.key, &self.value)?;
        let mut sieve = vec![0; 1 + self.sifted.len() * SIEVE_BITS_FOR_A_KEY / 8];
        for key in self.sifted {
            let (byte, bit) = sieve_place(key, sieve.len());
            sieve[byte] |= bit;
        }
        self.table.add(SIEVE, &sieve)?;
        let place = self.table.own_place(EXTENSION);
        Ok(Segment { table: self.table.finish(&place)?, items: self.items, sieve })
    }
}

fn sieve_place(key: u64, bytes: usize) -> (usize, u8) {
    ((((key >> 32) * bytes as u64) >> 32) as usize, 1 << (key >> 1 & 7))
}
