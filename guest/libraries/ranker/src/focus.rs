//! Which of the issue's words tell where to look.

use codegrep_guest::terms::FileTerms;

use crate::bm25::rarity;
use crate::issue::Field;
use crate::vocabulary::{Kind, Vocabulary};

/// For each term, a product of what is known of it; 0 unless it is a single word. The powers were
/// fitted together with the ranking, and rounded.
///
/// `documents` are the files that are neither code nor tests. A word that is common there is plain
/// language, however rare it is in the code.
pub(crate) fn of_terms<'a>(
    vocabulary: &Vocabulary,
    in_code: &[f32],
    documents: impl Iterator<Item = (&'a FileTerms, f32)>,
) -> Vec<f32> {
    let (mut holders, mut total) = (vec![0.0; in_code.len()], 1.0);
    for (document, stands_for) in documents {
        total += stands_for;
        document.hits.iter().for_each(|hit| holders[hit.term as usize] += stands_for);
    }
    let mut words_so_far = 0.0_f32;
    let terms = vocabulary.terms.iter().zip(in_code).zip(holders);
    let focus = terms.map(|((term, in_code), holders)| {
        if term.kind != Kind::Word {
            return 0.0;
        }
        words_so_far += 1.0;
        let in_documents = (rarity(holders, total) + 0.1) / (rarity(0.0, total) + 0.1);
        let factors = [
            (term.weight(), 0.65),
            (*in_code, 0.8),
            (in_documents, 0.4),
            (words_so_far, -0.1),
            (1.0 + term.stress(Field::Message), -0.25),
            (1.0 + f32::from(term.in_name), 0.5),
        ];
        2.0 * factors.iter().map(|(factor, power)| factor.powf(*power)).product::<f32>()
    });
    focus.collect()
}

#[cfg(test)]
mod tests {
    use codegrep_guest::terms::Hit;

    use super::*;
    use crate::issue::Issue;

    #[test]
    fn a_word_of_the_documents_counts_for_less_than_a_later_one_that_is_not() {
        let vocabulary = Vocabulary::of(&Issue::parse("quietly backoff"));
        let number = |word| vocabulary.number(Kind::Word, codegrep_guest::words::stem(word));
        let (plain, technical) = (number("quietly").unwrap(), number("backoff").unwrap());
        let hits = vec![Hit { term: plain as u32, count: 1 }];
        let guide = FileTerms { path: "guide.md".into(), words: 9, hits, places: Vec::new() };
        let in_code = vec![1.0; vocabulary.terms.len()];
        let focus = |documents| {
            of_terms(&vocabulary, &in_code, [(&guide, 1.0); 5].into_iter().take(documents))
        };
        assert!(focus(0)[plain] > focus(0)[technical]);
        assert!(focus(5)[plain] < focus(5)[technical]);
    }
}
