//! The upper bound, from runs without hints.

use codegrep::Status::{Found, Uncertain};
use serde_json::{Value, json};

use super::{assert_refused, downstream, result, write_results};
use crate::mine::{lines, view};
use crate::support::Folder;

/// Ten rounds. The first `before` view another file, and the rest view the gold one.
fn run(id: &str, before: usize) -> Value {
    let round = |index| view("", &[if index < before { "src/gold.py" } else { "gold.py" }]);
    json!({"instance_id": id, "trajectory": (0..10).map(round).collect::<Vec<_>>()})
}

#[test]
fn the_bound_matches_a_worked_example() {
    let runs =
        [("sure", 4), ("at once", 0), ("unsure", 3), ("wrong", 5), ("never", 10), ("new", 1)];
    let folder = Folder::with(&[("runs", &lines(&runs.map(|(id, before)| run(id, before))))]);
    let answers = [
        ("sure", Found, "gold.py"),
        ("at once", Found, "gold.py"),
        ("unsure", Uncertain, "gold.py"),
        ("wrong", Found, "other.py"),
        ("never", Found, "gold.py"),
    ];
    write_results(&folder, &answers.map(|(id, status, path)| result(id, status, path, 0)));
    let bound = downstream(&folder, "--baseline runs --results results --json").json();

    assert_eq!(bound["kind"], "upper_bound");
    assert_eq!([&bound["runs"], &bound["rounds"], &bound["wrong_hints"]], [5, 50, 1]);
    for (name, runs, before) in
        [("viewed_gold", 4, 12), ("answer_named_gold", 3, 7), ("hint_named_gold", 2, 4)]
    {
        let saving = &bound[name];
        assert_eq!([&saving["runs"], &saving["rounds_before"]], [runs, before], "{name}");
        assert_eq!(saving["mean_rounds_before"]["value"], f64::from(before) / f64::from(runs));
        assert_eq!(saving["share_of_rounds"]["value"], f64::from(before) / 50.0);
    }
    assert_eq!(
        bound["left_out"],
        json!([{"place": "runs:6", "cause": "new is not in the results"}])
    );

    let text = downstream(&folder, "--baseline runs --results results").stdout;
    assert!(text.contains("an upper bound, not a saving"), "{text}");
}

#[test]
fn a_bound_needs_runs_that_were_searched() {
    let folder = Folder::with(&[("runs", &lines(&[run("a", 1)])), ("empty", "")]);
    let mut failed = result("a", Found, "gold.py", 0);
    failed["answer"].take();
    failed["failure"] = json!({"kind": "repository", "message": "gone", "infrastructure": true});
    write_results(&folder, &[failed]);
    for (flags, cause) in [
        ("--baseline runs", "--results"),
        ("--baseline runs --results results", "runs:1: a was never searched"),
        ("--baseline runs --results runs", "not a results file"),
        ("--baseline empty --results results", "there is no run in empty"),
    ] {
        assert_refused(downstream(&folder, flags), cause);
    }
}
