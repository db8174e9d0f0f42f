//! The kind of file that a title asks for.

use codegrep_guest::paths::Role;
use codegrep_guest::words;

const TESTS: &[&str] = &["test", "tests", "spec", "specs"];
/// In "which tests cover it" the tests are sought; in "where are tests collected" they are not.
const BEFORE_TESTS: &[&str] =
    &["which", "what", "we", "unit", "integration", "regression", "existing"];
const AFTER_TESTS: &[&str] = &[
    "for",
    "that",
    "of",
    "about",
    "case",
    "cases",
    "cover",
    "covers",
    "covering",
    "check",
    "checks",
    "exercise",
    "exercises",
    "exercising",
    "verify",
    "verifies",
];

const ROLES: [(Role, &[&str]); 5] = [
    (Role::Changelog, &["changelog"]),
    (Role::Test, &["tested"]),
    (
        Role::Documentation,
        &[
            "doc",
            "docs",
            "documented",
            "documentation",
            "readme",
            "guide",
            "tutorial",
            "instructions",
            "explains",
            "explained",
        ],
    ),
    (Role::Example, &["example", "examples", "demo"]),
    (
        Role::Configuration,
        &[
            "ci",
            "workflow",
            "manifest",
            "makefile",
            "dockerfile",
            "toml",
            "yaml",
            "dependency",
            "pinned",
            "configured",
        ],
    ),
];

/// `None` for source code.
pub(super) fn role(title: &str) -> Option<Role> {
    let title = title.to_ascii_lowercase();
    let words: Vec<_> = words::identifiers(&title).collect();
    let seeks_tests = |at: usize| {
        TESTS.contains(&words[at])
            && (words.get(at + 1).is_none_or(|next| AFTER_TESTS.contains(next))
                || words[..at].last().is_some_and(|before| BEFORE_TESTS.contains(before)))
    };
    let named = ROLES.iter().find(|(_, names)| words.iter().any(|word| names.contains(word)));
    (0..words.len())
        .any(seeks_tests)
        .then_some(Role::Test)
        .or(named.map(|(role, _)| *role))
        .or(matches!(words[..], ["where", .., "set"]).then_some(Role::Configuration))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_is_asked_for_not_just_mentioned() {
        for (title, expected) in [
            ("which tests cover retries?", Some(Role::Test)),
            ("retry backoff tests", Some(Role::Test)),
            ("Where is the timeout documented?", Some(Role::Documentation)),
            ("where is the timeout set?", Some(Role::Configuration)),
            ("where are tests collected?", None),
            ("where is `test_mode` read?", None),
            ("", None),
        ] {
            assert_eq!(role(title), expected, "{title}");
        }
    }
}
