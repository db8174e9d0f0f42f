//! The fitted models, as `models/rank/fit.py` writes them.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::issue::Issue;
use crate::table::Table;

const VERSION: u32 = 1;

/// A file of weights, version 1.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(rename = "version")]
    _version: u32,
    with_history: FileModels,
    without_history: FileModels,
    topic: Model,
    definitions: Model,
    /// Only `fit.py --questions` writes these. Without them, a question is ranked as an issue is.
    questions: Option<Models>,
}

/// The models for one query.
pub(crate) struct Weights {
    models: Models,
    /// Ranks the definitions of one file.
    pub(crate) definitions: Model,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Models {
    with_history: FileModels,
    without_history: FileModels,
    topic: Model,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileModels {
    /// Ranks every file on cheap signals, to choose those that are parsed.
    pub(crate) shortlist: Model,
    /// Ranks the shortlist.
    pub(crate) files: Model,
    /// The log-odds that a ranked file is to be changed.
    pub(crate) calibration: Model,
}

/// For each stage, a table with every column that its model may name.
pub(crate) struct Features {
    pub(crate) all: Table,
    pub(crate) shortlist: Table,
    pub(crate) ranking: Table,
    pub(crate) units: Table,
}

impl Weights {
    /// With `known`, every model of the file is checked, whether or not this query uses it.
    pub(crate) fn read(
        json: &str,
        issue: &Issue,
        known: Option<&Features>,
    ) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let unreadable = |error| format!("the weights cannot be read: {error}");
        if known.is_some() {
            let Versioned { version } = serde_json::from_str(json).map_err(unreadable)?;
            if version != VERSION {
                return Err(format!(
                    "the weights have version {version}; this policy reads {VERSION}"
                ));
            }
        }
        let Stored { with_history, without_history, topic, definitions, questions, .. } =
            serde_json::from_str(json).map_err(unreadable)?;
        let issues = Models { with_history, without_history, topic };
        if let Some(known) = known {
            issues.check("", known)?;
            questions.iter().try_for_each(|models| models.check("questions.", known))?;
            definitions.check("definitions", &known.units)?;
        }
        let models = questions.filter(|_| issue.question.is_some()).unwrap_or(issues);
        Ok(Self { models, definitions })
    }

    pub(crate) fn files(&self, has_history: bool) -> &FileModels {
        if has_history { &self.models.with_history } else { &self.models.without_history }
    }

    /// Gives the log-odds that the query is about this repository at all.
    pub(crate) fn topic(&self) -> &Model {
        &self.models.topic
    }
}

impl Models {
    fn check(&self, prefix: &str, known: &Features) -> Result<(), String> {
        for (name, models) in
            [("with_history", &self.with_history), ("without_history", &self.without_history)]
        {
            models.shortlist.check(&format!("{prefix}{name}.shortlist"), &known.all)?;
            models.files.check(&format!("{prefix}{name}.files"), &known.shortlist)?;
            models.calibration.check(&format!("{prefix}{name}.calibration"), &known.ranking)?;
        }
        self.topic.check(&format!("{prefix}topic"), &known.ranking)
    }
}

/// A linear model. A signal that does not apply, as history's without any, counts as 0.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Model {
    bias: f32,
    linear: BTreeMap<String, f32>,
}

impl Model {
    pub(crate) fn score(&self, table: &Table) -> Vec<f32> {
        let mut scores = vec![self.bias; table.rows()];
        for (name, weight) in &self.linear {
            for (score, value) in scores.iter_mut().zip(table.column(name).unwrap_or_default()) {
                *score += weight * value;
            }
        }
        scores
    }

    fn check(&self, model: &str, known: &Table) -> Result<(), String> {
        match self.linear.keys().find(|name| known.column(name).is_none()) {
            Some(name) => {
                Err(format!("the weights name an unknown feature, `{name}`, in `{model}`"))
            }
            None => Ok(()),
        }
    }
}

pub(crate) fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// Turns scores into shares that add up to 1.
pub(crate) fn softmax(scores: &[f32]) -> Vec<f32> {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = scores.iter().map(|score| (score - best).exp()).sum();
    scores.iter().map(|score| (score - best).exp() / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BUILT_IN_WEIGHTS, signals};

    fn refusal(json: &str) -> Option<String> {
        Weights::read(json, &Issue::parse("it fails"), Some(&signals::known())).err()
    }

    #[test]
    fn a_score_is_the_bias_plus_weighted_features() {
        let model: Model = serde_json::from_str(r#"{"bias": 1, "linear": {"a": 2}}"#).unwrap();
        let mut table = Table::new(vec![true; 3]);
        table.add("a", [1.0, 0.0, 0.5]);
        assert_eq!(model.score(&table), [3.0, 1.0, 2.0]);
    }

    #[test]
    fn the_built_in_weights_name_only_known_features() {
        assert_eq!(refusal(BUILT_IN_WEIGHTS), None);
    }

    #[test]
    fn a_feature_that_is_misspelt_or_comes_at_a_later_stage_is_named() {
        for (known, unknown, model) in [
            ("unit.size", "unit.sise", "definitions"),
            ("question.line", "question.lime", "questions.with_history.files"),
            ("trace.near", "best.passage", "with_history.shortlist"),
        ] {
            let error = refusal(&BUILT_IN_WEIGHTS.replace(known, unknown)).unwrap();
            assert!(error.ends_with(&format!("`{unknown}`, in `{model}`")), "{error}");
        }
    }

    #[test]
    fn another_version_is_named() {
        let error = refusal(r#"{"version": 7}"#).unwrap();
        assert!(error.contains("version 7"), "{error}");
    }
}
