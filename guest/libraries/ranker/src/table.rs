//! Named columns of features, with one row for each thing that is ranked.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

#[derive(Default)]
pub(crate) struct Table {
    columns: Vec<(Rc<str>, Vec<f32>)>,
    /// The first column of each name.
    numbers: FxHashMap<Rc<str>, usize>,
    /// The rows against which scores are measured.
    peers: Vec<bool>,
}

impl Table {
    pub(crate) fn new(peers: Vec<bool>) -> Self {
        Self { peers, ..Self::default() }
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
    pub(crate) fn add_score(&mut self, name: &str, scores: Vec<f32>) {
        let of_peers = scores.iter().zip(&self.peers).filter(|(_, peer)| **peer);
        let best = of_peers.fold(1e-3, |best, (score, _)| score.max(best));
        let capped = || scores.iter().map(|score| score.min(best));
        self.add(name, capped().map(|score| score / best));
        // Neighbours often have one score, and a logarithm is slow in WebAssembly.
        let mut last = (0.0, 0.0);
        let logs = capped().map(|score| {
            if score > 0.0 && score != last.0 {
                last = (score, score.ln_1p());
            }
            if score > 0.0 { last.1 } else { 0.0 }
        });
        self.add(&format!("{name}.log"), logs);
    }

    pub(crate) fn column(&self, name: &str) -> Option<&[f32]> {
        Some(&self.columns[*self.numbers.get(name)?].1)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f32]| rows.iter().map(|&row| values[row]).collect();
        Self {
            columns: self
                .columns
                .iter()
                .map(|(name, values)| (name.clone(), pick(values)))
                .collect(),
            numbers: self.numbers.clone(),
            peers: rows.iter().map(|&row| self.peers[row]).collect(),
        }
    }

    /// The columns that are not all zero, rounded.
    pub(crate) fn to_json(&self) -> Value {
        let round = |&value: &f32| match value {
            0.0 => json!(0),
            _ => json!((f64::from(value) * 1e4).round() / 1e4),
        };
        let filled =
            self.columns.iter().filter(|(_, values)| values.iter().any(|&value| value != 0.0));
        let columns =
            filled.map(|(name, values)| (name.to_string(), values.iter().map(round).collect()));
        Value::Object(columns.collect::<Map<_, _>>())
    }
}

/// The rows with the highest scores, best first. Ties keep their order.
pub(crate) fn best_rows(
    scores: &[f32],
    count: usize,
    eligible: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut rows: Vec<_> = (0..scores.len()).filter(|&row| eligible(row)).collect();
    let order = |a: &usize, b: &usize| scores[*b].total_cmp(&scores[*a]).then(a.cmp(b));
    if count < rows.len() {
        rows.select_nth_unstable_by(count, order);
        rows.truncate(count);
    }
    rows.sort_unstable_by(order);
    rows
}
