//! Work spread over threads that last as long as the work does.
//!
//! A shared pool would queue one request behind another, so that a cancelled one could not end at
//! once. It would not hand out items in order either, which the cuts of a scan rely on.

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// More threads than this mostly wait for each other in the file system.
const MAX_THREADS: usize = 12;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS));

/// Maps `items`, keeping their order. Each thread makes one `state`, and meets its share of the
/// items in their order.
pub(crate) fn map<T: Sync, S, R: Send>(
    items: &[T],
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_share = || {
        let mut own_state = None;
        let mut share = Vec::new();
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(at) else { return share };
            share.push((at, work(own_state.get_or_insert_with(&state), item)));
        }
    };
    let mut results = thread::scope(|scope| {
        // Where the system refuses a thread, the others do its share.
        let others: Vec<_> = (1..items.len().min(*THREADS))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, take_share).ok())
            .collect();
        let mut results = take_share();
        for other in others {
            results.extend(other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Splits `items` into runs of neighbours, short enough to keep every thread busy.
pub(crate) fn batches<T>(items: &[T]) -> Vec<&[T]> {
    items.chunks((items.len() / (*THREADS * 8)).clamp(1, 32)).collect()
}

/// Like [`batches`], for items that take well under a microsecond each.
pub(crate) fn long_batches<T>(items: &[T]) -> Vec<&[T]> {
    items.chunks(512).collect()
}
