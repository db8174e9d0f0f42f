//! The repository's tools, through the command and through the calls that a policy makes.

mod command;
mod history;
mod limits;
mod listing;
mod reach;
mod roots;
mod search;
mod tracked;

use std::path::Path;

use codegrep::support::Cancel;
use codegrep::support::call::{
    Call, CallResult, Change, Changes, CommitLog, Commits, Excerpt, Glob, Grep, Matches, Messages,
    Outcome, Outline, Read, Selection, Term, TermCounts, Terms,
};
use codegrep::tools::Repository;
use codegrep::{CallError, CallErrorKind, Engine, EngineBuilder, Limits};

/// A repository that is asked one call at a time.
struct Tools(Repository);

impl Tools {
    fn open(root: &Path) -> Self {
        Self::limited(root, |_| {})
    }

    fn limited(root: &Path, edit: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        edit(&mut limits);
        Self(builder().limits(|all| *all = limits).build().unwrap().open(root).unwrap())
    }

    fn denying(root: &Path, glob: &str) -> Self {
        Self(builder().deny(glob).build().unwrap().open(root).unwrap())
    }

    fn ask(&self, call: Call) -> CallResult {
        self.0.run(&[call], &Cancel::default()).remove(0)
    }

    fn grep(&self, call: Grep) -> Result<Matches, CallError> {
        let Outcome::Grep(matches) = self.ask(Call::Grep(call))? else { panic!("not a grep") };
        Ok(matches)
    }

    fn lines(&self, pattern: &str) -> Vec<String> {
        listed(&self.grep(Grep::new(pattern)).unwrap())
    }

    fn glob(&self, pattern: &str) -> Result<Vec<String>, CallError> {
        let Outcome::Glob(found) = self.ask(Call::Glob(Glob::new(pattern)))? else {
            panic!("not a glob")
        };
        Ok(found.entries.into_iter().map(|entry| entry.path).collect())
    }

    fn read(&self, path: &str) -> Result<Excerpt, CallError> {
        let call = Call::Read(Read { path: path.to_owned(), lines: None });
        let Outcome::Read(excerpt) = self.ask(call)? else { panic!("not a read") };
        Ok(excerpt)
    }

    fn terms(&self, word: &str, paths: &[&str]) -> Result<TermCounts, CallError> {
        let call = Call::Terms(terms(word, paths));
        let Outcome::Terms(counts) = self.ask(call)? else { panic!("not term counts") };
        Ok(counts)
    }

    /// The names that each file defines.
    fn outline(&self, paths: &[&str]) -> Vec<Result<Vec<String>, CallError>> {
        let call = Call::Outline(Outline { paths: strings(paths) });
        let Ok(Outcome::Outline(files)) = self.ask(call) else { panic!("not an outline") };
        files.into_iter().map(|file| Ok(file?.into_iter().map(|it| it.name).collect())).collect()
    }

    fn commits(&self, max_commits: u32) -> Result<CommitLog, CallError> {
        let call = Call::Commits(Commits::new(max_commits));
        let Outcome::Commits(log) = self.ask(call)? else { panic!("not a log") };
        Ok(log)
    }

    fn messages(&self) -> Vec<String> {
        self.commits(100).unwrap().commits.into_iter().map(|commit| commit.message).collect()
    }

    fn changes(&self, positions: &[u32]) -> Result<Vec<Change>, CallError> {
        let call = Call::Changes(Changes::new(positions.to_vec()));
        let Outcome::Changes(changes) = self.ask(call)? else { panic!("not changes") };
        Ok(changes)
    }
}

fn builder() -> EngineBuilder {
    Engine::builder().global_ignore(false)
}

fn terms(word: &str, paths: &[&str]) -> Terms {
    Terms {
        terms: vec![Term { spellings: strings(&[word]), whole: false }],
        selection: Selection { globs: Vec::new(), paths: strings(paths), after: None },
        with_places: true,
        keep: None,
    }
}

fn grep_in(pattern: &str, globs: &[&str], paths: &[&str]) -> Grep {
    let selection = Selection { globs: strings(globs), paths: strings(paths), after: None };
    Grep { selection, ..Grep::new(pattern) }
}

/// The lines as `path:line:text`, with `-` around the number of a line of context.
fn listed(matches: &Matches) -> Vec<String> {
    let mut lines = Vec::new();
    for file in &matches.files {
        for line in &file.lines {
            let mark = if line.matched { ':' } else { '-' };
            lines.push(format!("{}{mark}{}{mark}{}", file.path, line.number, line.text));
        }
    }
    lines
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, CallError>, kind: CallErrorKind, says: &str) {
    let error = result.unwrap_err();
    assert!(error.kind == kind && error.message.contains(says), "{error:?}");
}

fn make_fifo(path: &Path) {
    assert!(std::process::Command::new("mkfifo").arg(path).status().unwrap().success());
}
