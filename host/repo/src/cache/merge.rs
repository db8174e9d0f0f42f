//! Joins small segments, since a search looks up each of its words in every segment.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::segment::{ITEMS, SIEVE, Segment, SegmentWriter};
use super::{postings, view};
use crate::count;

/// A larger segment would take too long to write again, and too much would go in one eviction.
pub(super) const MAX_BYTES: u64 = 128 << 20;
/// A segment is written again only to gain at least this fraction of its size.
const GROWTH: u64 = 4;
/// Any segment as small as this is worth joining.
const SMALL_BYTES: u64 = 1 << 20;

/// Joins the smallest segments of the view at `place`, as far as that is worth it.
pub(super) fn settle(segments: &mut Vec<Segment>, place: &Path) -> io::Result<()> {
    segments.sort_by_key(|segment| Reverse(segment.bytes()));
    let mut sum = 0;
    let joins = |segment: &&Segment| {
        let (bytes, smaller) = (segment.bytes(), sum);
        sum += bytes;
        sum <= MAX_BYTES && (smaller == 0 || bytes <= SMALL_BYTES.max(GROWTH * smaller))
    };
    let joined = segments.iter().rev().take_while(joins).count();
    if joined > 1 {
        let parts = segments.split_off(segments.len() - joined);
        segments.push(join(parts, place.parent().unwrap_or(place), &view::used_by_others(place))?);
    }
    Ok(())
}

/// Removes the parts, but for those that are `shared`.
pub(super) fn join(
    mut parts: Vec<Segment>,
    folder: &Path,
    shared: &[PathBuf],
) -> io::Result<Segment> {
    let (mut items, mut firsts) = (Vec::new(), Vec::new());
    for part in &mut parts {
        firsts.push(count(items.len()));
        items.append(&mut part.items);
    }
    let mut writer = SegmentWriter::new(folder, items)?;
    let mut readers: Vec<_> = parts.iter().map(|part| part.table.entries()).collect();
    let mut next = BinaryHeap::new();
    for (at, reader) in readers.iter_mut().enumerate() {
        next.extend(reader.next_key()?.map(|key| Reverse((key, at))));
    }
    while let Some(Reverse((key, at))) = next.pop() {
        let value = readers[at].take_value();
        for (item, payload) in postings::read(value).take_while(|_| key != ITEMS && key != SIEVE) {
            writer.post(key, firsts[at] + item, payload)?;
        }
        next.extend(readers[at].next_key()?.map(|key| Reverse((key, at))));
    }
    let whole = writer.finish()?;
    for part in parts.iter().filter(|part| !shared.iter().any(|it| it == part.table.path())) {
        let _ = fs::remove_file(part.table.path());
    }
    Ok(whole)
}
