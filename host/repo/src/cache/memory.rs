//! What a long-lived process keeps in memory from one request to the next: a root's listing, for as
//! long as nothing that it follows from has changed, and the log of its last commit.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::stamp::{SETTLING_TIME, Stamp};
use crate::git_folders::GitFolders;
use crate::history::Log;
use crate::root::Root;
use crate::walk::Listing;
use crate::{lock, names, parallel, rules};

const MAX_ROOTS: usize = 4;
/// In all listings together.
const MAX_FILES: usize = 200_000;

#[derive(Default)]
pub(crate) struct Memory {
    /// The latest first.
    listings: Mutex<Vec<Arc<Witnessed>>>,
    logs: Mutex<Vec<Log>>,
}

struct Witnessed {
    /// The root, and what else of the request decides its listing.
    identity: String,
    listing: Arc<Listing>,
    /// Sorted.
    folders: Vec<String>,
    stamps: Vec<u64>,
    /// The files that rules were read from, or would have been.
    sources: Vec<(PathBuf, Presence)>,
}

#[derive(PartialEq)]
enum Presence {
    Absent,
    Folder,
    File { stamp: u64 },
}

impl Memory {
    pub(crate) fn listing(&self, root: &Root) -> Option<Arc<Listing>> {
        let identity = root.identity();
        let kept = lock(&self.listings).iter().find(|it| it.identity == identity).cloned()?;
        let stamps = |(): &mut (), batch: &&[String]| -> Vec<_> {
            Stamp::of_all(root, batch).map(|stamp| Some(stamp?.hash)).collect()
        };
        let stamps = || parallel::map(&parallel::batches(&kept.folders), || (), stamps);
        let holds =
            kept.sources.iter().all(|(path, was)| presence(path, None).as_ref() == Some(was))
                && stamps().into_iter().flatten().eq(kept.stamps.iter().copied().map(Some));
        holds.then(|| Arc::clone(&kept.listing))
    }

    /// Keeps a listing only if all that it follows from was old when it was made.
    pub(crate) fn keep_listing(&self, root: &Root, listing: Arc<Listing>) {
        let is_kept = lock(&self.listings).iter().any(|it| Arc::ptr_eq(&it.listing, &listing));
        let Some(new) = (!is_kept).then(|| Witnessed::of(root, listing)).flatten() else { return };
        let mut all = lock(&self.listings);
        all.retain(|old| old.identity != new.identity);
        all.insert(0, Arc::new(new));
        let mut files = 0;
        all.retain(|it| {
            files += it.listing.files.len();
            files <= MAX_FILES
        });
        all.truncate(MAX_ROOTS);
    }

    /// One request at a time can use it.
    pub(crate) fn take_log(&self, fits: impl Fn(&Log) -> bool) -> Option<Log> {
        let mut logs = lock(&self.logs);
        logs.iter().position(fits).map(|at| logs.remove(at))
    }

    pub(crate) fn keep_log(&self, log: Log) {
        let mut logs = lock(&self.logs);
        logs.insert(0, log);
        logs.truncate(MAX_ROOTS);
    }
}

impl Witnessed {
    fn of(root: &Root, listing: Arc<Listing>) -> Option<Self> {
        let began = listing.began?;
        let is_nested =
            |path: &String| path.contains('/') && rules::marks_repository(names::split(path).1);
        if listing.files.len() > MAX_FILES || listing.rule_files.iter().any(is_nested) {
            return None;
        }
        let mut sources = Vec::from_iter(root.global_ignore_file().map(Path::to_owned));
        sources
            .extend(listing.rule_files.iter().map(|path| root.path().join(names::on_disk(path))));
        for folder in root.path().ancestors() {
            sources.extend(rules::NAMES.map(|name| folder.join(name)));
            if let Ok(GitFolders { own, common }) = GitFolders::of(folder) {
                // What these leave out is told by other folders than were listed.
                let gaps = [own.join("info/sparse-checkout"), folder.join(".gitmodules")];
                gaps.iter().all(|path| !path.exists()).then_some(())?;
                sources.extend(gaps);
                sources.extend(["index", "gitdir", "commondir"].map(|name| own.join(name)));
                sources.extend(["info/exclude", "config"].map(|name| common.join(name)));
            }
        }
        let witness = |path: PathBuf| presence(&path, Some(began)).map(|presence| (path, presence));
        let sources = sources.into_iter().map(witness).collect::<Option<_>>()?;
        let mut folders: Vec<_> = listing.rules.keys().cloned().collect();
        folders.sort_unstable();
        let settled = |stamp: Option<Stamp>| Some(stamp.filter(|it| it.is_settled_at(began))?.hash);
        let stamps = Stamp::of_all(root, &folders).map(settled).collect::<Option<_>>()?;
        Some(Self { identity: root.identity(), listing, folders, stamps, sources })
    }
}

/// `None` if there is no telling, or no telling that it has been so since `since`.
fn presence(path: &Path, since: Option<SystemTime>) -> Option<Presence> {
    let is_settled = |stamp: &Stamp| since.is_none_or(|since| stamp.is_settled_at(since));
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => Some(Presence::Folder),
        Ok(_) => Stamp::at(path).filter(is_settled).map(|it| Presence::File { stamp: it.hash }),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            let changed =
                path.ancestors().find_map(|above| above.metadata().ok()?.modified().ok())?;
            since.is_none_or(|since| changed + SETTLING_TIME <= since).then_some(Presence::Absent)
        }
        Err(_) => None,
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}
