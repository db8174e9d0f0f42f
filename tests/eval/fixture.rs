use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use codegrep::{Answer, Engine};
use codegrep_lab::eval::{Attempt, Evaluation, Results, Row};
use codegrep_lab::tasks;
use codegrep_lab::trees::{Clones, Source};
use serde_json::{Value, json};

use crate::support::{Finished, Folder, codegrep};

pub(super) const PARSER: &str = "\
LIMIT = 3


def tokenize(text):
    def split(part):
        return part.split()
    return split(text)


class Parser:
    strict = True

    def feed(self, chunk):
        self.buffer += chunk

    def close(self):
        return self.buffer
";

/// A repository whose second commit is the fix, and a folder to work in.
pub(crate) struct Bench {
    pub(crate) repo: Folder,
    pub(crate) work: Folder,
    pub(crate) base: String,
    pub(super) fix: String,
}

impl Bench {
    pub(crate) fn new() -> Self {
        let repo = Folder::with(&[
            ("src/parser.py", PARSER),
            ("src/socket.py", "def connect(socket, timeout):\n    socket.open(timeout)\n"),
        ]);
        let base = repo.commit("Start");
        repo.write("src/parser.py", PARSER.replace("+= chunk", "+= zanzibar(chunk)"));
        repo.write("src/remedy.py", "def zanzibar(chunk):\n    return chunk\n");
        let fix = repo.commit("Fix the feed with zanzibar");
        Self { repo, work: Folder::new(), base, fix }
    }

    /// A task at the first commit, whose fix is in `Parser.feed`.
    pub(crate) fn task(&self, id: &str, issue: &str) -> Value {
        json!({
            "instance_id": id, "repo": "acme/tool", "base_commit": self.base,
            "problem_statement": issue, "gold_files": ["src/parser.py"],
            "gold_hunks": {"src/parser.py": [[14, 14]]},
        })
    }

    pub(crate) fn write_tasks(&self, tasks: &[Value]) -> PathBuf {
        let lines: Vec<_> = tasks.iter().map(Value::to_string).collect();
        self.work.write("tasks.jsonl", lines.join("\n"))
    }

    /// `eval` with `bm25`, on the tasks last written.
    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = codegrep();
        command.current_dir(self.work.path());
        command.args(["eval", "tasks.jsonl", "--work-dir", "trees", "--source"]);
        command.arg(self.repo.path()).args(arguments);
        if !arguments.contains(&"--policy") {
            command.args(["--policy", "bm25"]);
        }
        command
    }

    pub(super) fn eval(&self, arguments: &[&str]) -> Finished {
        self.command(arguments).output().unwrap().into()
    }

    /// The lines of `results.jsonl`, header first.
    pub(super) fn results(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.work.path().join("results.jsonl")).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Runs `search` in place of a policy, and returns the rows in the tasks' order.
    pub(super) fn run(
        &self,
        source: &Path,
        jobs: usize,
        search: impl Fn(&str, codegrep::Source) -> Answer + Sync,
    ) -> Vec<Row> {
        let tasks = tasks::load(&[self.work.path().join("tasks.jsonl")]).unwrap();
        let source = Source::new(source).unwrap();
        let evaluation = Evaluation {
            engine: &engine(),
            clones: &Clones::open(&self.work.path().join("trees"), source).unwrap(),
            jobs: jobs.try_into().unwrap(),
            search: &|issue, root| Attempt { answer: Ok(search(issue, root)), records: Vec::new() },
        };
        let mut results = Results::default();
        evaluation.run(&tasks, &mut results, |_| {}).unwrap();
        tasks.iter().map(|task| results.row(task).unwrap().clone()).collect()
    }

    /// The clones that `eval` keeps.
    pub(super) fn kept(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.work.path().join("trees/v1/clones")).unwrap();
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
    }
}

pub(super) fn engine() -> Engine {
    Engine::builder().cache(None).global_ignore(false).build().unwrap()
}

/// Every file under a folder, with its content.
pub(super) fn files(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                let name = path.strip_prefix(root).unwrap().display().to_string();
                files.insert(name, fs::read(path).unwrap());
            }
        }
    }
    files
}

#[track_caller]
pub(super) fn assert_none_failed(rows: &[Row]) {
    let failures: Vec<_> = rows.iter().filter_map(|row| row.failure.as_ref()).collect();
    assert!(failures.is_empty(), "{failures:?}");
}
