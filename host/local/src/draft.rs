//! Guesses how a reply goes on. A search agent mostly copies paths and names from what it has read,
//! and one pass of the model checks several guesses in little more than the time of one token.

/// A longer match is no better a sign.
const LONGEST_MATCH: usize = 16;
/// How many tokens to guess after a match of each length. A wrong guess costs a little time.
const GUESSES: [usize; LONGEST_MATCH + 1] =
    [0, 2, 2, 3, 5, 5, 5, 7, 7, 7, 9, 9, 11, 11, 11, 11, 15];

/// What followed the end of `text` where most of that end stood before, and of those the latest.
pub(super) fn continuation(text: &[u32], most: usize) -> &[u32] {
    let shared = |end: usize| {
        let pairs = text[..end].iter().rev().zip(text.iter().rev());
        pairs.take(LONGEST_MATCH).take_while(|(earlier, last)| earlier == last).count()
    };
    let (length, end) = (1..text.len()).map(|end| (shared(end), end)).max().unwrap_or((0, 0));
    &text[end..text.len().min(end + GUESSES[length].min(most))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_match_wins_and_then_the_latest() {
        assert_eq!(continuation(&[1, 2, 3, 4, 9, 2, 5, 1, 2], 2), [3, 4]);
        assert_eq!(continuation(&[2, 3, 2, 5, 6, 2], 2), [5, 6]);
        assert_eq!(continuation(&[7, 7], 9), [7]);
        for text in [&[1, 2, 3][..], &[1], &[]] {
            assert!(continuation(text, 9).is_empty());
        }
    }
}
