//! Builds a folder beside its place, and moves it there in one step.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use codegrep_core::Error;
use codegrep_core::system::RealPath;

use super::unwritable;
use codegrep_core::failure::failure;

const LOCK: &str = "lock";

pub(super) struct Staging {
    target: PathBuf,
    /// `.NAME.partial`, beside the target. It is removed with this value, or by the next attempt.
    area: PathBuf,
    content: PathBuf,
    _lock: File,
}

impl Staging {
    pub(super) fn new(target: &Path) -> Result<Self, Error> {
        // Through a link, the folder that it points to is the one to fill.
        let target =
            target.real().or_else(|_| std::path::absolute(target)).map_err(unwritable(target))?;
        let name = target.file_name().ok_or("it has no name").map_err(unwritable(&target))?;
        let area =
            target.with_file_name(OsString::from_iter([".".as_ref(), name, ".partial".as_ref()]));
        fs::create_dir_all(&area).map_err(unwritable(&target))?;
        let lock = lock(&area, &target)?;
        for stale in area.read_dir().map_err(unwritable(&area))?.flatten() {
            if stale.file_name() != LOCK {
                fs::remove_dir_all(stale.path()).map_err(unwritable(&area))?;
            }
        }
        // Named for this process, since the Python of a killed attempt may still be writing.
        let content = area.join(std::process::id().to_string());
        fs::create_dir(&content).map_err(unwritable(&area))?;
        Ok(Self { target, area, content, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        &self.content
    }

    /// Moves the folder into place. Fails if the target has anything in it.
    pub(super) fn commit(self) -> Result<(), Error> {
        // This removes only an empty folder, which not every system's rename replaces.
        let _ = fs::remove_dir(&self.target);
        fs::rename(&self.content, &self.target).map_err(unwritable(&self.target))
    }

    /// Moves the folder into place, and deletes what was there.
    pub(super) fn replace(self) -> Result<(), Error> {
        if self.target.exists() {
            fs::rename(&self.target, self.area.join("old")).map_err(unwritable(&self.target))?;
        }
        self.commit()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.area);
    }
}

/// Keeps other processes out of `folder` until the file is dropped.
pub(super) fn lock(folder: &Path, shown: &Path) -> Result<File, Error> {
    let file = File::create(folder.join(LOCK)).map_err(unwritable(shown))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(failure(format!("another codegrep is writing {}", shown.display())))
        }
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}
