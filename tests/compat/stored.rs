//! The files that commands read. `tests/train/test_compat.py` has those that only the trainer does.

use std::fs;

use codegrep_lab::eval::Results;
use codegrep_lab::tasks;
use serde_json::{Value, json};

use super::{assert_names_the_version, from_the_future, samples};
use crate::remote::server::{Response, Scripted};
use crate::support::Folder;

fn lines(folder: &Folder, file: &str) -> Vec<Value> {
    let text = fs::read_to_string(folder.path().join(file)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A later release may add fields, and may lose or change none.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => fields.iter().for_each(|(name, it)| assert_holds(&now[name], it)),
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{now} was {then}");
            items.iter().enumerate().for_each(|(at, item)| assert_holds(&now[at], item));
        }
        _ => assert_eq!(now, then),
    }
}

#[test]
fn traces_replay() {
    let folder = samples();
    for trace in ["trace.jsonl", "trace-deadline.jsonl"] {
        let recorded = lines(&folder, trace).pop().unwrap();
        assert_holds(&folder.run(&["replay", trace, "--json"]).json(), &recorded["answer"]);
    }
    let failed = folder.run(&["replay", "trace-error.jsonl"]);
    assert!(failed.stderr.contains("memory_bytes") && !failed.stderr.contains("differs"));
}

#[test]
fn task_files_are_read_whole() {
    let folder = samples();
    for file in ["tasks.jsonl", "mined.jsonl"] {
        let read = tasks::load(&[folder.path().join(file)]).unwrap();
        let mut written = lines(&folder, file);
        // This is a note for the file's readers, which no command uses.
        written.iter_mut().for_each(|row| row["mined_labels"] = Value::Null);
        assert_holds(&json!(read), &json!(written));
    }
}

#[test]
fn results_are_read_whole_and_still_belong_to_their_tasks() {
    let folder = samples();
    let path = folder.path().join("results.jsonl");
    let results = Results::read(&path).unwrap();
    let tasks = tasks::load(&[folder.path().join("tasks.jsonl")]).unwrap();
    let rows: Vec<_> = tasks.iter().map(|task| results.row(task)).collect();
    let mut written = lines(&folder, "results.jsonl").split_off(1);
    // Only the fitting of `rank` reads these.
    written.iter_mut().for_each(|row| row["records"] = Value::Null);
    assert_holds(&json!(rows), &json!(written));

    from_the_future(&folder, "results.jsonl");
    assert!(Results::read(&path).unwrap_err().to_string().contains("version 99"));
}

const RANK: [&str; 5] =
    ["find", "--repo=app", "--set=weights=@weights.json", "--json", "retry_delay has no limit"];

#[test]
fn rank_takes_old_weights() {
    assert_eq!(samples().run(&RANK).json()["files"][0]["path"], "retry.py");
}

#[test]
fn a_cache_of_verdicts_is_kept_and_added_to() {
    let (folder, judge) = (samples(), Scripted::start([Response::text("RELEVANT")]));
    let before = lines(&folder, "verdicts.jsonl");
    let judge = format!("--judge={}", judge.url);
    let mine = ["mine", "runs.jsonl", "--tasks=mined.jsonl", "--cache=verdicts.jsonl", &judge];
    assert_eq!(folder.run(&mine).json()["mined_labels"], "model-labelled");
    assert_eq!(lines(&folder, "verdicts.jsonl").split_last().unwrap().1, before);

    from_the_future(&folder, "verdicts.jsonl");
    assert_names_the_version(&folder.run(&mine));
}

#[cfg(feature = "onnx")]
#[test]
fn a_model_folder_is_known_by_its_receipt() {
    use codegrep::support::local::Kind;

    let folder = samples();
    folder.write("model/genai_config.json", "{}");
    let model = folder.path().join("model");
    assert_eq!(Kind::of(&model), Ok(Kind::Language));
    from_the_future(&folder, "model/codegrep.json");
    assert!(Kind::of(&model).unwrap_err().to_string().contains("version 99"));
}

#[test]
fn a_newer_trace_task_file_or_set_of_weights_is_refused() {
    for (file, command) in [
        ("trace.jsonl", &["replay", "trace.jsonl"][..]),
        ("tasks.jsonl", &["eval", "tasks.jsonl", "--source=app"]),
        ("weights.json", &RANK),
    ] {
        let folder = samples();
        from_the_future(&folder, file);
        assert_names_the_version(&folder.run(command));
    }
}
