//! Runs with hints against runs without.

use codegrep::Status;
use serde_json::{Value, json};

use super::{assert_refused, downstream, result, write_results};
use crate::mine::lines;
use crate::support::Folder;

const BOTH: &str = "--baseline baseline --hinted hinted";

/// A line of OpenHands' `output.jsonl`, after grading.
fn run(id: &str, resolved: bool, rounds: usize, tokens: u32, cost: f64) -> Value {
    let reply =
        json!({"kind": "MessageEvent", "llm_message": {"role": "assistant", "content": []}});
    let usage = json!({"prompt_tokens": tokens - 10, "completion_tokens": 10});
    json!({
        "instance_id": id, "history": vec![reply; rounds], "report": {"resolved": resolved},
        "metrics": {"accumulated_cost": cost, "accumulated_token_usage": usage},
    })
}

fn arms(baseline: &[Value], hinted: &[Value]) -> Folder {
    let folder = Folder::with(&[("baseline", &lines(baseline)), ("hinted", &lines(hinted))]);
    write_results(&folder, &["a", "b", "c"].map(|id| result(id, Status::Found, "gold.py", 100)));
    folder
}

#[track_caller]
fn assert_metric(section: &Value, name: &str, baseline: f64, hinted: f64) {
    let metric = &section["metrics"][name];
    for (key, expected) in
        [("baseline", baseline), ("hinted", hinted), ("difference", hinted - baseline)]
    {
        let value = metric[key]["value"].as_f64();
        assert!(value.is_some_and(|value| (value - expected).abs() < 1e-9), "{name}: {metric}");
    }
}

#[test]
fn every_figure_matches_a_worked_example() {
    let folder = arms(
        &[
            run("a", true, 10, 1000, 1.0),
            run("b", false, 20, 2000, 2.0),
            run("c", false, 30, 3000, 3.0),
            run("d", true, 20, 6000, 6.0),
        ],
        &[
            run("c", false, 28, 2900, 2.9),
            run("a", true, 8, 500, 0.5),
            run("b", true, 18, 1100, 1.1),
        ],
    );
    // Each hint adds 100 tokens and 0.1 of cost, so the hinted runs took 600, 1200 and 3000.
    let flags = format!("{BOTH} --results results --retriever-price 1000");
    let report = downstream(&folder, &format!("{flags} --json")).json();
    let (pooled, paired) = (&report["pooled"], &report["paired"]);

    assert_metric(pooled, "resolve_rate", 2. / 4., 2. / 3.);
    assert_metric(pooled, "rounds", 20., 18.);
    assert_metric(pooled, "tokens", 3000., 1600.);
    assert_metric(pooled, "retriever_tokens", 0., 100.);
    assert_metric(pooled, "cost", 3., 1.6);
    assert_metric(pooled, "rounds_when_resolved", 15., 13.);
    assert_metric(pooled, "tokens_when_resolved", 3500., 900.);
    assert_metric(pooled, "cost_when_resolved", 3.5, 0.9);
    assert_metric(pooled, "rounds_per_resolved", 80. / 2., 54. / 2.);
    assert_metric(pooled, "tokens_per_resolved", 12000. / 2., 4800. / 2.);
    assert_metric(pooled, "cost_per_resolved", 12. / 2., 4.8 / 2.);

    // Task d has no pair, and only task a was resolved both times.
    assert_metric(paired, "resolve_rate", 1. / 3., 2. / 3.);
    assert_metric(paired, "tokens_when_resolved", 1000., 600.);
    assert_metric(paired, "cost_per_resolved", 6. / 1., 4.8 / 2.);
    assert_eq!([&report["gained"], &report["lost"], &paired["hinted_tasks"]], [1, 0, 3]);

    // Every pair differs by two rounds, which only pairing can be sure of.
    let rounds = |section: &Value, end| section["metrics"]["rounds"]["difference"][end].as_f64();
    for end in ["value", "low", "high"] {
        assert!((rounds(paired, end).unwrap() + 2.0).abs() < 1e-9);
    }
    assert!(rounds(pooled, "low") < Some(-5.0) && rounds(pooled, "high") > Some(5.0));

    let text = downstream(&folder, &flags).stdout;
    assert!(text.contains("-2.0 [-2.0, -2.0]") && text.contains("gained 1 and lost 0"), "{text}");
}

#[test]
fn a_task_weighs_the_same_however_often_it_was_run() {
    let folder = arms(
        &[
            run("a_0", true, 10, 100, 1.0),
            run("a_1", false, 30, 100, 1.0),
            run("b", false, 2, 100, 1.0),
        ],
        &[run("a", false, 5, 100, 1.0), run("b", false, 1, 100, 1.0)],
    );
    let report = downstream(&folder, &format!("{BOTH} --results results --json")).json();
    assert_metric(&report["paired"], "resolve_rate", (0.5 + 0.) / 2., 0.);
    assert_metric(&report["paired"], "rounds", (20. + 2.) / 2., 3.);
    assert_eq!(report["lost"], 1);
    let cost = &report["pooled"]["metrics"]["cost_per_resolved"];
    assert_eq!(cost["baseline"]["value"], 4.0);
    assert!(cost["hinted"].is_null() && cost["difference"].is_null(), "nothing was resolved");
}

#[test]
fn the_harnesss_reports_grade_raw_output_and_a_crash_is_unresolved() {
    let ungraded = |id| {
        let mut run = run(id, false, 4, 100, 1.0);
        run["report"].take();
        run
    };
    let crashed =
        json!({"instance_id": "b", "history": null, "metrics": null, "error": "No image"});
    let folder = arms(&[ungraded("a"), crashed], &[ungraded("a"), ungraded("b")]);
    folder.write("one", r#"{"resolved_ids": ["a"], "error_ids": ["b"]}"#);
    folder.write("two", r#"{"resolved_ids": ["a", "b"]}"#);
    let graded = format!("{BOTH} --baseline-report one --hinted-report two --json");
    let report = downstream(&folder, &graded).json();
    assert_metric(&report["paired"], "resolve_rate", 0.5, 1.0);
    assert_eq!(report["paired"]["metrics"]["tokens"]["difference"]["tasks"], 1);
    assert_metric(&report["paired"], "rounds", 4., 4.);

    assert_refused(downstream(&folder, BOTH), "baseline:1: a has no `resolved`");
    folder.write("other", r#"{"resolved_ids": ["x"], "submitted_ids": ["x"]}"#);
    let unrelated = format!("{BOTH} --baseline-report other");
    assert_refused(downstream(&folder, &unrelated), "other grades none of the runs");
    let wrong = format!("{BOTH} --baseline-report results");
    assert_refused(downstream(&folder, &wrong), "results is not a report");
    folder.write("hinted", lines(&[ungraded("a"), ungraded("a")]));
    assert_refused(downstream(&folder, &graded), "hinted:2: a has a second run");
}

#[test]
fn what_is_estimated_uncounted_or_left_out_is_said() {
    let messages = [json!({"role": "assistant", "content": "x".repeat(400)})];
    let bare = json!({"instance_id": "z", "resolved": 1, "trajectory": messages});
    let folder = arms(&[bare.clone(), json!({})], &[bare]);
    let report = downstream(&folder, &format!("{BOTH} --json")).json();
    assert_metric(&report["pooled"], "tokens", 100., 100.);
    assert!(report["pooled"]["metrics"]["cost"]["hinted"].is_null());

    let text = downstream(&folder, BOTH).stdout;
    for said in ["2 run(s) recorded no usage", "tokens are not counted", "baseline:2: it has no"] {
        assert!(text.contains(said), "{said}: {text}");
    }
    let unknown = downstream(&folder, &format!("{BOTH} --results results"));
    assert_refused(unknown, "hinted:1: z is not in the results");
}
