//! Which of the issue's words tell where to look.

use codegrep_guest::terms::FileTerms;

use crate::bm25::rarity;
use crate::issue::Field;
use crate::math::ln_1p;
use crate::model::Model;
use crate::table::Table;
use crate::vocabulary::{Kind, Term, Vocabulary};

/// For each term, the product of its `factors`, each to its fitted power; 0 unless it is a word.
pub(crate) fn of_terms(vocabulary: &Vocabulary, factors: &Table, powers: &Model) -> Vec<f32> {
    let logs = powers.score(factors).into_iter().zip(&vocabulary.terms);
    logs.map(|(log, term)| if term.kind == Kind::Word { log.exp() } else { 0.0 }).collect()
}

/// The logarithms of what is known of each term.
///
/// `documents` are the files that are neither code nor tests. A word that is common there is plain
/// language, however rare it is in the code.
pub(crate) fn factors<'a>(
    vocabulary: &Vocabulary,
    in_code: &[f32],
    documents: impl Iterator<Item = (&'a FileTerms, f32)>,
) -> Table {
    let (mut holders, mut total) = (vec![0.0; in_code.len()], 1.0);
    for (document, stands_for) in documents {
        total += stands_for;
        document.hits.iter().for_each(|hit| holders[hit.term as usize] += stands_for);
    }
    let in_documents = |holders| (rarity(holders, total) + 0.1) / (rarity(0.0, total) + 0.1);
    let mut words_so_far = 0.0_f32;
    let order = |term: &Term| {
        words_so_far += f32::from(term.kind == Kind::Word);
        words_so_far.max(1.0).ln()
    };

    let (mut table, terms) = (Table::of_groups([in_code.len()]), || vocabulary.terms.iter());
    table.add("weight", terms().map(|term| term.weight().max(1e-3).ln()));
    table.add("in_code", in_code.iter().map(|rarity| rarity.max(1e-6).ln()));
    table.add("in_documents", holders.into_iter().map(|holders| in_documents(holders).ln()));
    table.add("order", terms().map(order));
    table.add("message", terms().map(|term| ln_1p(term.stress(Field::Message))));
    table.add("in_name", terms().map(|term| ln_1p(f32::from(term.in_name))));
    table
}

#[cfg(test)]
mod tests {
    use codegrep_guest::terms::Hit;

    use super::*;
    use crate::BUILT_IN_WEIGHTS;
    use crate::issue::Issue;
    use crate::weights::Weights;

    #[test]
    fn a_word_of_the_documents_counts_for_less_than_a_later_one_that_is_not() {
        let issue = Issue::parse("quietly backoff");
        let vocabulary = Vocabulary::of(&issue);
        let powers = Weights::read(BUILT_IN_WEIGHTS, &issue, None).unwrap().focus;
        let number = |word| vocabulary.number(Kind::Word, codegrep_guest::words::stem(word));
        let (plain, technical) = (number("quietly").unwrap(), number("backoff").unwrap());
        let hits = vec![Hit { term: plain as u32, count: 1 }];
        let guide = FileTerms { path: "guide.md".into(), words: 9, hits, places: Vec::new() };
        let in_code = vec![1.0; vocabulary.terms.len()];
        let focus = |documents| {
            let documents = [(&guide, 1.0); 5].into_iter().take(documents);
            of_terms(&vocabulary, &factors(&vocabulary, &in_code, documents), &powers)
        };
        assert!(focus(0)[plain] > focus(0)[technical]);
        assert!(focus(5)[plain] < focus(5)[technical]);
    }
}
