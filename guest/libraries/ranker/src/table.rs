//! Named columns of features, with one row for each thing that is ranked.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::math::ln_1p;

#[derive(Default)]
pub(crate) struct Table {
    columns: Vec<(Rc<str>, Vec<f32>)>,
    /// The first column of each name.
    numbers: FxHashMap<Rc<str>, usize>,
    /// 1 in the rows against which scores are measured, and else 0.
    peers: Vec<f32>,
    /// The rows that compete with each other.
    pub(crate) groups: Vec<Range<usize>>,
}

impl Table {
    /// One group, of which only some rows are peers.
    pub(crate) fn new(peers: &[bool]) -> Self {
        let mut table = Self::of_groups([peers.len()]);
        table.peers = peers.iter().copied().map(f32::from).collect();
        table
    }

    pub(crate) fn of_groups(sizes: impl IntoIterator<Item = usize>) -> Self {
        let mut end = 0;
        let range = |size| {
            end += size;
            end - size..end
        };
        let groups = sizes.into_iter().map(range).collect();
        Self { groups, peers: vec![1.0; end], ..Self::default() }
    }

    pub(crate) fn rows(&self) -> usize {
        self.peers.len()
    }

    pub(crate) fn add(&mut self, name: &str, values: impl IntoIterator<Item = f32>) {
        let name = Rc::from(name);
        self.numbers.entry(Rc::clone(&name)).or_insert(self.columns.len());
        self.columns.push((name, values.into_iter().collect()));
    }

    /// Adds a column of zeros, and gives its number for [`raise`](Self::raise).
    pub(crate) fn add_empty(&mut self, name: &str) -> usize {
        self.add_constant(name, 0.0);
        self.columns.len() - 1
    }

    pub(crate) fn raise(&mut self, column: usize, row: usize, to: f32) {
        let value = &mut self.columns[column].1[row];
        *value = value.max(to);
    }

    pub(crate) fn add_flag(&mut self, name: &str, flags: impl IntoIterator<Item = bool>) {
        self.add(name, flags.into_iter().map(f32::from));
    }

    pub(crate) fn add_constant(&mut self, name: &str, value: f32) {
        self.add(name, vec![value; self.rows()]);
    }

    /// Adds scores whose scale depends on the issue: as `name`, relative to the best peer's, and as
    /// `name.log`, which keeps their size. No other row scores above the best peer.
    pub(crate) fn add_score(&mut self, name: &str, mut scores: Vec<f32>) {
        let mut logs = vec![0.0; scores.len()];
        for group in &self.groups {
            let (scores, peers) = (&mut scores[group.clone()], &self.peers[group.clone()]);
            // Numbers that are not negative are in the order of their bits, which compare faster.
            let bits = |score: f32| score.abs().to_bits();
            let of_peers = scores.iter().zip(peers).map(|(score, peer)| bits(score * peer));
            let best = of_peers.fold(bits(1e-3), u32::max);
            for (score, log) in scores.iter_mut().zip(&mut logs[group.clone()]) {
                let capped = f32::from_bits(bits(*score).min(best));
                (*score, *log) = (capped / f32::from_bits(best), ln_1p(capped));
            }
        }
        self.add(name, scores);
        self.add(&[name, ".log"].concat(), logs);
    }

    pub(crate) fn column(&self, name: &str) -> Option<&[f32]> {
        Some(&self.columns[*self.numbers.get(name)?].1)
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = (&str, &[f32])> {
        self.columns.iter().map(|(name, values)| (&**name, &values[..]))
    }

    /// Some rows, as one group.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f32]| rows.iter().map(|&row| values[row]).collect();
        Self {
            columns: self.columns.iter().map(|(name, all)| (name.clone(), pick(all))).collect(),
            numbers: self.numbers.clone(),
            peers: pick(&self.peers),
            ..Self::of_groups([rows.len()])
        }
    }
}

/// The rows with the highest scores, best first. Ties keep their order.
pub(crate) fn best_rows(
    scores: &[f32],
    count: usize,
    eligible: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut rows: Vec<_> = (0..scores.len()).filter(|&row| eligible(row)).collect();
    let order = best_first(scores);
    if count < rows.len() {
        rows.select_nth_unstable_by(count, order);
        rows.truncate(count);
    }
    rows.sort_unstable_by(order);
    rows
}

/// Orders rows by falling score. Of two equal ones, the earlier comes first.
pub(crate) fn best_first(scores: &[f32]) -> impl Fn(&usize, &usize) -> Ordering + Copy {
    |a, b| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b))
}
