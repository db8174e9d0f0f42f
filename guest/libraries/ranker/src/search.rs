//! The plan: four turns that narrow all files down to a ranked shortlist.
//!
//! 1. Count the issue's terms in every file, and in the commit messages, and ask which are copies.
//!    Of a large repository, only the likelier files and a sample of the rest come back. A look at
//!    a file that is only named like a test takes a further turn, and so does one at the lines
//!    that a pasted error gives.
//! 2. List the files of the commits that are recent or resemble the issue.
//! 3. Parse the shortlist, and place the terms and the ends of signatures in it.
//! 4. Look for the shortlist's own names in it.
//!
//! Only the first turn is needed. A later one that is refused just leaves its signals at zero.

use codegrep_guest::files::{Grep, Origins};
use codegrep_guest::history::{Changes, MessageTerms, Messages};
use codegrep_guest::outline::Definitions;
use codegrep_guest::terms::Count;
use codegrep_guest::{Batch, Counts, Failure, Request, paths};

use crate::Settings;
use crate::context::Context;
use crate::corpus::Corpus;
use crate::issue::Issue;
use crate::model::Model;
use crate::parsed::{END_OF_PARAMETERS, Parsed};
use crate::signals::past::{self, Leads, Past};
use crate::signals::references::Names;
use crate::signals::{self, Shortlist, named};
use crate::table::{Table, best_first, best_rows};
use crate::targets::{self, Target};
use crate::vocabulary::{Vocabulary, is_of_the_issue};
use crate::weights::{FileModels, Weights};

const COMMITS: u32 = 8000;
const MESSAGE_BYTES: u32 = 300;
/// A commit that touches more files says nothing about any one of them.
const COMMIT_FILES: u32 = 40;
const LATER_TURNS: u32 = 3;
const SHORTLIST: usize = 12;
/// A question has few terms, so each file costs less.
const SHORTLIST_OF_QUESTION: usize = 20;
/// Calls are followed from so many of the shortlist.
const FOLLOWED_FILES: usize = 5;
const SIGNATURES_PER_FILE: u32 = 3000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Among {
    /// All files but data.
    Code,
    /// Translations and tables, which the weights were not fitted on.
    Data,
}

/// Every file, ranked on the signals that need no parsing.
pub(crate) struct Survey<'a> {
    issue: &'a Issue,
    vocabulary: Vocabulary,
    pointers: Vec<named::Pointer<'a>>,
    pub(crate) corpus: Corpus,
    pub(crate) targets: Vec<Target>,
    pub(crate) past: Option<Past>,
    pub(crate) table: Table,
    pub(crate) models: FileModels<'a>,
    scores: Vec<f32>,
    /// They take a call of their own, and the built-in weights gain nothing from them.
    with_signatures: bool,
    /// Some files were not counted.
    pub(crate) is_cut: bool,
    pub(crate) among: Among,
}

impl<'a> Survey<'a> {
    pub(crate) fn take(
        request: &Request,
        among: Among,
        settings: &Settings,
        issue: &'a Issue,
        weights: &'a Weights,
    ) -> Result<Self, Failure> {
        let vocabulary = Vocabulary::of(issue);
        let globs = &match among {
            Among::Code => paths::without_data(),
            Among::Data => paths::edited_data(),
        };
        let prepare = |count: &Count| {
            count.set_globs(globs);
            vocabulary.add_to(count);
            count.keep(settings.max_files, &vocabulary.weights(), &named::names(issue));
        };
        let batch = Batch::new();
        let count = Count::new(&batch);
        prepare(&count);
        let origins = Origins::new(&batch);
        origins.set_globs(globs);
        let messages = (among == Among::Code).then(|| Messages::new(&batch, COMMITS));
        if let Some(messages) = &messages {
            messages.set_max_message_bytes(MESSAGE_BYTES);
            messages.set_references(&issue.mentions.citations);
            vocabulary.add_words_to(messages);
            past::add_kinds_to(messages);
        }
        batch.run()?;

        let counts = Counts::finish(count, request, LATER_TURNS, prepare)?;
        let is_cut = counts.cut;
        let corpus = Corpus::new(
            counts,
            &origins.outcome().unwrap_or_default(),
            issue,
            &vocabulary,
            &weights.focus,
        );
        let messages = messages.and_then(|messages| messages.outcome().ok());
        let past = messages.and_then(|messages| look_back(&messages, &vocabulary, &corpus));
        let pointers = named::pointers(&corpus, issue);
        let context =
            Context { issue, vocabulary: &vocabulary, corpus: &corpus, pointers: &pointers };
        let models = weights.files(past.is_some())?;
        let by_file = [&models.shortlist, &models.files, &models.calibration, &weights.topic];
        let optional = || models.confidence.iter().chain(&weights.spans);
        let used = || by_file.into_iter().chain([&weights.definitions]).chain(optional());
        let needs = |starts: [&str; 2]| {
            let is_of = |name: &str| starts.iter().any(|start| name.starts_with(start));
            settings.emit_features || used().flat_map(Model::features).any(is_of)
        };
        let with_signatures = needs(["signature.", "likeliest.signature."]);
        let table = signals::of_all(&context, past.as_ref(), needs(["tests.", "past.with_tests"]));
        let scores = models.shortlist.score(&table);
        Ok(Self {
            issue,
            vocabulary,
            targets: targets::of(issue, &corpus, &pointers),
            pointers,
            corpus,
            past,
            table,
            models,
            scores,
            with_signatures,
            is_cut,
            among,
        })
    }

    /// The best rows that have anything to do with the issue. Targets take the last places if
    /// they have no better ones.
    pub(crate) fn best(&self, count: usize) -> Vec<usize> {
        let in_path = self.table.column("path.whole").unwrap_or_default();
        let related = |row: usize| {
            in_path[row] > 0.0
                || self.corpus.files[row].hits.iter().any(|hit| is_of_the_issue(hit.term))
        };
        let is_candidate = |row| self.corpus.is_candidate(row, self.issue);
        let may_compete = |row| self.target(row).is_none() && is_candidate(row) && related(row);
        let mut rows =
            best_rows(&self.scores, count.saturating_sub(self.targets.len()), may_compete);
        rows.extend(self.targets.iter().map(|it| it.row));
        rows.sort_unstable_by(best_first(&self.scores));
        rows
    }

    pub(crate) fn target(&self, row: usize) -> Option<&Target> {
        self.targets.iter().find(|it| it.row == row)
    }

    pub(crate) fn context(&self) -> Context<'_> {
        let Self { issue, vocabulary, corpus, pointers, .. } = self;
        Context { issue, vocabulary, corpus, pointers }
    }

    pub(crate) fn shortlist(&self, definitions: &Model) -> Shortlist {
        let rows =
            self.best(self.issue.question.as_ref().map_or(SHORTLIST, |_| SHORTLIST_OF_QUESTION));
        let files = self.parse(&rows);
        let find = |names: &Names| {
            let batch = Batch::new();
            let count = self.count_in(&batch, &rows[..rows.len().min(FOLLOWED_FILES)]);
            names.add_to(&count);
            batch.run().and_then(|()| count.outcome()).unwrap_or_default()
        };
        let (context, past) = (self.context(), self.past.as_ref());
        signals::of_shortlist(&context, past, &self.table, files, &self.scores, definitions, find)
    }

    fn parse(&self, rows: &[usize]) -> Vec<Parsed> {
        let batch = Batch::new();
        let count = self.count_in(&batch, rows);
        self.vocabulary.add_to(&count);
        let definitions = Definitions::new(&batch, &self.corpus.paths_of(rows));
        let grep = self.with_signatures.then(|| Grep::new(&batch, END_OF_PARAMETERS));
        if let Some(grep) = &grep {
            grep.set_paths(&self.corpus.paths_of(rows));
            grep.set_max_matches(0);
            grep.set_max_per_file(SIGNATURES_PER_FILE);
            grep.set_max_line_bytes(1);
        }
        let mut found = batch.run().and_then(|()| count.outcome()).unwrap_or_default();
        let matches = grep.and_then(|grep| grep.outcome().ok()).unwrap_or_default();
        let mut outlines = definitions.outcome().unwrap_or_default().into_iter();
        let parsed = rows.iter().map(|&row| {
            let path = &self.corpus.files[row].path;
            let file = found.iter_mut().find(|file| file.path == *path);
            let places = file.map(|file| std::mem::take(&mut file.places)).unwrap_or_default();
            let lines =
                matches.iter().filter(|file| file.path == *path).flat_map(|file| &file.lines);
            let definitions = outlines.next().and_then(Result::ok).unwrap_or_default();
            Parsed::new(row, definitions, places, lines.map(|line| line.number).collect())
        });
        parsed.collect()
    }

    fn count_in(&self, batch: &Batch, rows: &[usize]) -> Count {
        let count = Count::new(batch);
        count.set_paths(&self.corpus.paths_of(rows));
        count.with_places();
        count
    }
}

fn look_back(messages: &MessageTerms, vocabulary: &Vocabulary, corpus: &Corpus) -> Option<Past> {
    // A shallow clone's one commit adds every file.
    if messages.words.len() < 2 {
        return None;
    }
    let leads = Leads::new(messages, vocabulary);
    let batch = Batch::new();
    let changes = Changes::new(&batch, &leads.positions);
    changes.set_max_paths(COMMIT_FILES);
    let changes = batch.run().and_then(|()| changes.outcome()).ok()?;
    Some(Past::new(leads, &changes, corpus))
}
