//! Narrows the repository's files to those that a call asks for, and notes what calls left out.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use codegrep_core::call::Selection;
use codegrep_core::{CallError, Cancel};
use rustc_hash::FxHashMap;

use crate::cache::{Memory, Recall};
use crate::filter::Filter;
use crate::root::{Place, Root, io_error};
use crate::rules::{Rules, Verdict};
use crate::scope::Scope;
use crate::terms::LastLexicon;
use crate::walk::{self, Listing};
use crate::{denied, lock, names, parallel, unless_cancelled};

const KEPT_SELECTIONS: usize = 3;

/// The walk that all calls of a request share.
#[derive(Default)]
pub(crate) struct Files {
    pub(crate) recall: Option<Recall>,
    pub(crate) scope: Option<Scope>,
    pub(crate) lexicon: LastLexicon,
    listing: OnceLock<Arc<Listing>>,
    walking: Mutex<()>,
    /// The rules from the folders above the root, and their warnings.
    above: OnceLock<(Arc<Rules>, Vec<String>)>,
    /// The rules in the folders above named places.
    rules: Mutex<FxHashMap<String, Arc<Rules>>>,
    warnings: Mutex<BTreeSet<String>>,
    /// For each file that a search had to leave out, its path and the cause.
    skipped: Mutex<BTreeSet<String>>,
    /// The last files of term counts that were cut, and that no call has gone on from.
    unfinished_counts: Mutex<Vec<String>>,
}

#[derive(Default)]
pub(crate) struct Selected {
    /// Sorted.
    pub(crate) files: Vec<Arc<str>>,
    /// How many folders in the selection could not be listed.
    pub(crate) unreadable_folders: usize,
}

impl Files {
    pub(crate) fn select(
        &self,
        root: &Root,
        selection: &Selection,
        cancel: &Cancel,
    ) -> Result<Arc<Selected>, CallError> {
        let is_of_all =
            selection.paths.is_empty() && selection.after.is_none() && self.scope.is_none();
        if is_of_all {
            let listing = self.listing(root, cancel)?;
            let kept = lock(&listing.selections);
            if let Some((_, selected)) = kept.iter().find(|(globs, _)| *globs == selection.globs) {
                return Ok(Arc::clone(selected));
            }
        }
        let selected = Arc::new(self.select_anew(root, selection, cancel)?);
        unless_cancelled(cancel)?;
        if let Some(listing) = self.listing.get().filter(|_| is_of_all) {
            let mut kept = lock(&listing.selections);
            kept.insert(0, (selection.globs.clone(), Arc::clone(&selected)));
            kept.truncate(KEPT_SELECTIONS);
        }
        Ok(selected)
    }

    fn select_anew(
        &self,
        root: &Root,
        selection: &Selection,
        cancel: &Cancel,
    ) -> Result<Selected, CallError> {
        let Selection { globs, paths, after } = selection;
        let filter = Filter::new(globs, root)?;
        let mut files = Vec::new();
        let mut folders = BTreeSet::new();
        if paths.is_empty() {
            folders.insert(String::new());
        }
        for path in paths {
            unless_cancelled(cancel)?;
            let place = self.reach(root, path)?;
            if place.is_folder {
                folders.insert(place.path);
            } else {
                files.push(place.path.into());
            }
        }

        let mut unreadable = BTreeSet::new();
        for folder in &folders {
            let mut listing = self.listing(root, cancel)?;
            if !listing.rules.contains_key(folder) {
                listing = self.list(root, folder, cancel)?;
            }
            files.extend_from_slice(files_in(&listing, folder));
            let failed = listing.unreadable_folders.iter();
            unreadable.extend(failed.filter(|path| names::below(folder, path).is_some()).cloned());
        }
        if paths.len() > 1 {
            files.sort();
            files.dedup();
        }
        if let Some(mut scope) = self.scope.clone() {
            files.retain(|path| scope.holds(path));
        }
        let is_late = |path: &str| after.as_deref().is_none_or(|after| path > after);
        let judge = |filter: &mut Filter, batch: &&[Arc<str>]| -> Vec<bool> {
            let passes =
                |path: &str| !cancel.is_cancelled() && is_late(path) && filter.passes(path);
            batch.iter().map(|path| &**path).map(passes).collect()
        };
        let verdicts = parallel::map(&parallel::long_batches(&files), || filter.clone(), judge);
        let mut verdicts = verdicts.into_iter().flatten();
        files.retain(|_| verdicts.next() == Some(true));
        Ok(Selected { files, unreadable_folders: unreadable.len() })
    }

    /// The place that a call names, unless it is both ignored and untracked.
    pub(crate) fn reach(&self, root: &Root, asked: &str) -> Result<Place, CallError> {
        // A single file need not wait for a walk.
        let is_listed = |path: &str| {
            self.listing
                .get()
                .is_some_and(|it| it.files.binary_search_by(|a| (**a).cmp(path)).is_ok())
        };
        let listed = is_listed(asked).then(|| root.listed_file(asked)).flatten();
        let place = listed.map_or_else(|| root.resolve(asked), Ok)?;
        if !place.is_folder && self.scope.clone().is_some_and(|mut it| !it.holds(&place.path)) {
            return Err(denied(asked, "is outside the paths that are searched"));
        }
        if !is_listed(&place.path) {
            self.rules_for(root, &place.path, place.is_folder)?
                .ok_or_else(|| denied(asked, "is ignored, and Git does not track it"))?;
        }
        Ok(place)
    }

    /// Like [`Files::reach`], where a folder will not do.
    pub(crate) fn reach_file(&self, root: &Root, asked: &str) -> Result<Place, CallError> {
        let place = self.reach(root, asked)?;
        if place.is_folder {
            return Err(denied(asked, "is a folder, not a file"));
        }
        Ok(place)
    }

    pub(crate) fn listing(&self, root: &Root, cancel: &Cancel) -> Result<Arc<Listing>, CallError> {
        let listing = self.walk_once(root, cancel)?;
        self.warn(listing.warnings.iter().cloned());
        Ok(listing)
    }

    /// Like [`Files::listing`], but its warnings wait until a call asks for it.
    pub(crate) fn walk_once(
        &self,
        root: &Root,
        cancel: &Cancel,
    ) -> Result<Arc<Listing>, CallError> {
        let _walking = lock(&self.walking);
        let remembered = || self.memory(root)?.listing(root);
        if let Some(listing) = self.listing.get().cloned().or_else(remembered) {
            return Ok(Arc::clone(self.listing.get_or_init(|| listing)));
        }
        // Rules that were read before now may be older than their files' stamps.
        let began = self.above.get().is_none().then(SystemTime::now);
        let (above, warnings) = self.above(root);
        let mut listing = walk::list(root, self.recall.as_ref(), "", Arc::clone(above), cancel)?;
        listing.began = began;
        listing.warnings.extend_from_slice(warnings);
        if listing.files.is_empty() {
            listing.warnings.push("no file was searched: all are ignored".to_owned());
        }
        Ok(Arc::clone(self.listing.get_or_init(|| Arc::new(listing))))
    }

    /// Offers the listing to later requests, unless it has gaps, which may close unnoticed.
    pub(crate) fn remember(&self, root: &Root) {
        let listing = self.listing.get().filter(|listing| listing.warnings.is_empty());
        if let Some((memory, listing)) = self.memory(root).zip(listing) {
            memory.keep_listing(root, Arc::clone(listing));
        }
    }

    fn memory(&self, root: &Root) -> Option<&Memory> {
        Some(&self.recall.as_ref().filter(|_| root.commit().is_none())?.cache.memory)
    }

    fn above(&self, root: &Root) -> &(Arc<Rules>, Vec<String>) {
        self.above.get_or_init(|| {
            let mut warnings = Vec::new();
            (Arc::new(Rules::above(root, &mut warnings)), warnings)
        })
    }

    pub(crate) fn skip(&self, cause: CallError) {
        lock(&self.skipped).insert(cause.to_string());
    }

    pub(crate) fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            lock(&self.warnings).insert(warning);
        }
    }

    pub(crate) fn warn_of_cut(&self, what: &str) {
        self.warn([cut_warning(what)]);
    }

    /// Notes where a count of terms started, and its last file if it was cut.
    pub(crate) fn note_count(&self, after: Option<&str>, cut_after: Option<&str>) {
        let mut unfinished = lock(&self.unfinished_counts);
        unfinished.retain(|last| Some(last.as_str()) != after);
        unfinished.extend(cut_after.map(str::to_owned));
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let skipped = lock(&self.skipped);
        let summary = skipped.first().map(|cause| match skipped.len() {
            1 => format!("skipped 1 file: {cause}"),
            count => format!("skipped {count} files; for example, {cause}"),
        });
        let cut = lock(&self.unfinished_counts).first().map(|_| cut_warning("a count of terms"));
        lock(&self.warnings).iter().cloned().chain(summary).chain(cut).collect()
    }

    /// The rules that the folders above `path` lay on it. `None` if those keep it out of reach.
    fn rules_for(
        &self,
        root: &Root,
        path: &str,
        is_folder: bool,
    ) -> Result<Option<Arc<Rules>>, CallError> {
        let (above, warnings) = self.above(root);
        let mut warnings = warnings.clone();
        let (mut rules, mut folder) = (Some(Arc::clone(above)), "");
        let mut known = lock(&self.rules);
        for step in names::folders_above(path).chain([path]).filter(|step| !step.is_empty()) {
            let Some(outer) = rules else { break };
            if !known.contains_key(folder) {
                let entries = root.entries(folder).map_err(|error| io_error(folder, &error))?;
                known.insert(folder.to_owned(), outer.enter(root, folder, &entries, &mut warnings));
            }
            let (here, is_folder) = (&known[folder], is_folder || step != path);
            rules = match here.judge(step, is_folder, &mut warnings) {
                Verdict::Listed => Some(Arc::clone(here)),
                _ => here.is_tracked(step, is_folder, &mut warnings).then(|| here.only_tracked()),
            };
            folder = step;
        }
        self.warn(warnings);
        Ok(rules)
    }

    /// `folder` is within reach.
    fn list(&self, root: &Root, folder: &str, cancel: &Cancel) -> Result<Arc<Listing>, CallError> {
        let Some(rules) = self.rules_for(root, folder, true)? else { return Ok(Arc::default()) };
        let mut listing = walk::list(root, self.recall.as_ref(), folder, rules, cancel)?;
        self.warn(listing.warnings.drain(..));
        Ok(Arc::new(listing))
    }
}

fn cut_warning(what: &str) -> String {
    format!(
        "{what} was cut, so part of the repository was not seen; search a subfolder, or raise the \
         limit `result_bytes`"
    )
}

fn files_in<'a>(listing: &'a Listing, folder: &str) -> &'a [Arc<str>] {
    let prefix = names::join(folder, "");
    let from = &listing.files[listing.files.partition_point(|path| **path < *prefix)..];
    &from[..from.partition_point(|path| path.starts_with(&prefix))]
}
