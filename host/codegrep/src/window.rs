//! Shortens a line that is too long to quote to the part that the query is about.

use std::borrow::Cow;
use std::collections::HashMap;

use codegrep_conventions::words;

/// Only data and minified code have longer lines.
const MAX_LINE_BYTES: usize = 1000;
const WINDOW_BYTES: usize = 400;
const GAP: &str = "…";

/// The same number of lines, none of them too long. A policy names lines and no columns, so the
/// query's words are all there is to go by.
pub(crate) fn shorten_lines<'a>(text: &'a str, query: &str) -> Cow<'a, str> {
    if text.lines().all(|line| line.len() <= MAX_LINE_BYTES) {
        return text.into();
    }
    let wanted = Wanted::of(query);
    let lines = text.split('\n').map(|line| match line.len() {
        ..=MAX_LINE_BYTES => line.to_owned(),
        _ => wanted.window(line),
    });
    lines.collect::<Vec<_>>().join("\n").into()
}

/// The query's words, numbered.
struct Wanted {
    numbers: HashMap<String, usize>,
}

impl Wanted {
    fn of(query: &str) -> Self {
        let mut numbers = HashMap::new();
        for word in words::keys(query).into_iter().filter(|word| !words::is_filler(word)) {
            let next = numbers.len();
            numbers.entry(word).or_insert(next);
        }
        Self { numbers }
    }

    fn window(&self, line: &str) -> String {
        let middle = self.best_place(line).min(line.len() - WINDOW_BYTES / 2);
        let start = line.ceil_char_boundary(middle.saturating_sub(WINDOW_BYTES / 2));
        let end = line.floor_char_boundary(start + WINDOW_BYTES);
        let gap = |is_there| if is_there { GAP } else { "" };
        [gap(start > 0), &line[start..end], gap(end < line.len())].concat()
    }

    /// The middle of the stretch with the most of the query's words, where a word that is rare in
    /// the line counts for more.
    fn best_place(&self, line: &str) -> usize {
        let mut totals = vec![0_u32; self.numbers.len()];
        let mut hits = Vec::new();
        for identifier in words::identifiers(line) {
            let at = identifier.as_ptr() as usize - line.as_ptr() as usize;
            for &number in words::keys(identifier).iter().filter_map(|word| self.numbers.get(word))
            {
                totals[number] += 1;
                hits.push((at, number));
            }
        }
        let worth = |number: usize| f64::from(totals[number]).powf(-0.5);
        let mut held = vec![0_u32; totals.len()];
        let (mut first, mut score, mut best) = (0, 0.0, (0.0, 0));
        for &(at, number) in &hits {
            while at - hits[first].0 > WINDOW_BYTES / 2 {
                let left = hits[first].1;
                held[left] -= 1;
                score -= worth(left) * f64::from(held[left] == 0);
                first += 1;
            }
            score += worth(number) * f64::from(held[number] == 0);
            held[number] += 1;
            if score > best.0 + 1e-9 {
                best = (score, hits[first].0.midpoint(at));
            }
        }
        best.1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_window_holds_the_rare_words(before in 0..400_usize, after in 200..400_usize) {
            let line = format!("{}voidTicket();{}", "état(1);".repeat(before), "état(2);".repeat(after));
            let text = format!("short\n{line}\n");
            let shown = shorten_lines(&text, "void_ticket loses its état");
            prop_assert!(shown.starts_with("short\n") && shown.ends_with("…\n"));
            prop_assert!(shown.contains("voidTicket()") && shown.len() < 2 * WINDOW_BYTES);
        }
    }
}
