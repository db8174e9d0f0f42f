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

use crate::opener::{Opener, Refusal};
use crate::root::Root;
use crate::select::{Files, Selected};
use crate::{count, parallel};

/// A call that looks at the text of many files.
pub(crate) trait Search: Sync {
    fn reader<'a>(&'a self, cancel: &'a Cancel) -> Reader<'a>;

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
    skipped: AtomicUsize,
    search: Box<dyn Search + 'a>,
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
            None => Arc::new(self.files.select(self.root, selection, self.cancel)?),
        };
        let skipped = AtomicUsize::new(selected.unreadable_folders);
        let search = Box::new(search);
        self.members.push(Member { position, selection, selected, skipped, search });
        Ok(())
    }

    /// Returns each search's outcome, with the position that it was added under.
    pub(crate) fn run(self) -> Vec<(usize, Outcome)> {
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

    fn all_paths(&self) -> Vec<&str> {
        let mut paths = Vec::new();
        for (at, member) in self.members.iter().enumerate() {
            if self.members[..at].iter().all(|earlier| earlier.selection != member.selection) {
                paths.extend(member.selected.files.iter().map(|path| &**path));
                paths.sort();
                paths.dedup();
            }
        }
        paths
    }

    fn read_batch(&self, batch: &[&str], opener: &mut Opener, readers: &mut [Reader]) {
        let mut queues: Vec<_> = (self.members.iter().map(|member| &member.selected.files))
            .map(|files| {
                files[files.partition_point(|path| **path < *batch[0])..].iter().peekable()
            })
            .collect();
        for &path in batch.iter().take_while(|_| !self.cancel.is_cancelled()) {
            let text = opener.text(path);
            for ((member, reader), queue) in self.members.iter().zip(&mut *readers).zip(&mut queues)
            {
                // Both are nearly always the listing's one copy.
                if queue.next_if(|next| std::ptr::eq(&***next, path) || ***next == *path).is_none()
                {
                    continue;
                }
                match &text {
                    Ok(text) => reader(path, text),
                    Err(Refusal::Credentials) => {}
                    // Code that looks binary, as UTF-16 without its mark does, is a gap.
                    Err(Refusal::Binary) if !paths::is_code(path) => {}
                    Err(refusal) => {
                        member.skipped.fetch_add(1, Ordering::Relaxed);
                        self.files.skip(refusal.about(path));
                    }
                }
            }
        }
    }
}
