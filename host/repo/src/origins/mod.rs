//! The `origins` call: which files are not plainly the project's own work.
//!
//! The host reports evidence. What a file's name suggests, and what follows for its rank, is for a
//! policy to say.

pub(crate) mod attributes;
pub(crate) mod generated;
pub(crate) mod installed;

use std::sync::{Arc, Mutex, PoisonError};

use codegrep_conventions::paths;
use codegrep_core::call::{Origin, OriginList, Outcome};
use codegrep_core::{Cancel, Limits};

use crate::cache::Known;
use crate::cache::view::View;
use crate::room::Room;
use crate::rules::Rules;
use crate::scan::{Reader, Search};
use crate::select::Files;
use crate::walk::Listing;
use crate::{lock, names, parallel};

pub(crate) struct OriginSearch<'a> {
    files: &'a Files,
    listing: Arc<Listing>,
    room: Room,
    found: Mutex<Vec<Origin>>,
}

impl<'a> OriginSearch<'a> {
    pub(crate) fn new(files: &'a Files, listing: Arc<Listing>, limits: &Limits) -> Self {
        Self { files, listing, room: Room::new(limits.result_bytes), found: Mutex::default() }
    }

    fn rules_of(&self, path: &str) -> Option<&Rules> {
        self.listing.rules.get(names::split(path).0).map(Arc::as_ref)
    }

    /// `generated` has the sources that the file names, if it looks generated.
    fn add(&self, rules: &Rules, path: &str, generated: Option<&[String]>, room: &mut Room) {
        let mut warnings = Vec::new();
        if let Some(kind) = rules.origin(path, generated.is_some(), &mut warnings) {
            let sources = generated.unwrap_or_default().to_vec();
            let origin = Origin { path: path.to_owned(), kind, sources };
            if room.admits(size(&origin)) {
                lock(&self.found).push(origin);
            }
        }
        self.files.warn(warnings);
    }
}

impl Search for OriginSearch<'_> {
    fn reader<'a>(&'a self, _: &'a Cancel) -> Reader<'a> {
        let mut room = self.room;
        Box::new(move |path, text| {
            if let Some(rules) = self.rules_of(path) {
                self.add(rules, path, generated::sources(path, text).as_deref(), &mut room);
            }
        })
    }

    fn can_recall(&self) -> bool {
        true
    }

    fn recall(&self, _: &View, known: &[Known]) -> bool {
        parallel::map(
            &parallel::long_batches(known),
            || self.room,
            |room, batch| {
                for files in batch.chunk_by(|a, b| paths::folder(a.path) == paths::folder(b.path)) {
                    let Some(rules) = self.rules_of(files[0].path) else { continue };
                    files.iter().for_each(|file| self.add(rules, file.path, file.generated, room));
                }
            },
        );
        true
    }

    fn finish(mut self: Box<Self>, _selected: u32, _skipped: u32) -> Outcome {
        let mut files = self.found.into_inner().unwrap_or_else(PoisonError::into_inner);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let cut = self.room.cut(&mut files, size);
        if cut {
            self.files.warn_of_cut("the list of generated and installed files");
        }
        Outcome::Origins(OriginList { files, cut })
    }
}

fn size(origin: &Origin) -> usize {
    origin.path.len() + origin.sources.iter().map(String::len).sum::<usize>()
}
