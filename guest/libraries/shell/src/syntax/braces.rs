//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::word::{Letter, text};
use crate::failure::Refusal;

/// Counts the letters of every word on the way, and one more for each word.
const MAX_WORK: usize = 1 << 20;

pub(crate) fn expand(word: &[Letter]) -> Result<Vec<Vec<Letter>>, Refusal> {
    let mut done = Vec::new();
    let mut pending = vec![word.to_vec()];
    let mut work = 0;
    while let Some(word) = pending.pop() {
        let Some((open, close, choices)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        let first = pending.len();
        for choice in choices {
            let expanded = [&word[..open], &choice, &word[close + 1..]].concat();
            work += expanded.len() + 1;
            if work > MAX_WORK {
                return Err(Refusal::new("brace expansion is too large; use a glob or a regex"));
            }
            pending.push(expanded);
        }
        pending[first..].reverse();
    }
    Ok(done)
}

type Choices = Box<dyn Iterator<Item = Vec<Letter>>>;

/// The first pair of braces that offers a choice.
fn first_group(word: &[Letter]) -> Option<(usize, usize, Choices)> {
    (0..word.len()).filter(|&open| word[open].is('{')).find_map(|open| {
        let mut cuts = vec![open];
        let mut depth = 0;
        let close = (open..word.len()).find(|&index| {
            let letter = word[index];
            depth += i32::from(letter.is('{')) - i32::from(letter.is('}'));
            if depth == 0 || (depth == 1 && letter.is(',')) {
                cuts.push(index);
            }
            depth == 0
        })?;
        let choices: Choices = if cuts.len() == 2 {
            sequence(&word[open + 1..close])?
        } else {
            let parts: Vec<_> = cuts.windows(2).map(|at| word[at[0] + 1..at[1]].to_vec()).collect();
            Box::new(parts.into_iter())
        };
        Some((open, close, choices))
    })
}

fn sequence(inside: &[Letter]) -> Option<Choices> {
    if inside.iter().any(|letter| letter.quoted) {
        return None;
    }
    let inside = text(inside);
    let (first, rest) = inside.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = i64::from(step.parse::<i32>().ok()?).abs().max(1);
    let padded = |end: &str| end.trim_start_matches('-').starts_with('0') && end.len() > 1;
    let width = if padded(first) || padded(last) { first.len().max(last.len()) } else { 0 };
    let (first, last, are_letters) = match (first.as_bytes(), last.as_bytes()) {
        (&[a], &[b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
            (a.into(), b.into(), true)
        }
        _ => (first.parse::<i32>().ok()?, last.parse::<i32>().ok()?, false),
    };
    let (first, distance) = (i64::from(first), i64::from(last) - i64::from(first));
    Some(Box::new((0..=distance.abs() / step).map(move |index| {
        let at = first + index * step * distance.signum();
        let item = if are_letters { char::from(at as u8).into() } else { format!("{at:0width$}") };
        item.chars().map(|value| Letter { value, quoted: true }).collect()
    })))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::syntax::word::backslashed;
    use crate::testing::seeded;

    fn words(pattern: &str) -> Result<Vec<String>, Refusal> {
        Ok(expand(&backslashed(pattern))?.iter().map(|word| text(word)).collect())
    }

    #[test]
    fn giant_expansions_are_refused() {
        assert!(words("{-2000000000..2000000000}").is_err());
        assert!(words(&"{,}".repeat(60)).is_err());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn groups_multiply_in_order(
            groups in prop::collection::vec(prop::collection::vec("[ab]{0,2}", 2..4), 0..4),
        ) {
            let pattern: String = groups.iter().map(|group| format!("{{{}}}", group.join(","))).collect();
            let expected = groups.iter().fold(vec![String::new()], |heads, group| {
                heads.iter().flat_map(|head| group.iter().map(move |tail| format!("{head}{tail}"))).collect()
            });
            prop_assert_eq!(words(&pattern).unwrap(), expected);
        }

        #[test]
        fn braces_without_a_choice_stay(pattern in "[{}a]{0,12}") {
            prop_assert_eq!(words(&pattern).unwrap(), [pattern]);
        }
    }
}
