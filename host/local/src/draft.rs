//! Guesses how a reply goes on. A search agent mostly copies paths and names from what it has read,
//! and one pass of the model checks several guesses in little more than the time of one token.

/// A longer match is no better a sign.
const LONGEST_MATCH: usize = 7;
/// How many tokens to guess after a match of each length. A wrong guess costs a little time.
const GUESSES: [usize; LONGEST_MATCH + 1] = [0, 2, 2, 3, 5, 5, 5, 7];
/// So many tokens before a place are its surroundings.
const NEARBY: usize = 16;

/// What followed the end of `text` where most of that end stood before. Among equals, the most
/// alike surroundings win, as when only a number differs, and then the latest.
pub(super) fn continuation(text: &[u32], most: usize) -> &[u32] {
    let shared = |end: usize| {
        let pairs = text[..end].iter().rev().zip(text.iter().rev());
        pairs.take(LONGEST_MATCH).take_while(|(earlier, last)| earlier == last).count()
    };
    let Some(length @ 1..) = (1..text.len()).map(shared).max() else { return &[] };
    let nearby = |end: usize| &text[end.saturating_sub(NEARBY)..end];
    let mut own = nearby(text.len()).to_vec();
    own.sort_unstable();
    own.dedup();
    let likeness = |&end: &usize| own.iter().filter(|token| nearby(end).contains(token)).count();
    let ends = (1..text.len()).filter(|&end| shared(end) == length);
    let end = ends.max_by_key(likeness).unwrap_or(text.len());
    &text[end..text.len().min(end + GUESSES[length].min(most))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_match_wins_then_the_most_alike_and_then_the_latest() {
        assert_eq!(continuation(&[1, 2, 3, 4, 9, 2, 5, 1, 2], 2), [3, 4]);
        assert_eq!(continuation(&[2, 3, 2, 5, 6, 2], 2), [5, 6]);
        let apart = |parts: [&[u32]; 3]| {
            let gaps = [100, 200, 300].map(|first| (first..).take(NEARBY).collect::<Vec<_>>());
            gaps.iter().zip(parts).flat_map(|(gap, part)| [gap, part].concat()).collect::<Vec<_>>()
        };
        assert_eq!(continuation(&apart([&[8, 4, 2, 3], &[2, 5], &[8, 6, 2]]), 1), [3]);
        assert_eq!(continuation(&apart([&[8, 4, 2, 3], &[2, 5], &[9, 6, 2]]), 1), [5]);
        assert_eq!(continuation(&[7, 7], 9), [7]);
        for text in [&[1, 2, 3][..], &[1], &[]] {
            assert!(continuation(text, 9).is_empty());
        }
    }
}
