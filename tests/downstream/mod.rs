//! `eval downstream` and the recipe for OpenHands.

mod bound;
mod comparison;
mod recipe;

use codegrep::{Answer, FileLocation, Status};
use codegrep_lab::eval::Row;
use serde_json::{Value, json};

use crate::mine::lines;
use crate::support::{Finished, Folder};

/// A line of a results file, for a task whose gold file is `gold.py`.
fn result(id: &str, status: Status, path: &str, tokens: u32) -> Value {
    let (mut row, mut answer, mut file) =
        (Row::default(), Answer::default(), FileLocation::default());
    file.path = path.into();
    (answer.status, answer.files) = (status, vec![file]);
    (answer.usage.prompt_tokens, answer.usage.completion_tokens) = (tokens / 2, tokens / 2);
    (row.instance_id, row.gold.files, row.answer) =
        (id.into(), vec!["gold.py".into()], Some(answer));
    json!(row)
}

fn write_results(folder: &Folder, rows: &[Value]) {
    let policy = json!({"name": "rank", "digest": "sha256:0"});
    let header =
        json!({"format": "codegrep-results", "version": 1, "policy": policy, "settings": {}});
    folder.write("results", lines(&[header]) + &lines(rows));
}

fn downstream(folder: &Folder, flags: &str) -> Finished {
    folder.run(&["eval", "downstream"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

#[track_caller]
fn assert_refused(finished: Finished, cause: &str) {
    assert!(finished.code == 2 && finished.stderr.contains(cause), "{cause}: {finished:?}");
}
