//! Decides which search runs next: in order within a tenant, and in turns between tenants.

use std::sync::Arc;

use opentelemetry::Context;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

/// One tenant's line for the server's slots.
pub(super) struct Queue {
    /// One for each search that runs or waits.
    places: Arc<Semaphore>,
    own_slots: Arc<Semaphore>,
    /// Lets only the tenant's first search wait for a shared slot. Semaphores serve in order, so
    /// tenants then take turns, however long their lines are.
    front: Mutex<()>,
    shared_slots: Arc<Semaphore>,
}

/// The right to wait.
pub(crate) struct Place {
    _permit: OwnedSemaphorePermit,
    /// The span of the request that it was given to.
    pub(super) parent: Context,
}

/// The right to run.
pub(super) struct Slot {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Queue {
    pub(super) fn new(running: usize, waiting: usize, shared_slots: Arc<Semaphore>) -> Self {
        Self {
            places: Arc::new(Semaphore::new(running + waiting)),
            own_slots: Arc::new(Semaphore::new(running)),
            front: Mutex::new(()),
            shared_slots,
        }
    }

    /// Gives `None` if the queue is full.
    pub(super) fn join(&self) -> Option<Place> {
        let _permit = self.places.clone().try_acquire_owned().ok()?;
        Some(Place { _permit, parent: Context::current() })
    }

    /// One of the server's slots, if no search waits for it.
    pub(super) fn spare_slot(&self) -> Option<OwnedSemaphorePermit> {
        self.shared_slots.clone().try_acquire_owned().ok()
    }

    pub(super) async fn wait(&self, _: &Place) -> Slot {
        let own = acquire(&self.own_slots).await;
        let _front = self.front.lock().await;
        Slot { _permits: [own, acquire(&self.shared_slots).await] }
    }
}

async fn acquire(slots: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    slots.clone().acquire_owned().await.expect("the semaphore is never closed")
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use codegrep::support::system::lock;

    use super::*;

    #[tokio::test]
    async fn a_short_line_does_not_wait_behind_a_long_one() {
        let shared = Arc::new(Semaphore::new(1));
        let (busy, calm) = (Queue::new(8, 0, shared.clone()), Queue::new(8, 0, shared));
        let order = std::sync::Mutex::new(String::new());
        let searches = "bbbbbbcc".chars().map(async |tenant| {
            let queue = if tenant == 'b' { &busy } else { &calm };
            let _slot = queue.wait(&queue.join().unwrap()).await;
            lock(&order).push(tenant);
            tokio::task::yield_now().await;
        });
        join_all(searches).await;
        assert_eq!(*lock(&order), "bbcbcbbb");
    }

    #[test]
    fn a_full_queue_has_room_again_when_someone_leaves() {
        let queue = Queue::new(1, 1, Arc::new(Semaphore::new(1)));
        let places = [queue.join().unwrap(), queue.join().unwrap()];
        assert!(queue.join().is_none());
        drop(places);
        assert!(queue.join().is_some());
    }
}
