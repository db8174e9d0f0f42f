//! The `glob` call.

use std::sync::Arc;

use codegrep_core::call::{Entries, Entry, Glob, Selection};
use codegrep_core::{CallError, Cancel};

use crate::opener::Opener;
use crate::parallel;
use crate::room::Room;
use crate::root::Root;
use crate::select::Files;

pub(crate) fn run(
    root: &Root,
    files: &Files,
    call: &Glob,
    cancel: &Cancel,
) -> Result<Entries, CallError> {
    let (globs, paths) = (vec![call.pattern.clone()], call.paths.clone());
    let mut paths =
        files.select(root, &Selection { globs, paths, after: None }, cancel)?.files.clone();
    let all = paths.len();
    paths.truncate(call.max_entries.map_or(all, |max| max as usize));
    if Room::new(root.limits().result_bytes).cut(&mut paths, |path| path.len()) {
        files.warn_of_cut("a list of files");
    }

    let measure = |opener: &mut Opener, batch: &&[Arc<str>]| -> Vec<Entry> {
        let batch = batch.iter().take_while(|_| !cancel.is_cancelled());
        // A file that has gone since the walk is left out.
        batch
            .filter_map(|path| Some(Entry { bytes: opener.size(path)?, path: path.to_string() }))
            .collect()
    };
    let batches = parallel::map(&parallel::batches(&paths), || Opener::new(root), measure);
    Ok(Entries { entries: batches.into_iter().flatten().collect(), cut: paths.len() < all })
}
