//! The fitted models, as `models/rank/fit.py` writes them.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::issue::Issue;
use crate::model::Model;
use crate::table::Table;

const VERSION: u32 = 2;

/// Version 1 has no `focus`, and was fitted with these powers.
const FIRST_FOCUS: [(&str, f32); 6] = [
    ("weight", 0.65),
    ("in_code", 0.8),
    ("in_documents", 0.4),
    ("order", -0.1),
    ("message", -0.25),
    ("in_name", 0.5),
];

/// A file of weights. A query needs few of its models, so each is read only then.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<'a> {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(borrow)]
    with_history: &'a RawValue,
    without_history: &'a RawValue,
    topic: &'a RawValue,
    definitions: Model<'a>,
    spans: Option<Model<'a>>,
    focus: Option<Model<'a>>,
    /// Without these, a question is ranked as an issue is.
    questions: Option<Kind<'a>>,
}

/// The models for issues, or for questions.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kind<'a> {
    #[serde(borrow)]
    with_history: &'a RawValue,
    without_history: &'a RawValue,
    topic: &'a RawValue,
}

/// The models for one query.
pub(crate) struct Weights<'a> {
    kind: Kind<'a>,
    /// Gives the log-odds that the query is about this repository at all.
    pub(crate) topic: Model<'a>,
    /// Ranks the definitions of each shortlisted file.
    pub(crate) definitions: Model<'a>,
    /// Ranks the best of those again.
    pub(crate) spans: Option<Model<'a>>,
    /// Gives the logarithm of each word's focus.
    pub(crate) focus: Model<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileModels<'a> {
    /// Ranks every file on cheap signals, to choose those that are parsed.
    #[serde(borrow)]
    pub(crate) shortlist: Model<'a>,
    /// Ranks the shortlist.
    pub(crate) files: Model<'a>,
    /// The log-odds that a ranked file is to be changed.
    pub(crate) calibration: Model<'a>,
    /// The same for the first file, which follows rules of its own.
    pub(crate) confidence: Option<Model<'a>>,
}

/// For each stage, a table with every column that its model may name.
pub(crate) struct Features {
    pub(crate) terms: Table,
    pub(crate) all: Table,
    pub(crate) shortlist: Table,
    pub(crate) ranking: Table,
    pub(crate) units: Table,
}

impl<'a> Weights<'a> {
    /// With `known`, every model of the file is checked, whether or not this query uses it.
    pub(crate) fn read(
        json: &'a str,
        issue: &Issue,
        known: Option<&Features>,
    ) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if known.is_some() {
            let Versioned { version } = parse(json)?;
            if !(1..=VERSION).contains(&version) {
                return Err(format!(
                    "the weights have version {version}; this policy reads 1 to {VERSION}"
                ));
            }
        }
        let Stored {
            with_history,
            without_history,
            topic,
            definitions,
            spans,
            focus,
            questions,
            ..
        } = parse(json)?;
        let issues = Kind { with_history, without_history, topic };
        let focus = focus.unwrap_or_else(|| Model::of(std::f32::consts::LN_2, &FIRST_FOCUS));
        if let Some(known) = known {
            issues.check("", known)?;
            questions.iter().try_for_each(|kind| kind.check("questions.", known))?;
            definitions.check("definitions", &known.units)?;
            spans.iter().try_for_each(|spans| spans.check("spans", &known.units))?;
            focus.check("focus", &known.terms)?;
        }
        let kind = questions.filter(|_| issue.question.is_some()).unwrap_or(issues);
        Ok(Self { topic: parse(kind.topic.get())?, kind, definitions, spans, focus })
    }

    pub(crate) fn files(&self, has_history: bool) -> Result<FileModels<'a>, String> {
        parse(if has_history { self.kind.with_history } else { self.kind.without_history }.get())
    }
}

impl Kind<'_> {
    fn check(&self, prefix: &str, known: &Features) -> Result<(), String> {
        for (name, models) in
            [("with_history", self.with_history), ("without_history", self.without_history)]
        {
            let models: FileModels = parse(models.get())?;
            models.shortlist.check(&format!("{prefix}{name}.shortlist"), &known.all)?;
            models.files.check(&format!("{prefix}{name}.files"), &known.shortlist)?;
            models.calibration.check(&format!("{prefix}{name}.calibration"), &known.ranking)?;
            if let Some(confidence) = &models.confidence {
                confidence.check(&format!("{prefix}{name}.confidence"), &known.ranking)?;
            }
        }
        parse::<Model>(self.topic.get())?.check(&format!("{prefix}topic"), &known.ranking)
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| format!("the weights cannot be read: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BUILT_IN_WEIGHTS, signals};

    fn refusal(json: &str) -> Option<String> {
        Weights::read(json, &Issue::parse("it fails"), Some(&signals::known())).err()
    }

    #[test]
    fn the_built_in_weights_name_only_known_features() {
        assert_eq!(refusal(BUILT_IN_WEIGHTS), None);
    }

    #[test]
    fn a_feature_that_is_misspelt_or_comes_at_a_later_stage_is_named() {
        for (known, unknown, model) in [
            ("unit.size", "unit.sise", "definitions"),
            ("rank.surveyed", "rank.survey", "with_history.confidence"),
            ("question.opening", "question.ending", "questions.with_history.files"),
            ("prior.size", "best.passage", "with_history.shortlist"),
            ("in_documents", "in_letters", "focus"),
        ] {
            let quoted = |name| format!("\"{name}\"");
            let error =
                refusal(&BUILT_IN_WEIGHTS.replace(&quoted(known), &quoted(unknown))).unwrap();
            assert!(error.ends_with(&format!("`{unknown}`, in `{model}`")), "{error}");
        }
    }

    #[test]
    fn another_version_is_named() {
        let error = refusal(r#"{"version": 7}"#).unwrap();
        assert!(error.contains("version 7"), "{error}");
    }
}
