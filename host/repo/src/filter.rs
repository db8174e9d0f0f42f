//! Globs, as ripgrep's `--glob` reads them.

use std::path::Path;

use codegrep_core::{CallError, Limits};
use ignore::overrides::{Override, OverrideBuilder};

use crate::root::Root;
use crate::{invalid, names};

/// The glob parser recurses once for each level of braces.
const MAX_BRACES: usize = 64;
/// A call's globs together may be as long as this many patterns.
const PATTERNS_PER_CALL: usize = 16;

/// The globs of one call.
#[derive(Clone)]
pub(crate) struct Filter {
    globs: Override,
    /// The folder of the last file, and whether it is excluded.
    last_folder: (String, bool),
}

impl Filter {
    pub(crate) fn new(globs: &[String], root: &Root) -> Result<Self, CallError> {
        let limit = root.limits().pattern_bytes.saturating_mul(PATTERNS_PER_CALL);
        if globs.iter().map(String::len).sum::<usize>() > limit {
            return Err(invalid(format!("the globs are longer than {limit} bytes together")));
        }
        let mut builder = OverrideBuilder::new(".");
        for glob in globs {
            let (sign, glob) = glob.split_at(usize::from(glob.starts_with('!')));
            let rule = as_rule(glob, root.path(), root.limits())?;
            builder.add(&format!("{sign}{rule}")).map_err(|error| invalid(error.to_string()))?;
        }
        let globs = builder.build().map_err(|error| invalid(error.to_string()))?;
        Ok(Self { globs, last_folder: Default::default() })
    }

    pub(crate) fn passes(&mut self, path: &str) -> bool {
        !self.globs.matched(path, false).is_ignore() && !self.is_in_excluded_folder(path)
    }

    fn is_in_excluded_folder(&mut self, path: &str) -> bool {
        if self.globs.num_ignores() == 0 {
            return false;
        }
        let (folder, _) = names::split(path);
        if self.last_folder.0 != folder {
            let (last, was_excluded) = &self.last_folder;
            let is_new = |above: &&str| *was_excluded || names::below(above, last).is_none();
            let excluded = |above| self.globs.matched(above, true).is_ignore();
            let is_excluded = names::folders_above(path).filter(is_new).any(excluded);
            self.last_folder = (folder.to_owned(), is_excluded);
        }
        self.last_folder.1
    }
}

/// Rewrites a glob as a line of an ignore file. It may start with `./` or the root's own path.
pub(crate) fn as_rule(glob: &str, root: &Path, limits: &Limits) -> Result<String, CallError> {
    check_size(glob, limits)?;
    if glob.trim().is_empty() {
        return Err(invalid("a glob is empty"));
    }
    let root = names::spell_os(root.as_os_str());
    let anchored = [".", &root].into_iter().find_map(|start| {
        glob.strip_prefix(start).filter(|rest| rest.len() > 1 && rest.starts_with('/'))
    });
    Ok(match anchored {
        Some(rest) => rest.to_owned(),
        None if glob.starts_with('#') => format!("\\{glob}"),
        None => glob.to_owned(),
    })
}

pub(crate) fn check_size(glob: &str, limits: &Limits) -> Result<(), CallError> {
    let limit = limits.pattern_bytes;
    if glob.len() > limit {
        let message = format!("a glob is longer than {limit} bytes (the limit `pattern_bytes`)");
        return Err(invalid(message));
    }
    if glob.matches('{').count() > MAX_BRACES {
        return Err(invalid(format!("a glob has more than {MAX_BRACES} pairs of braces")));
    }
    Ok(())
}
