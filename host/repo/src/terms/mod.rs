//! The `terms` call.

mod columns;
mod counter;
mod lexicon;
mod narrow;
mod posted;
#[cfg(test)]
mod tests;
mod words;

use std::mem::take;
use std::sync::{Arc, Mutex, OnceLock};

use codegrep_conventions::words::fold;
use codegrep_core::call::{FileTerms, Keep, Outcome, TermCounts, Terms};
use codegrep_core::{CallError, Cancel, Limits};

use self::columns::Columns;
pub(crate) use self::counter::Counter;
pub(crate) use self::lexicon::{LastLexicon, Lexicon};
pub(crate) use self::posted::{post_words, word_keys};
use crate::cache::Known;
use crate::cache::view::View;
use crate::room::Room;
use crate::scan::{Reader, Search};
use crate::select::Files;
use crate::{invalid, lock};

/// The size of a hit or a place.
const PAIR_BYTES: usize = size_of::<(u32, u32)>();
/// How many results' worth of counts the host holds to choose from, or takes from the cache.
const HELD_RESULTS: usize = 4;

pub(crate) struct TermSearch<'a> {
    call: &'a Terms,
    files: &'a Files,
    cancel: &'a Cancel,
    /// A count that is wholly from the cache has no use for it.
    lexicon: OnceLock<Option<Arc<Lexicon>>>,
    result_bytes: usize,
    found: Mutex<Vec<FileTerms>>,
    recalled: Mutex<Columns>,
}

impl<'a> TermSearch<'a> {
    pub(crate) fn new(
        call: &'a Terms,
        files: &'a Files,
        limits: &Limits,
        cancel: &'a Cancel,
    ) -> Result<Self, CallError> {
        if let Some(Keep { files, weights, .. }) = &call.keep {
            if call.with_places || *files == 0 {
                return Err(invalid(
                    "a count that keeps some files needs at least one, and no places",
                ));
            }
            if weights.len() != call.terms.len() || !weights.iter().all(|it| it.abs() < 1e9) {
                return Err(invalid(
                    "a count that keeps some files needs a finite weight for each term",
                ));
            }
        }
        let (lexicon, found, recalled) = Default::default();
        Ok(Self {
            call,
            files,
            cancel,
            lexicon,
            result_bytes: limits.result_bytes,
            found,
            recalled,
        })
    }

    /// `None` once the turn is cancelled.
    fn lexicon(&self) -> Option<&Lexicon> {
        self.lexicon.get_or_init(|| self.files.lexicon.of(&self.call.terms, self.cancel)).as_deref()
    }

    /// The room for all files, before any are chosen.
    fn room(&self) -> Room {
        let results = if self.call.keep.is_some() { HELD_RESULTS } else { 1 };
        Room::new(self.result_bytes.saturating_mul(results))
    }

    /// The files in order, what they stand for if some were left out, and whether they were cut.
    fn gather(&self) -> (Vec<FileTerms>, Vec<u32>, bool) {
        let (mut found, mut columns) =
            (take(&mut *lock(&self.found)), take(&mut *lock(&self.recalled)));
        let all = found.len() + columns.rows.len();
        let keep = self.call.keep.as_ref().filter(|keep| all > keep.files as usize);
        if keep.is_none() && columns.rows.is_empty() {
            found.sort_by(|a, b| a.path.cmp(&b.path));
            let cut = self.room().cut(&mut found, size);
            return (found, Vec::new(), cut);
        }
        columns.extend(self.call.terms.len(), found);
        let (mut rows, cut) = columns.in_order(self.room());
        let mut stands_for = Vec::new();
        if let Some(keep) = keep.filter(|keep| rows.len() > keep.files as usize)
            && let Some(lexicon) = self.lexicon()
        {
            let kept = narrow::narrow(&columns, &rows, keep, lexicon, self.cancel);
            (rows, stands_for) = kept.into_iter().unzip();
        }
        (columns.files(&rows), stands_for, cut)
    }
}

impl Search for TermSearch<'_> {
    fn reader<'a>(&'a self, cancel: &'a Cancel) -> Reader<'a> {
        let Some(lexicon) = self.lexicon() else { return Box::new(|_, _| {}) };
        let mut counter = Counter::new(lexicon, self.call.terms.len(), cancel);
        let mut room = self.room();
        let mut has_overflowed = false;
        Box::new(move |path, text| {
            if has_overflowed {
                return;
            }
            let max_places = if self.call.with_places { room.left() / PAIR_BYTES } else { 0 };
            let file = counter.count(path, fold(text).as_bytes(), max_places);
            // The file that overflows is kept too, so that the last cut sees that there was more.
            has_overflowed = !room.take(size(&file));
            lock(&self.found).push(file);
        })
    }

    fn can_recall(&self) -> bool {
        !self.call.with_places
    }

    fn recall(&self, view: &View, known: &[Known]) -> bool {
        let max_hits = self.result_bytes.saturating_mul(HELD_RESULTS) / PAIR_BYTES;
        let columns = Columns::recall(&self.call.terms, view, known, max_hits, self.cancel);
        columns.map(|columns| *lock(&self.recalled) = columns).is_some()
    }

    fn finish(self: Box<Self>, _selected: u32, skipped: u32) -> Outcome {
        let (mut files, mut stands_for, mut cut) = self.gather();
        cut |= Room::new(self.result_bytes).cut(&mut files, size);
        stands_for.truncate(files.len());
        let last = files.last().map_or("", |file| &file.path);
        self.files.note_count(self.call.selection.after.as_deref(), cut.then_some(last));
        Outcome::Terms(TermCounts { files, cut, skipped, stands_for })
    }
}

fn size(file: &FileTerms) -> usize {
    file.path.len() + (file.hits.len() + file.places.len()) * PAIR_BYTES
}
