//! Messages that can be shortened to fit a model's context.

use std::borrow::Cow;

use codegrep_guest::model::{Message, Role};

const NOTICE: &str = "\n[... cut to fit the context ...]\n";
/// Less than this says nothing.
const SHORTEST_CHARS: usize = 250;

/// A message of which only `body` may be cut.
pub(crate) struct Part {
    role: Role,
    before: String,
    body: String,
    after: String,
}

impl Part {
    pub(crate) fn fixed(role: Role, text: impl Into<String>) -> Self {
        Self::framed(role, text, "", "")
    }

    pub(crate) fn result(text: impl Into<String>) -> Self {
        Self::framed(Role::Tool, "", text, "")
    }

    pub(crate) fn framed(
        role: Role,
        before: impl Into<String>,
        body: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        Self { role, before: before.into(), body: body.into(), after: after.into() }
    }

    pub(crate) fn message(&self, body_chars: usize) -> Message {
        let body = shorten(&self.body, body_chars);
        Message { role: self.role, content: [&self.before, &*body, &self.after].concat() }
    }
}

/// The lengths to try for the bodies of `parts`: whole, and then half as long each time.
pub(crate) fn lengths(parts: &[Part]) -> impl Iterator<Item = usize> + use<> {
    let longest = parts.iter().map(|part| part.body.chars().count()).max().unwrap_or(0);
    std::iter::successors(Some(longest), |length| Some(length / 2).filter(|&l| l >= SHORTEST_CHARS))
}

pub(crate) fn shorten(text: &str, max_chars: usize) -> Cow<'_, str> {
    cut_middle(text, max_chars, NOTICE)
}

/// Puts `notice` in place of the middle of a text that is too long, leaving `max_chars` in all.
pub fn cut_middle<'t>(text: &'t str, max_chars: usize, notice: &str) -> Cow<'t, str> {
    let chars = text.chars().count();
    if chars <= max_chars {
        return Cow::Borrowed(text);
    }
    let kept = max_chars.saturating_sub(notice.chars().count());
    let (start, end) = (text.chars().take(kept.div_ceil(2)), text.chars().skip(chars - kept / 2));
    Cow::Owned(start.chain(notice.chars()).chain(end).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_keeps_both_ends_and_counts_characters() {
        assert_eq!(cut_middle("ééééééé", 7, ".."), "ééééééé");
        assert_eq!(cut_middle("éabcdefü", 7, ".."), "éab..fü");
    }

    #[test]
    fn only_bodies_are_halved() {
        let parts = [Part::fixed(Role::User, "x".repeat(9000)), Part::result("y".repeat(1100))];
        assert_eq!(lengths(&parts).collect::<Vec<_>>(), [1100, 550, 275]);
        assert_eq!(parts.map(|part| part.message(275).content.len()), [9000, 275]);
    }
}
