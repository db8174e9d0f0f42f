//! The `read` call.

use codegrep_core::CallError;
use codegrep_core::call::{Excerpt, Lines, Read};
use memchr::memchr_iter;

use crate::opener::Opener;
use crate::root::Root;
use crate::select::Files;
use crate::{count, invalid};

pub(crate) fn run(root: &Root, files: &Files, call: &Read) -> Result<Excerpt, CallError> {
    let place = files.reach_file(root, &call.path)?;
    let mut opener = Opener::new(root);
    let text = opener.text(&place.path).map_err(|refusal| refusal.about(&call.path))?;
    excerpt(text, call, root.limits().result_bytes)
}

fn excerpt(text: &str, call: &Read, max_bytes: usize) -> Result<Excerpt, CallError> {
    let total_lines = line_count(text);
    let Lines { start, end } = call.lines.unwrap_or(Lines { start: 1, end: u32::MAX });
    // Whoever asks for line 0 means the first.
    let start = start.max(1);
    if total_lines == 0 && start == 1 {
        return Ok(Excerpt {
            lines: Lines::default(),
            text: String::new(),
            total_lines,
            cut: false,
        });
    }
    if start > total_lines || end < start {
        let problem = if start > total_lines {
            format!("line {start} is past the end")
        } else {
            format!("lines {start} to {end} end before they start")
        };
        let unit = if total_lines == 1 { "line" } else { "lines" };
        return Err(invalid(format!("{problem}: `{}` has {total_lines} {unit}", call.path)));
    }

    let wanted = first_lines(&text[first_lines(text, start - 1).len()..], end - start + 1);
    let mut kept = &wanted[..wanted.floor_char_boundary(max_bytes)];
    let cut = kept.len() < wanted.len();
    if cut && let Some(last_line_end) = kept.rfind('\n') {
        kept = &kept[..=last_line_end];
    }
    let lines = Lines { start, end: start + line_count(kept).saturating_sub(1) };
    Ok(Excerpt { lines, text: kept.to_owned(), total_lines, cut })
}

pub(crate) fn line_count(text: &str) -> u32 {
    let unfinished = !text.is_empty() && !text.ends_with('\n');
    count(memchr_iter(b'\n', text.as_bytes()).count() + usize::from(unfinished))
}

fn first_lines(text: &str, lines: u32) -> &str {
    let Some(last) = lines.checked_sub(1) else { return "" };
    memchr_iter(b'\n', text.as_bytes()).nth(last as usize).map_or(text, |end| &text[..=end])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_excerpt_holds_the_lines_that_it_names(
            text in "[aé\n]{1,30}", start in 1..8u32, more in 0..8u32, max_bytes in 2..40usize,
        ) {
            let call = Read { path: "f".into(), lines: Some(Lines { start, end: start + more }) };
            let all: Vec<_> = text.split_inclusive('\n').collect();
            let Ok(found) = excerpt(&text, &call, max_bytes) else {
                prop_assert!(start as usize > all.len());
                return Ok(());
            };
            let wanted = all[start as usize - 1..all.len().min((start + more) as usize)].concat();
            prop_assert!(wanted.starts_with(&found.text) && found.text.len() <= max_bytes);
            prop_assert_eq!(found.cut, found.text != wanted);
            prop_assert_eq!(found.total_lines as usize, all.len());
            prop_assert_eq!(found.lines.end - start + 1, count(found.text.lines().count()));
        }
    }
}
