//! Work spread over threads that are borrowed for as long as the work lasts.
//!
//! A shared queue would put one request behind another, so that a cancelled one could not end at
//! once. It would not hand out items in order either, which the cuts of a scan rely on.

mod helper;

use std::cell::RefCell;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{mem, thread};

use self::helper::Helper;
use crate::lock;

/// More threads than this mostly wait for each other in the file system.
const MAX_THREADS: usize = 12;
/// Work that lasts this long gets its helpers in any case: the busy threads may be waiting for it.
const PATIENCE: Duration = Duration::from_millis(8);

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS));

thread_local! {
    /// How many threads are busy with the outermost map that this one serves. Nested work waits for
    /// a free core, since two threads that were put on one core stay there when another falls idle.
    static BUSY: RefCell<Arc<AtomicUsize>> = RefCell::new(Arc::new(AtomicUsize::new(1)));
}

/// Maps `items`, keeping their order. Each thread makes one `state`, and meets its share of the
/// items in their order.
pub(crate) fn map<T: Sync, S, R: Send>(
    items: &[T],
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::with_capacity(items.len())));
    let take_share = |lead: &dyn Fn(&mut Step)| {
        let (mut own_state, mut share) = (None, Vec::new());
        lead(&mut || {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let done = items.get(at).map(|item| work(own_state.get_or_insert_with(&state), item));
            done.map(|result| share.push((at, result))).is_some()
        });
        lock(&results).extend(share);
    };
    let team = Team {
        busy: BUSY.with_borrow(Arc::clone),
        began: Instant::now(),
        left: &|| items.len().saturating_sub(next.load(Ordering::Relaxed)),
        help: &|| take_share(&|step| while step() {}),
    };
    take_share(&|step| team.lead(0, step));
    let mut results = mem::take(&mut *lock(&results));
    results.sort_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Does the next item, if there is one.
type Step<'a> = dyn FnMut() -> bool + 'a;

struct Team<'a> {
    busy: Arc<AtomicUsize>,
    began: Instant,
    /// How many items no thread has taken.
    left: &'a (dyn Fn() -> usize + Sync),
    help: &'a (dyn Fn() + Sync),
}

impl Team<'_> {
    /// Takes steps, and between them calls in helpers.
    fn lead(&self, helpers: usize, step: &mut Step) {
        loop {
            let is_wanted = helpers + 1 < (self.left)().min(*THREADS)
                && (self.busy.load(Ordering::Relaxed) < *THREADS
                    || self.began.elapsed() > PATIENCE);
            if let Some(helper) = is_wanted.then(Helper::borrow).flatten() {
                return self.lead_with(helper, helpers, step);
            }
            if !step() {
                return;
            }
        }
    }

    fn lead_with(&self, helper: Helper, others: usize, step: &mut Step) {
        let rest = || _ = self.busy.fetch_sub(1, Ordering::Relaxed);
        let help = || {
            BUSY.set(Arc::clone(&self.busy));
            (self.help)();
            rest();
        };
        self.busy.fetch_add(1, Ordering::Relaxed);
        helper.join(help, || {
            self.lead(others + 1, step);
            rest();
        });
        self.busy.fetch_add(1, Ordering::Relaxed);
    }
}

/// Splits `items` into runs of neighbours, short enough to keep every thread busy.
pub(crate) fn batches<T>(items: &[T]) -> Vec<&[T]> {
    items.chunks((items.len() / (*THREADS * 8)).clamp(1, 32)).collect()
}

/// Like [`batches`], for items that take well under a microsecond each.
pub(crate) fn long_batches<T>(items: &[T]) -> Vec<&[T]> {
    items.chunks(256).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_work_keeps_its_order_and_a_panic_reaches_the_caller() {
        let items: Vec<_> = (0..50).collect();
        let sum = |(): &mut (), &a: &i32| map(&items, || (), |(), b| a * b).iter().sum::<i32>();
        assert_eq!(map(&items, || (), sum), items.iter().map(|a| a * 1225).collect::<Vec<_>>());
        assert!(
            std::panic::catch_unwind(|| map(&items, || (), |(), &it| assert!(it < 9))).is_err()
        );
    }
}
