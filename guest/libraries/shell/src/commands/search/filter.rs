//! Which files `rg` looks at: globs decide first, then types, then whether a name is hidden.

use super::file_types;
use crate::failure::Failure;
use crate::flags::Arguments;
use crate::pattern::{Glob, PathGlob};

const MAX_GLOBS: usize = 1000;

struct Rule {
    glob: PathGlob,
    includes: bool,
    ignore_case: bool,
}

pub(super) struct Filter {
    rules: Vec<Rule>,
    /// Each with whether it includes.
    types: Vec<(Glob, bool)>,
    hidden: bool,
    max_depth: usize,
    /// Globs are relative to this, which ends with a slash.
    cwd: String,
}

impl Filter {
    pub(super) fn new(arguments: &Arguments, cwd: &str) -> Result<Self, Failure> {
        let (mut rules, mut types) = (Vec::<Rule>::new(), Vec::new());
        for (flag, value) in &arguments.flags {
            match *flag {
                "-g" | "--iglob" => {
                    let ignore_case = *flag == "--iglob";
                    let glob = if ignore_case { value.to_lowercase() } else { value.clone() };
                    let excluded = glob.strip_prefix('!');
                    let glob = PathGlob::parse(excluded.unwrap_or(&glob))?;
                    rules.push(Rule { glob, includes: excluded.is_none(), ignore_case });
                }
                "-t" | "-T" => {
                    types
                        .extend(file_types::globs(value)?.map(|g| (Glob::parse(g), *flag == "-t")));
                }
                _ => continue,
            }
            if types.len() + rules.iter().map(|rule| rule.glob.size()).sum::<usize>() > MAX_GLOBS {
                return Err(Failure::refused("too many globs; use a wildcard"));
            }
        }
        Ok(Self {
            rules,
            types,
            hidden: arguments.has("--hidden") || arguments.values("-u").count() > 1,
            max_depth: arguments.number("-d")?.unwrap_or(usize::MAX),
            cwd: format!("{}/", cwd.trim_end_matches('/')),
        })
    }

    pub(super) fn admits(&self, path: &str, is_folder: bool, depth: usize) -> bool {
        let path = path.strip_prefix("./").or(path.strip_prefix(&self.cwd)).unwrap_or(path);
        let name = path.rsplit('/').next().unwrap_or(path);
        depth <= self.max_depth
            && (self.by_glob(path, is_folder))
                .or_else(|| if is_folder { None } else { self.by_type(name) })
                .unwrap_or(self.hidden || !name.starts_with('.'))
    }

    fn by_glob(&self, path: &str, is_folder: bool) -> Option<bool> {
        let matches = |rule: &&Rule| match rule.ignore_case {
            true => rule.glob.matches(&path.to_lowercase(), is_folder),
            false => rule.glob.matches(path, is_folder),
        };
        let must_match = !is_folder && self.rules.iter().any(|rule| rule.includes);
        self.rules.iter().rfind(matches).map(|rule| rule.includes).or(must_match.then_some(false))
    }

    fn by_type(&self, name: &str) -> Option<bool> {
        let must_match = self.types.iter().any(|(_, includes)| *includes);
        let matched = self.types.iter().rfind(|(glob, _)| glob.matches(name));
        matched.map(|(_, includes)| *includes).or(must_match.then_some(false))
    }
}
