//! Turns a repository's fix commits into tasks.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::Path;

use tempfile::TempDir;

use codegrep::support::paths::{self, Role};

use super::{FileChange, Hunk, Task, check_repo, message, patch};
use crate::git::Git;
use crate::trees::{BareClone, LocalRepository};
use crate::{At, Result, input_error};

/// A commit is sweeping past any of these. Only `MAX_PATHS` counts tests.
const MAX_PATHS: usize = 100;
const MAX_FILES: usize = 6;
const MAX_HUNKS: usize = 30;

const MESSAGES_AT_ONCE: usize = 1000;

/// Why a commit made no task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    NotAFix,
    NoSubstance,
    Revert,
    Sweeping,
    NoCode,
    GivesPathAway,
    Repeat,
    NoDiff,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotAFix => "not a fix",
            Self::NoSubstance => "message says too little",
            Self::Revert => "a revert, or reverted",
            Self::Sweeping => "sweeping",
            Self::NoCode => "changes no existing code",
            Self::GivesPathAway => "gives the path away",
            Self::Repeat => "repeats a newer task",
            Self::NoDiff => "parent or files not in the clone",
        })
    }
}

/// The tasks in the history of HEAD, newest first. It reads no further than it is asked to.
pub struct FromGit {
    name: String,
    clone: BareClone,
    _clone_folder: TempDir,
    /// Ids, and then commits whose messages have been read. Each has the newest last.
    unread: Vec<String>,
    read: Vec<Commit>,
    reverted: HashSet<String>,
    /// A merge and its branch, or a fix and its back-port, are one task.
    seen_statements: HashSet<String>,
    seen_hunks: HashSet<BTreeMap<String, Vec<Hunk>>>,
    skipped: BTreeMap<Skipped, usize>,
}

struct Commit {
    id: String,
    parent: Option<String>,
    date: String,
    message: String,
}

impl FromGit {
    /// `name` is the tasks' `repo`; without one, the repository's folder gives it.
    pub fn open(folder: &Path, name: Option<String>) -> Result<Self> {
        let (local, top) = LocalRepository::around(folder)?;
        let name = name.unwrap_or_else(|| name_of(&top));
        check_repo(&name).map_err(input_error)?;
        let head = local.head()?;
        let clone_folder = TempDir::new().at(&std::env::temp_dir())?;
        let clone = BareClone::of(local, clone_folder.path())?;
        let ids = Git::new(clone.path(), "rev-list").args(["--reverse", &head, "--"]).run()?;
        Ok(Self {
            name,
            clone,
            _clone_folder: clone_folder,
            unread: ids.lines().map(str::to_owned).collect(),
            read: Vec::new(),
            reverted: HashSet::new(),
            seen_statements: HashSet::new(),
            seen_hunks: HashSet::new(),
            skipped: BTreeMap::new(),
        })
    }

    /// How many commits have been left out so far, and why.
    pub fn skipped(&self) -> &BTreeMap<Skipped, usize> {
        &self.skipped
    }

    fn read_messages(&mut self) -> Result<()> {
        let ids = self.unread.split_off(self.unread.len().saturating_sub(MESSAGES_AT_ONCE));
        let log = Git::new(self.clone.path(), "log")
            .args(["--stdin", "--no-walk=unsorted", "-z", "--format=%H%n%P%n%cI%n%B"])
            .run_with_input(&(ids.join("\n") + "\n"))?;
        let commit = |entry: &[u8]| {
            let entry = codegrep::support::text::decode(entry);
            let mut fields = entry.splitn(4, '\n');
            Some(Commit {
                id: fields.next()?.to_owned(),
                parent: fields.next()?.split_whitespace().next().map(str::to_owned),
                date: fields.next()?.to_owned(),
                message: fields.next()?.to_owned(),
            })
        };
        self.read = log.split(|&byte| byte == 0).filter_map(commit).collect();
        Ok(())
    }

    fn task(&mut self, commit: Commit) -> Result<Task, Skipped> {
        self.reverted.extend(message::reverted(&commit.message).map(str::to_owned));
        let statement = message::statement(&commit.message)?;
        if self.reverted.contains(&commit.id) {
            return Err(Skipped::Revert);
        }
        let parent = commit.parent.ok_or(Skipped::NoDiff)?;
        let gold = Task::fixed_by(self.changes(&parent, &commit.id)?);
        if gold.gold_hunks.values().map(Vec::len).sum::<usize>() > MAX_HUNKS {
            return Err(Skipped::Sweeping);
        }
        if gold
            .gold_hunks
            .iter()
            .all(|(path, hunks)| hunks.is_empty() || paths::is_incidental(path))
        {
            return Err(Skipped::NoCode);
        }
        if gold.gold_files.iter().any(|path| message::gives_away(&statement, path)) {
            return Err(Skipped::GivesPathAway);
        }
        if !self.seen_statements.insert(statement.clone())
            || !self.seen_hunks.insert(gold.gold_hunks.clone())
        {
            return Err(Skipped::Repeat);
        }
        Ok(Task {
            instance_id: format!("{}-{:.12}", self.name.replace('/', "__"), commit.id),
            repo: self.name.clone(),
            base_commit: parent,
            problem_statement: statement,
            created_at: Some(commit.date),
            ..gold
        })
    }

    /// What a commit does outside the tests. Names come first: they cost far less than lines.
    fn changes(&self, parent: &str, id: &str) -> Result<Vec<FileChange>, Skipped> {
        let diff = |options: &[&str], files: &[&str]| {
            let files = files.iter().map(|path| format!(":(literal){path}"));
            let git = Git::new(self.clone.path(), "diff-tree").args(options);
            git.args(["-r", "--ignore-submodules", parent, id, "--"])
                .args(files)
                .run()
                .map_err(|_| Skipped::NoDiff)
        };
        let names = diff(&["--name-only", "-z"], &[])?;
        let all: Vec<_> = names.split_terminator('\0').collect();
        let files: Vec<_> =
            all.iter().copied().filter(|path| paths::role(path) != Role::Test).collect();
        if all.len() > MAX_PATHS || files.len() > MAX_FILES {
            return Err(Skipped::Sweeping);
        }
        if files.iter().all(|path| paths::is_incidental(path)) {
            return Err(Skipped::NoCode);
        }
        patch::parse(&diff(&["--patch", "--find-renames"], &files)?).map_err(|_| Skipped::NoDiff)
    }
}

impl Iterator for FromGit {
    type Item = Result<Task>;

    fn next(&mut self) -> Option<Result<Task>> {
        while !self.read.is_empty() || !self.unread.is_empty() {
            let Some(commit) = self.read.pop() else {
                match self.read_messages() {
                    Ok(()) => continue,
                    Err(error) => return Some(Err(error)),
                }
            };
            match self.task(commit) {
                Ok(task) => return Some(Ok(task)),
                Err(why) => *self.skipped.entry(why).or_default() += 1,
            }
        }
        None
    }
}

/// The folder's name, made fit to be a task's `repo`.
fn name_of(top: &Path) -> String {
    let top = top.parent().filter(|_| top.ends_with(".git")).unwrap_or(top);
    let name = top.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".git").unwrap_or(&name);
    let name = name.replace(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '_'), "-");
    match name.trim_matches(['-', '.']) {
        "" => "repository".to_owned(),
        name => name.to_owned(),
    }
}
