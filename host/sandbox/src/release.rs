//! Gives a policy's memory back to Linux in small pieces.
//!
//! While one `munmap` frees 200 MB, which takes tens of milliseconds, no other thread of the process
//! can map anything, so every other request stands still. Wasmtime does not tell where a
//! component's memories are. So each is made as a plain [`Memory`] in a store of its own, and lent
//! to the component: reserving, guarding and growing it are still Wasmtime's work.

use std::sync::Arc;

use rustix::mm::{Advice, madvise};
use wasmtime::{Config, Engine, LinearMemory, Memory, MemoryCreator, MemoryType, Result, Store};

const PIECE_BYTES: usize = 2 << 20;

/// Call it last: the lender must reserve and guard memories just as compiled code expects.
pub(crate) fn in_pieces(config: &mut Config) -> Result<()> {
    let lender = Lender(Engine::new(config)?);
    // Wasmtime can map a component's data only into memories that it did not get from a host.
    config.memory_init_cow(false).with_host_memory(Arc::new(lender));
    Ok(())
}

struct Lender(Engine);

struct Lent {
    store: Store<()>,
    memory: Memory,
    /// The memory does not move while it grows to this size.
    capacity: usize,
}

// SAFETY: an engine with the same settings makes a zeroed memory of the same type, so it has the
// reservation and the guard pages that are asked for.
#[allow(unsafe_code)]
unsafe impl MemoryCreator for Lender {
    fn new_memory(
        &self,
        ty: MemoryType,
        minimum: usize,
        _maximum: Option<usize>,
        reserved: Option<usize>,
        _guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let mut store = Store::new(&self.0, ());
        let memory = Memory::new(&mut store, ty).map_err(|error| format!("{error:#}"))?;
        Ok(Box::new(Lent { store, memory, capacity: reserved.unwrap_or(0).max(minimum) }))
    }
}

// SAFETY: each answer is Wasmtime's own, about a memory that nothing else can reach.
#[allow(unsafe_code)]
unsafe impl LinearMemory for Lent {
    fn byte_size(&self) -> usize {
        self.memory.data_size(&self.store)
    }

    fn byte_capacity(&self) -> usize {
        self.capacity.max(self.byte_size())
    }

    fn grow_to(&mut self, bytes: usize) -> Result<()> {
        let more = bytes.saturating_sub(self.byte_size()) as u64;
        let pages = more.div_ceil(self.memory.page_size(&self.store));
        self.memory.grow(&mut self.store, pages)?;
        if more >= PIECE_BYTES as u64 {
            // SAFETY: this advice changes no memory's contents. It spares a fault for each page.
            let _ = unsafe { madvise(self.as_ptr().cast(), bytes, Advice::LinuxHugepage) };
        }
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.memory.data_ptr(&self.store)
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        // The first piece is left to `munmap`, so a small memory costs no further call.
        for piece in self.memory.data_mut(&mut self.store).chunks_mut(PIECE_BYTES).skip(1) {
            // SAFETY: the piece is whole pages of a private mapping, and this only zeroes them.
            #[allow(unsafe_code)]
            let _ =
                unsafe { madvise(piece.as_mut_ptr().cast(), piece.len(), Advice::LinuxDontNeed) };
        }
    }
}
