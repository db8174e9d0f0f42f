//! Threads that sleep until some work borrows them.
//!
//! New threads will not do. Linux often starts one on its parent's core, and moves it only after
//! most work here is over, whereas it wakes a sleeping thread on an idle core.

use std::sync::Mutex;

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::THREADS;
use crate::lock;

const IDLE_FOR_A_CORE: usize = 4;

static IDLE: Mutex<Vec<Helper>> = Mutex::new(Vec::new());

pub(super) struct Helper {
    /// Of one thread, which so can never take up other work while it holds a lock.
    pool: ThreadPool,
    /// A thread inherits it, and a fill's must not serve a search.
    priority: i32,
}

impl Helper {
    /// `None` if the system refuses a thread.
    pub(super) fn borrow() -> Option<Self> {
        let priority = own_priority();
        let idle = {
            let mut idle = lock(&IDLE);
            idle.iter().rposition(|it| it.priority == priority).map(|at| idle.remove(at))
        };
        let pool = || ThreadPoolBuilder::new().num_threads(1).build().ok();
        idle.or_else(|| Some(Self { pool: pool()?, priority }))
    }

    /// Does `theirs` while this thread does `ours`, and waits for both.
    pub(super) fn join(self, theirs: impl FnOnce() + Send, ours: impl FnOnce()) {
        self.pool.in_place_scope(|scope| {
            scope.spawn(|_| theirs());
            ours();
        });
        let mut idle = lock(&IDLE);
        idle.push(self);
        if idle.len() > *THREADS * IDLE_FOR_A_CORE {
            idle.remove(0);
        }
    }
}

fn own_priority() -> i32 {
    #[cfg(target_os = "linux")]
    if let Ok(priority) = rustix::process::getpriority_process(None) {
        return priority;
    }
    0
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_helper_has_its_borrower_s_priority() {
        let compare = || {
            let own = own_priority();
            Helper::borrow().unwrap().join(|| assert_eq!(own_priority(), own), || {});
        };
        compare();
        let lowly = move || rustix::process::nice(19).map(|_| compare());
        std::thread::spawn(lowly).join().unwrap().unwrap();
        compare();
    }
}
