//! Reads and searches the repository in as few batches as it can.
//!
//! `find -exec` and `xargs -n` run a command once for each file. They say first which files those
//! will be, so that the first command's call can serve the later ones too.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use codegrep_guest::Error;
use codegrep_guest::files::FileMatches;

use crate::failure::Refusal;
use crate::host::{Host, Matches, Query};
use crate::tree::{Node, Tree};

const MIB: usize = 1 << 20;
/// One wasteful command line must leave batches for the others.
const MAX_BATCHES_PER_LINE: u32 = 16;
const MAX_MATCHES: u32 = 100_000;
/// Well under what a host accepts in one call.
const MAX_PATH_LIST_BYTES: usize = MIB;
const READ_AHEAD_BYTES: u64 = 8 * MIB as u64;
const READ_AHEAD_LINES: u32 = 400_000;
const MAX_KEPT_BYTES: usize = 32 * MIB;
const MAX_SHARED_SEARCHES: usize = 2;

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) files: BTreeMap<Node, Rc<FileMatches>>,
    /// Matches that the query wanted were left out.
    pub(crate) cut: bool,
    pub(crate) skipped: u32,
}

/// A file's text, or why it has none.
type Text = Result<Rc<str>, String>;

pub(crate) struct Repository {
    host: Box<dyn Host>,
    tree: Option<Rc<Tree>>,
    batches: u32,
    texts: BTreeMap<Node, Text>,
    kept_bytes: usize,
    expected: BTreeSet<Node>,
    /// Searches of all the expected files; `None` for one that was cut.
    shared: Vec<(Query, Option<Found>)>,
}

impl Repository {
    pub(crate) fn new(host: Box<dyn Host>) -> Self {
        Self {
            host,
            tree: None,
            batches: 0,
            texts: BTreeMap::new(),
            kept_bytes: 0,
            expected: BTreeSet::new(),
            shared: Vec::new(),
        }
    }

    pub(crate) fn start_line(&mut self) {
        self.batches = 0;
    }

    /// Announces files that are about to be read or searched one by one.
    pub(crate) fn expect(&mut self, nodes: impl IntoIterator<Item = Node>) {
        let before = self.expected.len();
        self.expected.extend(nodes.into_iter().filter(|node| !node.is_folder));
        if self.expected.len() != before {
            self.shared.clear();
        }
    }

    pub(crate) fn expect_nothing(&mut self) {
        self.expected.clear();
        self.shared.clear();
    }

    pub(crate) fn tree(&mut self) -> Result<Rc<Tree>, Refusal> {
        if let Some(tree) = &self.tree {
            return Ok(Rc::clone(tree));
        }
        let (entries, cut) = self.host()?.list().map_err(refusal)?;
        if cut {
            return Err(Refusal::new("the repository has more files than the host will list"));
        }
        Ok(Rc::clone(self.tree.insert(Rc::new(Tree::new(entries)))))
    }

    pub(crate) fn read(&mut self, file: Node) -> Result<Text, Refusal> {
        let tree = self.tree()?;
        if tree.bytes(file) == 0 {
            return Ok(Ok(Rc::from("")));
        }
        if !self.texts.contains_key(&file) {
            if self.kept_bytes > MAX_KEPT_BYTES {
                self.texts.clear();
                self.kept_bytes = 0;
            }
            self.read_ahead(&tree, file)?;
        }
        if !self.texts.contains_key(&file) {
            let text = match self.host()?.read(tree.path(file)) {
                Ok((text, false)) => Ok(text),
                Ok((_, true)) => Err("File too large; search it with rg".to_owned()),
                Err(Error::Denied(why) | Error::NotFound(why)) => Err(why),
                Err(error) => return Err(refusal(error)),
            };
            self.keep(file, text);
        }
        Ok(self.texts[&file].clone())
    }

    /// Fetches `first` and the expected files after it in one call: a search for every line.
    fn read_ahead(&mut self, tree: &Tree, first: Node) -> Result<(), Refusal> {
        let (mut bytes, mut path_bytes) = (0, 0);
        let mut files: Vec<Node> = (self.expected.range(first..))
            .chain(self.expected.range(..first))
            .copied()
            .filter(|&file| tree.bytes(file) > 0 && !self.texts.contains_key(&file))
            .take_while(|&file| {
                bytes += tree.bytes(file);
                path_bytes += tree.path(file).len();
                bytes <= READ_AHEAD_BYTES && path_bytes <= MAX_PATH_LIST_BYTES
            })
            .collect();
        if files.len() < 2 || files[0] != first {
            return Ok(());
        }
        files.sort();
        let every_line = Query { pattern: "^".to_owned(), ..Query::default() };
        let matches = self.call_search(&every_line, &paths(tree, &files), READ_AHEAD_LINES)?;
        for found in matches.files {
            if let Some(file) = tree.find(&found.path)
                && found.lines.len() == found.count as usize
            {
                let mut text: String =
                    found.lines.iter().flat_map(|line| [&line.text, "\n"]).collect();
                // Only the file's size tells that its last line had no end.
                if text.len() as u64 == tree.bytes(file) + 1 {
                    text.pop();
                }
                self.keep(file, Ok(text));
            }
        }
        if !matches.cut {
            for file in files {
                self.texts.entry(file).or_insert_with(|| Err("Not a readable text file".into()));
            }
        }
        Ok(())
    }

    fn keep(&mut self, file: Node, text: Result<String, String>) {
        self.kept_bytes += text.as_ref().map_or(0, String::len);
        self.texts.insert(file, text.map(Rc::from));
    }

    pub(crate) fn search(&mut self, query: &Query, mut files: Vec<Node>) -> Result<Found, Refusal> {
        files.sort();
        files.dedup();
        if files.is_empty() {
            return Ok(Found::default());
        }
        if files.iter().all(|file| self.expected.contains(file))
            && let Some(found) = self.search_expected(query, &files)?
        {
            return Ok(found);
        }
        self.search_now(query, files)
    }

    /// Answers from one search of all the expected files, unless that was too much to hold.
    fn search_expected(&mut self, query: &Query, files: &[Node]) -> Result<Option<Found>, Refusal> {
        if self.shared.len() < MAX_SHARED_SEARCHES && self.shared.iter().all(|(q, _)| q != query) {
            let found = self.search_now(query, self.expected.iter().copied().collect())?;
            self.shared.push((query.clone(), (!found.cut).then_some(found)));
        }
        let Some((_, Some(all))) = self.shared.iter_mut().find(|(q, _)| q == query) else {
            return Ok(None);
        };
        let files = files.iter().filter_map(|file| Some((*file, Rc::clone(all.files.get(file)?))));
        Ok(Some(Found {
            files: files.collect(),
            cut: false,
            skipped: std::mem::take(&mut all.skipped),
        }))
    }

    fn search_now(&mut self, query: &Query, mut files: Vec<Node>) -> Result<Found, Refusal> {
        let tree = self.tree()?;
        let mut list = paths(&tree, &files);
        let mut found = Found::default();
        if fitting(&list) < list.len() {
            // Too many to name, so first learn which of them match at all.
            let count = Query { max_per_file: Some(0), ..query.clone() };
            found = index(&tree, &count, self.call_search(&count, &[], 0)?);
            files.retain(|file| found.files.contains_key(file));
            if files.is_empty() || *query == count {
                return Ok(found);
            }
            list = paths(&tree, &files);
            found.cut |= fitting(&list) < list.len();
            list.truncate(fitting(&list));
        }
        let lines = index(&tree, query, self.call_search(query, &list, MAX_MATCHES)?);
        Ok(Found { cut: found.cut || lines.cut, skipped: found.skipped + lines.skipped, ..lines })
    }

    fn call_search(
        &mut self,
        query: &Query,
        paths: &[String],
        max: u32,
    ) -> Result<Matches, Refusal> {
        self.host()?.search(query, paths, max).map_err(refusal)
    }

    /// The host, for one batch.
    fn host(&mut self) -> Result<&dyn Host, Refusal> {
        if self.batches == MAX_BATCHES_PER_LINE {
            return Err(Refusal::new(
                "too many reads for one command line; give one command all the files, or use rg",
            ));
        }
        self.batches += 1;
        Ok(&*self.host)
    }
}

fn refusal(error: Error) -> Refusal {
    Refusal::new(error.message())
}

/// Names `files` to the host, for which no path means the whole repository.
fn paths(tree: &Tree, files: &[Node]) -> Vec<String> {
    let paths = tree.cover(files).into_iter().map(|node| tree.path(node).to_owned());
    paths.filter(|path| !path.is_empty()).collect()
}

/// How many of `paths` one call can take.
fn fitting(paths: &[String]) -> usize {
    let mut bytes = 0;
    let fits = |path: &&String| {
        bytes += path.len() + size_of::<String>();
        bytes <= MAX_PATH_LIST_BYTES
    };
    paths.iter().take_while(fits).count()
}

fn index(tree: &Tree, query: &Query, matches: Matches) -> Found {
    // The host also flags what the query's own limit for each file left out.
    let listed = |file: &FileMatches| file.lines.iter().filter(|line| line.matched).count();
    let wanted = |file: &FileMatches| file.count.min(query.max_per_file.unwrap_or(u32::MAX));
    let cut = matches.cut
        && (query.max_per_file.is_none()
            || matches.files.iter().any(|file| listed(file) < wanted(file) as usize)
            || matches.files.iter().map(listed).sum::<usize>() >= MAX_MATCHES as usize);
    let files =
        matches.files.into_iter().filter_map(|file| Some((tree.find(&file.path)?, Rc::new(file))));
    Found { files: files.collect(), cut, skipped: matches.skipped }
}

#[cfg(test)]
mod tests {
    use crate::testing::{Memory, shell};

    fn many_files(count: usize, folder: &str) -> Memory {
        let pair = |n| {
            let text = format!("first\nnumber {n}");
            [(format!("{folder}/{n}.py"), text.clone()), (format!("{folder}/{n}.txt"), text)]
        };
        Memory::new((0..count).flat_map(pair))
    }

    #[test]
    fn a_command_for_each_file_takes_one_batch_for_all() {
        for (line, expected) in [
            (r"find . -name '*.py' -exec grep -l 'r 77$' {} \;", "./src/77.py\n"),
            ("ls src/*.py | xargs -I{} grep -H 'r 77$' {}", "src/77.py:number 77\n"),
            ("ls src/*.py | xargs -n 1 head -1 | uniq -c", "    300 first\n"),
            ("wc -l src/*.py | tail -1", " 300 total\n"),
        ] {
            let host = many_files(300, "src");
            let batches = host.batches();
            assert_eq!(shell(host).run(line).text, expected);
            assert_eq!(batches.get(), 2, "{line}");
        }
    }

    #[test]
    fn the_listing_and_a_file_are_fetched_once() {
        let host = many_files(2, "src");
        let batches = host.batches();
        let mut shell = shell(host);
        for line in ["wc -l src/1.py", "sed -n 1p src/1.py", "ls src", "find ."] {
            assert_eq!(shell.run(line).status, 0);
        }
        assert_eq!(batches.get(), 2);
    }

    #[test]
    fn more_files_than_a_call_can_name_are_still_searched() {
        let folder = "d".repeat(200);
        let mut shell = shell(many_files(6000, &folder));
        assert_eq!(shell.run("rg -I -t py 'r 5999'").text, "2:number 5999\n");
        assert_eq!(shell.run("rg -l -t py first | wc -l").text, "6000\n");
        assert!(shell.run("rg -I -t py first | wc -l").text.contains("was cut"));
    }

    #[test]
    fn a_wasteful_line_is_stopped_and_the_next_one_runs() {
        let mut shell = shell(many_files(40, "src"));
        let stopped = shell.run("echo {100..140} | xargs -n 1 rg 2>/dev/null");
        assert!(stopped.text.contains("too many reads"), "{stopped:?}");
        assert_eq!(shell.run("rg -c 'r 7' src/7.py").text, "1\n");
    }
}
