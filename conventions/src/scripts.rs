//! Rewrites text in any script so that the rules for ASCII split and compare it rightly.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::words::is_identifier_char;

/// The text as `terms` reads it. Lines stay where they are, and ASCII identifiers as they are.
///
/// Composed, decomposed and full-width spellings become one. An identifier with letters beyond
/// ASCII becomes its words in lower case, joined by `_`. Other marks become spaces, and each letter
/// of a script that [has no spaces](is_unspaced) stands alone.
pub fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut folded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = first_beyond_ascii(rest.as_bytes()) {
        let start = rest[..at].trim_end_matches(is_identifier_char).len();
        let end = rest[at..].find(|c| !is_identifier_char(c)).map_or(rest.len(), |end| at + end);
        folded.push_str(&rest[..start]);
        fold_run(&rest[start..end], &mut folded);
        rest = &rest[end..];
    }
    folded.push_str(rest);
    Cow::Owned(folded)
}

/// Whether this letter's script joins words, or their endings, with no space: Chinese, Japanese,
/// Korean, Thai, Lao, Burmese and Khmer.
pub fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0E00}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}'
        | '\u{2E80}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7FF}' | '\u{F900}'..='\u{FAFF}'
        | '\u{20000}'..='\u{3FFFF}')
}

/// Most such text is code with a few accents, so it is passed over in blocks.
fn first_beyond_ascii(bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 64;
    let plain = BLOCK * bytes.chunks(BLOCK).position(|block| !block.is_ascii())?;
    Some(plain + bytes[plain..].iter().position(|byte| !byte.is_ascii())?)
}

fn fold_run(run: &str, folded: &mut String) {
    let mut identifier = Vec::new();
    for c in run.nfkc() {
        let is_letter = c.is_alphanumeric() || (is_combining_mark(c) && !identifier.is_empty());
        if c == '_' || (is_letter && !is_unspaced(c)) {
            identifier.push(c);
            continue;
        }
        fold_identifier(&identifier, folded);
        identifier.clear();
        match c {
            '‘' | '’' => folded.push('\''),
            '“' | '”' => folded.push('"'),
            _ if c.is_ascii() => folded.push(c),
            _ if is_letter && folded.ends_with(' ') => folded.extend([c, ' ']),
            _ if is_letter => folded.extend([' ', c, ' ']),
            _ => folded.push(' '),
        }
    }
    fold_identifier(&identifier, folded);
}

fn fold_identifier(letters: &[char], folded: &mut String) {
    if letters.iter().all(char::is_ascii) {
        return folded.extend(letters);
    }
    for (at, letter) in letters.iter().enumerate() {
        let is_hump = at > 0
            && letter.is_uppercase()
            && (!letters[at - 1].is_uppercase()
                || letters.get(at + 1).is_some_and(|next| next.is_lowercase()));
        if is_hump && letters[at - 1] != '_' {
            folded.push('_');
        }
        // By way of capitals, so that `ß` is `ss` and both sigmas are one. Turkish `İ` loses its dot.
        let capitals = letter.to_lowercase().flat_map(char::to_uppercase);
        folded.extend(capitals.flat_map(char::to_lowercase).filter(|&c| c != '\u{307}'));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings_of_a_word_become_one() {
        for (spellings, folded) in [
            (&["ОСТАТОК", "Остаток"][..], "остаток"),
            (&["DÉJÀ", "de\u{301}ja\u{300}"], "déjà"),
            (&["Größe", "GRÖSSE", "GRÖẞE"], "grösse"),
            (&["ΟΔΟΣ", "οδος"], "οδοσ"),
            (&["İşlem", "işlem"], "işlem"),
            (&["ｐａｒｓｅ"], "parse"),
            (&["ОстатокТовара", "остаток_Товара"], "остаток_товара"),
            (&["ガ", "カ\u{3099}", "ｶﾞ"], " ガ "),
        ] {
            spellings.iter().for_each(|spelling| assert_eq!(fold(spelling), folded));
        }
    }

    #[test]
    fn names_are_freed_from_typography_and_from_unspaced_text() {
        assert_eq!(fold("“loadAll”—调用parseUrl时。"), "\"loadAll\" 调 用 parseUrl 时  ");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn lines_stay_and_composition_does_not_matter(text in "(\\PC|[aZéÉ한 _\n]){0,30}") {
            prop_assert_eq!(fold(&text).matches('\n').count(), text.matches('\n').count());
            let letters: String = text.chars().filter(|c| c.is_alphanumeric()).collect();
            let decomposed: String = letters.nfd().collect();
            prop_assert_eq!(fold(&decomposed), fold(&letters));
        }
    }
}
