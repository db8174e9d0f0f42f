//! The cache, and searches of a commit or a URL. None of them may change a result.

mod agreement;
mod command;
mod commits;
mod faults;
mod narrowing;
mod urls;

use std::path::{Path, PathBuf};
use std::process::Command;

use codegrep::support::Cancel;
use codegrep::support::call::{
    Call, CallResult, Changes, Commits, Glob, Grep, Keep, Messages, Origins, Outline, Read, Term,
    Terms,
};
use codegrep::{Engine, EngineBuilder, Source};

use crate::support::{Finished, Folder, codegrep, scratch};

const ISSUE: &str = "SeatMap.release_hold frees the wrong seat";
const SEATS: &str = "class SeatMap:\n    def release_hold(self, seat):\n        self.free(seat)\n";

/// A folder for a cache, and engines that do and do not use it.
struct Home {
    folder: Folder,
    cached: Engine,
    plain: Engine,
}

impl Home {
    fn new() -> Self {
        Self::with(|builder| builder)
    }

    fn with(edit: impl Fn(EngineBuilder) -> EngineBuilder) -> Self {
        Self::sharing(Folder::new(), edit)
    }

    fn sharing(folder: Folder, edit: impl Fn(EngineBuilder) -> EngineBuilder) -> Self {
        let engine =
            |cache| edit(Engine::builder().global_ignore(false).cache(cache)).build().unwrap();
        let (cached, plain) = (engine(Some(folder.path().join("codegrep"))), engine(None));
        Self { folder, cached, plain }
    }

    fn cache(&self) -> codegrep::cache::Cache<'_> {
        self.cached.cache().unwrap()
    }

    /// Returns how many files are then cached.
    fn warm(&self, source: impl Into<Source>) -> usize {
        self.cache().warm(source, |_| {}).unwrap().cached_files
    }

    #[track_caller]
    fn assert_agrees(&self, source: impl Into<Source>) {
        let source = source.into();
        assert_eq!(everything(&self.cached, source.clone()), everything(&self.plain, source));
    }

    /// The files of the index that hold something.
    fn stored(&self) -> Vec<PathBuf> {
        let mut files = files_under(&self.folder.path().join("codegrep/index"));
        files.retain(|file| {
            file.metadata().is_ok_and(|it| it.len() > 0) && !file.ends_with("CACHEDIR.TAG")
        });
        files
    }

    /// The command with this cache, and with the policies that other tests have compiled.
    fn command(&self, root: &Folder, arguments: &[&str]) -> Command {
        let (own, compiled) =
            (self.folder.path().join("codegrep"), scratch("cache/codegrep/compiled"));
        [&own, &compiled].into_iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        let _ = std::os::unix::fs::symlink(compiled, own.join("compiled"));
        let mut command = codegrep();
        command.env("XDG_CACHE_HOME", self.folder.path()).current_dir(root.path()).args(arguments);
        command
    }

    fn run(&self, root: &Folder, arguments: &[&str]) -> Finished {
        self.command(root, arguments).output().unwrap().into()
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// A committed project with this many modules besides `SEATS`, each large enough to be outlined.
fn project(modules: usize) -> Folder {
    let folder = Folder::with(&[("venue/seats.py", SEATS), ("logo.png", "\0\0\0")]);
    folder.commit("Start");
    for n in 0..modules {
        let function = |k| format!("def step_{n}_{k}(seat):\n    return hold(seat, {k})\n\n");
        folder.write(format!("app/{}/m{n}.py", n % 7), (0..60).map(function).collect::<String>());
    }
    folder.commit("Add the modules");
    folder
}

fn counting(keep: Option<u32>) -> Terms {
    let spellings = [
        "seat|seats",
        "hold",
        "release hold",
        "def release hold|class release hold",
        "seat map",
        "seat|seat map",
        "free the seat now",
        "été",
        "库存",
        "redacted",
        "hunter2hunter2",
    ];
    let term = |spellings: &str, whole| Term {
        spellings: spellings.split('|').map(str::to_owned).collect(),
        whole,
    };
    let mut terms = Vec::from(spellings.map(|it| term(it, false)));
    // A whole term whose spellings start alike would send the call to a scan.
    terms.extend(spellings.iter().filter(|it| **it != "seat|seat map").map(|it| term(it, true)));
    let keep = keep.map(|files| Keep {
        files,
        weights: vec![1.0; terms.len()],
        names: vec!["lib".into()],
    });
    Terms { terms, keep, ..Terms::default() }
}

/// What every tool gives, and the warnings.
fn everything(engine: &Engine, source: Source) -> (Vec<CallResult>, Vec<String>) {
    let repo = engine.open(source).unwrap();
    let listed = repo.glob(Glob::new("**")).unwrap().entries;
    let paths: Vec<_> = listed.into_iter().map(|entry| entry.path).collect();
    let mut overlapping = counting(None);
    overlapping.terms[5].whole = true;
    let mut calls = vec![
        Call::Glob(Glob::new("**")),
        Call::Grep(Grep::new("seat")),
        Call::Origins(Origins::default()),
        Call::Terms(counting(None)),
        Call::Terms(counting(Some(4))),
        Call::Terms(overlapping),
        Call::Commits(Commits::new(1000)),
        Call::Commits(Commits { max_commits: 3, max_message_bytes: 5000 }),
        Call::Messages(Messages {
            commits: Commits::new(9),
            terms: counting(None).terms,
            references: Vec::new(),
        }),
        Call::Changes(Changes::new(vec![0, 1])),
        Call::Changes(Changes { positions: vec![0], max_paths: 1 }),
        Call::Changes(Changes { positions: vec![0], max_paths: 500 }),
        Call::Outline(Outline { paths: paths.iter().take(40).cloned().collect() }),
    ];
    calls.extend(paths.into_iter().take(5).map(|path| Call::Read(Read { path, lines: None })));
    let given = (repo.run(&calls, &Cancel::default()), repo.warnings());
    repo.remember();
    given
}
