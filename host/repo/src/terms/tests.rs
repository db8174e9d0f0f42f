use std::collections::BTreeMap;

use codegrep_core::call::Term;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::cache::key::Key;
use crate::cache::segment::{Facts, Item, Piece};

struct PlainWord {
    text: String,
    line: u32,
    first: bool,
    last: bool,
}

/// The interface's rules, one character at a time.
fn plain_words(text: &str) -> Vec<PlainWord> {
    let text = fold(text);
    let is_lower = |c: char| c.is_ascii_lowercase() || !c.is_ascii();
    let is_identifier = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
    let mut words = Vec::new();
    for (line, content) in (1..).zip(text.split('\n')) {
        for identifier in content.split(|c| !is_identifier(c)) {
            let chars: Vec<_> = identifier.chars().collect();
            let mut marked = String::new();
            for (at, &c) in chars.iter().enumerate() {
                let before = at.checked_sub(1).map_or('_', |at| chars[at]);
                let ends_run =
                    before.is_ascii_uppercase() && chars.get(at + 1).is_some_and(|&c| is_lower(c));
                if c.is_ascii_uppercase()
                    && (is_lower(before) || before.is_ascii_digit() || ends_run)
                {
                    marked.push('_');
                }
                marked.push(c.to_ascii_lowercase());
            }
            let parts: Vec<_> = marked.split('_').filter(|part| !part.is_empty()).collect();
            for (at, &part) in parts.iter().enumerate() {
                let (first, last) = (at == 0, at + 1 == parts.len());
                words.push(PlainWord { text: part.to_owned(), line, first, last });
            }
        }
    }
    words
}

fn plain_count(terms: &[Term], text: &str) -> FileTerms {
    let words = plain_words(text);
    let mut places = Vec::new();
    let mut hits = BTreeMap::new();
    for (number, term) in (0..).zip(terms) {
        let spellings: Vec<_> = term.spellings.iter().map(|text| plain_words(text)).collect();
        for at in 0..words.len() {
            let occurs = |spelling: &Vec<PlainWord>| match words.get(at..at + spelling.len()) {
                None | Some([]) => false,
                Some(run) => {
                    run.iter().zip(spelling).all(|(a, b)| a.text == b.text)
                        && (!term.whole || (run[0].first && run[run.len() - 1].last))
                }
            };
            if spellings.iter().any(occurs) {
                places.push((number, words[at].line));
                *hits.entry(number).or_default() += 1;
            }
        }
    }
    places.sort_by_key(|&(term, line)| (line, term));
    let (words, hits) = (crate::count(words.len()), hits.into_iter().collect());
    FileTerms { path: String::new(), words, hits, places }
}

fn fast_count(terms: &[Term], texts: &[&str]) -> Vec<FileTerms> {
    let cancel = Cancel::default();
    let lexicon = Lexicon::new(terms, &cancel).unwrap();
    let mut counter = Counter::new(&lexicon, terms.len(), &cancel);
    texts.iter().map(|text| counter.count("", fold(text).as_bytes(), usize::MAX)).collect()
}

fn term(spellings: &[&str], whole: bool) -> Term {
    Term { spellings: spellings.iter().map(|&text| text.to_owned()).collect(), whole }
}

#[test]
fn a_spelling_matches_every_style_of_name() {
    let terms = [term(&["parse_http_url"], true), term(&["http"], false), term(&["http"], true)];
    let text = "parseHTTPUrl\n__parse_http_url__\nparse http-url\nreParseHttpUrl";
    let found = &fast_count(&terms, &[text])[0];
    assert_eq!(found.words, 13);
    assert_eq!(found.hits, [(0, 3), (1, 4), (2, 1)]);
}

#[test]
fn two_spellings_at_one_place_count_once() {
    let terms = [term(&["read", "read file", "READ", "", "--"], false)];
    assert_eq!(fast_count(&terms, &["readFile"])[0].hits, [(0, 1)]);
}

#[test]
fn letters_outside_ascii_lose_their_case() {
    assert_eq!(fast_count(&[term(&["été"], false)], &["été Été éTé"])[0].hits, [(0, 2)]);
}

const PIECE: &str = "a|b|A|B|Ab|AB|1|é|É|_|_| | |\n|\\.|abababababababab|a{70}| {70}";

fn pieces(count: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    prop::collection::vec(PIECE, count).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_counter_agrees_with_a_plain_reading(
        terms in prop::collection::vec((prop::collection::vec(pieces(0..6), 0..4), any::<bool>()), 0..8),
        text in pieces(0..60),
        copies in 1..40usize,
    ) {
        let terms: Vec<_> =
            terms.into_iter().map(|(spellings, whole)| Term { spellings, whole }).collect();
        // Copies move the text across the edges of blocks.
        let long = text.repeat(copies);
        let expected = [plain_count(&terms, &long), plain_count(&terms, &text)];
        prop_assert_eq!(fast_count(&terms, &[&long, &text]), expected);
    }

    #[test]
    fn counts_from_the_cache_agree_with_a_plain_reading(
        (spellings, whole) in (prop::collection::vec(prop_oneof![pieces(0..6), "([ab][ _]){1,7}"], 0..4), any::<bool>()),
        texts in prop::collection::vec(prop_oneof![pieces(0..60), "([ab][ _]){0,200}"], 1..5),
    ) {
        let term = Term { spellings, whole };
        let Some(plan) = posted::Plan::of(&term) else {
            prop_assert!(whole && term.spellings.len() > 1);
            return Ok(());
        };
        let (folder, mut piece) = (tempfile::tempdir().unwrap(), Piece::default());
        let mut expected = Vec::new();
        for text in &texts {
            let plain = plain_count(std::slice::from_ref(&term), text);
            prop_assert_eq!(post_words(text, &mut piece), plain.words);
            piece.end_item(Item { key: Key::of(&[]), bytes: 0, facts: Facts::Binary });
            expected.push(plain.hits.first().map_or(0, |&(_, count)| count));
        }
        let (segment, mut counts) = (piece.write(folder.path()).unwrap().unwrap(), vec![0; texts.len()]);
        let add = |item: u32, more| counts[item as usize] += more;
        plan.count(&segment, &mut Vec::new(), &Cancel::default(), add).unwrap();
        prop_assert_eq!(counts, expected);
    }

    #[test]
    fn a_policy_splits_words_as_the_host_does(text in pieces(0..60)) {
        let text = fold(&text);
        let mut host_s = Vec::new();
        words::each_word(text.as_bytes(), |word| {
            host_s.push(&text[word]);
            std::ops::ControlFlow::Continue(())
        });
        prop_assert_eq!(codegrep_conventions::words::split(&text).collect::<Vec<_>>(), host_s);
    }

    #[test]
    fn phrases_are_found_across_batches(phrase in "([ab] ){1,6}", text in "([abc] ){1500}") {
        let terms = [term(&[&phrase], false), term(&["a", "b"], false)];
        prop_assert_eq!(fast_count(&terms, &[&text]), [plain_count(&terms, &text)]);
    }
}
