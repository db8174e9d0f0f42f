//! Ranks files and definitions for an issue, with no language model. The `rank` and `cascade`
//! policies are built on it.
//!
//! [`rank`] reads the `issue`, turns it into a `vocabulary` of terms, and follows the plan in
//! `search`. `copies` and `promotion` settle which files compete. The `signals` fill a `table` of
//! features, fitted `weights` score it, and the `verdict` is a [`Ranking`], with `spans`, `evidence`
//! and `covering` tests. The `targets` of a pasted error come first. An `exact` question about one
//! name needs none of that.

mod bm25;
#[cfg(any(test, target_family = "wasm"))]
mod compare;
mod context;
mod copies;
mod corpus;
mod covering;
mod emit;
mod evidence;
mod exact;
mod focus;
mod forms;
mod issue;
mod location;
mod math;
mod model;
mod parsed;
mod promotion;
mod search;
mod signals;
mod spans;
mod table;
mod targets;
mod verdict;
mod vocabulary;
mod weights;

use codegrep_guest::{Failure, Request, Span, Status};

use exact::Exact;
use issue::Issue;
use search::{Among, Survey};
use weights::Weights;

const BUILT_IN_WEIGHTS: &str = include_str!("../weights.json");
const USUAL_HEAP_BYTES: usize = 7 << 20;

pub struct Ranking {
    pub status: Status,
    /// The confidence from which the status is `found`.
    pub threshold: f64,
    /// The most confidence that anything may give, as for vendored code or a name that is absent.
    pub ceiling: f64,
    /// The query asks for one name, and these are all its places.
    pub is_exact: bool,
    /// Best first.
    pub locations: Vec<Location>,
    /// How many of the locations make the answer; the rest are runners-up.
    pub chosen: usize,
    /// Those that cover the first location.
    pub tests: Vec<String>,
    /// The repository was too large to count in the turns that there were.
    pub is_cut: bool,
}

#[derive(Clone, Default)]
pub struct Location {
    pub path: String,
    /// The chance that this file is to be changed.
    pub score: f64,
    pub spans: Vec<Span>,
    /// The likeliest definitions or passages, whether or not they are among the spans.
    pub definitions: Vec<(Span, String)>,
    /// Lines, each with one of the host's reasons.
    pub evidence: Vec<(u32, &'static str)>,
}

struct Settings {
    /// The confidence from which the status is `found`.
    threshold: f64,
    /// The F-score that the number of files aims at: below 1 favours precision.
    beta: f32,
    /// In a repository with more files, only the likelier are ranked.
    max_files: u32,
    emit_features: bool,
    /// Every location is to have evidence, not only the best.
    explains_all: bool,
}

impl Settings {
    fn of(request: &Request, explains_all: bool) -> Result<Self, Failure> {
        let settings = Self {
            threshold: request.setting_or("threshold", 0.7)?,
            beta: request.setting_or("beta", 0.8)?,
            max_files: request.setting_or("max-files", 500)?,
            emit_features: request.setting_or("features", false)?,
            explains_all,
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
    search(request, &Settings::of(request, false)?)
}

/// The same ranking, with evidence for the last runner-up too.
pub fn rank_for_review(request: &Request) -> Result<Ranking, Failure> {
    search(request, &Settings::of(request, true)?)
}

fn search(request: &Request, settings: &Settings) -> Result<Ranking, Failure> {
    // The allocator keeps this, and so need not ask the host for each further page.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(USUAL_HEAP_BYTES)));
    let query = request.query();
    let issue = Issue::parse(&query);
    let given = request.setting("weights");
    let weights = match &given {
        Some(given) => Weights::read(given, &issue, Some(&signals::known()))?,
        // A test checks these.
        None => Weights::read(BUILT_IN_WEIGHTS, &issue, None)?,
    };

    let exact = Exact::read(&query);
    if let Some(ranking) = exact.as_ref().and_then(Exact::answer) {
        return Ok(ranking);
    }

    let rank_among = |among| -> Result<Ranking, Failure> {
        let survey = Survey::take(request, among, settings, &issue, &weights)?;
        if survey.best(1).is_empty() {
            let ceiling = if exact.is_some() { verdict::MAX_GUESS.into() } else { 1.0 };
            let (threshold, is_cut) = (settings.threshold, survey.is_cut);
            return Ok(Ranking { threshold, ceiling, is_cut, ..Ranking::of_nothing() });
        }
        let mut shortlist = survey.shortlist(&weights.definitions);
        let ranking = verdict::rank(&survey, &mut shortlist, &weights, settings, exact.is_some());
        if settings.emit_features && among == Among::Code {
            emit::features(&survey, &shortlist, &weights);
        }
        Ok(ranking)
    };
    let ranking = rank_among(Among::Code)?;
    if ranking.status != Status::None || ranking.is_cut {
        return Ok(ranking);
    }
    // Before saying that nothing fits, look at what was left out.
    let in_data = rank_among(Among::Data).ok();
    Ok(in_data.filter(|it| it.status != Status::None).unwrap_or(ranking))
}
