//! How well each file's path matches the words.

use codegrep_guest::paths;

use crate::bm25::rarity;
use crate::context::worth_of;
use crate::corpus::Corpus;
use crate::forms::distinct;
use crate::math::ln_1p;
use crate::table::Table;
use crate::vocabulary::{Kind, Measure, Term, Vocabulary, name_key};

pub(crate) fn add(table: &mut Table, corpus: &Corpus, vocabulary: &Vocabulary) {
    let (mut in_name, mut in_path) = (Vec::new(), Vec::new());
    let (mut name_words, mut path_words) = (Vec::new(), Vec::new());
    // Neighbours mostly share their folder.
    let mut above = ("", (Vec::new(), 0));
    for (path, name) in corpus.module_paths().zip(corpus.module_names()) {
        if above.0 != paths::folder(path) {
            above = (paths::folder(path), vocabulary.forms.read(paths::folder(path)));
        }
        let ((terms, words), (in_folder, folder_words)) = (vocabulary.forms.read(name), &above.1);
        in_path.push(distinct([&terms[..], in_folder].concat()));
        in_name.push(distinct(terms));
        name_words.push(words.max(1) as f32);
        path_words.push((words + folder_words).max(1) as f32);
    }

    let mut add = |matched: &[Vec<usize>], columns: &[(&str, Measure)]| {
        let (mut holders, mut total) = (vec![0.0; vocabulary.terms.len()], 0.0);
        for (row, stands_for) in corpus.sought_rows() {
            total += stands_for;
            matched[row].iter().for_each(|&term| holders[term] += stands_for);
        }
        for (name, weight) in columns {
            let worth = |(term, &holders)| weight(term) * rarity(holders, total);
            let worths: Vec<_> = vocabulary.terms.iter().zip(&holders).map(worth).collect();
            table.add_score(name, matched.iter().map(|terms| worth_of(terms, &worths)).collect());
        }
    };
    let (whole, title): (Measure, Measure) = (Term::weight, Term::in_title);
    add(&in_name, &[("path.name", whole), ("path.name_title", title)]);
    add(&in_path, &[("path.whole", whole), ("path.whole_title", title)]);
    add(&corpus.in_name, &[("path.name_parts", whole), ("path.name_parts_title", title)]);
    add(&corpus.in_folder, &[("path.folder_parts", whole)]);
    let focus =
        |all: &[Vec<usize>]| all.iter().map(|terms| worth_of(terms, &corpus.focus)).collect();
    table.add_score("path.name_focus", focus(&corpus.in_name));
    table.add_score("path.folder_focus", focus(&corpus.in_folder));

    let coverage = |(terms, words): (&Vec<usize>, &f32)| terms.len() as f32 / words;
    table.add("path.name_covered", in_name.iter().zip(&name_words).map(coverage));
    table.add("path.whole_covered", in_path.iter().zip(&path_words).map(coverage));
    let in_title = |&&term: &&usize| vocabulary.terms[term].in_title() > 0.0;
    let of_title = in_name.iter().map(|terms| terms.iter().filter(in_title).count() as f32);
    table.add("path.name_in_title", of_title.zip(&name_words).map(|(found, words)| found / words));
    let as_name = corpus.module_names().zip(&in_name).map(|(name, terms)| {
        let key = (!terms.is_empty()).then(|| name_key(name))?;
        vocabulary.find(Kind::Name, &key).or(vocabulary.find(Kind::Pair, &key)).map(Term::weight)
    });
    table.add("path.is_name", as_name.map(|weight| ln_1p(weight.unwrap_or(0.0))));
}
