//! One answer's scores.

use std::collections::HashSet;
use std::hash::Hash;

use codegrep::{Answer, render};
use serde::{Deserialize, Serialize};

use super::items::Items;
use super::{Gold, Item};

/// A level at which the gold has nothing scores 0, as it does for CodeScout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub f05: f64,
    /// Where the first gold file stands among the files and then the alternatives, from 1.
    pub rank: Option<usize>,
    pub module_f1: f64,
    pub function_f1: f64,
    /// CodeScout's: the sum of the three F1 scores.
    pub reward: f64,
    /// About how many tokens an agent is sent over MCP.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_tokens: Option<u32>,
}

impl Scores {
    pub(crate) fn of(answer: &Answer, named: &Items, gold: &Gold) -> Self {
        let files = answer.files.iter().map(|file| &file.path);
        let mut ranking = files.clone().chain(answer.alternatives.iter().map(|file| &file.path));
        let files = Overlap::of(files, &gold.files);
        let item_f1 = |named, gold| Overlap::of(keys(named), keys(gold)).f(1.0);
        let module_f1 = item_f1(&named.modules, &gold.items.modules);
        let function_f1 = item_f1(&named.functions, &gold.items.functions);
        Self {
            precision: files.precision(),
            recall: files.recall(),
            f1: files.f(1.0),
            f05: files.f(0.5),
            rank: ranking.position(|path| gold.files.contains(path)).map(|index| index + 1),
            module_f1,
            function_f1,
            reward: files.f(1.0) + module_f1 + function_f1,
            text_tokens: Some(tokens(&render::tool_result(answer))),
        }
    }
}

/// Tokenizers differ. They take about this many bytes of paths and code at a time.
fn tokens(text: &str) -> u32 {
    const BYTES: f64 = 3.2;
    (text.len() as f64 / BYTES).ceil() as u32
}

fn keys(items: &[Item]) -> impl Iterator<Item = (&str, &str)> {
    items.iter().map(|item| (item.path.as_str(), item.name.as_str()))
}

/// The sizes of two sets, and of what they share.
pub(crate) struct Overlap {
    pub(crate) right: usize,
    pub(crate) predicted: usize,
    pub(crate) gold: usize,
}

impl Overlap {
    pub(crate) fn of<T: Eq + Hash>(
        predicted: impl IntoIterator<Item = T>,
        gold: impl IntoIterator<Item = T>,
    ) -> Self {
        let (predicted, gold) = (HashSet::<T>::from_iter(predicted), HashSet::<T>::from_iter(gold));
        let right = predicted.intersection(&gold).count();
        Self { right, predicted: predicted.len(), gold: gold.len() }
    }

    pub(crate) fn is_of_nothing(&self) -> bool {
        self.predicted == 0 && self.gold == 0
    }

    fn precision(&self) -> f64 {
        self.right as f64 / self.predicted.max(1) as f64
    }

    fn recall(&self) -> f64 {
        self.right as f64 / self.gold.max(1) as f64
    }

    pub(crate) fn f(&self, beta: f64) -> f64 {
        if self.right == 0 {
            return 0.0;
        }
        let (precision, recall, weight) = (self.precision(), self.recall(), beta * beta);
        (1.0 + weight) * (precision * recall) / (weight * precision + recall)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f_scores_match_a_worked_example() {
        let overlap = Overlap::of(["a", "b", "b"], ["a", "c", "d", "e"]);
        assert_eq!((overlap.precision(), overlap.recall()), (0.5, 0.25));
        assert!((overlap.f(1.0) - 1.0 / 3.0).abs() < 1e-12);
        assert!((overlap.f(0.5) - 5.0 / 12.0).abs() < 1e-12);
    }

    #[test]
    fn an_empty_side_scores_nothing() {
        for (predicted, gold) in [(None, None), (Some("a"), None), (None, Some("a"))] {
            assert_eq!(Overlap::of(predicted, gold).f(1.0), 0.0);
        }
    }
}
