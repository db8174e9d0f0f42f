//! Globs and regular expressions, in the dialects that the commands take.

mod glob;
pub(crate) mod posix;

use regex::Regex;

pub(crate) use self::glob::{Glob, PathGlob};
use crate::failure::Refusal;
use crate::streams::MAX_PIPE_BYTES;

/// Replaces the matches that `chosen` picks, counted from 1, by a template with `$1` for a group.
/// `None` if nothing was replaced.
pub(crate) fn replace(
    regex: &Regex,
    line: &str,
    template: &str,
    chosen: impl Fn(usize) -> bool,
) -> Result<Option<String>, Refusal> {
    let references = template.matches('$').count();
    let mut result = String::new();
    let mut copied = None;
    for (groups, _) in regex.captures_iter(line).zip(1..).filter(|(_, nth)| chosen(*nth)) {
        let whole = groups.get_match();
        if result.len().saturating_add(references.saturating_mul(whole.len())) > MAX_PIPE_BYTES {
            return Err(Refusal::new("the replacement makes a line too long"));
        }
        result.push_str(&line[copied.unwrap_or(0)..whole.start()]);
        groups.expand(template, &mut result);
        copied = Some(whole.end());
    }
    Ok(copied.map(|end| result + &line[end..]))
}
