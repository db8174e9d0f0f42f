//! The part of a repository that one search is kept to.

use codegrep_core::{CallError, Cancel};

use crate::filter::Filter;
use crate::root::Root;
use crate::select::Files;
use crate::{invalid, names};

#[derive(Clone)]
pub(crate) struct Scope {
    /// Files and folders, as the listing spells them. With none, all are within.
    places: Vec<String>,
    globs: Filter,
}

impl Scope {
    /// Fails if it would hold no file, which could pass for a search that found nothing.
    pub(crate) fn new(
        root: &Root,
        files: &Files,
        paths: &[String],
        globs: &[String],
        cancel: &Cancel,
    ) -> Result<Self, CallError> {
        let places = paths.iter().map(|path| Ok(files.reach(root, path)?.path));
        let places = places.collect::<Result<_, CallError>>()?;
        let mut scope = Self { places, globs: Filter::new(globs, root)? };
        if !files.listing(root, cancel)?.files.iter().any(|path| scope.holds(path)) {
            let given = [paths, globs].concat().join("`, `");
            return Err(invalid(format!("no file is within `{given}`")));
        }
        Ok(scope)
    }

    pub(crate) fn holds(&mut self, path: &str) -> bool {
        let is_within = |place: &String| place == path || names::below(place, path).is_some();
        (self.places.is_empty() || self.places.iter().any(is_within)) && self.globs.passes(path)
    }
}
