//! A second round of searching: follows calls and base classes, from the definitions that the issue
//! names and the passages that match it, to the shortlisted definitions that they use.

use codegrep_guest::terms::{Count, FileTerms, Place};
use codegrep_guest::{Span, words};
use rustc_hash::FxHashMap;

use super::relations::Relation;
use super::units::Entry;
use crate::context::Context;
use crate::corpus::module_name;
use crate::math::ln_1p;
use crate::parsed::{Parsed, Tally, own_name, places_in};
use crate::table::{Table, best_rows};
use crate::vocabulary::{Term, name_key};

const MAX_NAMES: usize = 4000;
const PASSAGE_LINES: u32 = 20;
const PASSAGES: usize = 12;

/// The names that the shortlisted files define.
#[derive(Default)]
pub(crate) struct Names {
    keys: Vec<String>,
    numbers: FxHashMap<String, usize>,
    /// For each name, the places in the shortlist of the files that define it.
    definers: Vec<Vec<usize>>,
    /// The name of each entry, and of each file's module.
    of_entries: Vec<Option<usize>>,
    of_modules: Vec<Option<usize>>,
}

impl Names {
    pub(super) fn of(context: &Context, files: &[Parsed], entries: &[Entry]) -> Self {
        let mut names = Self::default();
        for (place, file) in files.iter().enumerate() {
            let module = names.add(module_name(&context.corpus.files[file.row].path), place);
            names.of_modules.push(module);
            for class in file.definitions.iter().filter(|definition| definition.kind == "class") {
                names.add(own_name(&class.name), place);
            }
        }
        for Entry { place, unit, .. } in entries {
            let is_used_by_name = unit.is_function || unit.owner().is_empty();
            let name = is_used_by_name.then(|| names.add(unit.own_name(), *place));
            names.of_entries.push(name.flatten());
        }
        names
    }

    fn add(&mut self, name: &str, place: usize) -> Option<usize> {
        let key = name_key(name);
        let is_fit = |key: &str| (4..100).contains(&key.len()) && !words::is_filler(key);
        let number = match self.numbers.get(&key) {
            Some(&number) => number,
            None if self.keys.len() < MAX_NAMES && is_fit(&key) => {
                self.numbers.insert(key.clone(), self.keys.len());
                self.keys.push(key);
                self.definers.push(Vec::new());
                self.keys.len() - 1
            }
            None => return None,
        };
        if !self.definers[number].contains(&place) {
            self.definers[number].push(place);
        }
        Some(number)
    }

    pub(crate) fn add_to(&self, count: &Count) {
        for key in &self.keys {
            count.add_term(std::slice::from_ref(key), true);
        }
    }
}

/// A stretch of the file at some place of the shortlist, and how much it has to do with the issue.
type Passage = (usize, Span, f32);

/// Where the [`Names`] occur in the shortlisted files.
pub(super) struct Uses<'a> {
    names: &'a Names,
    files: &'a [Parsed],
    found: Vec<Option<&'a FileTerms>>,
    /// For each name, how sure a use of it is to mean the definition: a rare, long name is surest.
    specificity: Vec<f32>,
}

impl<'a> Uses<'a> {
    pub(super) fn new(
        context: &Context,
        names: &'a Names,
        files: &'a [Parsed],
        found: &'a [FileTerms],
    ) -> Self {
        let mut users = vec![0.0_f32; names.keys.len()];
        found.iter().flat_map(|file| &file.hits).for_each(|hit| users[hit.term as usize] += 1.0);
        let specificity = (names.keys.iter().zip(&names.definers).zip(users))
            .map(|((key, definers), users)| {
                let shape = if key.contains(' ') { 1.0 } else { 0.4 };
                shape / definers.len() as f32 / users.max(1.0).sqrt()
            })
            .collect();
        let own =
            |file: &Parsed| found.iter().find(|it| it.path == context.corpus.files[file.row].path);
        Self { names, files, found: files.iter().map(own).collect(), specificity }
    }

    fn places(&self, place: usize, span: Span) -> &'a [Place] {
        self.found[place].map_or(&[], |file| places_in(&file.places, span))
    }

    /// Adds columns to the shortlist's table and to that of its units.
    pub(super) fn add(
        &self,
        context: &Context,
        [table, units]: [&mut Table; 2],
        entries: &[Entry],
        shares: &[f32],
    ) {
        let named = entries.iter().map(|it| (it.place, it.unit.span, it.own.stress(Term::weight)));
        let classes = self.files.iter().enumerate().flat_map(|(place, file)| {
            file.definitions.iter().filter(|it| it.kind == "class").map(move |class| {
                let name = context.read(own_name(&class.name));
                // Of a class, only the head: it names the base classes.
                let head = Span { end: class.span.end.min(class.span.start + 2), ..class.span };
                (place, head, name.stress(Term::weight))
            })
        });
        let named = named.chain(classes).filter(|&(.., heat)| heat > 0.0);
        let named = named.map(|(place, span, heat)| (place, span, heat * shares[place].sqrt()));
        for (name, passages) in [
            ("used.by_named", named.collect()),
            ("used.by_matches", self.passages(context, shares)),
        ] {
            let [of_files, of_units] = self.votes(&passages, entries);
            table.add_score(name, of_files);
            units.add_score(name, of_units);
        }
        self.add_calls(units, entries);
    }

    /// The stretches of these files that best match the issue, each with a heat of up to 1.
    fn passages(&self, context: &Context, shares: &[f32]) -> Vec<Passage> {
        let terms = context.vocabulary.terms.iter().zip(&context.corpus.rarity);
        let worths: Vec<_> = terms.map(|(term, rarity)| term.weight() * rarity).collect();
        let (mut spans, mut scores, mut tally) = (Vec::new(), Vec::new(), Tally::default());
        for (place, (Parsed { places, .. }, share)) in self.files.iter().zip(shares).enumerate() {
            let factor = share.powf(0.15);
            for piece in places.chunk_by(|a, b| a.line / PASSAGE_LINES == b.line / PASSAGE_LINES) {
                let start = piece[0].line / PASSAGE_LINES * PASSAGE_LINES;
                spans.push((place, Span { start, end: start + PASSAGE_LINES }));
                scores.push(factor * tally.worth(piece, &worths));
            }
        }
        let best = best_rows(&scores, PASSAGES, |at| scores[at] > 0.0);
        best.iter()
            .map(|&at| (spans[at].0, spans[at].1, (scores[at] / scores[best[0]]).powi(3)))
            .collect()
    }

    /// What the passages' uses come to, for each file and for each unit.
    fn votes(&self, passages: &[Passage], entries: &[Entry]) -> [Vec<f32>; 2] {
        let mut of_files = vec![0.0; self.files.len()];
        let mut uses = vec![Vec::new(); self.names.keys.len()];
        let mut tally = Tally::default();
        for &(user, span, heat) in passages {
            for &(name, _) in tally.count(self.places(user, span)) {
                let vote = heat * self.specificity[name];
                uses[name].push((user, span, vote));
                let others = self.names.definers[name].iter().filter(|&&place| place != user);
                others.for_each(|&place| of_files[place] += vote);
            }
        }
        let of_units = entries.iter().zip(&self.names.of_entries).map(|(it, name)| {
            let elsewhere = name.iter().flat_map(|&name| &uses[name]).filter(|(user, span, _)| {
                *user != it.place || !(span.start..=span.end).contains(&it.unit.span.start)
            });
            elsewhere.map(|(.., vote)| vote).sum()
        });
        [of_files, of_units.collect()]
    }

    /// Adds how much each unit uses what the issue names, and how much it is used in its own file.
    fn add_calls(&self, units: &mut Table, entries: &[Entry]) {
        let mut worths = vec![0.0; self.names.keys.len()];
        for (it, name) in entries.iter().zip(&self.names.of_entries) {
            if let Some(name) = *name {
                worths[name] = it.own.stress(Term::weight) * self.specificity[name];
            }
        }
        let mut tally = Tally::default();
        let calls = entries.iter().zip(&self.names.of_entries).map(|(it, name)| {
            let all = tally.worth(self.places(it.place, it.unit.span), &worths);
            (all - name.map_or(0.0, |own| worths[own])).max(0.0)
        });
        units.add_score("used.uses_named", calls.collect());
        let uses = entries.iter().zip(&self.names.of_entries).map(|(it, name)| {
            let hits = &self.found[it.place]?.hits;
            let at = hits.binary_search_by_key(&(*name)?, |hit| hit.term as usize).ok()?;
            Some(ln_1p(hits[at].count.saturating_sub(1) as f32) / 3.0)
        });
        units.add("unit.uses", uses.map(Option::unwrap_or_default));
    }

    /// Which file uses another's names, which imports it, and which defines the same names, as a
    /// header does, or an interface, or another version of an API.
    pub(super) fn relations(&self) -> [Relation; 5] {
        let size = self.files.len();
        let [mut uses, mut imports, mut alike] = [(); 3].map(|()| vec![0.0; size * size]);
        let mut defined = vec![0.0_f32; size];
        for definers in &self.names.definers {
            for &a in definers {
                defined[a] += 1.0;
                definers.iter().for_each(|&b| alike[a * size + b] += 1.0);
            }
        }
        for (user, file) in self.found.iter().enumerate() {
            for name in file.iter().flat_map(|it| &it.hits).map(|hit| hit.term as usize) {
                let definers = &self.names.definers[name];
                for &place in definers.iter().filter(|_| !definers.contains(&user)) {
                    uses[user * size + place] += self.specificity[name];
                    imports[user * size + place] +=
                        f32::from(self.names.of_modules[place] == Some(name));
                }
            }
        }
        [
            Relation::of("uses", size, |a, b| ln_1p(uses[a * size + b]) / 2.0),
            Relation::of("used", size, |a, b| ln_1p(uses[b * size + a]) / 2.0),
            Relation::of("imports", size, |a, b| imports[a * size + b]),
            Relation::of("imported", size, |a, b| imports[b * size + a]),
            Relation::of("alike", size, |a, b| {
                alike[a * size + b] / (defined[a] * defined[b] + 4.0).sqrt()
            }),
        ]
    }
}
