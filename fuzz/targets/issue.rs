//! Issue text: the host's cleaning, and then the ranker's reading of it.

#![no_main]

#[path = "../../guest/libraries/ranker/src/forms.rs"]
mod forms;
#[path = "../../guest/libraries/ranker/src/issue/mod.rs"]
mod issue;
#[path = "../../host/codegrep/src/query.rs"]
mod query;
mod resaved;
#[path = "../../guest/libraries/ranker/src/vocabulary.rs"]
mod vocabulary;

use codegrep_core::{ErrorKind, text};
use codegrep_guest::paths::Role;

use crate::issue::Issue;
use crate::vocabulary::Vocabulary;

libfuzzer_sys::fuzz_target!(|saved: &[u8]| {
    let decoded = text::decode(saved);
    assert!(!text::one_line(&decoded).contains(|c: char| c.is_control() && c != '\t'));

    query::warning(saved);
    let cleaned = query::clean(saved, usize::MAX);
    for other in resaved::resaved(&decoded) {
        assert_eq!(query::clean(&other, usize::MAX), cleaned);
    }
    let query = match cleaned {
        Ok(query) => query,
        Err(error) => return assert_eq!(error.kind(), ErrorKind::Input),
    };
    assert!(!query.is_empty() && query == query.trim());
    assert!(!query.contains(|c: char| c.is_control() && c != '\t' && c != '\n'));

    let issue = Issue::parse(&query);
    assert!(issue.lines.len() <= query.lines().count());
    issue.role_asked_for();
    if let Some(question) = &issue.question {
        assert!(question.seeks(question.named.unwrap_or(Role::Source)));
    }
    for mention in &issue.mentions.paths {
        assert!(!mention.path.is_empty() && !mention.path.contains(['\\', '\n']));
        codegrep_guest::paths::role(&mention.path);
    }
    let vocabulary = Vocabulary::of(&issue);
    assert!(vocabulary.terms.iter().all(|term| term.weight().is_finite() && term.weight() >= 0.0));
    assert!(vocabulary.forms.parts_in(&query).iter().all(|&term| term < vocabulary.terms.len()));
});
