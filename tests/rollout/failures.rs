//! The infrastructure's failures are left out, and the policy's are scored.

use serde_json::{Value, json};

use super::rig::{ISSUE, Rig, choice, grep, groups, respond, say, solve, sorted};
use crate::agents::rig::{VAGUE_ISSUE, answer_of, call};
use crate::remote::server::Response;

#[test]
fn a_failed_episode_counts_in_no_advantage() {
    let rig = Rig::new(|asked| match (asked.turn, asked.arrival) {
        (1, 0) => Response::error(404, "the adapter is gone"),
        (1, 1) => say(&answer_of(&["src/socket.py"])),
        _ => solve(asked),
    });
    let finished = rig.run("--group-size 3 --efficiency off --scale none");
    let group = finished.json();
    assert_eq!(sorted(&group, "advantage"), [-0.5, 0.5]);
    assert_eq!(group["left_out"][0]["kind"], "model");
    assert_eq!(finished.code, 0);
    let said = &finished.stderr;
    assert!(said.contains("1 of 3 episodes were left out") && said.contains("is gone"), "{said}");
}

#[test]
fn a_reply_that_is_not_exact_is_left_out() {
    let faults: [(&str, Value, &str); 7] = [
        ("token_ids", Value::Null, "`return_token_ids`"),
        ("token_ids", json!([]), "sent 0 tokens"),
        ("token_ids", json!([65, 66]), "without a stop token"),
        ("logprobs", json!({"token_logprobs": [-1.0]}), "1 log-probabilities for 2"),
        ("logprobs", json!({"token_logprobs": [-1.0, -1e300]}), "finite"),
        ("prompt_token_ids", json!([1]), "other tokens"),
        ("finish_reason", json!("abort"), "`abort`"),
    ];
    let served = faults.clone();
    let rig = Rig::new(move |asked| {
        let (mut choice, (field, value, _)) = (choice("A"), served[asked.arrival].clone());
        choice[field] = value;
        respond(choice)
    });
    let finished = rig.run("--group-size 7");
    assert!(finished.code == 2 && finished.stderr.contains("every episode"), "{finished:?}");
    assert_eq!(finished.json()["episodes"], json!([]));
    for (_, _, cause) in faults {
        assert!(finished.stdout.contains(cause), "{cause}: {finished:?}");
    }
}

#[test]
fn a_failure_that_the_policy_survives_is_still_left_out() {
    let rig = Rig::new(|asked| match asked.turn {
        0 if asked.text.contains("Candidates:") => say(&answer_of(&[])),
        _ => Response::error(404, "the adapter is gone"),
    });
    rig.bench.write_tasks(&[rig.bench.task("a", VAGUE_ISSUE)]);
    let group = rig.run("--group-size 1 --policy cascade").json();
    assert_eq!(group["left_out"][0]["kind"], "model", "{group}");
}

#[test]
fn a_server_that_stalls_is_left_out_even_with_a_provisional_answer() {
    let rig = Rig::new(|asked| match (asked.turn, asked.arrival) {
        (0, 0) => say(&call("read", json!({"path": "src/parser.py"}))),
        _ => Response::Trickle,
    });
    let group = rig.run("--group-size 2 --timeout 3").json();
    assert_eq!([0, 1].map(|index| &group["left_out"][index]["kind"]), ["deadline"; 2]);
}

#[test]
fn a_task_without_a_checkout_leaves_the_others_alone() {
    let rig = Rig::new(solve);
    let mut tasks = ["a", "b", "c"].map(|id| rig.bench.task(id, ISSUE));
    tasks[0]["base_commit"] = json!("1".repeat(40));
    (tasks[1]["gold_files"], tasks[1]["gold_hunks"]) = (json!(["src/remedy.py"]), json!({}));
    rig.bench.write_tasks(&tasks);
    let groups = groups(&rig.run("--group-size 2 --jobs 1"));
    for group in &groups[..2] {
        assert_eq!([0, 1].map(|index| &group["left_out"][index]["kind"]), ["repository"; 2]);
    }
    assert_eq!(sorted(&groups[2], "reward"), [1.0; 2]);
}

#[test]
fn running_out_of_turns_or_context_scores_nothing() {
    let rig = Rig::new(|asked| match asked.turn {
        1 if asked.arrival == 0 => say(&grep("more")),
        1 => Response::error(400, "This model's maximum context length is 9 tokens."),
        _ => solve(asked),
    });
    // With no gold lines, an empty answer would earn half of v2.
    let mut task = rig.bench.task("a", ISSUE);
    task["gold_hunks"] = json!({});
    rig.bench.write_tasks(&[task]);
    let group = rig.run("--group-size 2 --reward v2 --set turns=2 --max-conversations 1").json();
    assert_eq!(sorted(&group, "reward"), [0.0; 2]);
    let mut stopped = [0, 1].map(|index| group["episodes"][index]["stopped"].as_str());
    stopped.sort();
    assert_eq!(stopped, [Some("tokens"), Some("turns")]);
}

#[test]
fn a_bad_setup_is_named() {
    let rig = Rig::new(solve);
    for (finished, cause) in [
        (rig.run_with(""), "--model"),
        (rig.run_with(&format!("--model {}", rig.url)), "--tokenizer DIR"),
        (rig.run_with(&format!("--model {} --tokenizer trees", rig.url)), "tokenizer.json"),
        (rig.run_with("--model bytes --tokenizer bytes"), "--tokenizer is for a server"),
        (rig.run("--constrained"), "cannot be used with"),
        (rig.run("--set temperature=1"), "give --temperature"),
        (rig.run("--temperature -1"), "from 0 to 2"),
        (rig.run("--top-p 0"), "--top-p"),
        (rig.run("--reward v4"), "v1, v2, v3, codescout"),
        (rig.run("--group-size 1 --set turns=0"), "`turns=0`"),
        (rig.run("--group-size 1 --model-name small"), "the server's context holds 100"),
        (rig.run("--group-size 1 --policy bm25"), "without a reply from the model"),
    ] {
        assert!(finished.code == 2 && finished.stderr.contains(cause), "{cause}: {finished:?}");
    }
}

#[test]
fn a_task_that_rewards_silence_gets_a_warning() {
    let rig = Rig::new(solve);
    let mut task = rig.bench.task("a", ISSUE);
    (task["gold_files"], task["gold_hunks"]) = (json!([]), json!({}));
    rig.bench.write_tasks(&[task]);
    let said = rig.run("--group-size 1 --reward v2").json()["warnings"].to_string();
    assert!(said.contains("no gold file") && said.contains("no `gold_hunks`"), "{said}");
}
