//! The two halves of BM25.

/// Inverse document frequency.
pub(crate) fn rarity(holders: f32, documents: f32) -> f32 {
    crate::math::ln_1p((documents - holders + 0.5) / (holders + 0.5))
}

/// Term frequency, for a document `length` times as long as the mean.
pub(crate) fn saturated(count: f32, length: f32, length_penalty: f32) -> f32 {
    count * 2.2 / (count + 1.2 * (1.0 - length_penalty + length_penalty * length))
}
