//! How much of a question one part of a file answers.

use codegrep_guest::terms::{Hit, Place};
use codegrep_guest::words;

use crate::context::Context;
use crate::corpus::stem;
use crate::math::most;
use crate::parsed::{Parsed, Tally};
use crate::table::Table;
use crate::vocabulary::{Kind, Term, Vocabulary};

const WINDOWS: [(&str, u32); 4] = [
    ("question.line", 1),
    ("question.sentence", 3),
    ("question.paragraph", 12),
    ("question.section", 50),
];
/// A file tends to say what it is for in this many lines.
const OPENING_LINES: u32 = 30;
/// Added to every length, so that one hit in a tiny file does not look like its subject.
const SHORT_FILE_WORDS: f32 = 100.0;

/// Adds the shares of the question's words, by rarity, that some neighbouring lines hold.
pub(crate) fn add(table: &mut Table, context: &Context, files: &[Parsed]) {
    let worth = context.word_worths(Term::in_title);
    let whole = worth.iter().sum::<f32>().max(1e-3);
    for (name, lines) in WINDOWS {
        table.add(name, files.iter().map(|file| best_window(&file.places, lines, &worth) / whole));
    }
    let opening = |file: &Parsed| {
        let end = file.places.partition_point(|place| place.line <= OPENING_LINES);
        Tally::default().worth(&file.places[..end], &worth)
    };
    table.add("question.opening", files.iter().map(|file| opening(file) / whole));
}

/// Adds how exactly the question spells each file's name: `Header` is not `Headers`.
pub(crate) fn add_spelling(table: &mut Table, Context { issue, corpus, .. }: &Context) {
    let text = issue.lines.first().map_or("", |line| &line.text);
    let key = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
    let names = text.split(|c| !words::is_identifier_char(c) && c != '-');
    let names: Vec<_> = names.map(key).collect();
    let stems = || corpus.module_names().map(stem);
    table.add_flag(
        "question.name",
        stems().map(|stem| !stem.is_empty() && names.contains(&key(stem))),
    );
    let is_written = |word: &&str| words::split(text).any(|it| it.eq_ignore_ascii_case(word));
    let share = |stem| {
        words::split(stem).filter(is_written).count() as f32
            / words::split(stem).count().max(1) as f32
    };
    table.add("question.name_words", stems().map(share));
}

/// Adds how far each file is named for the question's first words, and how much of it they are.
pub(crate) fn add_subject(table: &mut Table, Context { vocabulary, corpus, .. }: &Context) {
    let leads = leads(vocabulary);
    let named = corpus.module_names().zip(&corpus.in_name).map(|(name, terms)| {
        let words = words::split(stem(name)).count().max(1);
        most(terms.iter().map(|&term| leads[term])) * (terms.len() as f32 / words as f32).min(1.0)
    });
    table.add("question.subject_name", named);
    let dense = corpus.files.iter().map(|file| {
        let share = |hit: &Hit| hit.count as f32 / (file.words as f32 + SHORT_FILE_WORDS);
        file.hits.iter().map(|hit| leads[hit.term as usize] * share(hit).sqrt()).sum()
    });
    table.add("question.subject_text", dense);
}

/// For each word, a weight that falls with the words before it: a question opens with its subject.
fn leads(vocabulary: &Vocabulary) -> Vec<f32> {
    let mut before = 0.0;
    let lead = |term: &Term| {
        let own = if term.kind == Kind::Word { term.in_title().min(1.0) } else { 0.0 };
        let lead = own / (1.0 + before);
        before += own;
        lead
    };
    vocabulary.terms.iter().map(lead).collect()
}

/// The most that the distinct terms of any run of `lines` lines are worth.
fn best_window(places: &[Place], lines: u32, worth: &[f32]) -> f32 {
    let mut counts = vec![0_u32; worth.len()];
    let (mut first, mut held, mut best) = (0, 0.0, 0.0_f32);
    for place in places {
        while place.line - places[first].line >= lines {
            let term = places[first].term as usize;
            counts[term] -= 1;
            held -= worth[term] * f32::from(counts[term] == 0);
            first += 1;
        }
        let term = place.term as usize;
        held += worth[term] * f32::from(counts[term] == 0);
        counts[term] += 1;
        best = best.max(held);
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::issue::Issue;

    #[test]
    fn the_subject_leads_whatever_the_question_opens_with() {
        let leads_of = |question| {
            let vocabulary = Vocabulary::of(&Issue::parse(question));
            let leads = leads(&vocabulary);
            ["finder", "picker"]
                .map(|word| leads[vocabulary.number(Kind::Word, words::stem(word)).unwrap()])
        };
        assert_eq!(leads_of("finders of a picker"), [1.0, 0.5]);
        assert_eq!(leads_of("how do the finders feed a picker?"), [1.0, 1.0 / 3.0]);
        assert_eq!(leads_of("which pickers have a finder?"), [0.5, 1.0]);
    }

    #[test]
    fn a_window_counts_each_term_once() {
        let places = [(0, 1), (0, 2), (1, 3), (2, 9)].map(|(term, line)| Place { term, line });
        let best = |lines| best_window(&places, lines, &[1.0, 2.0, 2.5]);
        assert_eq!([best(1), best(2), best(7), best(8)], [2.5, 3.0, 4.5, 5.5]);
    }
}
