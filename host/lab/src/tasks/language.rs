//! The language of a task.

use std::collections::HashMap;

use codegrep::support::languages;

/// The language of most of these files, or `other`. A tie goes to the first file's.
pub(super) fn main_language(paths: &[String]) -> &'static str {
    let languages: Vec<_> = paths
        .iter()
        .filter_map(|path| Some(languages::of(&path.to_ascii_lowercase())?.name))
        .collect();
    let mut counts = HashMap::new();
    languages.iter().for_each(|name| *counts.entry(name).or_insert(0) += 1);
    languages.iter().copied().rev().max_by_key(|name| counts[name]).unwrap_or("other")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_language_is_that_of_most_code_files() {
        let language = |paths: &[&str]| {
            main_language(&paths.iter().map(|&path| path.to_owned()).collect::<Vec<_>>())
        };
        assert_eq!(language(&["a.md", "b.md", "c.js", "d.rs", "e.rs"]), "rust");
        assert_eq!(language(&["c.js", "d.rs"]), "javascript");
        assert_eq!(language(&["README"]), "other");
    }
}
