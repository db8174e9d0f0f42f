//! One request's use of the cache, and its account of the work that the cache could have saved.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use codegrep_conventions::paths;
use codegrep_core::Cancel;
use codegrep_core::call::Definition;

use super::Cache;
use super::folders::{Folders, KnownFolder};
use super::segment::Facts;
use super::stamp::Stamp;
use super::table::Table;
use super::view::{self, Slot, View};
use crate::root::Root;
use crate::{lock, parallel};

/// Work that could have been saved is counted in microseconds, roughly. Less than this is not worth
/// a fill, so a small repository is never cached.
const WORTH_A_FILL: usize = 8000;
const MICROS_FOR_A_FILE: usize = 15;
const READ_IN_A_MICRO: usize = 150;
const PARSED_IN_A_MICRO: usize = 15;
/// After a fill that failed or found nothing to do, the next is not due for this long.
const PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Recall {
    pub(crate) cache: Cache,
    pub(super) place: PathBuf,
    view: OnceLock<View>,
    folders: OnceLock<Folders>,
    missed_micros: AtomicUsize,
    pub(super) missed_texts: Mutex<Vec<Arc<str>>>,
    pub(super) missed_outlines: Mutex<Vec<Arc<str>>>,
}

/// A text file that need not be read.
pub(crate) struct Known<'a> {
    pub(crate) path: &'a Arc<str>,
    pub(crate) slot: Slot,
    pub(crate) words: u32,
    pub(crate) generated: Option<&'a [String]>,
}

impl Recall {
    pub(crate) fn new(cache: Cache, root: &Root) -> Self {
        let place = cache.view_of(root.path(), root.commit().is_some());
        let (view, folders, missed_micros, missed_texts, missed_outlines) = Default::default();
        Self { cache, place, view, folders, missed_micros, missed_texts, missed_outlines }
    }

    pub(crate) fn view(&self) -> &View {
        self.view.get_or_init(|| View::open(&self.place))
    }

    pub(crate) fn folders(&self, root: &Root, folders: &[&str]) -> Vec<Option<KnownFolder>> {
        let read = || Table::open(&self.place).and_then(|table| table.take(view::FOLDERS));
        self.folders.get_or_init(|| Folders::new(read().unwrap_or_default())).get(root, folders)
    }

    /// Parts `paths` into the known and those to be read. A binary file that is not named like code
    /// is neither, since no search has anything to say about it.
    pub(crate) fn sort_out<'a>(
        &'a self,
        root: &Root,
        paths: &'a [Arc<str>],
        cancel: &Cancel,
    ) -> (Vec<Known<'a>>, Vec<Arc<str>>) {
        let view = self.view();
        if view.segments.is_empty() {
            return (Vec::new(), paths.to_vec());
        }
        let sort_batch = |(): &mut (), batch: &&'a [Arc<str>]| {
            let (mut known, mut unknown) = (Vec::with_capacity(batch.len()), Vec::new());
            let keys = if cancel.is_cancelled() { Vec::new() } else { view.keys_of(root, batch) };
            for (path, key) in batch.iter().zip(keys) {
                let item = key.and_then(|key| view.usable(root, key));
                match item.map(|(slot, item)| (slot, &item.facts)) {
                    Some((slot, Facts::Text { words, generated })) => {
                        let generated = generated.as_deref();
                        known.push(Known { path, slot, words: *words, generated });
                    }
                    Some((_, Facts::Binary)) if !paths::is_code(path) => {}
                    _ => unknown.push(Arc::clone(path)),
                }
            }
            (known, unknown)
        };
        let (mut known, mut unknown) = (Vec::with_capacity(paths.len()), Vec::new());
        for (more_known, more) in parallel::map(&parallel::long_batches(paths), || (), sort_batch) {
            known.extend(more_known);
            unknown.extend(more);
        }
        (known, unknown)
    }

    pub(crate) fn outline(&self, root: &Root, path: &str) -> Option<Vec<Definition>> {
        let view = self.view();
        view.outline(root, view.key(root, path)?)
    }

    pub(crate) fn miss_text(&self, path: &Arc<str>, bytes: usize) {
        self.miss(MICROS_FOR_A_FILE + bytes / READ_IN_A_MICRO);
        lock(&self.missed_texts).push(Arc::clone(path));
    }

    pub(crate) fn miss_outline(&self, root: &Root, path: &str, bytes: usize) {
        // If a fill has seen the file and passed over its outline, the next would too.
        let view = self.view();
        if view.key(root, path).and_then(|key| view.slot(key)).is_none() {
            self.miss(bytes / PARSED_IN_A_MICRO);
        }
        lock(&self.missed_outlines).push(path.into());
    }

    /// `history_micros` is the work on commits that could have been saved.
    pub(crate) fn is_fill_due(&self, root: &Root, history_micros: usize) -> bool {
        let can_know_files = || root.commit().is_some() || Stamp::of(root, "").is_some();
        let of_files = self.missed_micros.load(Ordering::Relaxed);
        let missed = history_micros + if of_files > 0 && can_know_files() { of_files } else { 0 };
        let is_paused = || {
            let since = self.pause_mark().metadata().and_then(|mark| mark.modified());
            since.is_ok_and(|since| since.elapsed().is_ok_and(|elapsed| elapsed < PAUSE))
        };
        let is_unfinished = self.view.get().is_some_and(|view| view.is_unfinished);
        (missed >= WORTH_A_FILL || is_unfinished) && !is_paused()
    }

    pub(crate) fn has_missed(&self) -> bool {
        !lock(&self.missed_texts).is_empty() || !lock(&self.missed_outlines).is_empty()
    }

    pub(super) fn pause_mark(&self) -> PathBuf {
        self.place.with_extension("pause")
    }

    fn miss(&self, micros: usize) {
        self.missed_micros.fetch_add(micros, Ordering::Relaxed);
    }
}
