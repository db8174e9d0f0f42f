//! The BM25 baseline: the two source files that best match the query's words.
//!
//! This is also the policy to copy when starting a new one.

use std::collections::BTreeMap;

use codegrep_guest::paths::{self, Role};
use codegrep_guest::terms::{Count, FileTerms};
use codegrep_guest::{Answer, Batch, Counts, Failure, Request, Status, words};

const FILES: usize = 2;
const ALTERNATIVES: usize = 8;
const MAX_TERMS: usize = 2000;
const K1: f64 = 1.2;
const B: f64 = 0.75;

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    let terms = query_terms(&request.query());

    let prepare = |count: &Count| {
        count.set_globs(&paths::without_data());
        for (word, _) in &terms {
            count.add_term(std::slice::from_ref(word), false);
        }
    };
    let batch = Batch::new();
    let count = Count::new(&batch);
    prepare(&count);
    batch.run()?;

    // The host warns of a count that stays cut.
    let mut files = Counts::finish(count, request, 0, prepare)?.files;
    let is_source = |file: &FileTerms| paths::role(&file.path) == Role::Source;
    if files.iter().any(is_source) {
        files.retain(is_source);
    }
    let weights: Vec<f64> = terms.iter().map(|(_, weight)| *weight).collect();
    let ranked = rank(&files, &weights);
    let shown = &ranked[..ranked.len().min(FILES + ALTERNATIVES)];
    let total: f64 = shown.iter().map(|(_, score)| score).sum();
    let Some((_, best)) = shown.first() else { return Ok(Answer::new(Status::None, 0.0)) };

    // BM25 cannot tell when it is right, so it never claims `found`.
    let answer = Answer::new(Status::Uncertain, best / total);
    for (place, (path, score)) in shown.iter().enumerate() {
        if place < FILES {
            answer.add_file(path, score / total);
        } else {
            answer.add_alternative(path, score / total);
        }
    }
    Ok(answer)
}

/// The query's words, each with a weight that grows slowly as it is repeated.
fn query_terms(query: &str) -> Vec<(String, f64)> {
    let mut counts = BTreeMap::new();
    for word in words::keys(query) {
        let fits = counts.len() < MAX_TERMS || counts.contains_key(&word);
        if fits && word.len() <= 64 && !words::is_filler(&word) {
            *counts.entry(word).or_insert(0.0) += 1.0;
        }
    }
    counts.into_iter().map(|(word, count)| (word, 1.0 + f64::ln(count))).collect()
}

/// The files with a hit and their scores, best first.
fn rank<'a>(files: &'a [FileTerms], weights: &[f64]) -> Vec<(&'a str, f64)> {
    let total = files.len() as f64;
    let mean_words = files.iter().map(|file| f64::from(file.words)).sum::<f64>() / total;
    let mut holders = vec![0.0; weights.len()];
    for hit in files.iter().flat_map(|file| &file.hits) {
        holders[hit.term as usize] += 1.0;
    }
    let score = |file: &FileTerms| -> f64 {
        let saturation = K1 * (1.0 - B + B * f64::from(file.words) / mean_words);
        let term_scores = file.hits.iter().map(|hit| {
            let (term, count) = (hit.term as usize, f64::from(hit.count));
            let rarity = f64::ln(1.0 + (total - holders[term] + 0.5) / (holders[term] + 0.5));
            weights[term] * rarity * count * (K1 + 1.0) / (count + saturation)
        });
        term_scores.sum()
    };
    let matching = files.iter().filter(|file| !file.hits.is_empty());
    let mut ranked: Vec<_> = matching.map(|file| (file.path.as_str(), score(file))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

#[cfg(test)]
mod tests {
    use codegrep_guest::terms::Hit;

    use super::*;

    fn file(path: &str, terms: &[u32]) -> FileTerms {
        let hits = terms.iter().map(|&term| Hit { term, count: 1 }).collect();
        FileTerms { path: path.to_owned(), words: 10, hits, places: Vec::new() }
    }

    #[test]
    fn a_rare_word_outweighs_a_common_one() {
        let files = [file("a", &[0]), file("b", &[0]), file("rare", &[1]), file("unrelated", &[])];
        let paths: Vec<_> = rank(&files, &[1.0, 1.0]).into_iter().map(|(path, _)| path).collect();
        assert_eq!(paths, ["rare", "a", "b"]);
    }
}
