//! What holds in a folder: which of its files are listed, and whose work they are.
//!
//! Ignore files have ripgrep's order of precedence, and Git's own mean what they do to Git. A
//! folder that a tool filled counts as ignored, whether or not anybody said so.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use codegrep_core::call::OriginKind;
use twox_hash::XxHash3_64;

use crate::commit::{self, Snapshot};
use crate::git_folders::{GitFolders, open_folder};
use crate::ignore_file::{self, Base, IgnoreFile, with_plain_braces};
use crate::names;
use crate::opener::{Opener, open_regular};
use crate::origins::attributes::Attributes;
use crate::origins::installed;
use crate::root::{Kind, Root};
use crate::tracked::Tracked;

/// The kinds of ignore file. One that comes earlier overrules a later one, at any depth.
const KINDS: [&str; 5] =
    [".rgignore", ".ignore", ".gitignore", "info/exclude", "global ignore file"];
const GITIGNORE: usize = 2;
const EXCLUDE: usize = 3;
const GLOBAL: usize = 4;
const ATTRIBUTES: &str = ".gitattributes";
const REPOSITORY_MARKS: [&str; 2] = [".git", ".jj"];
/// The names in a folder that bear on its rules.
pub(crate) const NAMES: [&str; 6] =
    [KINDS[0], KINDS[1], KINDS[GITIGNORE], ATTRIBUTES, REPOSITORY_MARKS[0], REPOSITORY_MARKS[1]];

pub(crate) fn marks_repository(name: &str) -> bool {
    REPOSITORY_MARKS.contains(&name)
}

pub(crate) fn bears_on_rules(name: &str) -> bool {
    name.starts_with('.') && NAMES.contains(&name)
}

/// The rules that hold in one folder.
#[derive(Clone, Default)]
pub(crate) struct Rules {
    /// For each kind, the files from the outermost folder inwards.
    files: [Vec<Arc<IgnoreFile>>; KINDS.len()],
    /// Differs wherever `files` do.
    digest: u64,
    attributes: Attributes,
    in_repository: bool,
    tracked: Option<(Arc<Tracked>, Base)>,
    /// All files are tracked, so Git's own ignore files have no effect.
    in_commit: bool,
    /// This folder or one above it is ignored, and so is all in it that is not tracked.
    only_tracked: bool,
    /// Whose work all files here are, if not the project's.
    origin: Option<OriginKind>,
    /// The paths of folders that are packages, by the word of a record beside them.
    packages: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Listed,
    /// Listed although Git's rules match it. Of such a folder, only the tracked files are.
    Tracked,
    Ignored,
}

/// A folder whose own rules are being added.
struct Folder<'a> {
    root: &'a Root,
    absolute: &'a Path,
    base: Base,
    kind_of: &'a dyn Fn(&str) -> Option<Kind>,
    open: &'a dyn Fn(&str) -> io::Result<Box<dyn Read>>,
}

impl Rules {
    /// The rules that the folders above the root lay on it.
    pub(crate) fn above(root: &Root, warnings: &mut Vec<String>) -> Self {
        if let Some(commit) = root.commit() {
            return Self::above_in(commit, root, warnings);
        }
        let mut rules = Self::default();
        let folders: Vec<_> = root.path().ancestors().skip(1).collect();
        for &absolute in folders.iter().rev() {
            let Ok(handle) = open_folder(absolute) else { continue };
            let to_root = root.path().strip_prefix(absolute).unwrap_or(root.path());
            let base = Base::Above(names::spell_os(to_root.as_os_str()).into_owned());
            let kind_of =
                &|name: &str| Some(Kind::of(handle.symlink_metadata(name).ok()?.file_type()));
            let open = &|name: &str| Ok(Box::new(open_regular(&handle, Path::new(name))?.0) as _);
            rules.add_folder(&Folder { root, absolute, base, kind_of, open }, warnings);
        }
        if !rules.in_repository {
            // A home folder's `*` is meant for its dot files, not for a project that lies there.
            rules.files[GITIGNORE].retain(|file| file.covers("", true) != Some(true));
            rules.note("outside a repository");
            rules.add_global(root, &Base::Inside(String::new()), warnings);
        }
        rules
    }

    fn above_in(commit: &Snapshot, root: &Root, warnings: &mut Vec<String>) -> Self {
        let mut rules = Self { in_commit: true, ..Self::default() };
        for (to_root, entries) in &commit.above {
            let file =
                |name: &str| commit::find(entries, name).filter(|it| it.kind() == Kind::File);
            let kind_of = &|name: &str| file(name).map(|_| Kind::File);
            let open = &|name: &str| {
                let (entry, mut bytes) = (file(name).ok_or(io::ErrorKind::NotFound)?, Vec::new());
                commit.store.objects().blob(entry.id, &mut bytes)?;
                Ok(Box::new(io::Cursor::new(bytes)) as _)
            };
            let (absolute, base) = (root.path(), Base::Above(to_root.clone()));
            rules.add_folder(&Folder { root, absolute, base, kind_of, open }, warnings);
        }
        rules
    }

    /// The rules in `folder`, given these of its parent and its sorted `entries`.
    pub(crate) fn enter(
        self: &Arc<Self>,
        root: &Root,
        folder: &str,
        entries: &[(String, Kind)],
        warnings: &mut Vec<String>,
    ) -> Arc<Self> {
        let kind_of = &|wanted: &str| {
            Some(entries[entries.binary_search_by(|(name, _)| name.as_str().cmp(wanted)).ok()?].1)
        };
        let has_rules = entries.iter().any(|(name, _)| bears_on_rules(name));
        let is_installed = self.is_installed(root, folder, entries, warnings);
        let packages = installed::packages(folder, entries);
        if !has_rules && is_installed.is_none() && packages.is_empty() {
            return Arc::clone(self);
        }
        let open = &|name: &str| {
            let place = root.resolve(&names::join(folder, name)).map_err(io::Error::other)?;
            Opener::new(root).stream(&place.path)
        };
        let absolute = &root.path().join(names::on_disk(folder));
        let base = Base::Inside(folder.to_owned());
        let mut rules = Self { packages, ..Self::clone(self) };
        rules.add_folder(&Folder { root, absolute, base, kind_of, open }, warnings);
        if let Some(tracked_files_too) = is_installed {
            rules.only_tracked = true;
            rules.origin = tracked_files_too.then_some(OriginKind::Installed).or(rules.origin);
        }
        if !folder.is_empty() && !self.in_commit && kind_of(".git").is_some() {
            rules.settle_nested_repository(self, root, folder, warnings);
        }
        Arc::new(rules)
    }

    /// These rules, for a folder that is ignored.
    pub(crate) fn only_tracked(&self) -> Arc<Self> {
        Arc::new(Self { only_tracked: true, ..self.clone() })
    }

    /// Rules with one digest agree on which paths are [`Verdict::Listed`].
    pub(crate) fn digest(&self) -> Option<u64> {
        (!self.only_tracked).then_some(self.digest)
    }

    pub(crate) fn judge(&self, path: &str, is_folder: bool, warnings: &mut Vec<String>) -> Verdict {
        let ignored_by = |kinds: &[Vec<Arc<IgnoreFile>>]| {
            let mut by_precedence = kinds.iter().flat_map(|files| files.iter().rev());
            by_precedence.find_map(|file| file.matches(path, is_folder))
        };
        let (ripgrep_s, git_s) = self.files.split_at(GITIGNORE);
        match ignored_by(ripgrep_s) {
            Some(true) => Verdict::Ignored,
            Some(false) if !self.only_tracked => Verdict::Listed,
            None if !self.only_tracked && ignored_by(git_s) != Some(true) => Verdict::Listed,
            _ if self.is_tracked(path, is_folder, warnings) => Verdict::Tracked,
            _ => Verdict::Ignored,
        }
    }

    pub(crate) fn is_tracked(
        &self,
        path: &str,
        is_folder: bool,
        warnings: &mut Vec<String>,
    ) -> bool {
        self.in_commit
            || self.tracked.as_ref().is_some_and(|(tracked, top)| {
                top.to(path).is_some_and(|path| tracked.holds(&path, is_folder, warnings))
            })
    }

    /// Whose work a file in this folder is. `looks_generated` is what its text says.
    pub(crate) fn origin(
        &self,
        path: &str,
        looks_generated: bool,
        warnings: &mut Vec<String>,
    ) -> Option<OriginKind> {
        let by_folder = self.origin.filter(|_| self.attributes.is_vendored(path) != Some(false));
        if by_folder == Some(OriginKind::Installed) {
            by_folder
        } else if self.attributes.is_generated(path).unwrap_or(looks_generated) {
            Some(OriginKind::Generated)
        } else if by_folder.is_some() || self.attributes.is_vendored(path) == Some(true) {
            Some(OriginKind::Vendored)
        } else {
            let is_untracked = self.tracks_any(warnings) && !self.is_tracked(path, false, warnings);
            is_untracked.then_some(OriginKind::Untracked)
        }
    }

    /// Whether the repository tracks a file under the root. A home folder's often does not.
    fn tracks_any(&self, warnings: &mut Vec<String>) -> bool {
        self.tracked.as_ref().is_some_and(|(tracked, top)| {
            tracked.holds_root(&top.to("").unwrap_or_default(), warnings)
        })
    }

    /// If a tool filled this folder, whether that goes for the files in it that Git tracks too.
    fn is_installed(
        &self,
        root: &Root,
        folder: &str,
        entries: &[(String, Kind)],
        warnings: &mut Vec<String>,
    ) -> Option<bool> {
        // Whoever searches such a folder itself means to.
        if folder.is_empty() {
            return None;
        }
        if self.packages.iter().any(|package| package == folder) {
            return Some(true);
        }
        installed::by_name(root, folder).or_else(|| {
            let (marker, kind) = installed::marker(folder, entries)?;
            Some(self.is_tracked(&names::join(folder, marker), *kind == Kind::Folder, warnings))
        })
    }

    /// A worktree or a clone of the project itself is left out, and another's is marked.
    fn settle_nested_repository(
        &mut self,
        outer: &Self,
        root: &Root,
        folder: &str,
        warnings: &mut Vec<String>,
    ) {
        if outer.is_tracked(folder, true, warnings) {
            return;
        }
        let outer_index = outer.tracked.as_ref().filter(|_| outer.tracks_any(warnings));
        let is_copy = self.tracked.as_ref().is_some_and(|(inner, _)| {
            let GitFolders { own, common } = inner.git();
            let main_is_searched = common.ends_with(".git") && common.starts_with(root.path());
            (own != common && main_is_searched)
                || outer_index.is_some_and(|(outer, _)| outer.is_same_project(inner, warnings))
        });
        if is_copy {
            (self.only_tracked, self.tracked) = (true, None);
        } else if outer_index.is_some() {
            self.origin = self.origin.or(Some(OriginKind::Vendored));
        }
    }

    fn add_folder(&mut self, folder: &Folder, warnings: &mut Vec<String>) {
        let Folder { root, base, kind_of, open, .. } = folder;
        if !self.in_commit && REPOSITORY_MARKS.iter().any(|mark| kind_of(mark).is_some()) {
            self.start_repository(folder, warnings);
        }
        let has_file = |name: &str| kind_of(name).is_some_and(|kind| kind != Kind::Folder);
        let kinds = if self.in_commit { 0..GITIGNORE } else { 0..EXCLUDE };
        for kind in kinds.filter(|&kind| has_file(KINDS[kind])) {
            self.add_file(kind, open(KINDS[kind]), base, root, warnings);
        }
        let read = |file| ignore_file::read(file, root.limits());
        if has_file(ATTRIBUTES)
            && let Err(error) = open(ATTRIBUTES)
                .and_then(read)
                .and_then(|text| self.attributes.add(&text, base, root.limits()))
        {
            warnings.push(format!("the {ATTRIBUTES} of {base} was not used: {error}"));
        }
    }

    /// A repository inside another does not inherit Git's rules.
    fn start_repository(&mut self, folder: &Folder, warnings: &mut Vec<String>) {
        let Folder { root, absolute, base, .. } = folder;
        (self.in_repository, self.only_tracked, self.tracked) = (true, false, None);
        self.files[GITIGNORE..].fill(Vec::new());
        self.note("a repository starts");
        self.add_global(root, base, warnings);
        let Ok(git) = GitFolders::of(absolute) else { return };
        let open = |handle| open_regular(&handle, Path::new(KINDS[EXCLUDE]));
        if let Ok((exclude, _)) = open_folder(&git.common).and_then(open) {
            self.add_file(EXCLUDE, Ok(exclude), base, root, warnings);
        }
        self.tracked = Some((Arc::new(Tracked::new(absolute, git)), base.clone()));
    }

    /// Warns of what the repository that starts in or above `folder` has not checked out.
    pub(crate) fn warn_of_gaps(&self, folder: &str, warnings: &mut Vec<String>) {
        match &self.tracked {
            Some((tracked, Base::Inside(top))) if top == folder => {
                tracked.warn_of_gaps("", warnings)
            }
            Some((tracked, Base::Above(to_root))) if folder.is_empty() => {
                tracked.warn_of_gaps(to_root, warnings);
            }
            _ => {}
        }
    }

    fn note(&mut self, change: &str) {
        self.digest = XxHash3_64::oneshot_with_seed(self.digest, change.as_bytes());
    }

    fn add_global(&mut self, root: &Root, base: &Base, warnings: &mut Vec<String>) {
        if let Some(path) = root.global_ignore_file() {
            self.add_file(GLOBAL, std::fs::File::open(path), base, root, warnings);
        }
    }

    fn add_file(
        &mut self,
        kind: usize,
        file: io::Result<impl Read>,
        base: &Base,
        root: &Root,
        warnings: &mut Vec<String>,
    ) {
        let as_meant = if kind >= GITIGNORE { with_plain_braces } else { str::to_owned };
        let parsed = file
            .and_then(|file| ignore_file::read(file, root.limits()))
            .inspect(|text| {
                self.note(&format!("{kind} {base:?} {}\n{text}", root.limits().pattern_bytes))
            })
            .and_then(|text| IgnoreFile::new(text.lines().map(as_meant), base, root.limits()));
        match parsed {
            Ok(file) => self.files[kind].extend(file.map(Arc::new)),
            // There is no telling what it would have kept out.
            Err(error) => {
                self.only_tracked = true;
                warnings.push(format!(
                    "only tracked files were searched where the {} of {base} holds: {error}",
                    KINDS[kind]
                ));
            }
        }
    }
}
