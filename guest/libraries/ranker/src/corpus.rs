//! The repository as one count of the issue's terms shows it.

use std::ops::Range;

use codegrep_guest::Counts;
use codegrep_guest::files::Origin;
use codegrep_guest::paths::{self, Role};
use codegrep_guest::terms::FileTerms;
use rustc_hash::FxHashMap;

use crate::bm25::rarity;
use crate::copies::{self, Standing};
use crate::issue::Issue;
use crate::model::Model;
use crate::table::Table;
use crate::vocabulary::Vocabulary;
use crate::{focus, promotion};

pub(crate) struct Corpus {
    pub(crate) files: Vec<FileTerms>,
    /// Where in each path its module's name is. The module's path ends there too.
    modules: Vec<Range<usize>>,
    /// How many files each row stands for in any statistic: more than 1 if it is of a sample.
    pub(crate) stands_for: Vec<f32>,
    /// What the path suggests, unless the file's contents have overruled that.
    pub(crate) roles: Vec<Role>,
    pub(crate) standings: Vec<Standing>,
    /// The rows that are sought because they alone hold what the issue names.
    pub(crate) promoted: Vec<usize>,
    /// A question asks for a kind of file that the repository does not have.
    pub(crate) lacks_the_kind: bool,
    /// The files of the kind that is sought: source code, unless a question seeks others.
    pub(crate) sought: Vec<bool>,
    /// For each term, how many sought files hold it.
    pub(crate) holders: Vec<f32>,
    /// For each term, its inverse document frequency among the sought files.
    pub(crate) rarity: Vec<f32>,
    /// For each term, how well it tells where to look, if it is a single word.
    pub(crate) focus: Vec<f32>,
    /// What that is worked out from.
    pub(crate) factors: Table,
    pub(crate) mean_words: f32,
    /// For each row, the terms that are [part](crate::forms::Forms::parts_in) of its name, and of
    /// its folder's path.
    pub(crate) in_name: Vec<Vec<usize>>,
    pub(crate) in_folder: Vec<Vec<usize>>,
}

impl Corpus {
    pub(crate) fn new(
        Counts { mut files, stands_for, .. }: Counts,
        origins: &[Origin],
        issue: &Issue,
        vocabulary: &Vocabulary,
        powers: &Model,
    ) -> Self {
        let stands_for: Vec<_> = stands_for.into_iter().map(|files| files as f32).collect();
        let mut roles: Vec<_> = paths::roles(files.iter().map(|file| &*file.path)).collect();
        let standings = copies::settle(&mut files, &roles, origins, vocabulary);
        let is_own = |row: usize| standings[row] == Standing::Own;
        (0..files.len()).filter(|&row| !is_own(row)).for_each(|row| roles[row] = Role::Vendored);
        let is_sought = |role| match &issue.question {
            Some(question) => question.seeks(role),
            None => role == Role::Source,
        };
        let any_sought = roles.iter().copied().any(is_sought);
        let lacks_the_kind = !any_sought && !is_sought(Role::Source);
        let sought =
            (0..files.len()).map(|row| is_sought(roles[row]) || (!any_sought && is_own(row)));
        let mut sought: Vec<_> = sought.collect();
        let promoted = match is_sought(Role::Source) && !issue.is_test_report {
            true => promotion::promoted(&files, &roles, &standings, &sought, vocabulary),
            false => Vec::new(),
        };
        for &row in &promoted {
            sought[row] = true;
            if roles[row] != Role::Configuration {
                roles[row] = Role::Source;
            }
        }

        let mut holders = vec![0.0; vocabulary.terms.len()];
        let (mut total, mut words) = (0.0, 0.0);
        for row in (0..files.len()).filter(|&row| sought[row]) {
            total += stands_for[row];
            words += stands_for[row] * files[row].words as f32;
            files[row].hits.iter().for_each(|hit| holders[hit.term as usize] += stands_for[row]);
        }
        let rarity: Vec<_> = holders.iter().map(|&holders| rarity(holders, total)).collect();
        let others =
            (0..files.len()).filter(|&row| is_own(row) && !sought[row] && roles[row] != Role::Test);
        let others = others.map(|row| (&files[row], stands_for[row]));
        let factors = focus::factors(vocabulary, &rarity, others);
        let mut known = FxHashMap::default();
        let [in_name, in_folder] = [module_name, paths::folder].map(|part| {
            let parts = files.iter().map(|file| part(&file.path));
            let terms =
                |text| known.entry(text).or_insert_with(|| vocabulary.forms.parts_in(text)).clone();
            parts.map(terms).collect()
        });
        let mean_words = (words / total).max(1.0);
        let modules = files.iter().map(|file| {
            let path = module_path(&file.path);
            path.len() - paths::file_name(path).len()..path.len()
        });
        Self {
            modules: modules.collect(),
            files,
            stands_for,
            roles,
            standings,
            promoted,
            lacks_the_kind,
            sought,
            holders,
            rarity,
            focus: focus::of_terms(vocabulary, &factors, powers),
            factors,
            mean_words,
            in_name,
            in_folder,
        }
    }

    /// Whether every file has a row.
    pub(crate) fn is_whole(&self) -> bool {
        self.stands_for.iter().all(|&files| files == 1.0)
    }

    /// Each sought row, and how many files it stands for.
    pub(crate) fn sought_rows(&self) -> impl Iterator<Item = (usize, f32)> {
        self.stands_for.iter().copied().enumerate().filter(|&(row, _)| self.sought[row])
    }

    /// Whether the row may be part of an answer.
    pub(crate) fn is_candidate(&self, row: usize, issue: &Issue) -> bool {
        self.sought[row] || (self.standings[row] == Standing::Own && !issue.is_test_report)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str())
    }

    pub(crate) fn module_paths(&self) -> impl Iterator<Item = &str> {
        self.paths().zip(&self.modules).map(|(path, name)| &path[..name.end])
    }

    pub(crate) fn module_names(&self) -> impl Iterator<Item = &str> {
        self.paths().zip(&self.modules).map(|(path, name)| &path[name.clone()])
    }

    pub(crate) fn paths_of(&self, rows: &[usize]) -> Vec<String> {
        rows.iter().map(|&row| self.files[row].path.clone()).collect()
    }

    /// The rows, grouped by some part of their paths.
    pub(crate) fn rows_by(&self, key: fn(&str) -> &str) -> FxHashMap<&str, Vec<usize>> {
        let mut rows = FxHashMap::<_, Vec<_>>::default();
        rows.reserve(self.files.len());
        for (row, path) in self.paths().enumerate() {
            rows.entry(key(path)).or_default().push(row);
        }
        rows
    }
}

/// The path by which code imports a file: no extension, and a folder for its index file.
pub(crate) fn module_path(path: &str) -> &str {
    let extension = paths::extension(path);
    let bare = if extension.is_empty() { path } else { &path[..path.len() - extension.len() - 1] };
    let is_index = matches!(paths::file_name(bare), "__init__" | "mod" | "index");
    if is_index && !paths::folder(bare).is_empty() { paths::folder(bare) } else { bare }
}

pub(crate) fn module_name(path: &str) -> &str {
    paths::file_name(module_path(path))
}

/// A file's name up to its first dot.
pub(crate) fn stem(path: &str) -> &str {
    let name = paths::file_name(path);
    &name[..name.bytes().position(|byte| byte == b'.').unwrap_or(name.len())]
}
