//! The evidence for each definition of the shortlisted files.

use codegrep_guest::words;

use super::named::Pointer;
use crate::bm25::{rarity, saturated};
use crate::corpus::{Corpus, module_path};
use crate::forms::distinct;
use crate::issue::{Field, Issue};
use crate::parsed::{Parsed, Unit, places_in, term_counts};
use crate::table::Table;
use crate::vocabulary::{BRANCH_TERM, Kind, Measure, Term, Vocabulary, name_key};

const TYPICAL_LINES: f32 = 25.0;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) issue: &'a Issue,
    pub(crate) vocabulary: &'a Vocabulary,
    pub(crate) corpus: &'a Corpus,
    pub(crate) pointers: &'a [Pointer<'a>],
}

impl Context<'_> {
    /// How much the issue stresses this identifier, by some measure.
    pub(crate) fn stress(&self, identifier: &str, weight: Measure) -> f32 {
        if identifier.is_empty() {
            return 0.0;
        }
        let key = name_key(identifier);
        let term = self.vocabulary.find(Kind::Definition, &key).map(weight);
        term.or_else(|| Some(0.5 * weight(self.vocabulary.find(Kind::Pair, &key)?))).unwrap_or(0.0)
    }

    /// The stress of an identifier written in just this way, shared among the files that define it.
    pub(crate) fn exact_stress(&self, identifier: &str) -> f32 {
        let written = self.vocabulary.has_written(identifier);
        let term = written
            .then(|| self.vocabulary.number(Kind::Definition, &name_key(identifier)))
            .flatten();
        term.map_or(0.0, |term| {
            self.vocabulary.terms[term].weight() / self.corpus.holders[term].max(1.0).sqrt()
        })
    }

    /// A term's weight times its rarity, if it is a single word.
    pub(crate) fn word_worth(&self, number: usize, weight: Measure) -> f32 {
        let term = &self.vocabulary.terms[number];
        f32::from(term.kind == Kind::Word) * weight(term) * self.corpus.rarity[number]
    }

    /// One row for each of the file's units.
    pub(crate) fn unit_table(&self, file: &Parsed) -> Table {
        let mut table = Table::new(vec![true; file.units.len()]);
        let counts: Vec<_> =
            file.units.iter().map(|unit| term_counts(places_in(&file.places, unit.span))).collect();
        self.add_bodies(&mut table, file, &counts);
        self.add_names(&mut table, file);
        self.add_pointers(&mut table, file);
        self.add_focus(&mut table, file, &counts);
        let units = || file.units.iter();
        table.add("unit.size", units().map(|unit| unit.lines().ln() / 5.0));
        let branches = |unit: &Unit| {
            places_in(&file.places, unit.span)
                .iter()
                .filter(|place| place.term == BRANCH_TERM)
                .count()
        };
        table.add("unit.branches", units().map(|unit| (branches(unit) as f32).ln_1p() / 3.0));
        table.add_flag("unit.function", units().map(|unit| unit.is_function));
        table.add_flag("unit.member", units().map(|unit| !unit.owner().is_empty()));
        table.add_flag(
            "unit.private",
            units().map(|unit| unit.own_name().starts_with('_') && !unit.own_name().ends_with('_')),
        );
        table.add_flag(
            "unit.constructor",
            units().map(|unit| {
                matches!(
                    unit.own_name(),
                    "__init__" | "__new__" | "new" | "constructor" | "initialize"
                )
            }),
        );
        table.add_flag(
            "unit.test",
            units().map(|unit| unit.name.split('.').any(|part| part.starts_with("test"))),
        );
        table
    }

    /// `counts` has the terms of each unit.
    fn add_bodies(&self, table: &mut Table, file: &Parsed, counts: &[Vec<(usize, f32)>]) {
        let terms = &self.vocabulary.terms;
        let mut holders = vec![0.0; terms.len()];
        counts.iter().flatten().for_each(|&(term, _)| holders[term] += 1.0);
        let total = file.units.len() as f32;
        // Within a file, a term tells units apart only if it is rare there.
        let local = |term: usize| rarity(holders[term], total) * self.corpus.rarity[term].sqrt();
        let global = |term: usize| self.corpus.rarity[term];

        let columns: [(_, _, Measure, &dyn Fn(usize) -> f32); 11] = [
            ("body.words", Kind::Word, Term::weight, &global),
            ("body.title", Kind::Word, Term::in_title, &global),
            ("body.names", Kind::Name, Term::weight, &global),
            ("body.pairs", Kind::Pair, Term::weight, &global),
            ("body.words_local", Kind::Word, Term::weight, &local),
            ("body.title_local", Kind::Word, Term::in_title, &local),
            ("body.names_local", Kind::Name, Term::weight, &local),
            ("body.pairs_local", Kind::Pair, Term::weight, &local),
            ("body.message", Kind::Phrase, |term| term.stress(Field::Message), &local),
            (
                "body.quoted",
                Kind::Phrase,
                |term| term.stress(Field::Code) + term.stress(Field::Prose),
                &local,
            ),
            ("body.traced", Kind::Phrase, |term| term.stress(Field::Trace), &local),
        ];
        for (name, kind, weight, rareness) in columns {
            let worth: Vec<_> = (terms.iter().enumerate())
                .map(|(at, term)| {
                    if term.kind == kind && holders[at] > 0.0 {
                        weight(term) * rareness(at)
                    } else {
                        0.0
                    }
                })
                .collect();
            let scores = file.units.iter().zip(counts).map(|(unit, counts)| {
                let length = unit.lines() / TYPICAL_LINES;
                counts
                    .iter()
                    .map(|&(term, count)| worth[term] * saturated(count, length, 0.4))
                    .sum()
            });
            table.add_score(name, scores.collect());
        }
    }

    fn add_names(&self, table: &mut Table, file: &Parsed) {
        let units = || file.units.iter();
        let own: Vec<_> = units().map(|unit| self.stress(unit.own_name(), Term::weight)).collect();
        let owner: Vec<_> = units().map(|unit| self.stress(unit.owner(), Term::weight)).collect();
        table.add_score(
            "name.both",
            own.iter().zip(&owner).map(|(own, owner)| (own * owner).sqrt()).collect(),
        );
        let in_title = units().zip(&own).map(|(unit, &own)| {
            if own > 0.0 { self.stress(unit.own_name(), Term::in_title) } else { 0.0 }
        });
        table.add_score("name.own_title", in_title.collect());
        let top_level =
            units().zip(&own).map(|(unit, own)| own * f32::from(unit.owner().is_empty()));
        table.add_score("name.top_level", top_level.collect());
        let exact = units()
            .zip(&own)
            .map(|(unit, &own)| if own > 0.0 { self.exact_stress(unit.own_name()) } else { 0.0 });
        table.add_score("name.exact", exact.collect());
        // A method that many classes of the file have says little by its name alone.
        let namesakes = |unit: &Unit| {
            units().filter(|other| other.own_name() == unit.own_name()).count() as f32
        };
        let alone = units()
            .zip(&own)
            .map(|(unit, &own)| if own > 0.0 { own / namesakes(unit) } else { 0.0 });
        table.add_score("name.alone", alone.collect());
        table.add_score("name.own", own);
        table.add_score("name.owner", owner);

        let word_score = |name: &str, weight: Measure| {
            let matched = self.vocabulary.forms.read(name).0.into_iter();
            let sum: f32 = matched
                .map(|term| weight(&self.vocabulary.terms[term]) * self.corpus.rarity[term])
                .sum();
            sum / (words::split(name).count().max(1) as f32).sqrt()
        };
        table.add_score(
            "name.words",
            units().map(|unit| word_score(unit.own_name(), Term::weight)).collect(),
        );
        table.add_score(
            "name.words_title",
            units().map(|unit| word_score(unit.own_name(), Term::in_title)).collect(),
        );
        table.add_score(
            "name.owner_words",
            units().map(|unit| word_score(unit.owner(), Term::weight)).collect(),
        );
        table.add_score(
            "name.qualified_title",
            units().map(|unit| word_score(&unit.name, Term::in_title)).collect(),
        );

        let chains = || self.issue.mentions.chains.iter().flat_map(|(chain, _)| chain.windows(2));
        let qualified = |unit: &Unit| {
            chains().any(|pair| pair[1] == unit.own_name() && pair[0] == unit.owner())
        };
        table.add_flag("name.qualified", units().map(qualified));
    }

    fn add_focus(&self, table: &mut Table, file: &Parsed, counts: &[Vec<(usize, f32)>]) {
        let Self { vocabulary, corpus, .. } = self;
        let bodies = file.units.iter().zip(counts).map(|(unit, counts)| {
            let length = unit.lines() / TYPICAL_LINES;
            counts
                .iter()
                .map(|&(term, count)| corpus.focus[term] * saturated(count, length, 0.4))
                .sum()
        });
        table.add_score("body.focus", bodies.collect());
        let mut add = |name, score: &dyn Fn(&Unit) -> f32| {
            table.add_score(name, file.units.iter().map(score).collect());
        };
        add("name.focus", &|unit| corpus.focus_of(&vocabulary.forms.terms_in(&unit.name)));
        // Path, class and function name one place together, so a word counts once among them.
        let in_path = vocabulary.forms.parts_in(module_path(&corpus.files[file.row].path));
        add("name.with_path", &|unit| {
            corpus.focus_of(&distinct(
                [vocabulary.forms.terms_in(&unit.name), in_path.clone()].concat(),
            ))
        });
        add("signature.words", &|unit| {
            let terms = term_counts(file.signature(unit)).into_iter();
            terms.map(|(term, _)| self.word_worth(term, Term::weight)).sum()
        });
    }

    fn add_pointers(&self, table: &mut Table, file: &Parsed) {
        let pointers: Vec<_> =
            self.pointers.iter().filter(|pointer| pointer.row == file.row).collect();
        let best = |value: &dyn Fn(&Unit, &Pointer) -> Option<f32>| -> Vec<f32> {
            let best = |unit| {
                pointers
                    .iter()
                    .filter_map(|pointer| Some(pointer.fit * value(unit, pointer)?))
                    .fold(0.0, f32::max)
            };
            file.units.iter().map(best).collect()
        };
        let depth = |unit: &Unit, pointer: &Pointer| pointer.depth.filter(|_| pointer.is_in(unit));
        table.add("frame.any", best(&|unit, pointer| depth(unit, pointer).map(|_| 1.0)));
        table.add_score(
            "frame.depth",
            best(&|unit, pointer| Some(1.0 / (1.0 + depth(unit, pointer)? as f32))),
        );
        table.add("frame.line", best(&|unit, pointer| unit.holds(pointer.line?).then_some(1.0)));
    }
}
