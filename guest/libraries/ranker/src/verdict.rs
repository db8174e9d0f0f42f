//! From scores to an answer: how many files, which definitions, and how sure.

use codegrep_guest::{Answer, Budget, Status};

use crate::copies::Standing;
use crate::math::{sigmoid, softmax};
use crate::search::{Among, Survey};
use crate::signals::{self, Shortlist, topic};
use crate::table::{Table, best_rows};
use crate::weights::{FileModels, Weights};
use crate::{Location, Ranking, Settings, covering, location, spans, targets};

pub(crate) const MAX_FILES: usize = 5;
const ALTERNATIVES: usize = 9;
/// How many files a fix changes, as a rule.
const USUAL_FILES: f32 = 1.7;
/// A less likely file is not worth even a guess.
const MIN_CONFIDENCE: f64 = 0.05;
/// The most that is claimed where the weights do not know of a reason for doubt.
pub(crate) const MAX_GUESS: f32 = 0.5;

/// `is_in_doubt` if the query asks for a name that nothing defines.
pub(crate) fn rank(
    survey: &Survey,
    shortlist: &mut Shortlist,
    weights: &Weights,
    settings: &Settings,
    is_in_doubt: bool,
) -> Ranking {
    let shares = softmax(&survey.models.files.score(&shortlist.table));
    let Shortlist { table, files, .. } = shortlist;
    signals::of_ranking(table, &shares);
    let (mut order, chances) = chances(&survey.models, table);
    let context = survey.context();
    let target_at = |place: usize| survey.target(files[place].row).map(|it| it.rank);
    let ordered: Vec<_> = order.iter().map(|&place| shares[place]).collect();
    let agrees = survey.targets.is_empty() || target_at(order[0]) == Some(0);
    let chosen = match survey.targets.len() {
        0 => best_count(&ordered, settings.beta).min(MAX_FILES),
        targets => targets,
    };
    order.sort_by_key(|&place| target_at(place).unwrap_or(usize::MAX));
    let first = files[order[0]].row;
    let is_code = survey.among == Among::Code;
    let is_guess = !is_code
        || is_in_doubt
        || survey.is_cut
        || survey.corpus.lacks_the_kind
        || survey.corpus.standings[first] == Standing::Foreign;
    let is_wary = !is_code || topic::is_easily_misled(&context);
    let ceiling = match if is_wary { topic::ceiling(&context, first) } else { 1.0 } {
        // Some table or other holds any plain word.
        ceiling if !is_code && ceiling < 1.0 => 0.0,
        ceiling if is_guess => ceiling.min(MAX_GUESS),
        ceiling => ceiling,
    };
    let on_topic = sigmoid(weights.topic.score(table)[order[0]]).min(ceiling);

    let listed = &order[..order.len().min(chosen + ALTERNATIVES)];
    let best_units = |(rank, &place)| {
        let second_look = weights.spans.as_ref().filter(|_| rank < MAX_FILES);
        spans::best(shortlist, place, second_look)
    };
    let likeliest: Vec<_> = listed.iter().enumerate().map(best_units).collect();
    let mut units = likeliest.clone();
    let of_chosen = order[..chosen].iter().map(|&place| shares[place]);
    let mut of_chosen: Vec<_> = of_chosen.zip(&mut units).collect();
    spans::trim(&mut of_chosen, settings.beta);
    let locations = listed.iter().zip(units).enumerate().map(|(rank, (&place, units))| {
        let file = &shortlist.files[place];
        let shown = location::of(survey, file, rank, &units, &likeliest[rank], settings);
        Location { score: f64::from(chances[place] * on_topic), ..shown }
    });
    let mut locations: Vec<_> = locations.collect();
    targets::raise(&mut locations, &survey.targets, agrees);
    // A file that the issue itself spells out is worth a guess, however little else matches.
    if context.pointers.iter().any(|it| it.row == first && it.fit == 1.0 && it.depth.is_none()) {
        locations[0].score = locations[0].score.max(MIN_CONFIDENCE);
    }
    let status = match locations[0].score {
        confidence if confidence >= settings.threshold => Status::Found,
        confidence if confidence >= MIN_CONFIDENCE => Status::Uncertain,
        _ => Status::None,
    };
    let tests = if status == Status::None { Vec::new() } else { covering::tests(survey, first) };
    let (threshold, ceiling) = (settings.threshold, if is_guess { MAX_GUESS.into() } else { 1.0 });
    let is_cut = survey.is_cut;
    Ranking { status, threshold, ceiling, is_exact: false, locations, chosen, tests, is_cut }
}

/// The rows in order, and each one's chance if the issue is about this repository.
fn chances(models: &FileModels, table: &Table) -> (Vec<usize>, Vec<f32>) {
    let mut chances: Vec<_> = models.calibration.score(table).into_iter().map(sigmoid).collect();
    let order = best_rows(&chances, chances.len(), |_| true);
    if let Some(confidence) = &models.confidence {
        let second = order.get(1).map_or(0.0, |&row| chances[row]);
        chances[order[0]] = sigmoid(confidence.score(table)[order[0]]).max(second);
    }
    (order, chances)
}

/// How many of these shares, in falling order, to answer with for the best expected F-score. A
/// share is a file's chance over the number of files that the fix changes.
fn best_count(shares: &[f32], beta: f32) -> usize {
    let mut hits = 0.0;
    let expected = shares.iter().enumerate().map(|(at, share)| {
        hits += share;
        hits / (at as f32 + 1.0 + beta * beta * USUAL_FILES)
    });
    let expected: Vec<_> = expected.collect();
    best_rows(&expected, 1, |_| true).first().map_or(0, |at| at + 1)
}

impl Ranking {
    pub(crate) fn of_nothing() -> Self {
        Self {
            status: Status::None,
            threshold: 1.0,
            ceiling: 1.0,
            is_exact: false,
            locations: Vec::new(),
            chosen: 0,
            tests: Vec::new(),
            is_cut: false,
        }
    }

    pub fn to_answer(&self) -> Answer {
        let answer =
            Answer::new(self.status, self.locations.first().map_or(0.0, |first| first.score));
        if self.is_cut {
            answer.ran_out_of(Budget::Turns);
        }
        for (place, location) in self.locations.iter().enumerate() {
            if place < self.chosen && self.status != Status::None {
                answer.add_file(&location.path, location.score);
            } else {
                answer.add_alternative(&location.path, location.score);
            }
            location.spans.iter().for_each(|&span| answer.add_span_to(&location.path, span));
            for (line, reason) in &location.evidence {
                answer.add_evidence(&location.path, *line, reason);
            }
        }
        self.tests.iter().for_each(|path| answer.add_test(path));
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    #[test]
    fn the_first_file_has_its_own_model_and_no_other_is_likelier() {
        let mut table = Table::of_groups([3]);
        table.add("a", [2.0, 3.0, -100.0]);
        let mut models = FileModels {
            shortlist: Model::default(),
            files: Model::default(),
            calibration: Model::of(0.0, &[("a", 1.0)]),
            confidence: None,
        };
        assert_eq!(chances(&models, &table).1, [sigmoid(2.0), sigmoid(3.0), 0.0]);
        for (bias, first) in [(1.0, 4.0), (-0.5, 2.5), (-3.0, 2.0)] {
            models.confidence = Some(Model::of(bias, &[("a", 1.0)]));
            let expected = (vec![1, 0, 2], vec![sigmoid(2.0), sigmoid(first), 0.0]);
            assert_eq!(chances(&models, &table), expected);
        }
    }

    #[test]
    fn a_runner_up_joins_only_when_it_is_close() {
        assert_eq!(best_count(&[0.7, 0.2, 0.1], 1.0), 1);
        assert_eq!(best_count(&[0.5, 0.4, 0.1], 1.0), 2);
        assert_eq!(best_count(&[0.5, 0.3, 0.1], 0.5), 1);
        assert_eq!(best_count(&[], 1.0), 0);
    }
}
