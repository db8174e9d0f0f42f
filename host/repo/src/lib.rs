//! Read-only access to one repository. Internal: use the `codegrep` crate.
//!
//! A [`Repo`] serves one request, and [`Repo::run`] answers one turn of its calls. Every file is
//! opened from a handle on the root, so nothing outside it and no denied file can be reached.
//! A turn's greps and term counts share one scan, which reads each file once; its other calls run
//! beside that scan. The files are a folder's or a commit's, and a [`Cache`] spares reading them.

mod cache;
mod commit;
mod deny;
mod filter;
mod git_command;
mod git_folders;
mod git_formats;
mod glob;
mod grep;
mod head;
mod history;
mod ignore_file;
#[cfg(target_os = "linux")]
mod linux;
mod long_lines;
mod mirror;
mod names;
mod notebook;
mod objects;
mod occurrences;
mod opener;
mod origins;
mod outline;
mod parallel;
mod read;
mod room;
mod root;
mod rules;
mod scan;
mod scope;
mod secrets;
mod select;
mod terms;
mod tracked;
mod walk;

use std::path::Path;
use std::{fmt, io};

use codegrep_core::call::{Call, CallResult, Outcome};
use codegrep_core::system::lock;
use codegrep_core::{CallError, CallErrorKind, Cancel, Error, ErrorKind, Limits};

use crate::cache::Recall;
use crate::cache::fill::Fill;
pub use crate::cache::{Cache, Occupancy, Progress};
use crate::git_folders::GitFolders;
use crate::grep::GrepSearch;
use crate::history::History;
pub use crate::mirror::{Confinement, Mirror};
use crate::origins::OriginSearch;
use crate::root::Root;
use crate::scan::Scan;
use crate::scope::Scope;
pub use crate::secrets::mask_message;
use crate::select::Files;
use crate::terms::TermSearch;

/// One request's view of a repository. It lists the files and the commits once, so open a new one
/// for each request.
pub struct Repo {
    root: Root,
    files: Files,
    outlines: outline::Known,
    history: History,
}

/// How much a fill does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// All of the root, unless another fill is at it.
    Spare,
    /// All of the root, after any other fill, and with a check of what is stored.
    Checked,
    /// What the calls so far have missed.
    Missed,
}

impl Repo {
    /// Opens the folder at `root`, or a commit of its repository. `deny` holds globs to refuse
    /// besides the built-in ones.
    pub fn open(
        root: &Path,
        revision: Option<&str>,
        limits: &Limits,
        deny: &[String],
        cancel: &Cancel,
    ) -> Result<Repo, Error> {
        let root = Root::open(root, revision, limits, deny, cancel)?;
        let (files, outlines, history): (Files, _, _) = Default::default();
        files.warn(root.commit().iter().flat_map(|commit| commit.warnings.clone()));
        Ok(Repo { root, files, outlines, history })
    }

    pub fn use_cache(&mut self, cache: Cache) {
        self.files.recall = Some(Recall::new(cache, &self.root));
    }

    /// Keeps all calls to the files that are under one of `paths`, if there are any, and that pass
    /// `globs`. It blocks, and comes after all other settings.
    pub fn narrow(
        &mut self,
        paths: &[String],
        globs: &[String],
        cancel: &Cancel,
    ) -> Result<(), Error> {
        if !paths.is_empty() || !globs.is_empty() {
            let scope = Scope::new(&self.root, &self.files, paths, globs, cancel);
            let refusal =
                |cause| Error::new(ErrorKind::Input, format!("cannot search there: {cause}"));
            self.files.scope = Some(scope.map_err(refusal)?);
        }
        Ok(())
    }

    /// Lists the files and opens the cache, for a turn that is about to come. It blocks.
    pub fn look_ahead(&self, cancel: &Cancel) {
        parallel::map(
            &[true, false],
            || (),
            |(), &walks| match walks {
                true => drop(self.files.walk_once(&self.root, cancel)),
                false => _ = self.files.recall.as_ref().map(Recall::view),
            },
        );
    }

    /// Ends a request in a process that will serve others. It blocks.
    pub fn remember(&self) {
        if let Some(recall) = &self.files.recall {
            self.history.remember(&recall.cache);
            self.files.remember(&self.root);
        }
    }

    /// Whether the calls so far did enough work that the cache could have saved.
    pub fn is_fill_due(&self) -> bool {
        let is_due = |recall: &Recall| recall.is_fill_due(&self.root, self.history.missed_micros());
        self.files.recall.as_ref().is_some_and(is_due)
    }

    /// Adds to the cache. It blocks.
    pub fn fill(
        &self,
        extent: Extent,
        report: &(dyn Fn(Progress) + Sync),
        cancel: &Cancel,
    ) -> io::Result<()> {
        let Some(recall) = &self.files.recall else { return Ok(()) };
        if extent == Extent::Missed && !recall.has_missed() && self.history.missed_micros() == 0 {
            return Ok(());
        }
        let started = Fill::start(&self.root, recall, extent != Extent::Spare, report, cancel)?;
        let Some(mut fill) = started else { return Ok(()) };
        match extent {
            Extent::Missed => return fill.what_was_missed(&self.history),
            Extent::Checked => fill.check(),
            Extent::Spare => {}
        }
        fill.everything(&self.history)
    }

    /// How many files a search would not have to read, and how many there are.
    pub fn count_cached(&self) -> Result<(usize, usize), CallError> {
        let (root, cancel) = (&self.root, &Cancel::default());
        let files = &self.files.listing(root, cancel)?.files;
        let unknown = self.files.recall.as_ref().map(|it| it.sort_out(root, files, cancel).1.len());
        Ok((unknown.map_or(0, |unknown| files.len() - unknown), files.len()))
    }

    /// Whether a commit has this path, be it denied or not.
    pub fn is_committed(&self, path: &str) -> bool {
        self.root.commit().is_some_and(|commit| commit.look(path).is_ok())
    }

    /// The id of the commit that is searched, unless a folder is.
    pub fn commit(&self) -> Option<String> {
        self.root.commit().map(|commit| commit.id.to_string())
    }

    /// The id of the commit that is checked out, if a folder is searched and has one.
    pub fn head(&self) -> Option<String> {
        let is_folder = self.root.commit().is_none();
        let (git, _) = is_folder.then(|| GitFolders::around(self.root.path()).ok())??;
        Some(head::commit(&git).ok()??.to_string())
    }

    /// Denies this file or folder too, if it lies under the root.
    pub fn hide(&mut self, place: &Path) {
        self.root.hide(place);
    }

    /// Lets Git's global ignore file count, so that results depend on who asks.
    pub fn use_global_ignore_file(&mut self) {
        self.root.use_global_ignore_file();
    }

    /// The root as an absolute path with no links.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// The path that a `read` of `path` would open: relative to the root, with no `.`, `..` or link.
    pub fn relative(&self, path: &str) -> Result<String, CallError> {
        Ok(self.files.reach_file(&self.root, path)?.path)
    }

    /// Runs one turn, and blocks until it ends. Results are in call order. Once `cancel` is set,
    /// work stops and every result is an error.
    pub fn run(&self, calls: &[Call], cancel: &Cancel) -> Vec<CallResult> {
        let (scanning, alone): (Vec<_>, Vec<_>) = (0..calls.len()).partition(|&at| {
            matches!(calls[at], Call::Grep(_) | Call::Terms(_) | Call::Origins(_))
        });
        let mut jobs = vec![scanning.as_slice()];
        jobs.extend(alone.chunks(1));
        jobs.retain(|job| !job.is_empty());

        let done = parallel::map(&jobs, || (), |(), job| self.run_job(calls, job, cancel));
        if let Err(cancelled) = unless_cancelled(cancel) {
            return vec![Err(cancelled); calls.len()];
        }
        let mut results: Vec<_> = done.into_iter().flatten().collect();
        results.sort_by_key(|&(at, _)| at);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// What the calls so far have had to leave out, such as a folder that could not be read or a
    /// file that is too large.
    pub fn warnings(&self) -> Vec<String> {
        self.files.warnings()
    }

    /// Runs the calls at the positions in `job`, and returns each result with its position.
    fn run_job(&self, calls: &[Call], job: &[usize], cancel: &Cancel) -> Vec<(usize, CallResult)> {
        let mut scan = Scan::new(&self.root, &self.files, cancel);
        let mut results = Vec::new();
        for &at in job {
            let result = self.start(&calls[at], at, &mut scan, cancel);
            results.extend(result.transpose().map(|result| (at, result)));
        }
        results.extend(scan.run().into_iter().map(|(at, outcome)| (at, Ok(outcome))));
        results
    }

    /// Answers a call, or adds it to `scan` and returns `None`.
    fn start<'a>(
        &'a self,
        call: &'a Call,
        position: usize,
        scan: &mut Scan<'a>,
        cancel: &'a Cancel,
    ) -> Result<Option<Outcome>, CallError> {
        unless_cancelled(cancel)?;
        let Repo { root, files, outlines, history } = self;
        let cache = files.recall.as_ref().map(|recall| &recall.cache);
        Ok(Some(match call {
            Call::Grep(call) => {
                scan.add(position, &call.selection, GrepSearch::new(call, files, root.limits())?)?;
                return Ok(None);
            }
            Call::Terms(call) => {
                scan.add(
                    position,
                    &call.selection,
                    TermSearch::new(call, files, root.limits(), cancel)?,
                )?;
                return Ok(None);
            }
            Call::Origins(call) => {
                let search = OriginSearch::new(files, files.listing(root, cancel)?, root.limits());
                scan.add(position, &call.selection, search)?;
                return Ok(None);
            }
            Call::Occurrences(call) => Outcome::Occurrences(occurrences::run(self, call, cancel)?),
            Call::Glob(call) => Outcome::Glob(glob::run(root, files, call, cancel)?),
            Call::Read(call) => Outcome::Read(read::run(root, files, call)?),
            Call::Outline(call) => {
                Outcome::Outline(outline::run(root, files, outlines, call, cancel))
            }
            Call::Commits(call) => Outcome::Commits(history.commits(root, cache, call, cancel)?),
            Call::Messages(call) => Outcome::Messages(history.messages(root, cache, call, cancel)?),
            Call::Changes(call) => Outcome::Changes(history.changes(root, cache, call, cancel)?),
        }))
    }
}

impl fmt::Debug for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repo").field("root", &self.root()).finish_non_exhaustive()
    }
}

/// A path on disk as calls spell it. Only a name that is not UTF-8 differs.
pub fn spell(path: &Path) -> String {
    names::spell_os(path.as_os_str()).into_owned()
}

fn unless_cancelled(cancel: &Cancel) -> Result<(), CallError> {
    if cancel.is_cancelled() {
        return Err(CallError::new(CallErrorKind::Other, "the call was cancelled"));
    }
    Ok(())
}

fn invalid(message: impl Into<String>) -> CallError {
    CallError::new(CallErrorKind::Invalid, message)
}

fn denied(path: &str, why: impl fmt::Display) -> CallError {
    CallError::new(CallErrorKind::Denied, format!("`{path}` {why}"))
}

/// A count as the interface carries it.
fn count(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}
