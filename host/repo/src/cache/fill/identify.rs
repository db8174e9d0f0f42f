//! Finds the key of each file.

use std::sync::Arc;

use gix_hash::ObjectId;

use super::Step;
use crate::cache::key::Key;
use crate::cache::stamp::Stamp;
use crate::cache::view::View;
use crate::opener::{Opener, Refusal, unmasked};
use crate::parallel;
use crate::root::Root;

pub(super) struct Identified {
    pub(super) path: Arc<str>,
    pub(super) key: Key,
    /// `None` in a commit.
    pub(super) stamp: Option<Stamp>,
}

impl Identified {
    /// The file's bytes, if they are sure to be those that its key names. A file may have changed,
    /// and a stranger's repository may store anything under an id.
    pub(super) fn read<'a>(&self, root: &Root, opener: &'a mut Opener) -> Option<&'a [u8]> {
        let bytes = opener.bytes(&self.path).ok()?;
        let is_same = match self.stamp {
            Some(stamp) => stamp.still_holds(root, &self.path),
            None => {
                let stated = root.commit()?.blob(&self.path)?;
                blob_id(stated.kind(), bytes)? == stated
            }
        };
        is_same.then_some(bytes)
    }
}

/// Leaves out the files that cannot or must not be kept.
pub(super) fn all(root: &Root, view: &View, paths: &[Arc<str>], step: &Step) -> Vec<Identified> {
    let identify = |opener: &mut Opener, batch: &&[Arc<str>]| -> Vec<_> {
        let batch = batch.iter().take_while(|_| step.advance());
        batch.filter_map(|path| one(root, view, opener, path)).collect()
    };
    let batches = parallel::map(&parallel::batches(paths), || Opener::new(root), identify);
    batches.into_iter().flatten().collect()
}

fn one(root: &Root, view: &View, opener: &mut Opener, path: &Arc<str>) -> Option<Identified> {
    if root.commit().is_some() {
        return Some(Identified {
            path: Arc::clone(path),
            key: view.key(root, path)?,
            stamp: None,
        });
    }
    let stamp = Stamp::settled(root, path)?;
    let mut read_key = || {
        let bytes = opener.bytes(path).ok()?;
        // Even a hash of credentials would let somebody test a guess.
        let is_secret = matches!(unmasked(path, bytes), Err(Refusal::Credentials));
        let key = Key::of_file(path, blob_id(gix_hash::Kind::Sha1, bytes)?);
        (!is_secret && stamp.still_holds(root, path)).then_some(key)
    };
    let key = view.keys.get(&stamp.hash).copied().or_else(&mut read_key)?;
    Some(Identified { path: Arc::clone(path), key, stamp: Some(stamp) })
}

fn blob_id(hash: gix_hash::Kind, bytes: &[u8]) -> Option<ObjectId> {
    gix_object::compute_hash(hash, gix_object::Kind::Blob, bytes).ok()
}
