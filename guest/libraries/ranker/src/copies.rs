//! Which files are made from others, or by others. A fix does not go there.

use codegrep_guest::files::Origin;
use codegrep_guest::paths::{self, Role};
use codegrep_guest::terms::{FileTerms, Hit};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::corpus::stem;
use crate::vocabulary::{Vocabulary, is_of_the_issue};

/// A name that more files share says nothing about which is whose copy.
const MAX_NAMESAKES: usize = 500;
/// What generators add to the name of their source.
const ADDED_ENDINGS: &[&str] =
    &["_pb2_grpc", "_pb2", "_grpc_pb", "_grpc", "_pb", "_generated", "_gen", "_string"];
/// In other languages than JavaScript, people write in these.
const ALSO_SOURCE_FOLDERS: &[&str] = &["bin", "es", "lib", "output"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    Own,
    /// Made from the file in this row, which stands in for it.
    CopyOf(usize),
    /// Vendored, or generated from something unknown. At most a guess.
    Foreign,
    /// Put there by a package manager. Never an answer.
    Installed,
}

/// Finds each file's standing, and hands what a copy knows of the issue to its source.
pub(crate) fn settle(
    files: &mut [FileTerms],
    roles: &[Role],
    origins: &[Origin],
    vocabulary: &Vocabulary,
) -> Vec<Standing> {
    let tree = Tree::new(files, roles, origins);
    let mut standings: Vec<_> = (0..files.len()).map(|row| tree.standing(row)).collect();
    for row in 0..files.len() {
        let Standing::CopyOf(mut source) = standings[row] else { continue };
        // A source is less in doubt than its copy, so this ends.
        while let Standing::CopyOf(further) = standings[source] {
            source = further;
        }
        if standings[source] != Standing::Own {
            standings[row] = standings[source];
            continue;
        }
        standings[row] = Standing::CopyOf(source);
        // Its plain words are the generator's, and would draw every issue to the source.
        let hits = std::mem::take(&mut files[row].hits);
        let names = hits.into_iter().filter(|hit| vocabulary.terms[hit.term as usize].is_exact());
        let merged = &mut files[source].hits;
        merged.extend(names.map(|hit| Hit { count: 1, ..hit }));
        merged.sort_by_key(|hit| hit.term);
        merged.dedup_by_key(|hit| hit.term);
    }
    standings
}

struct Tree<'a> {
    files: &'a [FileTerms],
    roles: &'a [Role],
    origins: Vec<Option<&'a Origin>>,
    /// The rows that may be a source, by their names up to the first dot.
    by_stem: FxHashMap<&'a str, Vec<usize>>,
    /// The folders, inside one for vendored code, that have a licence of their own.
    licensed: Vec<&'a str>,
    tracked_build_folders: FxHashSet<&'a str>,
}

impl<'a> Tree<'a> {
    fn new(files: &'a [FileTerms], roles: &'a [Role], listed: &'a [Origin]) -> Self {
        let mut origins = vec![None; files.len()];
        for origin in listed {
            if let Ok(row) = files.binary_search_by(|file| file.path.cmp(&origin.path)) {
                origins[row] = Some(origin);
            }
        }
        let (by_stem, licensed, tracked_build_folders) = Default::default();
        let mut tree = Self { files, roles, origins, by_stem, licensed, tracked_build_folders };
        let any_untracked = listed.iter().any(|origin| origin.kind == "untracked");
        for (row, FileTerms { path, .. }) in files.iter().enumerate() {
            if matches!(tree.kind(row), "" | "untracked") {
                tree.by_stem.entry(stem(path)).or_default().push(row);
            }
            if any_untracked && tree.kind(row).is_empty() {
                tree.tracked_build_folders.extend(paths::build_folder(path));
            }
            if roles[row] == Role::Vendored && paths::is_licence(path) {
                tree.licensed.push(&path[..paths::folder(path).len() + 1]);
            }
        }
        tree
    }

    fn kind(&self, row: usize) -> &str {
        self.origins[row].map_or("", |origin| &origin.kind)
    }

    fn standing(&self, row: usize) -> Standing {
        let path = &self.files[row].path;
        let is_licensed = || self.licensed.iter().any(|folder| path.starts_with(folder));
        let is_new_output = |folder: &str| {
            !self.tracked_build_folders.contains(folder) && !may_be_source_folder(folder)
        };
        match self.kind(row) {
            "installed" => Standing::Installed,
            // Recorded results tell which code a test is about, as the test itself does.
            "generated" if self.roles[row] == Role::Test && !paths::is_code(path) => Standing::Own,
            "generated" => self.source_of(row).map_or(Standing::Foreign, Standing::CopyOf),
            _ if let Some(twin) = self.twin_of(row) => Standing::CopyOf(twin),
            "vendored" => Standing::Foreign,
            "untracked" if paths::build_folder(path).is_some_and(is_new_output) => {
                Standing::Foreign
            }
            _ if self.roles[row] == Role::Vendored && is_licensed() => Standing::Foreign,
            _ => Standing::Own,
        }
    }

    /// What a generated file was made from: a file that it names, or else its namesake.
    fn source_of(&self, row: usize) -> Option<usize> {
        let path = &self.files[row].path;
        let named = self.origins[row]?.sources.iter().find_map(|name| {
            let is_it = |&other: &usize| {
                paths::file_name(&self.files[other].path) == paths::file_name(name)
            };
            let closeness =
                |&other: &usize| (self.shared_end(other, name), self.shared_start(other, row));
            self.namesakes(stem(name)).filter(is_it).max_by_key(closeness)
        });
        named.or_else(|| {
            let own = stem(path);
            let bare = ADDED_ENDINGS.iter().find_map(|end| own.strip_suffix(end)).unwrap_or(own);
            let fits = |&other: &usize| {
                paths::is_code(&self.files[other].path)
                    && self.roles[other] != Role::Test
                    && self.share_held(other, row) >= 0.7
            };
            let closeness =
                |&other: &usize| (self.shared_end(other, path), self.shared_start(other, row));
            self.namesakes(bare).filter(fits).max_by_key(closeness)
        })
    }

    /// A namesake that says the same, and is less likely to be the copy.
    fn twin_of(&self, row: usize) -> Option<usize> {
        let (file, doubt) = (&self.files[row], self.doubt(row));
        if doubt == 0 || !file.hits.iter().any(|hit| is_of_the_issue(hit.term)) {
            return None;
        }
        let is_twin = |&other: &usize| {
            let source = &self.files[other];
            let is_translated = is_compiled_to(&source.path, &file.path);
            let is_beside = paths::folder(&source.path) == paths::folder(&file.path);
            // Both a build's own additions and an old build's age make for some difference.
            let most = if is_translated || self.kind(row) == "untracked" { 3.0 } else { 1.25 };
            let (shorter, longer) = (file.words.min(source.words), file.words.max(source.words));
            (is_translated || paths::extension(&source.path) == paths::extension(&file.path))
                && self.doubt(other) < doubt
                && (doubt / 2 > self.doubt(other) / 2 || is_beside)
                && (self.roles[other] == Role::Source || self.roles[other] == self.roles[row])
                && longer as f32 <= most * shorter as f32 + 10.0
                && self.share_held(row, other) >= 0.75
                && self.share_held(other, row) >= 0.6
        };
        let closeness =
            |&other: &usize| (self.shared_end(other, &file.path), self.shared_start(other, row));
        self.namesakes(stem(&file.path)).filter(is_twin).max_by_key(closeness)
    }

    /// Higher for a file that is likelier to be a copy. Only the lowest bit is for its language.
    fn doubt(&self, row: usize) -> u8 {
        let path = &self.files[row].path;
        let is_output = is_compiler_output(path);
        let is_built =
            paths::build_folder(path).is_some_and(|it| is_output || !may_be_source_folder(it));
        8 * u8::from(!self.kind(row).is_empty())
            + 2 * u8::from(is_built)
            + 2 * u8::from(self.roles[row] == Role::Vendored)
            + u8::from(is_output)
    }

    fn namesakes(&self, stem: &str) -> impl Iterator<Item = usize> {
        let rows = self.by_stem.get(stem).filter(|rows| rows.len() <= MAX_NAMESAKES);
        rows.into_iter().flatten().copied()
    }

    /// The share of the issue's terms in one row that another holds too.
    fn share_held(&self, row: usize, holder: usize) -> f32 {
        let terms =
            self.files[row].hits.iter().map(|hit| hit.term).filter(|&it| is_of_the_issue(it));
        let held = &self.files[holder].hits;
        let is_held = |term: &u32| held.binary_search_by_key(term, |hit| hit.term).is_ok();
        (terms.clone().filter(is_held).count() as f32 + 0.01) / (terms.count() as f32 + 0.01)
    }

    /// How many of their last folders the row's path and `path` share.
    fn shared_end(&self, row: usize, path: &str) -> usize {
        let [own, other] = [&self.files[row].path, path].map(|it| paths::folder(it).rsplit('/'));
        own.zip(other).take_while(|(own, other)| own == other).count()
    }

    fn shared_start(&self, row: usize, other: usize) -> usize {
        let [own, other] = [row, other].map(|row| self.files[row].path.split('/'));
        own.zip(other).take_while(|(own, other)| own == other).count()
    }
}

fn may_be_source_folder(folder: &str) -> bool {
    ALSO_SOURCE_FOLDERS.contains(&paths::file_name(folder))
}

fn is_compiler_output(path: &str) -> bool {
    matches!(paths::extension(path), "js" | "mjs" | "cjs" | "css") || path.ends_with(".d.ts")
}

fn is_compiled_to(source: &str, output: &str) -> bool {
    match paths::extension(source) {
        "scss" | "sass" | "less" => output.ends_with(".css"),
        "ts" | "tsx" | "mts" | "cts" | "jsx" | "coffee" => {
            !is_compiler_output(source) && is_compiler_output(output) && !output.ends_with(".css")
        }
        _ => false,
    }
}
