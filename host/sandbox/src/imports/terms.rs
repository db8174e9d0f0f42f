use std::mem::take;

use codegrep_core::call::{
    FileOccurrences, FileTerms, Keep, OccurrenceKind, Occurrences, Term, Terms,
};
use wasmtime::Result;
use wasmtime::component::Resource;

use super::batch::{Batch, Handle};
use super::wit::terms;
use super::{Answered, convert};
use crate::state::State;

type CountCall = Resource<Handle<Terms>>;
type OccurrencesCall = Resource<Handle<Occurrences>>;

impl terms::Host for State {}

impl terms::HostCount for State {
    fn new(&mut self, batch: Resource<Batch>) -> Result<CountCall> {
        self.add_call(&batch, Terms::default())
    }

    fn add_term(&mut self, call: CountCall, spellings: Vec<String>, whole: bool) -> Result<()> {
        self.charge_texts(&spellings)?;
        self.set(&call, |count| count.terms.push(Term { spellings, whole }))
    }

    fn set_globs(&mut self, call: CountCall, globs: Vec<String>) -> Result<()> {
        self.charge_texts(&globs)?;
        self.set(&call, |count| count.selection.globs = globs)
    }

    fn set_paths(&mut self, call: CountCall, paths: Vec<String>) -> Result<()> {
        self.charge_texts(&paths)?;
        self.set(&call, |count| count.selection.paths = paths)
    }

    fn set_after(&mut self, call: CountCall, path: String) -> Result<()> {
        self.charge(path.len())?;
        self.set(&call, |count| count.selection.after = Some(path))
    }

    fn with_places(&mut self, call: CountCall) -> Result<()> {
        self.set(&call, |count| count.with_places = true)
    }

    fn keep(
        &mut self,
        call: CountCall,
        files: u32,
        weights: Vec<f32>,
        names: Vec<String>,
    ) -> Result<()> {
        self.charge(size_of_val(&weights[..]))?;
        self.charge_texts(&names)?;
        // A trace, being JSON, could not hold the others. The call refuses this one as well.
        let finite = |weight: f32| if weight.is_finite() { weight } else { f32::MAX };
        let weights = weights.into_iter().map(finite).collect();
        self.set(&call, |count| count.keep = Some(Keep { files, weights, names }))
    }

    fn stands_for(&mut self, call: CountCall) -> Result<Vec<u32>> {
        self.flag(&call, |counts| counts.stands_for.clone())
    }

    fn outcome(&mut self, call: CountCall) -> Answered<Vec<terms::FileTerms>> {
        self.take(&call, |counts| convert(take(&mut counts.files)))
    }

    fn cut(&mut self, call: CountCall) -> Result<bool> {
        self.flag(&call, |counts| counts.cut)
    }

    fn skipped(&mut self, call: CountCall) -> Result<u32> {
        self.flag(&call, |counts| counts.skipped)
    }

    fn drop(&mut self, call: CountCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl From<FileTerms> for terms::FileTerms {
    fn from(FileTerms { path, words, hits, places }: FileTerms) -> Self {
        Self {
            path,
            words,
            hits: hits.into_iter().map(|(term, count)| terms::Hit { term, count }).collect(),
            places: places.into_iter().map(|(term, line)| terms::Place { term, line }).collect(),
        }
    }
}

impl terms::HostOccurrences for State {
    fn new(&mut self, batch: Resource<Batch>, name: String) -> Result<OccurrencesCall> {
        self.charge(name.len())?;
        self.add_call(&batch, Occurrences { name })
    }

    fn outcome(&mut self, call: OccurrencesCall) -> Answered<Vec<terms::FileOccurrences>> {
        self.take(&call, |found| convert(take(&mut found.files)))
    }

    fn cut(&mut self, call: OccurrencesCall) -> Result<bool> {
        self.flag(&call, |found| found.cut)
    }

    fn drop(&mut self, call: OccurrencesCall) -> Result<()> {
        self.drop_call(call)
    }
}

impl From<FileOccurrences> for terms::FileOccurrences {
    fn from(FileOccurrences { path, lines }: FileOccurrences) -> Self {
        let of = |kind| lines.iter().filter(move |it| it.kind == kind);
        let definitions = of(OccurrenceKind::Definition)
            .filter_map(|it| Some((it.line, it.definition.as_ref()?.lines.into())));
        Self {
            path,
            definitions: definitions.collect(),
            references: of(OccurrenceKind::Reference).map(|it| it.line).collect(),
            mentions: of(OccurrenceKind::Mention).map(|it| it.line).collect(),
        }
    }
}
