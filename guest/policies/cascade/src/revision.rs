//! Joins what the model chose with what `rank` believed.

use codegrep_guest::Status;
use ranker::{Location, Ranking};

/// If no candidate is right, how likely it is that a file which the agent found instead is.
const OUTSIDER_SHARE: f64 = 0.3;
const MAX_ALTERNATIVES: usize = 9;

/// The chosen files become the short list, and the rest of the ranking its runners-up. A choice
/// multiplies a file's odds by `trust`, and being passed over divides them by its root.
pub(crate) fn revise(mut ranking: Ranking, chosen: &[agent::Location], trust: f64) -> Ranking {
    let mut others = std::mem::take(&mut ranking.locations);
    if others.first().map(|it| &it.path) != chosen.first().map(|it| &it.path) {
        ranking.tests.clear();
    }
    let none_is_right: f64 = others.iter().map(|other| 1.0 - other.score).product();
    let mut most = ranking.ceiling;
    for file in chosen {
        let mut location = match others.iter().position(|other| other.path == file.path) {
            Some(at) => others.remove(at),
            None => Location {
                path: file.path.clone(),
                score: OUTSIDER_SHARE * none_is_right,
                ..Location::default()
            },
        };
        if !file.spans.is_empty() {
            location.spans = file.spans.clone();
        }
        // The list stays in the model's order.
        most = with_odds_times(trust, location.score).min(most);
        ranking.locations.push(Location { score: most, ..location });
    }
    let passed_over = others.into_iter().take(MAX_ALTERNATIVES).map(|other| Location {
        score: with_odds_times(trust.sqrt().recip(), other.score),
        ..other
    });
    ranking.locations.extend(passed_over);
    ranking.chosen = chosen.len();
    let is_sure = ranking.locations[0].score >= ranking.threshold;
    ranking.status = if is_sure { Status::Found } else { Status::Uncertain };
    ranking
}

fn with_odds_times(factor: f64, chance: f64) -> f64 {
    factor * chance / (factor * chance + 1.0 - chance)
}
