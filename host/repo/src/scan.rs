//! One pass over the files for all the greps, term counts and origins of a turn.
//!
//! Each thread meets its files in path order. So once a thread has listed a whole result's worth
//! by itself, the rest of what it finds is sure to be cut and need not be kept. That bounds memory
//! with no talk between threads, and the one exact cut comes after the results are sorted.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use codegrep_conventions::paths;
use codegrep_core::call::{Outcome, Selection};
use codegrep_core::{CallError, Cancel};

use crate::cache::view::View;
use crate::cache::{Known, Recall};
use crate::opener::{Opener, Refusal};
use crate::root::Root;
use crate::select::{Files, Selected};
use crate::{count, parallel};

/// So few files are read sooner than the cache is opened.
const MAX_NAMED_FILES: usize = 32;

/// A call that looks at the text of many files.
pub(crate) trait Search: Sync {
    fn reader<'a>(&'a self, cancel: &'a Cancel) -> Reader<'a>;

    /// Whether the cache holds all that this needs of a file.
    fn can_recall(&self) -> bool {
        false
    }

    /// Takes files from the cache in place of their texts. If it says no, they are read after all.
    fn recall(&self, _view: &View, _known: &[Known]) -> bool {
        false
    }

    fn finish(self: Box<Self>, selected: u32, skipped: u32) -> Outcome;
}

/// One thread's part in a [`Search`]. It is given paths and their texts, in path order.
pub(crate) type Reader<'a> = Box<dyn FnMut(&str, &str) + 'a>;

pub(crate) struct Scan<'a> {
    root: &'a Root,
    files: &'a Files,
    cancel: &'a Cancel,
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    position: usize,
    selection: &'a Selection,
    selected: Arc<Selected>,
    /// The selected files that are to be read, if not all.
    unknown: Option<Arc<[Arc<str>]>>,
    skipped: AtomicUsize,
    search: Box<dyn Search + 'a>,
}

impl Member<'_> {
    fn can_recall(&self) -> bool {
        let is_large =
            self.selection.paths.is_empty() || self.selected.files.len() > MAX_NAMED_FILES;
        is_large && self.search.can_recall()
    }

    fn to_read(&self) -> &[Arc<str>] {
        self.unknown.as_deref().unwrap_or(&self.selected.files)
    }
}

impl<'a> Scan<'a> {
    pub(crate) fn new(root: &'a Root, files: &'a Files, cancel: &'a Cancel) -> Self {
        Self { root, files, cancel, members: Vec::new() }
    }

    pub(crate) fn add(
        &mut self,
        position: usize,
        selection: &'a Selection,
        search: impl Search + 'a,
    ) -> Result<(), CallError> {
        let selected = match self.members.iter().find(|member| member.selection == selection) {
            Some(twin) => Arc::clone(&twin.selected),
            None => self.files.select(self.root, selection, self.cancel)?,
        };
        let skipped = AtomicUsize::new(selected.unreadable_folders);
        let search = Box::new(search);
        self.members.push(Member { position, selection, selected, unknown: None, skipped, search });
        Ok(())
    }

    /// Returns each search's outcome, with the position that it was added under.
    pub(crate) fn run(mut self) -> Vec<(usize, Outcome)> {
        self.files.recall.iter().for_each(|recall| self.take_from(recall));
        let start_thread = || {
            let readers = self.members.iter().map(|member| member.search.reader(self.cancel));
            (Opener::new(self.root), readers.collect::<Vec<_>>())
        };
        let paths = self.all_paths();
        parallel::map(&parallel::batches(&paths), start_thread, |(opener, readers), batch| {
            self.read_batch(batch, opener, readers);
        });
        let finish = |member: Member| {
            let (selected, skipped) = (member.selected.files.len(), member.skipped.into_inner());
            (member.position, member.search.finish(count(selected), count(skipped)))
        };
        self.members.into_iter().map(finish).collect()
    }

    fn take_from(&mut self, recall: &Recall) {
        let mut waiting: Vec<_> = self.members.iter_mut().filter(|it| it.can_recall()).collect();
        while let Some(selected) = waiting.first().map(|first| Arc::clone(&first.selected)) {
            let is_twin = |member: &mut &mut Member| Arc::ptr_eq(&member.selected, &selected);
            let twins: Vec<_> = waiting.extract_if(.., is_twin).collect();
            let (known, unknown) = recall.sort_out(self.root, &selected.files, self.cancel);
            if known.is_empty() {
                continue;
            }
            let take = |(): &mut (), it: &&mut Member| it.search.recall(recall.view(), &known);
            let (taken, unknown) = (parallel::map(&twins, || (), take), Arc::from(unknown));
            for (member, is_taken) in twins.into_iter().zip(taken) {
                member.unknown = is_taken.then(|| Arc::clone(&unknown));
            }
        }
    }

    fn all_paths(&self) -> Vec<&Arc<str>> {
        let mut paths = Vec::new();
        for (at, member) in self.members.iter().enumerate() {
            let is_twin = |earlier: &Member| std::ptr::eq(earlier.to_read(), member.to_read());
            if !self.members[..at].iter().any(is_twin) {
                paths.extend(member.to_read());
                paths.sort();
                paths.dedup();
            }
        }
        paths
    }

    fn read_batch(&self, batch: &[&Arc<str>], opener: &mut Opener, readers: &mut [Reader]) {
        let mut queues: Vec<_> = (self.members.iter().map(Member::to_read))
            .map(|files| files[files.partition_point(|path| path < batch[0])..].iter().peekable())
            .collect();
        for &path in batch.iter().take_while(|_| !self.cancel.is_cancelled()) {
            let (text, mut is_missed) = (opener.text(path), false);
            for ((member, reader), queue) in self.members.iter().zip(&mut *readers).zip(&mut queues)
            {
                // Both are nearly always the listing's one copy.
                if queue.next_if(|&next| Arc::ptr_eq(next, path) || next == path).is_none() {
                    continue;
                }
                match &text {
                    Ok(text) => reader(path, text),
                    Err(Refusal::Credentials) => continue,
                    // Code that looks binary, as UTF-16 without its mark does, is a gap.
                    Err(Refusal::Binary) if !paths::is_code(path) => {}
                    Err(refusal) => {
                        member.skipped.fetch_add(1, Ordering::Relaxed);
                        self.files.skip(refusal.about(path));
                        continue;
                    }
                }
                is_missed |= member.can_recall();
            }
            if let Some(recall) = self.files.recall.as_ref().filter(|_| is_missed) {
                recall.miss_text(path, text.map_or(0, str::len));
            }
        }
    }
}
