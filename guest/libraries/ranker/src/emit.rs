//! The `features` record, from which `models/rank/fit.py` fits the weights.

use codegrep_guest::log;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::bm25::saturated;
use crate::model::Model;
use crate::search::Survey;
use crate::signals::Shortlist;
use crate::spans;
use crate::table::Table;
use crate::weights::Weights;

const VERSION: u32 = 1;
const SURVEYED_FILES: usize = 80;
const FILES_WITH_WORDS: usize = 30;
const FILES_WITH_UNITS: usize = 6;

/// Written directly, since a tree of so many numbers takes longer to build than the ranking.
#[derive(Serialize)]
struct Record<'a> {
    version: u32,
    history: bool,
    question: bool,
    survey: Files,
    shortlist: Files,
    units: Vec<Units<'a>>,
    terms: Scored,
    words: Vec<Words>,
}

/// The columns that are not all zero, and what the policy's own model makes of them.
#[derive(Serialize)]
struct Scored {
    #[serde(serialize_with = "filled")]
    columns: Table,
    scores: Rounded<Vec<f32>>,
}

#[derive(Serialize)]
struct Files {
    paths: Vec<String>,
    #[serde(flatten)]
    table: Scored,
}

#[derive(Serialize)]
struct Units<'a> {
    path: &'a str,
    spans: Vec<[u32; 2]>,
    #[serde(flatten)]
    table: Scored,
}

/// The terms of the words that a surveyed file holds, and those in its name.
#[derive(Serialize)]
struct Words {
    in_text: Vec<u32>,
    strengths: Rounded<Vec<f32>>,
    in_name: Vec<usize>,
}

fn filled<S: Serializer>(table: &Table, to: S) -> Result<S::Ok, S::Error> {
    let filled = table.columns().filter(|(_, values)| values.iter().any(|&it| it != 0.0));
    to.collect_map(filled.map(|(name, values)| (name, Rounded(values))))
}

struct Rounded<T>(T);

impl<T: AsRef<[f32]>> Serialize for Rounded<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.as_ref().iter().map(|&value| match value {
            0.0 => Value::from(0),
            _ => Value::from((f64::from(value) * 1e4).round() / 1e4),
        }))
    }
}

/// `shortlist` has been ranked.
pub(crate) fn features(survey: &Survey, shortlist: &Shortlist, weights: &Weights) {
    let corpus = &survey.corpus;
    let scored =
        |columns, model: &Model| Scored { scores: Rounded(model.score(&columns)), columns };
    let whole = |table: &Table| table.select(&Vec::from_iter(0..table.rows()));
    let units = shortlist.files.iter().take(FILES_WITH_UNITS).enumerate().map(|(place, file)| {
        let (kept, rows) = spans::candidates(shortlist, place);
        let table = shortlist.units.select(&rows);
        let spans = kept.iter().map(|&at| file.units[at].span);
        Units {
            path: &corpus.files[file.row].path,
            spans: spans.map(|span| [span.start, span.end]).collect(),
            table: scored(table, weights.spans.as_ref().unwrap_or(&weights.definitions)),
        }
    });
    let surveyed = survey.best(SURVEYED_FILES);
    let words = surveyed.iter().take(FILES_WITH_WORDS).map(|&row| {
        let length = corpus.files[row].words as f32 / corpus.mean_words;
        let hits =
            corpus.files[row].hits.iter().filter(|hit| corpus.focus[hit.term as usize] > 0.0);
        let (in_text, strengths) =
            hits.map(|hit| (hit.term, saturated(hit.count as f32, length, 0.5))).unzip();
        Words { in_text, strengths: Rounded(strengths), in_name: corpus.in_name[row].clone() }
    });
    let rows: Vec<_> = shortlist.files.iter().map(|file| file.row).collect();
    let record = Record {
        version: VERSION,
        history: survey.past.is_some(),
        question: survey.context().issue.question.is_some(),
        survey: Files {
            paths: corpus.paths_of(&surveyed),
            table: scored(survey.table.select(&surveyed), &survey.models.shortlist),
        },
        shortlist: Files {
            paths: corpus.paths_of(&rows),
            table: scored(whole(&shortlist.table), &survey.models.files),
        },
        units: units.collect(),
        terms: scored(whole(&corpus.factors), &weights.focus),
        words: words.collect(),
    };
    log::emit("features", &serde_json::to_string(&record).unwrap_or_default());
}
