//! How the shortlisted files stand to each other. A fix that changes one often changes its kin.

use codegrep_guest::{paths, words};

use crate::context::Context;
use crate::corpus::{module_name, stem};
use crate::parsed::Parsed;
use crate::table::Table;

/// A number from 0 to about 1 for each two files.
pub(super) struct Relation {
    name: &'static str,
    /// By the place of one file in the shortlist, and then of the other.
    values: Vec<Vec<f32>>,
}

impl Relation {
    pub(super) fn of(name: &'static str, size: usize, value: impl Fn(usize, usize) -> f32) -> Self {
        let row = |a| (0..size).map(|b| if a == b { 0.0 } else { value(a, b) }).collect();
        Self { name, values: (0..size).map(row).collect() }
    }

    /// For each file, its relation to the others, where each counts by its share.
    pub(super) fn to_likely(&self, shares: &[f32]) -> impl Iterator<Item = f32> {
        let to =
            move |b: usize| self.values.iter().zip(shares).map(|(row, share)| row[b] * share).sum();
        (0..shares.len()).map(to)
    }
}

pub(super) fn of_paths(context: &Context, files: &[Parsed]) -> [Relation; 6] {
    let paths: Vec<_> = files.iter().map(|file| &*context.corpus.files[file.row].path).collect();
    let stems: Vec<_> = paths.iter().map(|path| stem(module_name(path))).collect();
    let names: Vec<Vec<_>> = (paths.iter())
        .map(|path| words::split(module_name(path)).map(str::to_ascii_lowercase).collect())
        .collect();
    let folders: Vec<Vec<_>> =
        paths.iter().map(|it| paths::folder(it).split('/').collect()).collect();
    let extensions: Vec<_> = paths.iter().map(|path| paths::extension(path)).collect();
    let size = files.len();
    [
        Relation::of("folder", size, |a, b| f32::from(folders[a] == folders[b])),
        Relation::of("path", size, |a, b| {
            let shared = folders[a].iter().zip(&folders[b]).take_while(|(a, b)| a == b).count();
            0.6_f32.powi((folders[a].len() + folders[b].len() - 2 * shared) as i32)
        }),
        Relation::of("extension", size, |a, b| f32::from(extensions[a] == extensions[b])),
        Relation::of("namesake", size, |a, b| f32::from(stems[a] == stems[b])),
        Relation::of("twin", size, |a, b| {
            f32::from(stems[a] == stems[b] && extensions[a] != extensions[b])
        }),
        Relation::of("name", size, |a, b| {
            let shared = names[a].iter().filter(|word| names[b].contains(word)).count();
            shared as f32 / names[a].len().max(names[b].len()).max(1) as f32
        }),
    ]
}

/// How far two files match the issue by the same rare terms.
pub(super) fn of_terms(context: &Context, files: &[Parsed]) -> Relation {
    let Context { vocabulary, corpus, .. } = context;
    let worth = |term: usize| vocabulary.terms[term].weight() * corpus.rarity[term].powi(2);
    let vector = |file: &Parsed| {
        let mut vector = vec![0.0_f32; vocabulary.terms.len()];
        for term in corpus.files[file.row].hits.iter().map(|hit| hit.term as usize) {
            vector[term] = worth(term);
        }
        vector
    };
    let vectors: Vec<_> = files.iter().map(vector).collect();
    let hits = |place: usize| corpus.files[files[place].row].hits.iter();
    let shared = |a, b: usize| hits(a).map(|hit| vectors[b][hit.term as usize]).sum::<f32>();
    let wholes: Vec<_> = (0..files.len()).map(|place| shared(place, place)).collect();
    Relation::of("terms", files.len(), |a, b| shared(a, b) / (wholes[a] + 1.0))
}

/// Adds each file's relations to the likely others, and to all.
pub(super) fn add(table: &mut Table, relations: &[Relation], shares: &[f32]) {
    let even = vec![1.0 / shares.len() as f32; shares.len()];
    for relation in relations {
        table.add(&format!("near.{}", relation.name), relation.to_likely(shares));
        table.add(&format!("among.{}", relation.name), relation.to_likely(&even));
        if relation.name == "folder" {
            table.add("best.neighbours", relation.to_likely(shares));
        }
    }
}
