//! How well each file's path matches the words.

use codegrep_guest::paths;
use codegrep_guest::words;
use rustc_hash::FxHashMap;

use crate::bm25::rarity;
use crate::corpus::{Corpus, module_name, module_path};
use crate::table::Table;
use crate::vocabulary::{Kind, Measure, Term, Vocabulary, name_key};

pub(crate) fn add(table: &mut Table, corpus: &Corpus, vocabulary: &Vocabulary) {
    let terms_in = |text| vocabulary.forms.terms_in(text);
    let in_name: Vec<_> = corpus.paths().map(|path| terms_in(module_name(path))).collect();
    let in_path: Vec<_> = corpus.paths().map(|path| terms_in(module_path(path))).collect();

    let scores = |matched: &[Vec<usize>], weight: Measure| {
        let mut holders = vec![0.0; vocabulary.terms.len()];
        let mut total = 0.0;
        for (row, stands_for) in corpus.sought_rows() {
            total += stands_for;
            matched[row].iter().for_each(|&term| holders[term] += stands_for);
        }
        let worth = |&term: &usize| weight(&vocabulary.terms[term]) * rarity(holders[term], total);
        matched.iter().map(|terms| terms.iter().map(worth).sum()).collect()
    };
    table.add_score("path.name", scores(&in_name, Term::weight));
    table.add_score("path.name_title", scores(&in_name, Term::in_title));
    table.add_score("path.whole", scores(&in_path, Term::weight));
    table.add_score("path.whole_title", scores(&in_path, Term::in_title));

    let mut of_parts = FxHashMap::default();
    let mut parts_in =
        |text| of_parts.entry(text).or_insert_with(|| vocabulary.forms.parts_in(text)).clone();
    let in_name_parts: Vec<_> = corpus.paths().map(|path| parts_in(module_name(path))).collect();
    let in_folder_parts: Vec<_> =
        corpus.paths().map(|path| parts_in(paths::folder(path))).collect();
    table.add_score("path.name_parts", scores(&in_name_parts, Term::weight));
    table.add_score("path.name_parts_title", scores(&in_name_parts, Term::in_title));
    table.add_score("path.folder_parts", scores(&in_folder_parts, Term::weight));
    let focus =
        |matched: &[Vec<usize>]| matched.iter().map(|terms| corpus.focus_of(terms)).collect();
    table.add_score("path.name_focus", focus(&in_name_parts));
    table.add_score("path.folder_focus", focus(&in_folder_parts));

    let coverage = |text: &str, terms: &[usize]| match terms.len() {
        0 => 0.0,
        found => found as f32 / words::split(text).count().max(1) as f32,
    };
    table.add(
        "path.name_covered",
        corpus.paths().zip(&in_name).map(|(path, terms)| coverage(module_name(path), terms)),
    );
    table.add(
        "path.whole_covered",
        corpus.paths().zip(&in_path).map(|(path, terms)| coverage(module_path(path), terms)),
    );
    let as_name = corpus.paths().zip(&in_name).map(|(path, terms)| {
        let key = (!terms.is_empty()).then(|| name_key(module_name(path)))?;
        vocabulary.find(Kind::Name, &key).or(vocabulary.find(Kind::Pair, &key)).map(Term::weight)
    });
    table.add("path.is_name", as_name.map(|weight| weight.unwrap_or(0.0).ln_1p()));
}
