//! A search is over so soon that faulting in its heap page by page is a tenth of its time.

/// Has glibc grow this thread's heap in one step, and asks Linux for huge pages there.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn prepare() {
    const BYTES: usize = 24 << 20;
    const PAGE_BYTES: usize = 64 << 10;

    // SAFETY: `mallopt` only tunes the allocator, and this advice changes no memory's contents. The
    // range is whole pages of a block that is ours until it is freed.
    #[allow(unsafe_code)]
    unsafe {
        for option in [libc::M_MMAP_THRESHOLD, libc::M_TOP_PAD] {
            libc::mallopt(option, (BYTES + PAGE_BYTES) as libc::c_int);
        }
        let block = std::hint::black_box(libc::malloc(BYTES).cast::<u8>());
        if !block.is_null() {
            let start = block.add(block.align_offset(PAGE_BYTES));
            libc::madvise(start.cast(), BYTES - PAGE_BYTES, libc::MADV_HUGEPAGE);
            libc::free(block.cast());
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn prepare() {}
