//! A search is over so soon that faulting in its heap page by page is a tenth of its time.

use std::sync::{RwLock, mpsc};

const HEAPS: usize = 4;
const BYTES: usize = 24 << 20;
const HUGE_PAGE: usize = 2 << 20;

/// Has glibc make the heaps that a search's threads will use, each in one step and of huge pages.
pub(super) fn prepare() {
    if codegrep::support::has_little_address_space() {
        return;
    }
    for option in [libc::M_MMAP_THRESHOLD, libc::M_TOP_PAD] {
        // SAFETY: this only tunes the allocator, and no other thread is running yet.
        #[allow(unsafe_code)]
        unsafe {
            libc::mallopt(option, (BYTES + HUGE_PAGE) as libc::c_int)
        };
    }
    // Threads that live at once get a heap each, and leave those to later ones.
    let (gate, (sender, advised)) = (RwLock::new(()), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        let closed = gate.write();
        for sender in vec![sender; HEAPS] {
            let _ = std::thread::Builder::new().spawn_scoped(scope, || {
                advise_own_heap();
                drop(sender);
                drop(gate.read());
            });
        }
        advise_own_heap();
        let _ = advised.recv();
        drop(closed);
    });
}

fn advise_own_heap() {
    let mut block = std::hint::black_box(Vec::<u8>::with_capacity(BYTES));
    let skipped = block.as_ptr().align_offset(HUGE_PAGE).max(1);
    let aligned = block.spare_capacity_mut()[skipped..].as_mut_ptr();
    // SAFETY: the range lies in the block, and this advice changes no memory's contents.
    #[allow(unsafe_code)]
    unsafe {
        libc::madvise(aligned.cast(), BYTES - HUGE_PAGE, libc::MADV_HUGEPAGE)
    };
    // What comes before the first huge page stays taken, and untouched.
    block.shrink_to(skipped);
    std::mem::forget(std::hint::black_box(block));
}
