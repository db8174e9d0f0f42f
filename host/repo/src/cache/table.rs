//! A file of values by number, which is written once and read in small, checked pieces.
//!
//! ```text
//! block...    (key, length, value)... in order of their keys, and a checksum
//! directory   each block's first key and offset, and a checksum
//! offset      of the directory
//! ```
//!
//! It is read with system calls and not mapped: a mapped file that is cut short kills its reader,
//! and a checksum holds only for a copy.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;
use twox_hash::XxHash3_64;

use super::is_private;
use super::postings::{put_number, take_number};

/// A larger value has a block to itself.
const BLOCK_BYTES: usize = 2048;
const WORD: usize = size_of::<u64>();
/// Eviction goes by the time of a file's last use, which is noted no more often than this.
const USE_PRECISION: Duration = Duration::from_secs(60);
pub(super) const DRAFT_EXTENSION: &str = "draft";

pub(crate) struct Table {
    file: File,
    path: PathBuf,
    /// Its last offset is its own.
    directory: Vec<u8>,
    bytes: u64,
}

impl Table {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Self::peek(path).inspect(Self::note_use)
    }

    /// Opens it without putting off its eviction.
    pub(super) fn peek(path: &Path) -> io::Result<Self> {
        // Opening a FIFO would hang.
        let file = fs::metadata(path)?.is_file().then(|| File::open(path));
        let file = file.ok_or(io::ErrorKind::InvalidData)??;
        let metadata = file.metadata()?;
        let bytes = metadata.len();
        let mut table = Self { file, path: path.to_owned(), directory: Vec::new(), bytes };
        let end = bytes.checked_sub(WORD as u64).filter(|_| is_private(&metadata));
        let end = end.ok_or_else(|| table.discard())?;
        let (mut start, mut directory) = ([0; WORD], Vec::new());
        read_at(&table.file, &mut start, end).map_err(|_| table.discard())?;
        table.read_checked(u64::from_le_bytes(start), end, &mut directory)?;
        table.directory = directory;
        Ok(table)
    }

    pub(super) fn note_use(&self) {
        let used = self.file.metadata().and_then(|metadata| metadata.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|unused| unused > USE_PRECISION)) {
            let _ = self.file.set_modified(SystemTime::now());
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The value, which is empty if there is none.
    pub(crate) fn get<'a>(&self, key: u64, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        let after = self.blocks().partition_point(|block| word(block, 0) <= key);
        let Some(block) = after.checked_sub(1) else { return Ok(&[]) };
        self.read_block(block, buffer)?;
        let mut rest = &buffer[..];
        let found = std::iter::from_fn(|| take_entry(&mut rest)).find(|&(it, _)| it >= key);
        Ok(found.filter(|&(it, _)| it == key).map_or(&[], |(_, value)| value))
    }

    /// Like [`Table::get`], for a large value that is to be kept.
    pub(crate) fn take(&self, key: u64) -> io::Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let value = self.get(key, &mut buffer)?.as_ptr_range();
        let length = value.end.addr() - value.start.addr();
        let start = if length == 0 { 0 } else { value.start.addr() - buffer.as_ptr().addr() };
        buffer.truncate(start + length);
        buffer.drain(..start);
        Ok(buffer)
    }

    pub(crate) fn entries(&self) -> Entries<'_> {
        Entries { table: self, next_block: 0, block: Vec::new(), unread: 0 }
    }

    /// Reads all of it, and so removes it if it is damaged anywhere.
    pub(crate) fn check(&self) -> io::Result<()> {
        let mut buffer = Vec::new();
        (0..self.blocks().len()).try_for_each(|block| self.read_block(block, &mut buffer))
    }

    /// Removes a file that is of no use, so that the next fill writes another.
    pub(crate) fn discard(&self) -> io::Error {
        let _ = fs::remove_file(&self.path);
        io::Error::new(io::ErrorKind::InvalidData, "a file of the cache was damaged")
    }

    fn blocks(&self) -> &[[u8; 2 * WORD]] {
        self.directory.as_chunks().0.split_last().map_or(&[], |(_, blocks)| blocks)
    }

    fn read_block(&self, block: usize, buffer: &mut Vec<u8>) -> io::Result<()> {
        let offset = |block: usize| word(&self.directory.as_chunks().0[block], 1);
        self.read_checked(offset(block), offset(block + 1), buffer)
    }

    fn read_checked(&self, start: u64, end: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
        let length = end.checked_sub(start).filter(|_| end <= self.bytes);
        buffer.resize(length.ok_or_else(|| self.discard())? as usize, 0);
        read_at(&self.file, buffer, start).map_err(|_| self.discard())?;
        match buffer.split_last_chunk() {
            Some((content, sum)) if *sum == checksum(start, content) => {
                buffer.truncate(content.len());
                Ok(())
            }
            _ => Err(self.discard()),
        }
    }
}

/// A table's keys and values, in order.
pub(crate) struct Entries<'a> {
    table: &'a Table,
    next_block: usize,
    block: Vec<u8>,
    unread: usize,
}

impl Entries<'_> {
    pub(crate) fn next_key(&mut self) -> io::Result<Option<u64>> {
        if self.unread == 0 && self.next_block < self.table.blocks().len() {
            self.table.read_block(self.next_block, &mut self.block)?;
            (self.next_block, self.unread) = (self.next_block + 1, self.block.len());
        }
        let rest = &self.block[self.block.len() - self.unread..];
        Ok(rest.first_chunk().copied().map(u64::from_le_bytes))
    }

    /// The value of the [next key](Self::next_key).
    pub(crate) fn take_value(&mut self) -> &[u8] {
        let mut rest = &self.block[self.block.len() - self.unread..];
        let entry = take_entry(&mut rest);
        self.unread = entry.map_or(0, |_| rest.len());
        entry.unwrap_or_default().1
    }
}

/// Writes under another name and then renames, so that a table which exists is whole. There is no
/// `fsync`: what a crash loses, the checksums notice.
pub(crate) struct TableWriter {
    file: BufWriter<NamedTempFile>,
    written: u64,
    block: Vec<u8>,
    directory: Vec<u8>,
}

impl TableWriter {
    pub(crate) fn new(folder: &Path) -> io::Result<Self> {
        let suffix = format!(".{DRAFT_EXTENSION}");
        let mut builder = tempfile::Builder::new();
        let file = builder.prefix("").rand_bytes(20).suffix(&suffix).tempfile_in(folder)?;
        let file = BufWriter::with_capacity(256 << 10, file);
        Ok(Self { file, written: 0, block: Vec::new(), directory: Vec::new() })
    }

    /// A place that no other table has.
    pub(super) fn own_place(&self, extension: &str) -> PathBuf {
        self.file.get_ref().path().with_extension(extension)
    }

    /// Each key is above the one before.
    pub(crate) fn add(&mut self, key: u64, value: &[u8]) -> io::Result<()> {
        if !self.block.is_empty() && self.block.len() + value.len() > BLOCK_BYTES {
            self.end_block()?;
        }
        if self.block.is_empty() {
            self.list_block(key);
        }
        self.block.extend(key.to_le_bytes());
        put_number(&mut self.block, u32::try_from(value.len()).map_err(io::Error::other)?);
        self.block.extend_from_slice(value);
        Ok(())
    }

    pub(crate) fn finish(mut self, place: &Path) -> io::Result<Table> {
        if !self.block.is_empty() {
            self.end_block()?;
        }
        let start = self.written;
        self.list_block(u64::MAX);
        self.block.clone_from(&self.directory);
        self.end_block()?;
        self.file.write_all(&start.to_le_bytes())?;
        let (directory, bytes) = (self.directory, self.written + WORD as u64);
        let file = self.file.into_inner()?.persist(place)?;
        Ok(Table { file, path: place.to_owned(), directory, bytes })
    }

    fn list_block(&mut self, first_key: u64) {
        self.directory.extend([first_key, self.written].map(u64::to_le_bytes).as_flattened());
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.block.extend(checksum(self.written, &self.block));
        self.file.write_all(&self.block)?;
        self.written += self.block.len() as u64;
        self.block.clear();
        Ok(())
    }
}

fn take_entry<'a>(bytes: &mut &'a [u8]) -> Option<(u64, &'a [u8])> {
    let (key, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    let length = take_number(bytes)? as usize;
    Some((u64::from_le_bytes(*key), bytes.split_off(..length)?))
}

fn word(pair: &[u8; 2 * WORD], at: usize) -> u64 {
    u64::from_le_bytes(pair.as_chunks().0[at])
}

fn checksum(offset: u64, content: &[u8]) -> [u8; WORD] {
    (XxHash3_64::oneshot(content) ^ offset).to_le_bytes()
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

/// A short read fails the checksum.
#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset).map(drop)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn written(folder: &Path, values: &BTreeMap<u64, Vec<u8>>) -> PathBuf {
        let mut writer = TableWriter::new(folder).unwrap();
        values.iter().for_each(|(&key, value)| writer.add(key, value).unwrap());
        writer.finish(&folder.join("table")).unwrap();
        folder.join("table")
    }

    fn values() -> impl Strategy<Value = BTreeMap<u64, Vec<u8>>> {
        let value = (any::<u8>(), prop_oneof![0..40_usize, 0..5000_usize]);
        prop::collection::btree_map(0..40_u64, value.prop_map(|(byte, n)| vec![byte; n]), 0..20)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_table_gives_back_what_was_written(values in values()) {
            let folder = tempfile::tempdir().unwrap();
            let table = Table::open(&written(folder.path(), &values)).unwrap();
            for key in 0..41 {
                prop_assert_eq!(table.take(key).unwrap(), values.get(&key).cloned().unwrap_or_default());
            }
            let (mut entries, mut listed) = (table.entries(), BTreeMap::new());
            while let Some(key) = entries.next_key().unwrap() {
                listed.insert(key, entries.take_value().to_vec());
            }
            prop_assert_eq!(listed, values);
        }

        #[test]
        fn any_damage_is_noticed_and_removes_the_file(
            values in values(), at: prop::sample::Index, flipped in 0..=255_u8,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let path = written(folder.path(), &values);
            let mut bytes = fs::read(&path).unwrap();
            match (at.index(bytes.len()), flipped) {
                (at, 0..32) => bytes.truncate(at),
                (at, _) => bytes[at] ^= flipped,
            }
            fs::write(&path, bytes).unwrap();
            prop_assert!(Table::open(&path).and_then(|table| table.check()).is_err());
            prop_assert!(!path.exists());
        }
    }
}
