//! From a model's replies to rewards and advantages.

use serde_json::json;

use super::rig::{ISSUE, Rig, grep, say, solve, sorted};
use crate::agents::rig::{answer_of, call};

/// Of each three episodes, one makes 8 calls and finds the line, one makes 2 and names a file too
/// many, and one makes 2 and is wrong. Each has two turns.
fn three_kinds() -> Rig {
    Rig::new(|asked| {
        let (kind, calls) = [("keen", 8), ("wide", 2), ("lost", 2)][asked.arrival % 3];
        let range = json!({"path": "src/parser.py", "start": 13, "end": 14});
        let exact = json!({"files": ["src/parser.py"], "line_ranges": [range]});
        say(&match asked.turn {
            0 => (0..calls).map(|n| grep(&format!("{kind}{n}"))).collect(),
            _ if asked.text.contains("keen0") => format!("<answer>{exact}</answer>"),
            _ if asked.text.contains("wide0") => answer_of(&["src/parser.py", "src/socket.py"]),
            _ => answer_of(&["src/socket.py"]),
        })
    })
}

#[test]
fn a_group_gets_the_rewards_and_advantages_worked_out_by_hand() {
    let rig = three_kinds();
    // v3's rewards are 0, 5/9 and 1, with a mean of 14/27 and a deviation of sqrt(183) / 27.
    for (flags, rewards, advantages) in [
        ("", [0.0, 0.5556, 1.0], [-0.5175, 0.037, 0.961]),
        ("--efficiency off --scale none", [0.0, 0.5556, 1.0], [-0.5185, 0.037, 0.4815]),
        ("--efficiency reward --scale none", [0.0, 0.2778, 1.0], [-0.4259, -0.1481, 0.5741]),
        ("--reward V2 --scale none", [0.0, 0.2778, 1.0], [-0.213, -0.0741, 0.5741]),
        ("--reward codescout --bonus-turns 2", [1.0, 1.6667, 4.0], [-1.2222, -0.5556, 1.7778]),
    ] {
        let group = rig.run(&format!("--group-size 3 {flags}")).json();
        assert_eq!(sorted(&group, "calls"), [2.0, 2.0, 8.0]);
        assert_eq!(sorted(&group, "turns"), [2.0; 3]);
        assert_eq!(sorted(&group, "efficiency"), [0.5, 0.5, 1.0]);
        assert_eq!(sorted(&group, "reward"), rewards, "{flags}");
        assert_eq!(sorted(&group, "advantage"), advantages, "{flags}");
    }
}

#[test]
fn the_target_has_the_mined_files_that_weigh_enough() {
    let rig = Rig::new(solve);
    let mut task = rig.bench.task("a", ISSUE);
    task["mined_files"] = json!({"src/socket.py": 0.15, "src/light.py": 0.14});
    rig.bench.write_tasks(&[task]);
    let group = rig.run("--group-size 1").json();
    assert_eq!(group["target"], json!(["src/parser.py", "src/socket.py"]));
    assert_eq!(sorted(&group, "reward"), [0.8333]);
    assert_eq!(group["episodes"][0]["scores"]["file_f1"], 1.0);
}

#[test]
fn codescouts_calls_are_its_commands() {
    let rig = Rig::new(|asked| {
        let place =
            json!({"file": "src/parser.py", "class_name": "Parser", "function_name": "feed"});
        let command = json!({"command": "rg -l feed | xargs cat; ls", "security_risk": "LOW"});
        say(&match asked.turn {
            0 => call("terminal", command),
            _ => call("localization_finish", json!({"locations": [place]})),
        })
    });
    let group = rig.run("--group-size 1 --policy codescout --reward codescout").json();
    assert_eq!(["reward", "calls", "turns"].map(|field| sorted(&group, field)[0]), [3.0, 1.0, 2.0]);
}

#[test]
fn a_policy_that_does_not_count_has_its_own_calls_counted() {
    let rig = Rig::new(solve);
    // The grep, and the check of the answer.
    assert_eq!(sorted(&rig.run("--group-size 1 --without log").json(), "calls"), [2.0]);
}

#[test]
fn the_choice_of_cascade_is_rewarded_for_itself_and_never_for_ranks_answer() {
    let rig = Rig::new(|asked| match asked.arrival % 2 {
        0 => say(&answer_of(&["src/parser.py"])),
        _ => say("No idea."),
    });
    let group = rig.run("--group-size 2 --policy cascade --set only-choice=true").json();
    assert_eq!((sorted(&group, "turns"), sorted(&group, "reward")), (vec![1.0; 2], vec![0.0, 1.0]));
}
