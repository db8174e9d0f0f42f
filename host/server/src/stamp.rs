//! Notices that a file has changed. It polls, because file events do not cross network file systems.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Differs once a file is written or replaced.
#[derive(Debug, PartialEq)]
pub(crate) struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// The inode and the time of its last change, which a copy cannot preserve.
    #[cfg(unix)]
    identity: (u64, i64, i64),
}

pub(crate) struct Watch {
    pub(crate) path: PathBuf,
    /// As the last poll saw it.
    stamp: Option<Stamp>,
    has_changed: bool,
}

impl Stamp {
    pub(crate) fn of(file: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            bytes: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            identity: (file.ino(), file.ctime(), file.ctime_nsec()),
        }
    }

    async fn at(path: &Path) -> Option<Self> {
        Some(Self::of(&tokio::fs::metadata(path).await.ok()?))
    }
}

impl Watch {
    pub(crate) async fn start(path: PathBuf) -> Self {
        Self { stamp: Stamp::at(&path).await, path, has_changed: false }
    }

    /// Tells of a change only once two polls agree, so that a file is seldom met half written.
    pub(crate) async fn has_settled_anew(&mut self) -> bool {
        let stamp = Stamp::at(&self.path).await;
        let is_same = stamp == self.stamp;
        self.stamp = stamp;
        std::mem::replace(&mut self.has_changed, !is_same) && is_same
    }
}
