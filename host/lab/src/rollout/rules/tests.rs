use super::*;
use crate::rollout::Measures;

fn episode(files_f05: f64, lines_f05: f64, calls: u32, turns: u32) -> Episode {
    let scores = Measures { files_f05, lines_f05, ..Measures::default() };
    Episode { scores, calls, turns, ..Episode::default() }
}

/// With 6, 1 and 0 calls a turn.
fn group() -> [Episode; 3] {
    [episode(1.0, 0.5, 24, 4), episode(0.5, 0.0, 2, 2), episode(1.0, 1.0, 0, 1)]
}

#[track_caller]
fn check<const N: usize>(
    rules: Rules,
    mut group: [Episode; N],
    rewards: [f64; N],
    advantages: [f64; N],
) {
    rules.apply(&mut group);
    for (episode, (reward, advantage)) in group.iter().zip(rewards.into_iter().zip(advantages)) {
        assert!((episode.reward - reward).abs() < 1e-4, "{group:#?}");
        assert!((episode.advantage - advantage).abs() < 1e-4, "{group:#?}");
    }
}

#[test]
fn v1_divides_the_reward_of_a_busy_episode() {
    // 0.75 / 1.5, 0.25 and 1. The mean is 7/12, and the deviation sqrt(21) / 12.
    let root = 21_f64.sqrt();
    check(Rules::of(Reward::V1), group(), [0.5, 0.25, 1.0], [-1.0 / root, -4.0 / root, 5.0 / root]);
}

#[test]
fn v2_pays_nothing_without_calls_and_scales_the_advantage() {
    // The mean is 1/3, the deviation sqrt(21) / 12, and the factors 1, 1/2 and 0.
    let root = 21_f64.sqrt();
    check(Rules::of(Reward::V2), group(), [0.75, 0.25, 0.0], [5.0 / root, -0.5 / root, 0.0]);
}

#[test]
fn v3_takes_the_factor_at_either_layer_or_not_at_all() {
    let rules = |efficiency| Rules { efficiency, ..Rules::of(Reward::V3) };
    let group = || [episode(0.0, 1.0, 24, 4), episode(1.0, 0.0, 2, 2), episode(0.5, 0.0, 8, 2)];
    check(rules(Layer::Off), group(), [0.0, 1.0, 0.5], [-1.0, 1.0, 0.0]);
    check(Rules::of(Reward::V3), group(), [0.0, 1.0, 0.5], [-1.0, 0.5, 0.0]);
    // The mean is 1/3, and the deviation sqrt(1/12).
    check(rules(Layer::Reward), group(), [0.0, 0.5, 0.5], [-1.1547, 0.57735, 0.57735]);
    let centred = Rules { scale: Scale::None, ..Rules::of(Reward::V3) };
    check(centred, group(), [0.0, 1.0, 0.5], [-0.5, 0.25, 0.0]);
}

#[test]
fn codescout_sums_three_levels_and_may_pay_for_the_turns() {
    let episode = |file_f1, module_f1, function_f1, turns| {
        let scores = Measures { file_f1, module_f1, function_f1, ..Measures::default() };
        Episode { scores, turns, ..Episode::default() }
    };
    let group = || [episode(1.0, 1.0, 0.5, 3), episode(0.5, 0.0, 0.0, 4)];
    let rules = Rules::of(Reward::CodeScout);
    check(rules, group(), [2.5, 0.5], [1.0, -1.0]);
    check(Rules { bonus_turns: Some(4), ..rules }, group(), [2.5, 1.5], [0.5, -0.5]);
}

#[test]
fn a_group_without_differences_has_no_advantage() {
    let (rules, scoring) = (Rules::of(Reward::V3), |score| episode(score, 0.0, 8, 2));
    check(rules, [], [], []);
    check(rules, [scoring(1.0)], [1.0], [0.0]);
    check(rules, [0.0, 0.0].map(scoring), [0.0; 2], [0.0; 2]);
    check(rules, [0.1 + 0.2, 0.3, 0.3].map(scoring), [0.3; 3], [0.0; 3]);
}

#[test]
fn codescout_learns_nothing_from_an_episode_that_ran_out_of_turns() {
    let scores = Measures { file_f1: 0.9, ..Measures::default() };
    let group = [
        Episode { scores, ..Episode::default() },
        Episode::default(),
        Episode { stopped: Some(Stopped::Turns), ..Episode::default() },
    ];
    check(Rules::of(Reward::CodeScout), group, [0.9, 0.0, 0.0], [0.6, -0.3, 0.0]);
}
