//! Relates the paths and lines that a model names to the files that are there.

use std::collections::BTreeMap;

use codegrep_guest::files::{Glob, Read};
use codegrep_guest::{Batch, Request, Span, log};

use crate::Location;

const MAX_FILES: usize = 50;
const MAX_SPANS: usize = 50;

pub struct Repository<'a> {
    request: &'a Request,
    root: &'a str,
    /// The lines of each file that has been read; `None` for a path that could not be.
    lengths: BTreeMap<String, Option<u32>>,
    /// Every path, once a name has needed looking up.
    listing: Option<Vec<String>>,
}

impl<'a> Repository<'a> {
    pub(crate) fn new(request: &'a Request, root: &'a str) -> Self {
        Self { request, root, lengths: BTreeMap::new(), listing: None }
    }

    /// The relative path that a model means, which is empty for the root. An absolute path under
    /// some other root, as from a traceback, means the longest end of it that is here.
    pub(crate) fn relative(&mut self, path: &str) -> String {
        let path = clean(path, self.root);
        if !is_absolute(&path) {
            return path;
        }
        longest_known_end(&path, self.listing()).unwrap_or(&path).to_owned()
    }

    pub(crate) fn note_length(&mut self, path: &str, lines: u32) {
        self.lengths.insert(path.to_owned(), Some(lines));
    }

    /// For each path, the readable file that it plainly means, if there is one.
    pub fn identify<'p>(&mut self, paths: impl Iterator<Item = &'p str>) -> Vec<Option<String>> {
        let mut paths: Vec<_> = paths.map(|path| self.relative(path)).collect();
        self.measure(&paths);
        for path in &mut paths {
            if self.length(path).is_none()
                && let Some(whole) = only_file_ending_in(path, self.listing())
            {
                *path = whole.to_owned();
            }
        }
        self.measure(&paths);
        paths.into_iter().map(|path| self.length(&path).map(|_| path)).collect()
    }

    /// Keeps the files that are there, once each, and the parts of their spans that are. If the
    /// model named files and none is there, the error tells it so.
    pub fn check(&mut self, claims: Vec<Location>) -> Result<Vec<Location>, String> {
        let paths = self.identify(claims.iter().map(|claim| claim.path.as_str()));
        let mut files: Vec<Location> = Vec::new();
        let mut unknown = Vec::new();
        for (claim, path) in claims.into_iter().zip(paths) {
            let Some(path) = path else {
                unknown.push(claim.path);
                continue;
            };
            match files.iter_mut().find(|file| file.path == path) {
                Some(file) => file.spans.extend(claim.spans),
                None => files.push(Location { path, spans: claim.spans }),
            }
        }
        if !unknown.is_empty() {
            let complaint = format!("the repository has no file at {}", unknown.join(", "));
            if files.is_empty() {
                return Err(complaint);
            }
            log::write(&format!("left out of the answer: {complaint}"));
        }
        for file in &mut files {
            file.spans = fit(&file.spans, self.length(&file.path).unwrap_or(0));
        }
        files.truncate(MAX_FILES);
        Ok(files)
    }

    fn length(&self, path: &str) -> Option<u32> {
        *self.lengths.get(path)?
    }

    /// Reading a line proves that the host can quote the file, and gives its length.
    fn measure(&mut self, paths: &[String]) {
        let mut new = Vec::new();
        for path in paths {
            if new.len() < MAX_FILES && !self.lengths.contains_key(path) && !new.contains(&path) {
                new.push(path);
            }
        }
        for paths in new.chunks(self.request.calls_per_turn().max(1) as usize) {
            let batch = Batch::new();
            let reads: Vec<_> = paths.iter().map(|path| Read::new(&batch, path)).collect();
            reads.iter().for_each(|read| read.set_span(Span { start: 1, end: 1 }));
            if batch.run().is_err() {
                return;
            }
            for (&path, read) in paths.iter().zip(reads) {
                self.lengths.insert(path.clone(), read.outcome().ok().map(|read| read.total_lines));
            }
        }
    }

    fn listing(&mut self) -> &[String] {
        // The last turn is kept for reading the files of the answer.
        if self.listing.is_none() && self.request.turns_left() > 1 {
            let batch = Batch::new();
            let glob = Glob::new(&batch, "**");
            let entries = batch.run().and_then(|()| glob.outcome()).unwrap_or_default();
            self.listing = Some(entries.into_iter().map(|entry| entry.path).collect());
        }
        self.listing.as_deref().unwrap_or_default()
    }
}

/// Takes away quotes, backslashes, `.`, `..` and the root. What leads outside the root still does.
fn clean(path: &str, root: &str) -> String {
    let path = path.trim().trim_matches(['`', '"', '\'']).replace('\\', "/");
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    if !path.starts_with('/') || names.is_empty() {
        return names.join("/");
    }
    let root: Vec<_> = root.split('/').filter(|name| !name.is_empty()).collect();
    match names.strip_prefix(&root[..]) {
        Some(inside) if root.iter().any(|name| *name != ".") => inside.join("/"),
        _ => format!("/{}", names.join("/")),
    }
}

fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [_, b':', b'/', ..])
}

/// The longest end of `path` that is a file or a folder of `files`.
fn longest_known_end<'p>(path: &'p str, files: &[String]) -> Option<&'p str> {
    path.match_indices('/').map(|(at, _)| &path[at + 1..]).find(|end| {
        let mut rests = files.iter().filter_map(|file| file.strip_prefix(end));
        rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}

fn only_file_ending_in<'f>(end: &str, files: &'f [String]) -> Option<&'f str> {
    let ends_so = |file: &&String| file.strip_suffix(end).is_some_and(|start| start.ends_with('/'));
    let mut matching = files.iter().filter(ends_so);
    matching.next().filter(|_| matching.next().is_none()).map(String::as_str)
}

/// The distinct spans that start inside a file, ending with it at the latest.
fn fit(spans: &[Span], lines: u32) -> Vec<Span> {
    let mut fitted = Vec::new();
    for span in spans {
        let start = span.start.min(span.end).max(1);
        let span = Span { start, end: span.start.max(span.end).min(lines) };
        if span.start <= span.end && fitted.len() < MAX_SPANS && !fitted.contains(&span) {
            fitted.push(span);
        }
    }
    fitted
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings_of_a_path_agree() {
        for path in ["src/a.py", "./src//a.py", "`src\\a.py`", "/w/repo/src/a.py", "src/x/../a.py"]
        {
            assert_eq!(clean(path, "/w/repo"), "src/a.py");
        }
        assert_eq!(clean("/w/repo/", "/w/repo"), "");
        assert_eq!(clean("/w/repository/a", "/w/repo"), "/w/repository/a");
        assert_eq!(clean("a/../../b", "."), "../b");
        assert_eq!(clean("/a", "."), "/a");
    }

    #[test]
    fn a_foreign_or_partial_path_is_taken_only_when_plain() {
        let files = ["a.py", "lib/b.py", "src/a.py", "src/b.py", "src/cc.py"].map(String::from);
        assert_eq!(longest_known_end("/home/me/src/a.py", &files), Some("src/a.py"));
        assert_eq!(longest_known_end("C:/code/src", &files), Some("src"));
        assert_eq!(longest_known_end("/etc/sr", &files), None);
        assert_eq!(only_file_ending_in("cc.py", &files), Some("src/cc.py"));
        assert_eq!(only_file_ending_in("c.py", &files), None);
        assert_eq!(only_file_ending_in("b.py", &files), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn fitted_spans_are_inside_the_file(start in 0..9_u32, end in 0..9_u32, lines in 0..6_u32) {
            let fitted = fit(&[Span { start, end }], lines);
            let mut named = start.min(end)..=start.max(end);
            let overlaps = named.any(|line| (1..=lines).contains(&line));
            prop_assert_eq!(fitted.len(), usize::from(overlaps));
            for span in fitted {
                prop_assert!(1 <= span.start && span.start <= span.end && span.end <= lines);
            }
        }

        #[test]
        fn cleaning_twice_changes_nothing(path in r"(/|\\|\.|\.\.|w|é){0,10}") {
            let once = clean(&path, "/w");
            prop_assert_eq!(clean(&once, "/w"), once);
        }
    }
}
