//! The `terms` call.

mod counter;
mod lexicon;
#[cfg(test)]
mod tests;
mod words;

use std::sync::{Mutex, PoisonError};

use codegrep_conventions::words::fold;
use codegrep_core::call::{FileTerms, Outcome, TermCounts, Terms};
use codegrep_core::{CallError, Cancel, Limits};

use self::counter::Counter;
use self::lexicon::Lexicon;
use crate::room::Room;
use crate::scan::{Reader, Search};
use crate::select::Files;

/// The size of a hit or a place.
const PAIR_BYTES: usize = size_of::<(u32, u32)>();

pub(crate) struct TermSearch<'a> {
    call: &'a Terms,
    files: &'a Files,
    lexicon: Lexicon,
    room: Room,
    found: Mutex<Vec<FileTerms>>,
}

impl<'a> TermSearch<'a> {
    pub(crate) fn new(
        call: &'a Terms,
        files: &'a Files,
        limits: &Limits,
        cancel: &Cancel,
    ) -> Result<Self, CallError> {
        let lexicon = Lexicon::new(&call.terms, cancel)?;
        Ok(Self {
            call,
            files,
            lexicon,
            room: Room::new(limits.result_bytes),
            found: Mutex::default(),
        })
    }
}

impl Search for TermSearch<'_> {
    fn reader<'a>(&'a self, cancel: &'a Cancel) -> Reader<'a> {
        let mut counter = Counter::new(&self.lexicon, self.call.terms.len(), cancel);
        let mut room = self.room;
        let mut has_overflowed = false;
        Box::new(move |path, text| {
            if has_overflowed {
                return;
            }
            let max_places = if self.call.with_places { room.left() / PAIR_BYTES } else { 0 };
            let file = counter.count(path, fold(text).as_bytes(), max_places);
            // The file that overflows is kept too, so that the last cut sees that there was more.
            has_overflowed = !room.take(size(&file));
            self.found.lock().unwrap_or_else(PoisonError::into_inner).push(file);
        })
    }

    fn finish(mut self: Box<Self>, _selected: u32, skipped: u32) -> Outcome {
        let mut files = self.found.into_inner().unwrap_or_else(PoisonError::into_inner);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let cut = self.room.cut(&mut files, size);
        let last = files.last().map_or("", |file| &file.path);
        self.files.note_count(self.call.selection.after.as_deref(), cut.then_some(last));
        Outcome::Terms(TermCounts { files, cut, skipped })
    }
}

fn size(file: &FileTerms) -> usize {
    file.path.len() + (file.hits.len() + file.places.len()) * PAIR_BYTES
}
