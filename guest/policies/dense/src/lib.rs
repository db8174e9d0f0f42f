//! The dense baseline: the two source files whose embeddings are nearest to the query's.
//!
//! A file is embedded once, as its path and its informative start. Most edits leave that text
//! alone, so the host's cache of vectors serves from one commit to the next.

use codegrep_guest::files::{FileMatches, Grep};
use codegrep_guest::paths::{self, Role};
use codegrep_guest::{Answer, Batch, Failure, Request, Status, embed};

const FILES: usize = 2;
const ALTERNATIVES: usize = 8;
const LINES: u32 = 20;
const LINE_BYTES: u32 = 160;
const FILE_BYTES: usize = 800;
const QUERY_BYTES: usize = 4000;
const TEXTS_PER_CALL: usize = 128;

/// Lines that look alike in every file: those with no word, imports, directives and licences.
const BOILERPLATE: &str = concat!(
    r"^[^A-Za-z]*$",
    r"|^\s*(import|use|using|package|require|require_relative|extern crate)\b",
    r#"|^\s*(from \S+ import|\} from |#!|#\s*(include|pragma|ifndef)|["']use strict|<\?php)"#,
    r"|= require\(|-\*- ",
    r"|(?i:copyright|licen[cs]e|warrant(y|ies)|all rights reserved)",
);

codegrep_guest::policy!(find);

fn find(request: &Request) -> Result<Answer, Failure> {
    if !request.granted("embed") {
        return Err("this policy needs an embedding model; give one with --model".into());
    }
    let query = start_of(request.query().trim(), QUERY_BYTES).to_owned();
    let query = embed::texts(&[query])?.pop().ok_or("the model gave no vector for the query")?;

    let batch = Batch::new();
    let grep = Grep::new(&batch, BOILERPLATE);
    grep.invert();
    grep.set_globs(&paths::without_data());
    grep.set_max_matches(0);
    grep.set_max_per_file(LINES);
    grep.set_max_line_bytes(LINE_BYTES);
    batch.run()?;
    let mut files = grep.outcome()?;
    files.retain(|file| paths::role(&file.path) == Role::Source);

    let mut best = Vec::new();
    for piece in files.chunks(TEXTS_PER_CALL) {
        let vectors = embed::texts(&piece.iter().map(text_of).collect::<Vec<_>>())?;
        let paths = piece.iter().map(|file| file.path.as_str());
        best.extend(paths.zip(vectors.iter().map(|vector| similarity(&query, vector))));
        best.sort_by(|a, b| b.1.total_cmp(&a.1));
        best.truncate(FILES + ALTERNATIVES);
        answer(&best).submit();
    }
    Ok(answer(&best))
}

fn text_of(file: &FileMatches) -> String {
    let lines = file.lines.iter().map(|line| line.text.trim());
    let text = std::iter::once(file.path.as_str()).chain(lines).collect::<Vec<_>>().join("\n");
    start_of(&text, FILE_BYTES).to_owned()
}

fn start_of(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The cosine of two unit vectors.
fn similarity(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a * b)).sum()
}

/// A similarity is no probability, so this policy never claims `found`.
fn answer(best: &[(&str, f64)]) -> Answer {
    let score = |similarity: f64| similarity.clamp(0.0, 1.0);
    let Some(&(_, nearest)) = best.first() else { return Answer::new(Status::None, 0.0) };
    let answer = Answer::new(Status::Uncertain, score(nearest));
    for (place, &(path, similarity)) in best.iter().enumerate() {
        if place < FILES {
            answer.add_file(path, score(similarity));
        } else {
            answer.add_alternative(path, score(similarity));
        }
    }
    answer
}
