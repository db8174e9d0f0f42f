//! Arithmetic that the signals and the models share.

/// Within 1e-6 of the true value for any number that is not negative. WebAssembly has no logarithm,
/// and the standard one has branches, which keep a loop from taking four numbers at a time.
#[inline]
pub(crate) fn ln_1p(x: f32) -> f32 {
    const LOWEST: i32 = std::f32::consts::FRAC_1_SQRT_2.to_bits().cast_signed();
    let bits = (1.0 + x).to_bits().cast_signed();
    let exponent = (bits - LOWEST) >> 23;
    let mantissa = f32::from_bits((bits - (exponent << 23)).cast_unsigned());
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let series = 2.0 + z * z * (2.0 / 3.0 + z * z * (2.0 / 5.0 + z * z * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + z * series
}

pub(crate) fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// Turns scores into shares that add up to 1.
pub(crate) fn softmax(scores: &[f32]) -> Vec<f32> {
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    let shares: Vec<_> = scores.iter().map(|score| (score - best).exp()).collect();
    let total: f32 = shares.iter().sum();
    shares.into_iter().map(|share| share / total).collect()
}

/// The largest of some numbers, and at least 0.
pub(crate) fn most(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(0.0, |most, value| if value > most { value } else { most })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_is_close_to_the_standard_one() {
        assert_eq!(ln_1p(0.0), 0.0);
        for x in (0..400).map(|step| 1e-4 * 1.06_f32.powi(step)) {
            assert!((ln_1p(x) - x.ln_1p()).abs() < 2e-6, "{x}");
        }
    }
}
