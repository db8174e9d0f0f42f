//! Which of all the segments a root should use.

use std::fs;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::identify::Identified;
use crate::cache::key::Key;
use crate::cache::segment::{self, Facts, Segment};
use crate::cache::view::View;

/// Fewer files are read sooner than they are sought in other roots' segments.
const MIN_SOUGHT: usize = 16;
/// A segment is adopted if at least one of this many items is wanted.
const ADOPTED_ONE_IN: usize = 16;
/// Other branches' files stay in a view until they outweigh the root's own this many times.
const MAX_BALLAST: u64 = 4;
const FREE_BALLAST_WORDS: u64 = 20_000_000;

/// Takes in the segments of other roots that hold much of what is `wanted`. Gives the files that
/// are still missing, each key once.
pub(super) fn adopt<'a>(
    view: &mut View,
    folder: &Path,
    mut wanted: Vec<(Key, &'a Identified)>,
) -> Vec<&'a Identified> {
    let mut missing = FxHashSet::default();
    wanted.retain(|&(key, _)| view.slot(key).is_none() && missing.insert(key));
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for path in entries.map(|entry| entry.path()) {
        if missing.len() < MIN_SOUGHT {
            break;
        }
        let is_other = path.extension().is_some_and(|it| it == segment::EXTENSION)
            && view.segments.iter().all(|own| own.table.path() != path);
        let Some(Ok(segment)) = is_other.then(|| Segment::peek(&path)) else { continue };
        let useful = segment.items.iter().filter(|item| missing.contains(&item.key)).count();
        if useful * ADOPTED_ONE_IN >= segment.items.len() && segment.table.check().is_ok() {
            segment.items.iter().for_each(|item| _ = missing.remove(&item.key));
            segment.table.note_use();
            view.segments.push(segment);
        }
    }
    wanted.into_iter().filter(|(key, _)| missing.contains(key)).map(|(_, file)| file).collect()
}

/// Lets go of segments that are mostly about earlier versions of the files, once those slow a
/// search down. Eviction removes them, unless another root still uses them.
pub(super) fn drop_outworn(view: &mut View, files: &[Identified]) {
    let current: FxHashSet<_> = files.iter().map(|file| file.key).collect();
    let weigh = |segment: &Segment| {
        segment.items.iter().fold((0, 0), |(live, dead), item| match item.facts {
            Facts::Text { words, .. } if current.contains(&item.key) => {
                (live + u64::from(words), dead)
            }
            Facts::Text { words, .. } => (live, dead + u64::from(words)),
            _ => (live, dead),
        })
    };
    let weights: Vec<(u64, u64)> = view.segments.iter().map(weigh).collect();
    let (live, dead) = weights.iter().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    if dead > MAX_BALLAST * live + FREE_BALLAST_WORDS {
        let weighed = std::mem::take(&mut view.segments).into_iter().zip(weights);
        let kept = weighed.filter(|&(_, (live, dead))| dead <= MAX_BALLAST * live);
        view.set_segments(kept.map(|(segment, _)| segment).collect());
    }
}
