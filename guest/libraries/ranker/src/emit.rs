//! The `features` record, from which `models/rank/fit.py` fits the weights.

use codegrep_guest::log;
use serde_json::{Value, json};

use crate::search::Survey;
use crate::signals::Shortlist;
use crate::table::best_rows;
use crate::weights::Weights;

const VERSION: u32 = 1;
const SURVEYED_FILES: usize = 100;
const FILES_WITH_UNITS: usize = 5;
const UNITS: usize = 60;

pub(crate) fn features(survey: &Survey, shortlist: &Shortlist, weights: &Weights) {
    let surveyed = survey.best(SURVEYED_FILES);
    let rows: Vec<_> = shortlist.files.iter().map(|file| file.row).collect();
    let units = shortlist.files.iter().zip(&shortlist.units).take(FILES_WITH_UNITS).map(|(file, table)| {
        let kept = best_rows(&weights.definitions.score(table), UNITS, |_| true);
        let spans: Value = kept.iter().map(|&unit| json!([file.units[unit].span.start, file.units[unit].span.end])).collect();
        json!({"path": survey.corpus.files[file.row].path, "spans": spans, "columns": table.select(&kept).to_json()})
    });
    let record = json!({
        "version": VERSION,
        "history": survey.past.is_some(),
        "question": survey.context().issue.question.is_some(),
        "survey": {"paths": survey.corpus.paths_of(&surveyed), "columns": survey.table.select(&surveyed).to_json()},
        "shortlist": {"paths": survey.corpus.paths_of(&rows), "columns": shortlist.table.to_json()},
        "units": units.collect::<Value>(),
    });
    log::emit("features", &record.to_string());
}
