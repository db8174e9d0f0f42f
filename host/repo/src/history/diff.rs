//! The files in which two trees differ. No file's content is read.

use std::cmp::Ordering;

use codegrep_core::call::Change;
use codegrep_core::{CallError, Cancel};
use gix_hash::ObjectId;
use gix_object::TreeRefIter;
use gix_object::tree::EntryRef;

use crate::deny::Deny;
use crate::objects::{Objects, unreadable};
use crate::room::Room;
use crate::{names, unless_cancelled};

/// Bounds the recursion. What lies deeper is cut.
const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub(super) struct Compared {
    pub(super) change: Change,
    /// It leaves out a file that not every request is denied.
    pub(super) depends_on_request: bool,
}

/// `None` is the empty tree.
pub(super) fn compare(
    objects: &Objects,
    deny: &Deny,
    [old, new]: [Option<ObjectId>; 2],
    max_paths: usize,
    room: &mut Room,
    cancel: &Cancel,
) -> Result<Compared, CallError> {
    let Compared { change, depends_on_request } = Compared::default();
    let mut diff = Diff { objects, deny, max_paths, room, cancel, change, depends_on_request };
    diff.compare("", old, new, 0)?;
    Ok(Compared { change: diff.change, depends_on_request: diff.depends_on_request })
}

struct Diff<'a> {
    objects: &'a Objects,
    deny: &'a Deny,
    max_paths: usize,
    room: &'a mut Room,
    cancel: &'a Cancel,
    change: Change,
    depends_on_request: bool,
}

impl Diff<'_> {
    /// Git sorts a tree as if folders ended with `/`, so paths come out sorted.
    fn compare(
        &mut self,
        folder: &str,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
        depth: usize,
    ) -> Result<(), CallError> {
        unless_cancelled(self.cancel)?;
        self.change.cut |= depth > MAX_DEPTH;
        let (mut old_bytes, mut new_bytes) = (Vec::new(), Vec::new());
        let mut olds = self.objects.tree(old, &mut old_bytes)?;
        let mut news = self.objects.tree(new, &mut new_bytes)?;
        let (mut old, mut new) = (next(&mut olds)?, next(&mut news)?);
        while !self.change.cut {
            let order = match (&old, &new) {
                (None, None) => break,
                (Some(old), Some(new)) => old.cmp(new),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let before =
                if order.is_le() { std::mem::replace(&mut old, next(&mut olds)?) } else { None };
            let after =
                if order.is_ge() { std::mem::replace(&mut new, next(&mut news)?) } else { None };
            if before != after {
                self.differ(folder, before, after, depth)?;
            }
        }
        Ok(())
    }

    /// Takes the two versions of one name. If both are there, both or neither are folders.
    fn differ(
        &mut self,
        folder: &str,
        before: Option<EntryRef>,
        after: Option<EntryRef>,
        depth: usize,
    ) -> Result<(), CallError> {
        let Some(entry) = after.or(before) else { return Ok(()) };
        let path = names::join(folder, &names::spell(entry.filename));
        let is_submodule = entry.mode.is_commit();
        if is_submodule || self.deny.covers(&path, entry.mode.is_tree()) {
            self.depends_on_request |= self.deny.covers_on_request(&path, entry.mode.is_tree());
            return Ok(());
        }
        if entry.mode.is_tree() {
            let id = |entry: Option<EntryRef>| entry.map(|entry| entry.oid.to_owned());
            return self.compare(&path, id(before), id(after), depth + 1);
        }
        if self.change.paths.len() < self.max_paths && self.room.admits(path.len()) {
            self.change.paths.push(path);
        } else {
            self.change.cut = true;
        }
        Ok(())
    }
}

fn next<'a>(entries: &mut TreeRefIter<'a>) -> Result<Option<EntryRef<'a>>, CallError> {
    entries.next().transpose().map_err(unreadable)
}
