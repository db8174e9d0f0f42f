//! A short query that looks for something, and the kinds of file that may hold the answer.

use codegrep_guest::paths::Role;
use codegrep_guest::words;

use super::asked;

const OPENINGS: &str = "where which what how why who when is are does do can find show locate list";
/// A line with one of these reports a fault or asks for a change, unless it opens as a question.
const REPORTS: &str = "add adds allow avoid broken bug cannot crash crashes doesn don fail failed \
    failing fails feature fix fixed fixes improve incorrect incorrectly isn missing no not please \
    regression remove should support unable unexpected update wrong";

/// Words that name a kind of file, besides those of [`asked::role`].
const NAMING: [(Role, &str); 2] = [
    (
        Role::Documentation,
        "advice checklist explanation faq guidelines guides howto tips troubleshooting walkthrough",
    ),
    (Role::Configuration, "dependabot linter workflows yml"),
];
/// Words that are common in questions about a kind of file, but also in questions about code.
const HINTS: [(Role, &str); 3] = [
    (Role::Test, "assertions fixture fixtures spec specs test testing tests"),
    (
        Role::Documentation,
        "contribute contributing contributor difference differences explain i install installing \
         maintainer migrate migrating my policy recommended reference release should steps \
         upgrade upgrading why",
    ),
    (
        Role::Configuration,
        "build bundler config configuration container coverage declared default dependencies \
         deployed docker eslint flags hook hooks job jobs lint npm package packaging publish \
         publishes pull pypi release rules scheduled set setting settings version versions",
    ),
];

pub(crate) struct Question {
    /// The kind of file that it asks for, if that is not source code.
    pub(crate) named: Option<Role>,
    pub(crate) hinted: Vec<Role>,
}

impl Question {
    /// `None` if the line reads as the title of an issue.
    pub(super) fn read(line: &str) -> Option<Self> {
        let lower = line.to_ascii_lowercase();
        let words: Vec<_> = words::identifiers(&lower).collect();
        let has = |list: &str, words: &[&str]| list.split(' ').any(|entry| words.contains(&entry));
        let opening = &words[..words.len().min(1)];
        let roles_in = |table: &[(Role, &str)]| -> Vec<Role> {
            table.iter().filter(|(_, list)| has(list, &words)).map(|(role, _)| *role).collect()
        };
        let named = has("test tests", opening)
            .then_some(Role::Test)
            .or(asked::role(line))
            .or(roles_in(&NAMING).first().copied());
        let asks = has(OPENINGS, opening) || line.ends_with('?') || named.is_some();
        (asks || !has(REPORTS, &words)).then(|| Self { named, hinted: roles_in(&HINTS) })
    }

    /// Whether files of this kind compete as equals.
    pub(crate) fn seeks(&self, role: Role) -> bool {
        match self.named {
            // A setting may be in a configuration file or in code.
            Some(Role::Configuration) => matches!(role, Role::Configuration | Role::Source),
            Some(named) => role == named,
            None => role == Role::Source || self.hinted.contains(&role),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_no_question_unless_it_asks() {
        for (line, is_question) in [
            ("retry backoff cap", true),
            ("where does the upload fail", true),
            ("upload fails here, but why?", true),
            ("tests that the upload fails", true),
            ("Upload fails on large files", false),
            ("Add a cap to the backoff", false),
        ] {
            assert_eq!(Question::read(line).is_some(), is_question, "{line}");
        }
    }

    #[test]
    fn a_named_kind_replaces_code_and_a_hinted_one_joins_it() {
        use Role::*;
        for (line, expected) in [
            ("where is the delay computed?", &[Source][..]),
            ("test highlighting in a worker", &[Test]),
            ("tips for faster validation", &[Documentation]),
            ("which workflow uploads the wheels?", &[Source, Configuration]),
            ("how do I install it?", &[Source, Documentation]),
        ] {
            let question = Question::read(line).unwrap();
            let roles = [Source, Test, Documentation, Configuration, Example];
            let sought: Vec<_> = roles.into_iter().filter(|&role| question.seeks(role)).collect();
            assert_eq!(sought, expected, "{line}");
        }
    }
}
