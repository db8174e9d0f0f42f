//! A host in memory, for tests and fuzzing, which run natively.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use codegrep_guest::Error;
use codegrep_guest::files::{Entry, FileMatches};
use regex::Regex;

use crate::commands::search::search_text;
use crate::host::{Host, Matches, Query};

pub(crate) struct Memory {
    files: BTreeMap<String, String>,
    batches: Rc<Cell<u32>>,
}

impl Memory {
    pub(crate) fn new(files: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Self {
        let files = files.into_iter().map(|(path, text)| (path.to_string(), text.to_string()));
        Self { files: files.collect(), batches: Rc::default() }
    }

    pub(crate) fn batches(&self) -> Rc<Cell<u32>> {
        Rc::clone(&self.batches)
    }
}

impl Host for Memory {
    fn list(&self) -> Result<(Vec<Entry>, bool), Error> {
        self.batches.update(|count| count + 1);
        let entry = |(path, text): (&String, &String)| Entry {
            path: path.clone(),
            bytes: text.len() as u64,
        };
        Ok((self.files.iter().map(entry).collect(), false))
    }

    fn read(&self, path: &str) -> Result<(String, bool), Error> {
        self.batches.update(|count| count + 1);
        Ok((self.files[path].clone(), false))
    }

    fn search(&self, query: &Query, paths: &[String], _: u32) -> Result<Matches, Error> {
        self.batches.update(|count| count + 1);
        let regex = Regex::new(&query.pattern).unwrap();
        let paths: BTreeSet<&str> = paths.iter().map(String::as_str).collect();
        let selected = |path: &str| {
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            paths.is_empty() || paths.contains(path) || folders.any(|folder| paths.contains(folder))
        };
        let files = (self.files.iter())
            .filter(|(path, _)| selected(path))
            .map(|(path, text)| FileMatches {
                path: path.clone(),
                ..search_text(&regex, query, text).0
            })
            .filter(|file| file.count > 0);
        Ok(Matches { files: files.collect(), ..Matches::default() })
    }
}
