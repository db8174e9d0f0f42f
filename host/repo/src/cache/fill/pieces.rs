//! Turns files into segments, a few megabytes at a time.

use std::io;
use std::sync::Mutex;

use codegrep_core::Cancel;
use tree_sitter::Parser;

use super::Step;
use super::identify::Identified;
use crate::cache::segment::{Facts, Item, Piece, Segment};
use crate::cache::{Cache, merge};
use crate::opener::{Opener, Refusal, text_of};
use crate::origins::generated;
use crate::root::Root;
use crate::{count, lock, outline, parallel, terms};

/// Sorting the postings of this much text takes some 30 MB.
const PIECE_BYTES: u64 = 4 << 20;
/// A commit does not say how large its files are.
const USUAL_FILE_BYTES: u64 = 12 << 10;
/// Pieces are joined before there are more open files than a process may have.
const MAX_PIECES: usize = 48;

/// Adds to a piece what follows from a file's bytes.
pub(super) type Derive = fn(&mut Piece, &Identified, &[u8], &Cancel);

pub(super) fn add_text(piece: &mut Piece, file: &Identified, bytes: &[u8], _: &Cancel) {
    let facts = match text_of(&file.path, bytes) {
        Ok(text) => Facts::Text {
            words: terms::post_words(&text, piece),
            generated: generated::sources(&file.path, &text).map(Vec::into_boxed_slice),
        },
        Err(Refusal::Binary) => Facts::Binary,
        Err(_) => return,
    };
    piece.end_item(Item { key: file.key, bytes: count(bytes.len()), facts });
}

pub(super) fn add_outline(piece: &mut Piece, file: &Identified, bytes: &[u8], cancel: &Cancel) {
    let Ok(text) = text_of(&file.path, bytes) else { return };
    let outline = outline::outline(&file.path, &text, &mut Parser::new(), cancel);
    // A parse that was cancelled gives less than the whole.
    if let Some(payload) = postcard::to_allocvec(&outline).ok().filter(|_| !cancel.is_cancelled()) {
        let key = file.key.outline();
        piece.post(key.short(), |bytes| bytes.extend(payload));
        piece.end_item(Item { key, bytes: count(bytes.len()), facts: Facts::Outline });
    }
}

/// Adds the files to `segments`, as far as the cache has room.
pub(super) fn write(
    root: &Root,
    cache: &Cache,
    files: &[&Identified],
    derive: Derive,
    step: &Step,
    segments: &mut Vec<Segment>,
) -> io::Result<()> {
    let used = segments.iter().map(Segment::bytes).sum();
    let written = Mutex::new(Written { used, ..Written::default() });
    let write_piece = |opener: &mut Opener, batch: &&[&Identified]| {
        if lock(&written).failure.is_some() {
            return;
        }
        let mut piece = Piece::default();
        for file in batch.iter().take_while(|_| step.advance()) {
            if let Some(bytes) = file.read(root, opener) {
                derive(&mut piece, file, bytes, step.cancel);
            }
        }
        if let Err(error) = keep(piece, cache, &written) {
            lock(&written).failure = Some(error);
        }
    };
    parallel::map(&batches(files), || Opener::new(root), write_piece);
    let Written { joined, mut pieces, failure, .. } = std::mem::take(&mut *lock(&written));
    segments.extend(joined);
    if pieces.len() > 1 && failure.is_none() {
        pieces = vec![merge::join(pieces, &cache.edition(), &[])?];
    }
    segments.extend(pieces);
    failure.map_or(Ok(()), Err)
}

#[derive(Default)]
struct Written {
    joined: Vec<Segment>,
    pieces: Vec<Segment>,
    /// The size of all the root's segments.
    used: u64,
    failure: Option<io::Error>,
}

fn keep(piece: Piece, cache: &Cache, written: &Mutex<Written>) -> io::Result<()> {
    let Some(piece) = piece.write(&cache.edition())? else { return Ok(()) };
    let mut state = lock(written);
    // A tenth is left for the view and the history.
    if state.used + piece.bytes() > cache.max_bytes / 10 * 9 {
        piece.table.discard();
        let limit = cache.max_bytes;
        return Err(io::Error::other(format!("the repository needs more than its {limit} bytes")));
    }
    state.used += piece.bytes();
    state.pieces.push(piece);
    let bytes: u64 = state.pieces.iter().map(Segment::bytes).sum();
    if bytes > merge::MAX_BYTES || state.pieces.len() >= MAX_PIECES {
        let pieces = std::mem::take(&mut state.pieces);
        drop(state);
        let whole = merge::join(pieces, &cache.edition(), &[])?;
        let mut state = lock(written);
        state.used = state.used + whole.bytes() - bytes;
        state.joined.push(whole);
    }
    Ok(())
}

fn batches<'a, 'f>(files: &'a [&'f Identified]) -> Vec<&'a [&'f Identified]> {
    let size = |file: &Identified| file.stamp.map_or(USUAL_FILE_BYTES, |stamp| stamp.bytes);
    let all: u64 = files.iter().map(|file| size(file)).sum();
    // Little work is still shared among threads.
    let most = (all / 8).clamp(PIECE_BYTES / 16, PIECE_BYTES);
    let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (at, file) in files.iter().enumerate() {
        bytes += size(file);
        if bytes >= most || at + 1 == files.len() {
            batches.push(&files[start..=at]);
            (start, bytes) = (at + 1, 0);
        }
    }
    batches
}
