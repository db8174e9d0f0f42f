//! Finds the words in text that the host does not count: paths and names.

use codegrep_guest::words;
use rustc_hash::FxHashMap;

const MIN_PART_BYTES: usize = 4;
const SIEVE_SLOTS: usize = 1 << 14;

pub(crate) struct Forms {
    /// The terms by each of their spellings.
    terms: FxHashMap<String, usize>,
    /// The terms by the beginnings of their words.
    abbreviations: FxHashMap<String, usize>,
    /// Turns most words away before they are copied and hashed.
    sieve: Vec<bool>,
}

impl Default for Forms {
    fn default() -> Self {
        Self {
            terms: FxHashMap::default(),
            abbreviations: FxHashMap::default(),
            sieve: vec![false; SIEVE_SLOTS],
        }
    }
}

impl Forms {
    pub(crate) fn add(&mut self, word: &str, spellings: &[String], term: usize) {
        for spelling in spellings {
            self.sieve[slot(spelling)] = true;
            self.terms.insert(spelling.clone(), term);
        }
        if !word.is_ascii() {
            return;
        }
        for start in (MIN_PART_BYTES..word.len()).filter_map(|end| word.get(..end)) {
            self.abbreviations.entry(start.to_owned()).or_insert(term);
        }
    }

    /// The terms of those words of `text` that the issue has in some form, and the number of all.
    pub(crate) fn read(&self, text: &str) -> (Vec<usize>, usize) {
        let (mut terms, mut length) = (Vec::new(), 0);
        let mut add = |word: &str| {
            length += 1;
            terms.extend(self.term(word));
        };
        if text.is_ascii() {
            words::split(text).for_each(add);
        } else {
            words::keys(text).iter().for_each(|word| add(word));
        }
        (terms, length)
    }

    /// The distinct terms among the words of `text`.
    pub(crate) fn terms_in(&self, text: &str) -> Vec<usize> {
        distinct(self.read(text).0)
    }

    /// Also the terms that start or end a word of `text`, or that one abbreviates: names such as
    /// `filewriter` and `conf` do not split into the words that an issue uses.
    pub(crate) fn parts_in(&self, text: &str) -> Vec<usize> {
        let mut terms = if text.is_ascii() { Vec::new() } else { self.terms_in(text) };
        for word in words::split(text) {
            let cuts = (0..word.len()).filter_map(|at| word.split_at_checked(at));
            let parts =
                cuts.flat_map(<[&str; 2]>::from).filter(|part| part.len() >= MIN_PART_BYTES);
            terms.extend(parts.filter_map(|part| self.term(part)));
            terms.extend(self.abbreviations.get(&word.to_ascii_lowercase()));
        }
        distinct(terms)
    }

    #[inline]
    fn term(&self, word: &str) -> Option<usize> {
        self.sieve[slot(word)].then(|| self.look_up(word)).flatten()
    }

    fn look_up(&self, word: &str) -> Option<usize> {
        if word.bytes().any(|byte| byte.is_ascii_uppercase()) {
            self.terms.get(&word.to_ascii_lowercase()).copied()
        } else {
            self.terms.get(word).copied()
        }
    }
}

/// Mixes the length and three letters of a word that is not empty, whatever their case.
fn slot(word: &str) -> usize {
    let letter = |at: usize| usize::from(word.as_bytes()[at] & 31);
    let letters = letter(0) << 9 ^ letter(word.len() / 2) << 4 ^ letter(word.len() - 1);
    (letters + word.len() * 1237) % SIEVE_SLOTS
}

pub(crate) fn distinct(mut terms: Vec<usize>) -> Vec<usize> {
    terms.sort_unstable();
    terms.dedup();
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_in_other_forms_and_inside_names() {
        let mut forms = Forms::default();
        for (term, word) in ["writing", "configuration"].into_iter().enumerate() {
            forms.add(word, &words::forms(word), term);
        }
        assert_eq!(forms.terms_in("FileWriter.configure"), [0, 1]);
        assert!(forms.terms_in("conf/filewriter").is_empty());
        assert_eq!(forms.parts_in("conf/filewriter"), [0, 1]);
    }
}
