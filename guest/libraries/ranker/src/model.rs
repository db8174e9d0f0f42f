//! A fitted function from the columns of a table to a score for each row.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::table::Table;

/// The hexadecimal digits of one weight of a network: the upper half of its `f32`.
const DIGITS: usize = 4;

/// Borrowed where it can be, since the built-in weights are read for every request.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's entries as they stand. Sorting them into a map would take longer than using them.
#[derive(Default)]
struct ByFeature<'a, T>(Vec<(Text<'a>, T)>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for ByFeature<'a, T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Entries<'a, T>(PhantomData<ByFeature<'a, T>>);

        impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for Entries<'a, T> {
            type Value = ByFeature<'a, T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry().transpose());
                entries.collect::<Result<_, _>>().map(ByFeature)
            }
        }
        from.deserialize_map(Entries(PhantomData))
    }
}

/// A signal that does not apply, as history's without any, counts as 0.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Model<'a> {
    bias: f32,
    #[serde(borrow)]
    linear: ByFeature<'a, f32>,
    network: Option<Network<'a>>,
}

/// One layer of rectified units, whose weighted sum is added to the score.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Network<'a> {
    biases: Vec<f32>,
    outputs: Vec<f32>,
    /// Each feature's weight for every unit.
    #[serde(borrow)]
    absolute: ByFeature<'a, Text<'a>>,
    /// The same, for features that count by how far they are above their mean over the rows.
    relative: ByFeature<'a, Text<'a>>,
}

impl<'a> Model<'a> {
    pub(crate) fn of(bias: f32, linear: &[(&'a str, f32)]) -> Self {
        let linear = linear.iter().map(|&(name, weight)| (Text(name.into()), weight)).collect();
        Self { bias, linear: ByFeature(linear), network: None }
    }

    pub(crate) fn score(&self, table: &Table) -> Vec<f32> {
        let mut scores = vec![self.bias; table.rows()];
        for &(ref name, weight) in &self.linear.0 {
            add_scaled(&mut scores, table.column(&name.0).unwrap_or_default(), weight);
        }
        if let Some(network) = &self.network {
            network.add_to(&mut scores, table);
        }
        scores
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = &str> {
        let inputs = self.network.iter().flat_map(Network::inputs).map(|(name, _)| name);
        self.linear.0.iter().map(|(name, _)| name).chain(inputs).map(|name| &*name.0)
    }

    /// `known` has every column that it may name.
    pub(crate) fn check(&self, model: &str, known: &Table) -> Result<(), String> {
        if let Some(name) = self.features().find(|name| known.column(name).is_none()) {
            return Err(format!("the weights name an unknown feature, `{name}`, in `{model}`"));
        }
        match &self.network {
            Some(network) if !network.is_sound() => {
                Err(format!("the network of `{model}` lacks a finite weight for some unit"))
            }
            _ => Ok(()),
        }
    }
}

impl<'a> Network<'a> {
    fn inputs(&self) -> impl Iterator<Item = &(Text<'a>, Text<'a>)> {
        self.absolute.0.iter().chain(&self.relative.0)
    }

    fn add_to(&self, scores: &mut [f32], table: &Table) {
        let mut sums = vec![self.biases.clone(); scores.len()];
        let mut weights = Vec::new();
        for (inputs, is_relative) in [(&self.absolute, false), (&self.relative, true)] {
            for (name, text) in &inputs.0 {
                let values = table.column(&name.0).unwrap_or_default();
                if values.iter().all(|&value| value == 0.0) {
                    continue;
                }
                weights.clear();
                weights.extend(decode(&text.0));
                let mean = || values.iter().sum::<f32>() / values.len() as f32;
                let origin = if is_relative { mean() } else { 0.0 };
                for (sums, value) in sums.iter_mut().zip(values) {
                    add_scaled(sums, &weights, value - origin);
                }
            }
        }
        for (score, sums) in scores.iter_mut().zip(sums) {
            let active = sums.into_iter().zip(&self.outputs).filter(|(sum, _)| *sum > 0.0);
            *score += active.map(|(sum, output)| sum * output).sum::<f32>();
        }
    }

    fn is_sound(&self) -> bool {
        let is_whole = |(_, Text(text)): &(Text, Text)| {
            text.len() == DIGITS * self.biases.len()
                && text.bytes().all(|digit| digit.is_ascii_hexdigit())
                && decode(text).all(f32::is_finite)
        };
        self.outputs.len() == self.biases.len() && self.inputs().all(is_whole)
    }
}

fn decode(text: &str) -> impl Iterator<Item = f32> {
    let value = |digit: u8| u32::from((digit & 15) + 9 * (digit >> 6));
    let half = move |digits: &[u8; DIGITS]| digits.iter().fold(0, |sum, &it| sum << 4 | value(it));
    text.as_bytes().as_chunks().0.iter().map(move |digits| f32::from_bits(half(digits) << 16))
}

fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODEL: &str = r#"{"bias": 1, "linear": {"a": 2}, "network": {"biases": [0, 1],
        "outputs": [10, 100], "absolute": {"a": "0000BF80"}, "relative": {"a": "40000000"}}}"#;

    fn table() -> Table {
        let mut table = Table::of_groups([3]);
        table.add("a", [1.0, 0.0, 0.5]);
        table
    }

    #[test]
    fn a_score_is_the_bias_plus_weighted_features_plus_the_active_units() {
        assert_eq!(Model::of(1.0, &[("a", 2.0)]).score(&table()), [3.0, 1.0, 2.0]);
        let model: Model = serde_json::from_str(MODEL).unwrap();
        assert_eq!(model.score(&table()), [13.0, 101.0, 52.0]);
    }

    #[test]
    fn a_network_with_a_short_or_odd_row_is_refused() {
        for row in ["4000", "4000zz00", "7fc00000"] {
            let text = MODEL.replace("40000000", row);
            let model: Model = serde_json::from_str(&text).unwrap();
            assert!(model.check("files", &table()).unwrap_err().contains("`files`"), "{row}");
        }
    }
}
