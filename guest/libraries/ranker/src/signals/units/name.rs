//! How the issue names each definition: by its words, in full, or in a stack trace.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Entry;
use crate::context::{Context, Reading, worth_of};
use crate::corpus::module_path;
use crate::issue::Field;
use crate::math::most;
use crate::parsed::{Parsed, Unit};
use crate::signals::named::Pointer;
use crate::table::Table;
use crate::vocabulary::Term;

pub(super) fn add(table: &mut Table, context: &Context, files: &[Parsed], entries: &[Entry]) {
    let Context { issue, vocabulary, corpus, .. } = context;
    let mut add = |name, score: &dyn Fn(&Entry) -> f32| {
        table.add_score(name, entries.iter().map(score).collect());
    };
    let own = |it: &Entry| it.own.stress(Term::weight);
    add("name.own", &own);
    add("name.own_title", &|it| it.own.stress(Term::in_title));
    add("name.own_prose", &|it| it.own.stress(|term| term.stress(Field::Prose)));
    add("name.owner", &|it| it.owner.stress(Term::weight));
    add("name.both", &|it| (own(it) * it.owner.stress(Term::weight)).sqrt());
    add("name.top_level", &|it| own(it) * f32::from(it.owner.words == 0));
    add("name.exact", &|it| it.own.exact);
    // A method that many classes of the file have says little by its name alone.
    let mut counts = FxHashMap::<_, f32>::default();
    for it in entries.iter().filter(|it| own(it) > 0.0) {
        *counts.entry((it.place, it.unit.own_name())).or_default() += 1.0;
    }
    let namesakes = |it: &Entry| counts[&(it.place, it.unit.own_name())];
    add("name.alone", &|it| if own(it) > 0.0 { own(it) / namesakes(it) } else { 0.0 });

    let (words, title) = (context.word_worths(Term::weight), context.word_worths(Term::in_title));
    let mean =
        |name: &Reading, worths| worth_of(&name.terms, worths) / (name.words.max(1) as f32).sqrt();
    add("name.words", &|it| mean(&it.own, &words));
    add("name.words_title", &|it| mean(&it.own, &title));
    add("name.owner_words", &|it| mean(&it.owner, &words));
    add("name.qualified_title", &|Entry { own, owner, .. }| {
        let sum = worth_of(&own.terms, &title) + worth_of(&owner.terms, &title);
        sum / ((own.words + owner.words).max(1) as f32).sqrt()
    });

    // Path, class and function name one place together, so a word counts once among them.
    let in_path =
        |file: &Parsed| vocabulary.forms.parts_in(module_path(&corpus.files[file.row].path));
    let in_paths: Vec<_> = files.iter().map(in_path).collect();
    let beyond = |Entry { own, owner, .. }: &Entry, known: &[usize]| -> f32 {
        let terms = || own.terms.iter().chain(&owner.terms);
        let is_new = |&(at, term): &(usize, &usize)| {
            !known.contains(term) && !terms().take(at).any(|earlier| earlier == term)
        };
        terms().enumerate().filter(is_new).map(|(_, &term)| corpus.focus[term]).sum()
    };
    add("name.focus", &|it| beyond(it, &[]));
    add("name.beyond_path", &|it| beyond(it, &in_paths[it.place]));
    add("name.with_path", &|it| {
        beyond(it, &in_paths[it.place]) + worth_of(&in_paths[it.place], &corpus.focus)
    });
    let covered = |it: &Entry| it.own.terms.len() as f32 / it.own.words.max(1) as f32;
    table.add("name.covered", entries.iter().map(covered));

    let chains = issue.mentions.chains.iter().flat_map(|(chain, _)| chain.windows(2));
    let pairs: FxHashSet<_> = chains.map(|pair| (pair[0].as_str(), pair[1].as_str())).collect();
    let is_qualified =
        |it: &Entry| own(it) > 0.0 && pairs.contains(&(it.unit.owner(), it.unit.own_name()));
    table.add_flag("name.qualified", entries.iter().map(is_qualified));
}

pub(super) fn add_frames(table: &mut Table, context: &Context, entries: &[Entry]) {
    let best = |value: &dyn Fn(&Unit, &Pointer) -> Option<f32>| -> Vec<f32> {
        let mut scores = Vec::with_capacity(entries.len());
        for units in entries.chunk_by(|a, b| a.place == b.place) {
            let is_own = |pointer: &&Pointer| pointer.row == units[0].file.row;
            let pointers: Vec<_> = context.pointers.iter().filter(is_own).collect();
            scores.extend(units.iter().map(|Entry { unit, .. }| {
                most(pointers.iter().filter_map(|it| Some(it.fit * value(unit, it)?)))
            }));
        }
        scores
    };
    let depth = |unit: &Unit, pointer: &Pointer| pointer.depth.filter(|_| pointer.is_in(unit));
    table.add("frame.any", best(&|unit, pointer| depth(unit, pointer).map(|_| 1.0)));
    table.add_score(
        "frame.depth",
        best(&|unit, pointer| Some(1.0 / (1.0 + depth(unit, pointer)? as f32))),
    );
    table.add("frame.line", best(&|unit, pointer| unit.holds(pointer.line?).then_some(1.0)));
}
