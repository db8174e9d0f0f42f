//! From scores to an answer: how many files, which definitions, and how sure.

use codegrep_guest::{Answer, Budget, Span, Status};

use crate::copies::Standing;
use crate::parsed::Parsed;
use crate::search::{Among, Survey};
use crate::signals::named::Pointer;
use crate::signals::{self, Shortlist, topic};
use crate::table::best_rows;
use crate::weights::{Weights, sigmoid, softmax};
use crate::{Location, Ranking, Settings};

const MAX_FILES: usize = 5;
const MAX_SPANS: usize = 3;
const ALTERNATIVES: usize = 8;
/// A less likely file is not worth even a guess.
const MIN_CONFIDENCE: f64 = 0.05;
/// The most that is claimed where the weights do not know of a reason for doubt.
const MAX_GUESS: f32 = 0.5;

pub(crate) fn rank(
    survey: &Survey,
    shortlist: &mut Shortlist,
    weights: &Weights,
    settings: &Settings,
) -> Ranking {
    let shares = softmax(&survey.models.files.score(&shortlist.table));
    let table = &mut shortlist.table;
    signals::of_ranking(table, &shares);
    let chances: Vec<_> = survey.models.calibration.score(table).into_iter().map(sigmoid).collect();
    let order = best_rows(&chances, chances.len(), |_| true);
    let context = survey.context();
    let first = shortlist.files[order[0]].row;
    let is_code = survey.among == Among::Code;
    let is_guess = !is_code
        || survey.is_cut
        || survey.corpus.lacks_the_kind
        || survey.corpus.standings[first] == Standing::Foreign;
    let ceiling = match topic::ceiling(&context, first) {
        // Some table or other holds any plain word.
        ceiling if !is_code && ceiling < 1.0 => 0.0,
        ceiling if is_guess => ceiling.min(MAX_GUESS),
        ceiling => ceiling,
    };
    let on_topic = sigmoid(weights.topic().score(table)[order[0]]).min(ceiling);

    let ordered: Vec<_> = order.iter().map(|&place| chances[place]).collect();
    let chosen = best_count(&ordered, settings.beta).min(MAX_FILES);
    let locations = order.iter().take(chosen + ALTERNATIVES).map(|&place| {
        let file = &shortlist.files[place];
        let shares = softmax(&weights.definitions.score(&shortlist.units[place]));
        let mut units = best_rows(&shares, shares.len(), |_| true);
        let ordered: Vec<_> = units.iter().map(|&unit| shares[unit]).collect();
        units.truncate(best_count(&ordered, settings.beta).min(MAX_SPANS));
        if let Some(frame) = missing_frame(file, &units, context.pointers) {
            units.truncate(MAX_SPANS - 1);
            units.push(frame);
        }
        Location {
            path: survey.corpus.files[file.row].path.clone(),
            score: f64::from(chances[place] * on_topic),
            spans: units.iter().map(|&unit| file.units[unit].span).collect::<Vec<Span>>(),
            symbols: units
                .iter()
                .map(|&unit| file.units[unit].name.clone())
                .filter(|name| !name.is_empty())
                .collect(),
        }
    });
    let locations: Vec<_> = locations.collect();
    let status = match locations[0].score {
        confidence if confidence >= settings.threshold => Status::Found,
        confidence if confidence >= MIN_CONFIDENCE => Status::Uncertain,
        _ => Status::None,
    };
    Ranking { status, locations, chosen, is_cut: survey.is_cut }
}

/// The unit of the deepest stack frame that lies in this file, unless it is among those `chosen`.
fn missing_frame(file: &Parsed, chosen: &[usize], pointers: &[Pointer]) -> Option<usize> {
    let is_frame = |it: &&Pointer| it.row == file.row && it.depth.is_some() && it.fit >= 0.5;
    let unit = pointers.iter().filter(is_frame).find_map(|pointer| {
        let fit = |&at: &usize| {
            let unit = &file.units[at];
            let holds_line = unit.is_function && pointer.line.is_some_and(|line| unit.holds(line));
            (pointer.is_in(unit), holds_line, chosen.contains(&at))
        };
        // The line alone must do for a lambda or a local function, whose name no unit has.
        (0..file.units.len()).rev().max_by_key(fit).filter(|at| fit(at).0 || fit(at).1)
    });
    unit.filter(|unit| !chosen.contains(unit))
}

/// How many of these chances, in falling order, to answer with for the best expected F-score.
fn best_count(chances: &[f32], beta: f32) -> usize {
    let expected_gold = chances.iter().sum::<f32>().max(1.0);
    let mut hits = 0.0;
    let expected = chances.iter().enumerate().map(|(at, chance)| {
        hits += chance;
        hits / (at as f32 + 1.0 + beta * beta * expected_gold)
    });
    let expected: Vec<_> = expected.collect();
    best_rows(&expected, 1, |_| true).first().map_or(0, |at| at + 1)
}

impl Ranking {
    pub fn to_answer(&self) -> Answer {
        let answer =
            Answer::new(self.status, self.locations.first().map_or(0.0, |first| first.score));
        if self.is_cut {
            answer.ran_out_of(Budget::Turns);
        }
        for (place, location) in self.locations.iter().enumerate() {
            if place < self.chosen && self.status != Status::None {
                answer.add_file(&location.path, location.score);
                location.spans.iter().for_each(|&span| answer.add_span(span));
            } else {
                answer.add_alternative(&location.path, location.score);
            }
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_up_joins_only_when_it_is_close() {
        assert_eq!(best_count(&[0.7, 0.2, 0.1], 1.0), 1);
        assert_eq!(best_count(&[0.5, 0.4, 0.1], 1.0), 2);
        assert_eq!(best_count(&[0.5, 0.35, 0.1], 0.5), 1);
        assert_eq!(best_count(&[], 1.0), 0);
    }
}
