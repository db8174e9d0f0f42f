use codegrep::Answer;
use codegrep_lab::eval::{Item, Report, Row, Setup};
use serde_json::{Value, json};

use super::fixture::{Bench, assert_none_failed};

/// An answer with one span of `src/parser.py`, and `src/socket.py` ahead of it if `second`.
fn answer(status: &str, [start, end]: [u32; 2], second: bool) -> Answer {
    let span = json!({"start": start, "end": end, "text": ""});
    let mut files = vec![json!({"path": "src/parser.py", "score": 1, "spans": [span]})];
    if second {
        files.insert(0, json!({"path": "src/socket.py", "score": 1, "spans": []}));
    }
    let mut answer = json!(Answer::default());
    (answer["status"], answer["files"]) = (json!(status), json!(files));
    serde_json::from_value(answer).unwrap()
}

fn row(bench: &Bench, task: Value, answer: Answer) -> Row {
    bench.write_tasks(&[task]);
    let mut rows = bench.run(bench.repo.path(), 1, |_, _| answer.clone());
    assert_none_failed(&rows);
    rows.remove(0)
}

fn names(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| item.name.as_str()).collect()
}

#[test]
fn modules_and_functions_are_scored_as_codescout_scores_them() {
    let bench = Bench::new();
    let mut task = bench.task("a", "issue");
    // A constant, a nested function, the gap after a function, and a method.
    task["gold_hunks"]["src/parser.py"] = json!([[1, 1], [6, 6], [9, 9], [14, 14]]);

    let method = row(&bench, task.clone(), answer("found", [13, 14], false));
    assert_eq!(names(&method.gold.items.modules), ["tokenize", "Parser"]);
    assert_eq!(names(&method.gold.items.functions), ["tokenize", "Parser.feed"]);
    let feed = &method.gold.items.functions[1];
    assert_eq!((feed.path.as_str(), feed.start, feed.end), ("src/parser.py", 13, 14));
    let (scores, two_thirds) = (method.scores, 2.0 / 3.0);
    assert_eq!((scores.f1, scores.module_f1, scores.function_f1), (1.0, two_thirds, two_thirds));
    assert_eq!(scores.reward, 1.0 + two_thirds + two_thirds);

    let class = row(&bench, task, answer("found", [10, 17], false)).scores;
    assert_eq!((class.module_f1, class.function_f1), (two_thirds, 0.0));
}

#[test]
fn a_patch_that_applies_at_an_offset_is_scored_where_its_text_is() {
    let bench = Bench::new();
    let mut task = bench.task("a", "issue");
    task["gold_files"] = Value::Null;
    task["patch"] = json!(
        "--- a/src/parser.py\n+++ b/src/parser.py\n@@ -5,2 +5,2 @@\n     def close(self):\n\
         -        return self.buffer\n+        return None\n"
    );
    let row = row(&bench, task, Answer::default());
    assert_eq!(names(&row.gold.items.functions), ["Parser.close"]);
    assert_eq!(row.gold.hunks["src/parser.py"], [[17, 17]]);
}

#[test]
fn a_report_counts_found_answers_and_failed_tasks() {
    let bench = Bench::new();
    let mut lost = bench.task("lost", "issue");
    lost["gold_files"] = json!(["src/never.py"]);
    let tasks = ["right", "wrong", "unsure"].map(|id| bench.task(id, id));
    bench.write_tasks(&[tasks.as_slice(), &[lost]].concat());
    let rows = bench.run(bench.repo.path(), 2, |issue, _| {
        let mut answer =
            answer(if issue == "unsure" { "uncertain" } else { "found" }, [1, 1], issue == "wrong");
        answer.usage.prompt_tokens = if issue == "right" { 30 } else { 0 };
        answer
    });
    let report = Report::new(Setup::default(), rows.iter().collect());
    assert_eq!(report, Report::new(Setup::default(), rows.iter().rev().collect()));
    let expected = [
        ("precision", 2.5 / 4.0),
        ("recall", 0.75),
        ("hit_at_1", 0.5),
        ("hit_at_3", 0.75),
        ("found", 0.5),
        ("found_hit_at_1", 0.5),
        ("no_model", 0.5),
        ("no_model_precision", 0.75),
        ("tokens", 10.0),
    ];
    for (metric, mean) in expected {
        assert_eq!(report.overall.metric(metric).unwrap().mean, mean, "{metric}");
    }
    let [failed] = report.failures.as_slice() else { panic!("{:?}", report.failures) };
    assert_eq!(failed.failure.message, "the base commit lacks the gold file(s) src/never.py");
}
