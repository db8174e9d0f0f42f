//! What differs between operating systems, or every part needs of them.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub trait RealPath {
    /// As `canonicalize`, but on Windows without the `\\?\` that Git and people cannot use.
    fn real(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// Whether nobody but this user can have written it.
#[cfg(unix)]
pub fn is_private(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o022 == 0
}

/// Elsewhere, the user's cache folder is closed to others by inherited permissions.
#[cfg(not(unix))]
pub fn is_private(_: &Metadata) -> bool {
    true
}

/// One request's panic must not fail the others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
