//! Splits text as the `terms` capability does, and relates the forms of a word.
//!
//! [`fold`] text first, unless it is ASCII.

use std::sync::LazyLock;

pub use crate::scripts::{fold, is_unspaced};

/// The runs of letters, digits and `_` in `text`.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !is_identifier_char(c)).filter(|identifier| !identifier.is_empty())
}

pub fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

/// The words of `text` in their own case: `parseHTTPUrl_v2` has `parse`, `HTTP`, `Url` and `v2`.
#[inline]
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let class = move |at: usize| bytes.get(at).map_or(Class::Gap, |&byte| CLASSES[byte as usize]);
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = (end..bytes.len()).find(|&at| class(at) != Class::Gap)?;
        end = start + 1;
        if class(start) == Class::Upper {
            while class(end) == Class::Upper && class(end + 1) != Class::Lower {
                end += 1;
            }
        }
        while matches!(class(end), Class::Lower | Class::Digit) {
            end += 1;
        }
        Some(&text[start..end])
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Upper,
    Lower,
    Digit,
}

static CLASSES: [Class; 256] = {
    let mut table = [Class::Gap; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b'a'..=b'z' | 0x80.. => Class::Lower,
            b'A'..=b'Z' => Class::Upper,
            b'0'..=b'9' => Class::Digit,
            _ => Class::Gap,
        };
        byte += 1;
    }
    table
};

/// What to search `text` by: its words in lower case, and for a script without spaces, each two
/// neighbouring letters.
pub fn keys(text: &str) -> Vec<String> {
    let folded = fold(text);
    let words: Vec<_> = split(&folded).collect();
    let is_letter = |word: &&&str| word.starts_with(is_unspaced);
    let keys = words.iter().enumerate().filter_map(|(at, word)| match is_letter(&word) {
        true => words.get(at + 1).filter(is_letter).map(|next| [*word, next].concat()),
        false => Some(word.to_ascii_lowercase()),
    });
    keys.collect()
}

/// English endings, longest first, each with the shortest stem that it may leave.
const ENDINGS: &[(&str, usize)] = &[
    ("ations", 4),
    ("ation", 4),
    ("ators", 4),
    ("ating", 4),
    ("ator", 4),
    ("ated", 4),
    ("ates", 4),
    ("ions", 5),
    ("ings", 4),
    ("ate", 4),
    ("ion", 5),
    ("ing", 3),
    ("ers", 4),
    ("ors", 5),
    ("ies", 3),
    ("ied", 3),
    ("er", 4),
    ("or", 5),
    ("ed", 3),
    ("es", 3),
    ("e", 3),
    ("y", 3),
    ("s", 3),
];

/// What the forms of a lower-case word share: `pars` for `parse`, `parser` and `parsing`.
pub fn stem(word: &str) -> &str {
    // WebAssembly compares whole strings slowly.
    let mut endings =
        ENDINGS.iter().filter(|(it, _)| it.as_bytes().last() == word.as_bytes().last());
    let without_ending = endings.find_map(|&(ending, shortest)| {
        let stem = word.strip_suffix(ending)?;
        (stem.len() >= shortest && !(ending == "s" && stem.ends_with('s'))).then_some(stem)
    });
    let stem = without_ending.unwrap_or(word);
    match stem.as_bytes() {
        [_, _, .., a, b] if without_ending.is_some() && a == b && b"bgmnprt".contains(b) => {
            &stem[..stem.len() - 1]
        }
        _ => stem,
    }
}

/// The spellings that have the same [`stem`] as a lower-case word, itself included.
pub fn forms(word: &str) -> Vec<String> {
    if word.starts_with(is_unspaced) {
        return vec![word.to_owned()];
    }
    let root = stem(word);
    let last = &root[root.floor_char_boundary(root.len().saturating_sub(1))..];
    let mut forms = vec![word.to_owned(), root.to_owned()];
    forms.extend(ENDINGS.iter().map(|(ending, _)| [root, ending].concat()));
    forms.extend(["ing", "ed", "er", "ers"].map(|ending| [root, last, ending].concat()));
    forms.retain(|form| stem(form) == root);
    forms.sort_unstable();
    forms.dedup();
    forms
}

/// Whether a lower-case word says nothing about where to look.
pub fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "a about after also am an and any are as at be because been being but \
        by can cannot could did do does doesn doing don even for from had has have having he hello \
        here hi how however i if im in into is isn it its just ll may maybe me might my no not of \
        on only or other our please re really same seem seems she should since so some something \
        such than thank thanks that the their them then there these they think this those to too \
        us ve very was way we were what when where whether which while who why will with would you \
        your";
    static BY_LETTER: LazyLock<[Vec<&str>; 32]> = LazyLock::new(|| {
        let mut lists: [Vec<_>; 32] = Default::default();
        FILLERS.split(' ').for_each(|word| lists[letter(word)].push(word));
        lists
    });
    fn letter(word: &str) -> usize {
        usize::from(word.as_bytes()[0] % 32)
    }
    // Japanese writes its particles and endings in hiragana.
    let is_grammar = |c: char| ('ぁ'..='ゟ').contains(&c);
    word.len() < 2
        || word.chars().all(is_grammar)
        || (!word.is_ascii()
            && word.contains(['的', '了', '是', '我', '吗', 'を', 'の', 'が', 'は']))
        || word.starts_with(|c: char| c.is_ascii_digit())
        || BY_LETTER[letter(word)].contains(&word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn identifiers_split_at_case_and_underscores() {
        let words: Vec<_> = split("parseHTTPUrl_v2(utf8Décode, __X__)").collect();
        assert_eq!(words, ["parse", "HTTP", "Url", "v2", "utf8", "Décode", "X"]);
    }

    #[test]
    fn unspaced_text_is_searched_by_pairs_of_letters() {
        assert_eq!(keys("loadAll 库存不足 ÉTÉ"), ["load", "all", "库存", "存不", "不足", "été"]);
    }

    #[test]
    fn forms_of_a_word_find_each_other() {
        for family in [
            ["retry", "retries", "retried"],
            ["parse", "parser", "parsing"],
            ["map", "maps", "mapping"],
            ["class", "classes", "classed"],
            ["configure", "configured", "configuration"],
        ] {
            for (word, other) in family.iter().flat_map(|word| family.map(|other| (word, other))) {
                assert!(forms(word).contains(&other.to_owned()), "{word} misses {other}");
            }
        }
    }

    #[test]
    fn fillers_are_found_all_through_the_list() {
        assert!(["about", "doesn", "however", "seems", "their", "your"].into_iter().all(is_filler));
        assert!(!is_filler("retry"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn splitting_loses_no_letter_or_digit(text in "[a-cA-C0-1_ .é]{0,30}") {
            prop_assert_eq!(split(&text).collect::<String>(), text.replace(['_', ' ', '.'], ""));
        }

        #[test]
        fn a_word_is_among_its_forms(word in "[a-zé]{1,12}") {
            prop_assert!(forms(&word).contains(&word));
        }
    }
}
