//! Shares a list among workers so that each mostly takes neighbours, which share most files.

use std::ops::Range;
use std::sync::Mutex;

use codegrep::support::system::lock;

/// The stretch of the list that each worker has left.
pub(super) struct Schedule(Mutex<Vec<Range<usize>>>);

impl Schedule {
    pub(super) fn new(length: usize, workers: usize) -> Self {
        let edge = |worker| length * worker / workers;
        Self(Mutex::new((0..workers).map(|worker| edge(worker)..edge(worker + 1)).collect()))
    }

    /// A worker with nothing left takes the far half of the longest stretch.
    pub(super) fn next(&self, worker: usize) -> Option<usize> {
        let mut stretches = lock(&self.0);
        if stretches[worker].is_empty() {
            let longest = stretches.iter_mut().max_by_key(|stretch| stretch.len())?;
            let taken = longest.start + longest.len() / 2..longest.end;
            longest.end = taken.start;
            stretches[worker] = taken;
        }
        stretches[worker].next()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn workers_keep_to_neighbours() {
        let schedule = Schedule::new(8, 2);
        let taken = [0, 1, 1, 1, 1, 1, 1, 0, 0].map(|worker| schedule.next(worker));
        assert_eq!(taken[..8], [0, 4, 5, 6, 7, 2, 3, 1].map(Some));
        assert_eq!(taken[8], None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_index_is_given_once(length in 0..40_usize, turns in prop::collection::vec(0..5_usize, 40)) {
            let schedule = Schedule::new(length, 5);
            let mut taken: Vec<_> = turns.into_iter().map_while(|w| schedule.next(w)).collect();
            taken.sort_unstable();
            prop_assert_eq!(taken, (0..length).collect::<Vec<_>>());
        }
    }
}
