//! Counts of terms in a repository that is too large for one outcome.

use crate::terms::{Count, FileTerms};
use crate::{Batch, Error, Request};

/// With what a policy derives from them, more would not fit the default `memory_bytes`.
const MAX_HITS: usize = 9_000_000;
const MAX_FILES: usize = 160_000;

/// What a count found, over all its turns.
pub struct Counts {
    pub files: Vec<FileTerms>,
    /// For each file, how many it stands for: 1, unless the count was to `keep` only some.
    pub stands_for: Vec<u32>,
    /// Files are missing from the end, so the best may be too.
    pub cut: bool,
}

impl Counts {
    /// Takes the outcome of `count`, which has run, and goes on for as long as it is cut. Each
    /// further call takes a turn, and is given the same terms and globs by `prepare`. It leaves
    /// `spare_turns` for other work.
    pub fn finish(
        mut count: Count,
        request: &Request,
        spare_turns: u32,
        prepare: impl Fn(&Count),
    ) -> Result<Self, Error> {
        let (mut files, mut stands_for, mut hits) = (Vec::<FileTerms>::new(), Vec::new(), 0);
        loop {
            let more = count.outcome()?;
            hits += more.iter().map(|file| file.hits.len()).sum::<usize>();
            let last = more.last().map(|file| file.path.clone());
            files.extend(more);
            stands_for.extend(count.stands_for());
            stands_for.resize(files.len(), 1);
            let has_room = hits < MAX_HITS && files.len() < MAX_FILES;
            let goes_on = count.cut() && has_room && request.turns_left() > spare_turns;
            let Some(last) = last.filter(|_| goes_on) else {
                return Ok(Self { files, stands_for, cut: count.cut() });
            };
            let batch = Batch::new();
            count = Count::new(&batch);
            prepare(&count);
            count.set_after(&last);
            batch.run()?;
        }
    }
}
