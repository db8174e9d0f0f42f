//! Picks tokens from logits.

use codegrep_core::CallError;
use codegrep_core::model::Options;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::constraint::Guide;
use codegrep_core::failure::{call_failure, invalid};

/// Independent accumulators, which let the compiler use vector instructions.
const LANES: usize = 16;

pub(super) struct Sampler {
    temperature: f32,
    top_p: f32,
    top_k: usize,
    random: ChaCha8Rng,
    /// Ids from here on only pad the graph's vocabulary, and have no text.
    known_tokens: usize,
    stop_tokens: Vec<u32>,
    guide: Option<Guide>,
}

pub(super) struct Pick {
    pub(super) token: u32,
    /// Under the model's own distribution: before temperature, truncation and any constraint.
    pub(super) log_probability: f32,
    pub(super) stops: bool,
}

impl Sampler {
    pub(super) fn new(
        options: &Options,
        seed: u64,
        known_tokens: usize,
    ) -> Result<Self, CallError> {
        let Options { temperature, top_p, top_k, .. } = *options;
        if !(temperature.is_finite() && temperature >= 0.0) {
            return Err(invalid(format!("the temperature must be 0 or more, not {temperature}")));
        }
        if !(0.0..=1.0).contains(&top_p) {
            return Err(invalid(format!("top-p must be from 0 to 1, not {top_p}")));
        }
        Ok(Self {
            temperature,
            top_p,
            top_k: top_k as usize,
            random: ChaCha8Rng::seed_from_u64(seed),
            known_tokens,
            stop_tokens: Vec::new(),
            guide: None,
        })
    }

    pub(super) fn until(self, stop_tokens: &[u32], guide: Option<Guide>) -> Self {
        Self { stop_tokens: stop_tokens.to_vec(), guide, ..self }
    }

    pub(super) fn pick(&mut self, logits: &[f32]) -> Result<Pick, CallError> {
        let normaliser = log_sum_exp(logits);
        if !normaliser.is_finite() {
            return Err(call_failure(
                "the model's logits are not numbers: its weights are damaged, or overflow fp16",
            ));
        }
        let known = &logits[..logits.len().min(self.known_tokens)];
        let token = match &mut self.guide {
            Some(guide) => {
                let allowed = guide.restrict(known)?;
                self.choose(&allowed)
            }
            None => self.choose(known),
        };
        let token = token.ok_or_else(|| call_failure("no token of the model can come next"))?;
        let stops = self.stop_tokens.contains(&token);
        if let Some(guide) = self.guide.as_mut().filter(|_| !stops) {
            guide.accept(token)?;
        }
        Ok(Pick { token, log_probability: logits[token as usize] - normaliser, stops })
    }

    fn choose(&mut self, logits: &[f32]) -> Option<u32> {
        let best = maximum(logits);
        if best == f32::NEG_INFINITY {
            return None;
        }
        if self.temperature == 0.0 {
            return logits.iter().position(|&logit| logit == best).map(|token| token as u32);
        }
        // All that this drops comes to less than the precision of the draw.
        let scaled = logits.iter().map(|logit| (logit - best) / self.temperature);
        let mut candidates: Vec<(f32, u32)> = scaled.zip(0..).filter(|(x, _)| *x > -30.0).collect();
        let likelier = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        let cut_by_count = (1..candidates.len()).contains(&self.top_k);
        if cut_by_count {
            candidates.select_nth_unstable_by(self.top_k, likelier);
            candidates.truncate(self.top_k);
        }
        if cut_by_count || self.top_p < 1.0 {
            candidates.sort_unstable_by(likelier);
        }

        let mut sum = 0.0;
        let mut running_sum = |(scaled, _): &(f32, u32)| {
            sum += f64::from(scaled.exp());
            sum
        };
        let sums: Vec<f64> = candidates.iter().map(&mut running_sum).collect();
        let last = sums.partition_point(|&so_far| so_far < sum * f64::from(self.top_p));
        let drawn = self.random.random::<f64>() * sums[last];
        Some(candidates[sums[..last].partition_point(|&so_far| so_far <= drawn)].1)
    }
}

fn maximum(values: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    fold(values, f32::NEG_INFINITY, larger).into_iter().fold(f32::NEG_INFINITY, larger)
}

fn log_sum_exp(logits: &[f32]) -> f32 {
    let best = maximum(logits);
    best + fold(logits, 0.0, |sum, logit| sum + exp(logit - best)).iter().sum::<f32>().ln()
}

fn fold(values: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let mut lanes = [start; LANES];
    let (chunks, rest) = values.as_chunks::<LANES>();
    for chunk in chunks {
        for (lane, &value) in lanes.iter_mut().zip(chunk) {
            *lane = step(*lane, value);
        }
    }
    for (lane, &value) in lanes.iter_mut().zip(rest) {
        *lane = step(*lane, value);
    }
    lanes
}

/// `x.exp()` for `x <= 0`, to 1 part in 100,000. The library's cannot be vectorised, and over a
/// whole vocabulary it costs a small model several percent of its speed.
#[inline]
fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer, plus f32's exponent bias, in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let x = if x < -80.0 { -80.0 } else { x };
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r / 120.0))));
    series * f32::from_bits(rounded.to_bits() << 23)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shares(options: Options) -> [f32; 5] {
        // The last id is padding.
        let logits = [0.1_f32, 0.4, 0.2, 0.3, 9.0].map(f32::ln);
        let mut sampler = Sampler::new(&options, 1, 4).unwrap();
        let mut counts = [0.0; 5];
        for _ in 0..10_000 {
            let pick = sampler.pick(&logits).unwrap();
            let expected = logits[pick.token as usize] - 10_f32.ln();
            assert!((pick.log_probability - expected).abs() < 1e-4);
            counts[pick.token as usize] += 1e-4;
        }
        counts
    }

    #[test]
    fn draws_follow_temperature_top_k_and_top_p() {
        let options = |temperature, top_k, top_p| {
            let mut options = Options::default();
            (options.temperature, options.top_k, options.top_p) = (temperature, top_k, top_p);
            options
        };
        for (options, weights) in [
            (options(0.0, 0, 1.0), [0.0, 1.0, 0.0, 0.0, 0.0]),
            (options(1.0, 0, 1.0), [1.0, 4.0, 2.0, 3.0, 0.0]),
            (options(0.5, 0, 1.0), [1.0, 16.0, 4.0, 9.0, 0.0]),
            (options(1.0, 2, 1.0), [0.0, 4.0, 0.0, 3.0, 0.0]),
            (options(1.0, 0, 0.8), [0.0, 4.0, 2.0, 3.0, 0.0]),
            (options(1.0, 3, 0.75), [0.0, 4.0, 0.0, 3.0, 0.0]),
            (options(1.0, 0, 0.0), [0.0, 1.0, 0.0, 0.0, 0.0]),
            (options(1e-40, 99, 1.0), [0.0, 1.0, 0.0, 0.0, 0.0]),
        ] {
            let total: f32 = weights.iter().sum();
            for (share, weight) in shares(options.clone()).into_iter().zip(weights) {
                assert_eq!(share == 0.0, weight == 0.0, "{options:?}");
                assert!((share - weight / total).abs() < 0.02, "{options:?}");
            }
        }
    }

    #[test]
    fn logits_that_are_not_numbers_are_an_error() {
        let mut sampler = Sampler::new(&Options::default(), 0, 2).unwrap();
        for logits in [[0.0, f32::NAN], [0.0, f32::INFINITY], [f32::NEG_INFINITY; 2]] {
            assert!(sampler.pick(&logits).is_err(), "{logits:?}");
        }
        assert_eq!(sampler.pick(&[f32::NEG_INFINITY, 0.0]).unwrap().token, 1);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn exp_agrees_with_the_library(x in -80.0_f32..=0.0) {
            prop_assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5);
        }
    }
}
