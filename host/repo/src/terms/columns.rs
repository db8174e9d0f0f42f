//! Counts held by term and not by file, as the cache gives them and as a choice of files needs them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use codegrep_core::Cancel;
use codegrep_core::call::{FileTerms, Term};

use super::PAIR_BYTES;
use super::posted::Plan;
use crate::cache::Known;
use crate::cache::view::View;
use crate::room::Room;
use crate::{count, parallel};

const NO_ROW: u32 = u32::MAX;
const USUAL_HITS: usize = 16;

#[derive(Default)]
pub(super) struct Columns {
    /// Each row's path and length in words.
    pub(super) rows: Vec<(Arc<str>, u32)>,
    /// For each term, the rows that hold it and how often, in no order.
    pub(super) by_term: Vec<Vec<(u32, u32)>>,
}

impl Columns {
    /// `None` if the cache cannot give these counts, or there are more than `max_hits`.
    pub(super) fn recall(
        terms: &[Term],
        view: &View,
        known: &[Known],
        max_hits: usize,
        cancel: &Cancel,
    ) -> Option<Self> {
        // For each item of a segment that is in use, its first row. Equal files share an item.
        let mut firsts = vec![Vec::new(); view.segments.len()];
        let mut next = vec![NO_ROW; known.len()];
        for (row, Known { slot, .. }) in known.iter().enumerate() {
            let firsts = &mut firsts[slot.segment as usize];
            firsts.resize(view.segments[slot.segment as usize].items.len(), NO_ROW);
            next[row] = std::mem::replace(&mut firsts[slot.item as usize], count(row));
        }
        let hits = AtomicUsize::new(0);
        let count_term = |(counts, buffer): &mut (Vec<u32>, Vec<u8>), term: &Term| {
            let plan = Plan::of(term).filter(|_| hits.load(Ordering::Relaxed) <= max_hits)?;
            let mut holders = Vec::new();
            let mut used = view.segments.iter().zip(&firsts).filter(|(_, it)| !it.is_empty());
            let counted: io::Result<()> = used.try_for_each(|(segment, firsts)| {
                plan.count(segment, buffer, cancel, |item, more| {
                    let mut row = firsts.get(item as usize).copied().unwrap_or(NO_ROW);
                    while row != NO_ROW {
                        if counts[row as usize] == 0 {
                            holders.push((row, 0));
                        }
                        counts[row as usize] += more;
                        row = next[row as usize];
                    }
                })
            });
            for (row, count) in &mut holders {
                *count = std::mem::take(&mut counts[*row as usize]);
            }
            hits.fetch_add(holders.len(), Ordering::Relaxed);
            counted.ok().map(|()| holders)
        };
        let by_term = parallel::map(terms, || (vec![0; known.len()], Vec::new()), count_term);
        let rows = known.iter().map(|file| (Arc::clone(file.path), file.words)).collect();
        Some(Self { rows, by_term: by_term.into_iter().collect::<Option<_>>()? })
    }

    pub(super) fn extend(&mut self, terms: usize, files: Vec<FileTerms>) {
        self.by_term.resize(terms, Vec::new());
        for FileTerms { path, words, hits, .. } in files {
            let row = count(self.rows.len());
            hits.into_iter()
                .for_each(|(term, count)| self.by_term[term as usize].push((row, count)));
            self.rows.push((path.into(), words));
        }
    }

    /// The rows in order of their paths, as far as they fit, and whether there were more.
    pub(super) fn in_order(&self, mut room: Room) -> (Vec<u32>, bool) {
        let mut rows: Vec<_> = (0..count(self.rows.len())).collect();
        rows.sort_by_key(|&row| &self.rows[row as usize].0);
        let paths: usize = self.rows.iter().map(|(path, _)| path.len()).sum();
        let all_hits: usize = self.by_term.iter().map(Vec::len).sum();
        if room.holds(rows.len(), paths + all_hits * PAIR_BYTES) {
            return (rows, false);
        }
        let hits = self.hits_by_row();
        let size = |&row: &u32| self.rows[row as usize].0.len() + hits[row as usize] * PAIR_BYTES;
        let cut = room.cut(&mut rows, size);
        (rows, cut)
    }

    pub(super) fn files(&self, rows: &[u32]) -> Vec<FileTerms> {
        let mut places = vec![NO_ROW; self.rows.len()];
        let mut files = Vec::with_capacity(rows.len());
        for &row in rows {
            places[row as usize] = count(files.len());
            let (path, words) = &self.rows[row as usize];
            let (hits, places) = (Vec::with_capacity(USUAL_HITS), Vec::new());
            files.push(FileTerms { path: path.to_string(), words: *words, hits, places });
        }
        for (term, holders) in (0..).zip(&self.by_term) {
            for &(row, count) in holders {
                if let Some(file) = files.get_mut(places[row as usize] as usize) {
                    file.hits.push((term, count));
                }
            }
        }
        files
    }

    fn hits_by_row(&self) -> Vec<usize> {
        let mut hits = vec![0; self.rows.len()];
        self.by_term.iter().flatten().for_each(|&(row, _)| hits[row as usize] += 1);
        hits
    }
}
