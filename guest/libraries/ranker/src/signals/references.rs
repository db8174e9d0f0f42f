//! A second round of searching: follows calls and base classes, from the definitions that the issue
//! names and the passages that match it, to the shortlisted definitions that they use.

use codegrep_guest::terms::{Count, FileTerms, Place};
use codegrep_guest::{Span, words};
use rustc_hash::FxHashMap;

use super::definitions::Context;
use crate::corpus::module_name;
use crate::parsed::{Parsed, places_in, term_counts};
use crate::table::{Table, best_rows};
use crate::vocabulary::{Term, name_key};

const MAX_NAMES: usize = 4000;
const PASSAGE_LINES: u32 = 20;
const PASSAGES: usize = 12;

/// The names that the shortlisted files define.
pub(crate) struct Names {
    keys: Vec<String>,
    numbers: FxHashMap<String, usize>,
    /// For each name, the places in the shortlist of the files that define it.
    definers: Vec<Vec<usize>>,
}

impl Names {
    pub(crate) fn of(files: &[Parsed], context: &Context) -> Self {
        let mut names =
            Self { keys: Vec::new(), numbers: FxHashMap::default(), definers: Vec::new() };
        for (place, file) in files.iter().enumerate() {
            let classes = file.definitions.iter().filter(|definition| definition.kind == "class");
            let functions =
                file.units.iter().filter(|unit| unit.is_function || unit.owner().is_empty());
            let module = module_name(&context.corpus.files[file.row].path);
            let own = classes
                .map(|class| class.name.as_str())
                .chain(functions.map(|unit| unit.own_name()));
            for key in own
                .chain([module])
                .map(name_key)
                .filter(|key| key.len() > 3 && key.len() < 100 && !words::is_filler(key))
            {
                names.add(key, place);
            }
        }
        names
    }

    fn add(&mut self, key: String, place: usize) {
        if !self.numbers.contains_key(&key) && self.keys.len() < MAX_NAMES {
            self.numbers.insert(key.clone(), self.keys.len());
            self.keys.push(key.clone());
            self.definers.push(Vec::new());
        }
        if let Some(&number) = self.numbers.get(&key)
            && !self.definers[number].contains(&place)
        {
            self.definers[number].push(place);
        }
    }

    pub(crate) fn add_to(&self, count: &Count) {
        for key in &self.keys {
            count.add_term(std::slice::from_ref(key), true);
        }
    }
}

/// Where the [`Names`] occur in the shortlisted files.
pub(crate) struct Uses<'a> {
    names: &'a Names,
    context: &'a Context<'a>,
    places: FxHashMap<&'a str, &'a [Place]>,
    /// For each name, how sure a use of it is to mean the definition: a rare, long name is surest.
    specificity: Vec<f32>,
}

impl<'a> Uses<'a> {
    pub(crate) fn new(names: &'a Names, found: &'a [FileTerms], context: &'a Context<'a>) -> Self {
        let mut users = vec![0.0_f32; names.keys.len()];
        found.iter().flat_map(|file| &file.hits).for_each(|hit| users[hit.term as usize] += 1.0);
        let specificity = (names.keys.iter().zip(&names.definers).zip(users))
            .map(|((key, definers), users)| {
                let shape = if key.contains(' ') { 1.0 } else { 0.4 };
                shape / definers.len() as f32 / users.max(1.0).sqrt()
            })
            .collect();
        let places =
            found.iter().map(|file| (file.path.as_str(), file.places.as_slice())).collect();
        Self { names, context, places, specificity }
    }

    fn names_in(&self, row: usize, span: Span) -> impl Iterator<Item = usize> {
        let places = self.places.get(self.context.corpus.files[row].path.as_str());
        term_counts(places_in(places.unwrap_or(&&[][..]), span)).into_iter().map(|(name, _)| name)
    }

    /// Adds columns to the shortlist's table and to each file's table of units.
    pub(crate) fn add(
        &self,
        table: &mut Table,
        units: &mut [Table],
        files: &[Parsed],
        shares: &[f32],
    ) {
        let named = files.iter().zip(shares).flat_map(|(file, share)| {
            file.definitions.iter().filter_map(move |definition| {
                let own_name = definition.name.rsplit('.').next()?;
                let heat = self.context.stress(own_name, Term::weight) * share.sqrt();
                // Of a class, only the head: it names the base classes.
                let head = Span {
                    end: definition.span.end.min(definition.span.start + 2),
                    ..definition.span
                };
                (heat > 0.0).then_some((
                    file.row,
                    if definition.kind == "class" { head } else { definition.span },
                    heat,
                ))
            })
        });
        self.add_column("used.by_named", &named.collect::<Vec<_>>(), table, units, files);
        self.add_column("used.by_matches", &self.passages(files, shares), table, units, files);
    }

    /// The stretches of these files that best match the issue, each with a heat of up to 1.
    fn passages(&self, files: &[Parsed], shares: &[f32]) -> Vec<(usize, Span, f32)> {
        let Context { vocabulary, corpus, .. } = self.context;
        let worth: Vec<_> = vocabulary
            .terms
            .iter()
            .zip(&corpus.rarity)
            .map(|(term, rarity)| term.weight() * rarity)
            .collect();
        let (mut spans, mut scores) = (Vec::new(), Vec::new());
        for (Parsed { row, places, .. }, share) in files.iter().zip(shares) {
            let factor = share.powf(0.15);
            for piece in places.chunk_by(|a, b| a.line / PASSAGE_LINES == b.line / PASSAGE_LINES) {
                let start = piece[0].line / PASSAGE_LINES * PASSAGE_LINES;
                spans.push((*row, Span { start, end: start + PASSAGE_LINES }));
                scores.push(
                    factor * term_counts(piece).iter().map(|&(term, _)| worth[term]).sum::<f32>(),
                );
            }
        }
        let best = best_rows(&scores, PASSAGES, |at| scores[at] > 0.0);
        best.iter()
            .map(|&at| (spans[at].0, spans[at].1, (scores[at] / scores[best[0]]).powi(3)))
            .collect()
    }

    fn add_column(
        &self,
        name: &str,
        passages: &[(usize, Span, f32)],
        table: &mut Table,
        units: &mut [Table],
        files: &[Parsed],
    ) {
        let mut file_scores = vec![0.0; files.len()];
        let mut uses = FxHashMap::<usize, Vec<_>>::default();
        for &(row, span, heat) in passages {
            for name in self.names_in(row, span) {
                let vote = heat * self.specificity[name];
                uses.entry(name).or_default().push((row, span, vote));
                for &place in
                    self.names.definers[name].iter().filter(|&&place| files[place].row != row)
                {
                    file_scores[place] += vote;
                }
            }
        }
        table.add_score(name, file_scores);

        for (file, table) in files.iter().zip(units) {
            let scores = file.units.iter().map(|unit| {
                let uses = self
                    .names
                    .numbers
                    .get(&name_key(unit.own_name()))
                    .and_then(|name| uses.get(name));
                let elsewhere = uses.into_iter().flatten().filter(|(row, span, _)| {
                    *row != file.row || !(span.start..=span.end).contains(&unit.span.start)
                });
                elsewhere.map(|(_, _, vote)| vote).sum()
            });
            table.add_score(name, scores.collect());
        }
    }
}
