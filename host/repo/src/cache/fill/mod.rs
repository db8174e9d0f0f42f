//! Adds to the cache what it lacks for one root. Searches go on meanwhile, and a fill that is
//! killed leaves segments for the next to adopt.

mod identify;
mod pieces;
mod pool;

use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;
use std::{io, mem, thread};

use codegrep_conventions::paths::{self, Role};
use codegrep_core::Cancel;

use self::identify::Identified;
use super::folders::Folders;
use super::key::Key;
use super::segment::Facts;
use super::stamp::SETTLING_TIME;
use super::view::View;
use super::{Recall, merge, open_private};
use crate::history::History;
use crate::root::Root;
use crate::select::Files;
use crate::{lock, outline};

/// A smaller file is parsed about as fast as its outline is looked up.
const MIN_OUTLINED_BYTES: u32 = 2048;

/// How far a fill has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done, in words.
    pub step: &'a str,
    pub done: usize,
    pub total: usize,
}

impl<'a> Progress<'a> {
    #[doc(hidden)]
    pub fn new(step: &'a str, done: usize, total: usize) -> Self {
        Self { step, done, total }
    }
}

pub(crate) type Report<'a> = &'a (dyn Fn(Progress) + Sync);

pub(crate) struct Fill<'a> {
    root: &'a Root,
    recall: &'a Recall,
    report: Report<'a>,
    cancel: &'a Cancel,
    view: View,
    has_added: bool,
    _lock: File,
}

impl<'a> Fill<'a> {
    /// `None` if the root is being filled already, unless this is to `wait` for that.
    pub(crate) fn start(
        root: &'a Root,
        recall: &'a Recall,
        wait: bool,
        report: Report<'a>,
        cancel: &'a Cancel,
    ) -> io::Result<Option<Self>> {
        recall.cache.make_edition()?;
        let lock = open_private(&recall.place.with_extension("lock"))?;
        match if wait { lock.lock().map_err(TryLockError::Error) } else { lock.try_lock() } {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        lock.set_modified(SystemTime::now())?;
        let view = View::open(&recall.place);
        Ok(Some(Self { root, recall, report, cancel, view, has_added: false, _lock: lock }))
    }

    /// Reads what is stored, and forgets what is damaged.
    pub(crate) fn check(&mut self) {
        let mut segments = mem::take(&mut self.view.segments);
        segments.retain(|segment| segment.table.check().is_ok());
        self.view.set_segments(segments);
    }

    /// Every file, the outlines of code and documents, and the recent history.
    pub(crate) fn everything(mut self, history: &History) -> io::Result<()> {
        let filled = self.add_everything(history);
        if filled.is_err() || !self.has_added {
            let mark = open_private(&self.recall.pause_mark());
            let _ = mark.and_then(|mark| mark.set_modified(SystemTime::now()));
        }
        self.recall.cache.trim_index();
        filled
    }

    /// Only what the calls so far have missed. It is for commits, and keeps no stamps.
    pub(crate) fn what_was_missed(mut self, history: &History) -> io::Result<()> {
        let [texts, outlines] = [&self.recall.missed_texts, &self.recall.missed_outlines]
            .map(|missed| mem::take(&mut *lock(missed)));
        let (texts, outlines) = (self.identify(&texts)?, self.identify(&outlines)?);
        self.view.is_unfinished = false;
        let added = self.add_texts(&texts);
        let added = added.and_then(|()| self.add_outlines(&outlines.iter().collect::<Vec<_>>()));
        let saved = self.save(&[]).and_then(|()| history.keep_missed(self.root, self.cancel));
        self.recall.cache.trim_index();
        added.and(saved)?;
        Ok(())
    }

    fn add_everything(&mut self, history: &History) -> io::Result<()> {
        let (root, is_folder) = (self.root, self.root.commit().is_none());
        if is_folder {
            // What has just been edited or checked out is worth waiting for.
            thread::sleep(SETTLING_TIME);
        }
        let listing = Files::default().listing(root, self.cancel).map_err(io::Error::other)?;
        let folders = if is_folder { Folders::record(root, &listing)? } else { Vec::new() };
        let files = self.identify(&listing.files)?;
        let stamps = files.iter().filter_map(|file| Some((file.stamp?.hash, file.key))).collect();
        self.has_added |= self.view.is_unfinished || self.view.keys != stamps;
        self.view.keys = stamps;

        pool::drop_outworn(&mut self.view, &files);
        let added = self.add_texts(&files);
        self.view.is_unfinished = true;
        self.save(&folders).and(added)?;

        (self.report)(Progress { step: "reading the history", done: 0, total: 1 });
        self.has_added |= history.keep_recent(root, &self.recall.cache, self.cancel)?;

        let sources: Vec<_> = files.iter().filter(|file| self.is_worth_outlining(file)).collect();
        let added = self.add_outlines(&sources);
        self.view.is_unfinished = added.is_err();
        self.save(&folders).and(added)
    }

    fn is_worth_outlining(&self, file: &Identified) -> bool {
        self.view.usable(self.root, file.key).is_some_and(|(_, item)| {
            matches!(item.facts, Facts::Text { generated: None, .. })
                && (MIN_OUTLINED_BYTES as usize..=outline::MAX_PARSED_BYTES)
                    .contains(&(item.bytes as usize))
                && (paths::is_code(&file.path) || paths::is_prose(&file.path))
                && paths::role(&file.path) != Role::Vendored
        })
    }

    fn identify(&self, paths: &[Arc<str>]) -> io::Result<Vec<Identified>> {
        let files = identify::all(self.root, &self.view, paths, &self.step("looking", paths.len()));
        self.unless_cancelled().map(|()| files)
    }

    fn add_texts(&mut self, files: &[Identified]) -> io::Result<()> {
        let wanted = files.iter().map(|file| (file.key, file)).collect();
        self.add("counting words", wanted, pieces::add_text)
    }

    fn add_outlines(&mut self, files: &[&Identified]) -> io::Result<()> {
        let wanted = files.iter().map(|&file| (file.key.outline(), file)).collect();
        self.add("outlining", wanted, pieces::add_outline)
    }

    fn add(
        &mut self,
        name: &'static str,
        wanted: Vec<(Key, &Identified)>,
        derive: pieces::Derive,
    ) -> io::Result<()> {
        let folder = self.recall.cache.edition();
        let before = self.view.segments.len();
        let missing = pool::adopt(&mut self.view, &folder, wanted);
        let mut segments = mem::take(&mut self.view.segments);
        let step = self.step(name, missing.len());
        let written =
            pieces::write(self.root, &self.recall.cache, &missing, derive, &step, &mut segments);
        self.has_added |= segments.len() > before;
        self.view.set_segments(segments);
        written.and_then(|()| self.unless_cancelled())
    }

    fn save(&mut self, folders: &[u8]) -> io::Result<()> {
        let mut segments = mem::take(&mut self.view.segments);
        let settled = merge::settle(&mut segments, &self.recall.place);
        self.view.set_segments(segments);
        settled.and_then(|()| self.view.write(&self.recall.place, folders))
    }

    fn step(&self, name: &'static str, total: usize) -> Step<'a> {
        Step { name, total, done: AtomicUsize::new(0), report: self.report, cancel: self.cancel }
    }

    fn unless_cancelled(&self) -> io::Result<()> {
        crate::unless_cancelled(self.cancel).map_err(io::Error::other)
    }
}

/// One stage of a fill, which threads share.
struct Step<'a> {
    name: &'static str,
    total: usize,
    done: AtomicUsize,
    report: Report<'a>,
    cancel: &'a Cancel,
}

impl Step<'_> {
    /// Counts a file as done, and says whether to go on.
    fn advance(&self) -> bool {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        if done.is_multiple_of(64) || done == self.total {
            (self.report)(Progress { step: self.name, done, total: self.total });
        }
        !self.cancel.is_cancelled()
    }
}
