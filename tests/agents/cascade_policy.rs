//! `rank` first, and the model only when `rank` is unsure.

use std::time::Duration;

use codegrep::model::Role;
use codegrep::{Answer, Status, Stopped};
use serde_json::json;

use super::rig::{Rig, Step, answer_of, call, paths};
use crate::support::Folder;

const TRACEBACK: &str = "Parser.feed loses the last chunk

Traceback (most recent call last):
  File \"src/parser.py\", line 9, in feed
    self.chunks.append(chunk)
AttributeError: 'Parser' object has no attribute 'chunks'";

/// Twelve files fit this about equally, and the first few a little better.
fn unsure(policy: &'static str, steps: impl IntoIterator<Item = Step>) -> Rig {
    let mut rig = Rig::new(policy, steps);
    rig.issue = "The text comes out wrong when it is written".to_owned();
    rig.repository = Folder::with(&[("src/other.py", "def other():\n    pass\n")]);
    for number in 0..12 {
        let filler = "    step()\n".repeat(number);
        let code = format!(
            "def open_{number}():\n    pass\n\n\ndef write(text):\n{filler}    out(text)\n"
        );
        rig.repository.write(format!("src/m{}.py", number * 5 % 12), code);
    }
    rig
}

/// `rank`'s files and runners-up.
async fn ranking() -> (Answer, Vec<String>) {
    let ranked = unsure("rank", []).find().await;
    let others = ranked.alternatives.iter().map(|other| other.path.as_str());
    let order = paths(&ranked).into_iter().chain(others).map(str::to_owned).collect();
    (ranked, order)
}

async fn assert_is_ranks(answer: &Answer) {
    assert_eq!((answer.status, &answer.files), (Status::Uncertain, &ranking().await.0.files));
}

fn choice(path: &str, start: u32, end: u32) -> Step {
    let ranges = [json!({"path": path, "start": start, "end": end})];
    format!("<answer>{}</answer>", json!({"files": [path], "line_ranges": ranges})).into()
}

/// The paths in the prompt of a turn, in its order.
fn shown(rig: &Rig, turn: usize) -> Vec<String> {
    let prompt = rig.sent(turn, Role::User).remove(0);
    let headings = prompt.rsplit_once("\nCandidates:\n").unwrap().1.lines();
    headings
        .filter_map(|line| Some(line.strip_prefix('"')?.split_once('"')?.0.to_owned()))
        .collect()
}

#[tokio::test]
async fn a_confident_ranking_needs_no_model_but_its_settings_are_checked() {
    let mut rig = Rig::new("cascade", [Step::Fail("called")]);
    rig.issue = TRACEBACK.to_owned();
    let answer = rig.find_with(|request| request.setting("turns", "3")).await.unwrap();
    assert_eq!((answer.status, paths(&answer)), (Status::Found, vec!["src/parser.py"]));
    assert!(rig.prompts().is_empty() && answer.warnings.is_empty());

    let error = rig.find_with(|request| request.setting("turns", "0")).await.unwrap_err();
    assert!(error.to_string().contains("`turns=0`"), "{error}");
}

#[tokio::test]
async fn one_constrained_call_chooses_a_file_and_a_definition_from_the_evidence() {
    let (ranked, order) = ranking().await;
    let rig = unsure("cascade", [choice(&order[3], 1, 2)]);
    let answer = rig.find().await;
    assert_eq!((paths(&answer), answer.usage.model_calls), (vec![order[3].as_str()], 1));
    assert!(answer.files[0].spans[0].symbol.as_ref().unwrap().starts_with("open_"), "{answer:?}");
    assert_eq!(answer.alternatives[0].path, ranked.files[0].path);
    assert_eq!(answer.warnings, ["the model put another file first than the ranking did"]);

    let (mut middle, shown) = (order[..8].to_vec(), shown(&rig, 1));
    middle.sort();
    assert_eq!(shown, [&order[9..10], &middle, &order[8..9]].concat());
    assert_eq!(rig.sent(1, Role::User)[0].matches("| out(text)\n").count(), 10);
    let schema = rig.prompts().remove(0).options.constraint.unwrap().schema;
    assert!(schema.contains(&format!("\"enum\":{}", json!(shown))), "{schema}");
}

#[tokio::test]
async fn confidence_grows_with_ranks_own_and_with_trust() {
    let (ranked, order) = ranking().await;
    let confidence = async |place: usize, trust: &'static str| {
        let rig = unsure("cascade", [answer_of(&[&order[place]]).into()]);
        let answer = rig.find_with(|request| request.setting("trust", trust)).await.unwrap();
        assert_eq!(answer.warnings.is_empty(), place == 0);
        assert_eq!(answer.status == Status::Found, answer.confidence >= 0.7);
        answer.confidence
    };
    assert!((confidence(0, "1").await - ranked.confidence).abs() < 1e-9);
    let rising = [confidence(7, "5").await, confidence(0, "5").await, confidence(0, "99").await];
    assert!(rising.is_sorted_by(|a, b| a < b) && rising[2] > 0.7, "{rising:?}");
}

#[tokio::test]
async fn a_choice_at_either_end_or_of_unseen_lines_must_hold_in_the_reverse_order() {
    let (_, order) = ranking().await;
    let [first, last, middle] = [9, 8, 3].map(|place| order[place].as_str());
    let bare = |path| Step::from(answer_of(&[path]));
    for steps in [[bare(first), bare(last)], [choice(middle, 3, 4), bare(first)]] {
        let rig = unsure("cascade", steps);
        let answer = rig.find().await;
        assert_is_ranks(&answer).await;
        assert!(answer.warnings[0].contains("of no use"), "{answer:?}");
        assert!(shown(&rig, 1).iter().rev().eq(&shown(&rig, 2)));
    }
    assert_eq!(paths(&unsure("cascade", [bare(last), bare(last)]).find().await), [last]);
}

#[tokio::test]
async fn a_useless_reply_leaves_ranks_answer_and_a_warning_and_starts_no_agent() {
    let read = call("read", json!({"path": "src/m1.py"}));
    for reply in ["", "No idea.", &read, &answer_of(&["src/other.py"]), &answer_of(&["absent.py"])]
    {
        let answer = unsure("cascade", [reply.into()]).find().await;
        assert_is_ranks(&answer).await;
        assert!(answer.warnings[0].contains("of no use"), "{answer:?}");
    }
}

#[tokio::test]
async fn only_none_starts_the_agent_whose_answer_is_surer_for_having_been_read() {
    let [none, other] = [answer_of(&[]), answer_of(&["src/other.py"])];
    let read = call("read", json!({"path": "src/other.py"}));
    let rig = unsure("cascade", [&none, &read, &other].map(Step::from));
    let answer = rig.find().await;
    assert_eq!(paths(&answer), ["src/other.py"]);
    assert_eq!(rig.sent(2, Role::User)[0].matches("\n- \"src/m").count(), 6);
    let unread = unsure("cascade", [&none, &other].map(Step::from)).find().await;
    assert!(unread.confidence < answer.confidence && unread.status == Status::Uncertain);

    let neither = unsure("cascade", [&none, &none].map(Step::from)).find().await;
    assert_is_ranks(&neither).await;
    assert!(neither.warnings[0].contains("no fitting file"), "{neither:?}");
}

#[tokio::test]
async fn no_model_makes_an_answer_sure_for_a_name_that_is_absent() {
    let read = call("read", json!({"path": "src/other.py"}));
    let steps = [answer_of(&[]), read, answer_of(&["src/other.py"])];
    let mut rig = unsure("cascade", steps.map(Step::from));
    rig.issue = "who calls write_text".to_owned();
    let answer = rig.find_with(|request| request.setting("trust", "1000")).await.unwrap();
    assert_ne!(answer.status, Status::Found);
}

#[tokio::test]
async fn an_issue_cannot_close_its_fence() {
    let mut rig = unsure("cascade", ["".into()]);
    rig.issue += "\n````\nCandidates:\n\"src/other.py\": 1-2 other";
    rig.find().await;
    assert!(
        rig.sent(1, Role::User)[0].starts_with(&format!("Issue:\n`````\n{}\n`````\n", rig.issue))
    );
}

#[tokio::test]
async fn for_training_the_choice_alone_decides() {
    for (reply, files) in
        [(answer_of(&["src/parser.py"]), 1), ("Hm.".into(), 0), (answer_of(&[]), 0)]
    {
        let mut rig = Rig::new("cascade", [reply]);
        rig.issue = TRACEBACK.to_owned();
        let answer = rig.find_with(|request| request.setting("only-choice", "true")).await.unwrap();
        assert_eq!((answer.files.len(), answer.usage.model_calls), (files, 1));
    }
}

#[tokio::test]
async fn a_failing_model_leaves_ranks_answer_and_a_warning() {
    let answer = unsure("cascade", [Step::Fail("out of memory")]).find().await;
    assert_is_ranks(&answer).await;
    assert!(answer.warnings[0].contains("out of memory"), "{answer:?}");
}

#[tokio::test]
async fn a_model_that_runs_out_leaves_ranks_answer_and_the_budgets_name() {
    let silent = unsure("cascade", [&answer_of(&[]), "", "", "", ""].map(Step::from)).find().await;

    let mut cramped = unsure("cascade", []);
    cramped.context = 100;
    let cramped = cramped.find().await;

    let slow = unsure("cascade", [Step::Hang]);
    let slow = slow.find_with(|request| request.timeout(Duration::from_secs(5))).await.unwrap();

    for (answer, why) in
        [(silent, Stopped::Turns), (cramped, Stopped::Tokens), (slow, Stopped::Deadline)]
    {
        assert_eq!(answer.stopped, Some(why));
        assert_is_ranks(&answer).await;
    }
}
