//! Ranks files and definitions for an issue, with no language model. The `rank` and `cascade`
//! policies are built on it.
//!
//! [`rank`] reads the `issue`, turns it into a `vocabulary` of terms, and follows the plan in
//! `search`. `copies` and `promotion` settle which files compete. The `signals` fill a `table` of
//! features, fitted `weights` score it, and the `verdict` is a [`Ranking`].

mod bm25;
mod copies;
mod corpus;
mod emit;
mod focus;
mod forms;
mod issue;
mod parsed;
mod promotion;
mod search;
mod signals;
mod table;
mod verdict;
mod vocabulary;
mod weights;

use codegrep_guest::{Failure, Request, Span, Status};

use issue::Issue;
use search::{Among, Survey};
use weights::Weights;

const BUILT_IN_WEIGHTS: &str = include_str!("../weights.json");

pub struct Ranking {
    pub status: Status,
    /// Best first.
    pub locations: Vec<Location>,
    /// How many of the locations make the answer; the rest are runners-up.
    pub chosen: usize,
    /// The repository was too large to count in the turns that there were.
    pub is_cut: bool,
}

pub struct Location {
    pub path: String,
    /// The chance that this file is to be changed.
    pub score: f64,
    pub spans: Vec<Span>,
    pub symbols: Vec<String>,
}

struct Settings {
    /// The confidence from which the status is `found`.
    threshold: f64,
    /// The F-score that the number of files aims at: below 1 favours precision.
    beta: f32,
    /// In a repository with more files, only the likelier are ranked.
    max_files: u32,
    emit_features: bool,
}

impl Settings {
    fn of(request: &Request) -> Result<Self, Failure> {
        let settings = Self {
            threshold: request.setting_or("threshold", 0.6)?,
            beta: request.setting_or("beta", 0.75)?,
            max_files: request.setting_or("max-files", 500)?,
            emit_features: request.setting_or("features", false)?,
        };
        if !(0.0..=1.0).contains(&settings.threshold) {
            return Err("setting `threshold` must be from 0 to 1".into());
        }
        if !(0.0..=100.0).contains(&settings.beta) {
            return Err("setting `beta` must be from 0 to 100".into());
        }
        if settings.max_files == 0 {
            return Err("setting `max-files` must be above 0".into());
        }
        Ok(settings)
    }
}

pub fn rank(request: &Request) -> Result<Ranking, Failure> {
    let settings = Settings::of(request)?;
    let issue = Issue::parse(&request.query());
    let weights = match request.setting("weights") {
        Some(given) => Weights::read(&given, &issue, Some(&signals::known()))?,
        // A test checks these.
        None => Weights::read(BUILT_IN_WEIGHTS, &issue, None)?,
    };

    let rank_among = |among| -> Result<Ranking, Failure> {
        let survey = Survey::take(request, among, settings.max_files, &issue, &weights)?;
        if survey.best(1).is_empty() {
            let is_cut = survey.is_cut;
            return Ok(Ranking { status: Status::None, locations: Vec::new(), chosen: 0, is_cut });
        }
        let mut shortlist = survey.shortlist(&weights.definitions);
        if settings.emit_features && among == Among::Code {
            emit::features(&survey, &shortlist, &weights);
        }
        Ok(verdict::rank(&survey, &mut shortlist, &weights, &settings))
    };
    let ranking = rank_among(Among::Code)?;
    if ranking.status != Status::None || ranking.is_cut {
        return Ok(ranking);
    }
    // Before saying that nothing fits, look at what was left out.
    let in_data = rank_among(Among::Data).ok();
    Ok(in_data.filter(|it| it.status != Status::None).unwrap_or(ranking))
}
