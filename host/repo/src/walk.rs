//! Lists the regular files under a folder, less those that are ignored or denied.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use codegrep_core::{CallError, CallErrorKind, Cancel};
use rustc_hash::FxHashMap;

use crate::cache::{KnownFolder, Recall};
use crate::deny::Deny;
use crate::root::{Kind, Root};
use crate::rules::{Rules, Verdict, bears_on_rules};
use crate::select::Selected;
use crate::{names, parallel, unless_cancelled};

#[derive(Default)]
pub(crate) struct Listing {
    /// Sorted.
    pub(crate) files: Vec<Arc<str>>,
    pub(crate) unreadable_folders: Vec<String>,
    /// The rules in each folder that was entered.
    pub(crate) rules: FxHashMap<String, Arc<Rules>>,
    pub(crate) warnings: Vec<String>,
    /// The ignore files and their like that were met.
    pub(crate) rule_files: Vec<String>,
    pub(crate) began: Option<SystemTime>,
    /// The files that passed the last few lists of globs.
    pub(crate) selections: Mutex<Vec<(Vec<String>, Arc<Selected>)>>,
}

struct Folder {
    path: String,
    outer_rules: Arc<Rules>,
}

struct Walk<'a> {
    root: &'a Root,
    recall: Option<&'a Recall>,
    cancel: &'a Cancel,
    files_seen: AtomicUsize,
}

/// `outer_rules` are those that the folders above `start` lay on it.
pub(crate) fn list(
    root: &Root,
    recall: Option<&Recall>,
    start: &str,
    outer_rules: Arc<Rules>,
    cancel: &Cancel,
) -> Result<Listing, CallError> {
    let recall = recall.filter(|_| root.commit().is_none());
    let walk = Walk { root, recall, cancel, files_seen: AtomicUsize::new(0) };
    let mut listing = Listing::default();
    let mut level = vec![Folder { path: start.to_owned(), outer_rules }];
    while !level.is_empty() {
        let batches = parallel::batches(&level);
        let parts = parallel::map(&batches, || (), |(), batch| walk.read_batch(batch));
        walk.may_go_on()?;
        level.clear();
        for (part, subfolders) in parts {
            listing.files.extend(part.files);
            listing.unreadable_folders.extend(part.unreadable_folders);
            listing.rules.extend(part.rules);
            listing.warnings.extend(part.warnings);
            listing.rule_files.extend(part.rule_files);
            level.extend(subfolders);
        }
    }
    // Entries are sorted, so these come in long runs, which makes this cheap.
    listing.files.sort();
    Ok(listing)
}

impl Walk<'_> {
    fn may_go_on(&self) -> Result<(), CallError> {
        let limit = self.root.limits().files;
        if self.files_seen.load(Ordering::Relaxed) > limit {
            let message = format!("the root holds more than {limit} files (the limit `files`)");
            return Err(CallError::new(CallErrorKind::Other, message));
        }
        unless_cancelled(self.cancel)
    }

    fn read_batch(&self, batch: &[Folder]) -> (Listing, Vec<Folder>) {
        let (mut part, mut subfolders) = (Listing::default(), Vec::new());
        let paths: Vec<_> = batch.iter().map(|folder| &*folder.path).collect();
        let mut known = self.recall.into_iter().flat_map(|it| it.folders(self.root, &paths));
        for folder in batch.iter().take_while(|_| self.may_go_on().is_ok()) {
            match self.read_folder(folder, known.next().flatten(), &mut part, &mut subfolders) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    part.warnings.push(format!("cannot list `{}`: {error}", folder.path));
                    part.unreadable_folders.push(folder.path.clone());
                }
                // A folder that has just been deleted hides nothing.
                _ => {}
            }
        }
        (part, subfolders)
    }

    fn read_folder(
        &self,
        folder: &Folder,
        known: Option<KnownFolder>,
        part: &mut Listing,
        subfolders: &mut Vec<Folder>,
    ) -> io::Result<()> {
        let covers = if known.is_some() { Deny::covers_on_request } else { Deny::covers };
        let all_listed_by = known.as_ref().and_then(|known| known.all_listed_by);
        let entries = known.map_or_else(|| self.root.entries(&folder.path), |it| Ok(it.entries))?;
        let rules = folder.outer_rules.enter(self.root, &folder.path, &entries, &mut part.warnings);
        rules.warn_of_gaps(&folder.path, &mut part.warnings);
        part.rules.insert(folder.path.clone(), Arc::clone(&rules));

        let is_all_listed = all_listed_by.is_some() && all_listed_by == rules.digest();
        let files_before = part.files.len();
        let mut path = names::join(&folder.path, "");
        let start = path.len();
        for (name, kind) in entries.iter().take_while(|_| !self.cancel.is_cancelled()) {
            path.truncate(start);
            path.push_str(name);
            let is_folder = *kind == Kind::Folder;
            part.rule_files.extend(bears_on_rules(name).then(|| path.clone()));
            if *kind == Kind::Other || covers(self.root.deny(), &path, is_folder) {
                continue;
            }
            let verdict =
                (!is_all_listed).then(|| rules.judge(&path, is_folder, &mut part.warnings));
            match verdict.unwrap_or(Verdict::Listed) {
                Verdict::Ignored => {}
                _ if !is_folder => part.files.push(path.as_str().into()),
                Verdict::Listed => {
                    subfolders.push(Folder { path: path.clone(), outer_rules: Arc::clone(&rules) })
                }
                Verdict::Tracked => {
                    subfolders
                        .push(Folder { path: path.clone(), outer_rules: rules.only_tracked() });
                }
            }
        }
        self.files_seen.fetch_add(part.files.len() - files_before, Ordering::Relaxed);
        Ok(())
    }
}
