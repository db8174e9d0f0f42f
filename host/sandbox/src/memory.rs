use codegrep_core::{Error, ErrorKind};
use wasmtime::{ResourceLimiter, Result};

// Each memory reserves gigabytes of address space, however small it is. Instances get more room,
// because a Python policy has one for each native library.
pub(crate) const MAX_MEMORIES: usize = 8;
pub(crate) const MAX_TABLES: usize = 64;
pub(crate) const MAX_INSTANCES: usize = 256;

/// One allowance for all of a policy's memories and tables. Wasmtime's own counts each alone.
pub(crate) struct MemoryBudget {
    limit: usize,
    used: usize,
}

impl MemoryBudget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
    }

    /// The allowance of an instance that runs while this one waits.
    pub(crate) fn rest(&self) -> Self {
        Self { limit: self.limit, used: self.used }
    }

    /// Traps rather than refuses, since a refusal would show only as the guest's `unreachable`.
    fn grow(&mut self, bytes: usize, within_own_maximum: bool) -> Result<bool> {
        let used = self.used.saturating_add(bytes);
        if used > self.limit {
            let message = format!(
                "the policy asked for more than {} bytes of memory (limit memory_bytes)",
                self.limit
            );
            return Err(Error::new(ErrorKind::MemoryLimit, message).into());
        }
        if within_own_maximum {
            self.used = used;
        }
        Ok(within_own_maximum)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Result<bool> {
        self.grow(to.saturating_sub(from), maximum.is_none_or(|maximum| to <= maximum))
    }

    fn table_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Result<bool> {
        let bytes = to.saturating_sub(from).saturating_mul(size_of::<usize>());
        self.grow(bytes, maximum.is_none_or(|maximum| to <= maximum))
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
