//! Tells that a file or a folder is as it was, without reading it.
//!
//! A stamp covers the time of the last change of any kind, which unlike the modification time no
//! program can set. That time comes from a coarse clock, so a second change in the same tick leaves
//! it alone. Hence a stamp is kept only if it was old when the reading began.

use std::path::Path;
use std::time::{Duration, SystemTime};

#[cfg(unix)]
use crate::names;
use crate::root::Root;

/// Several ticks of any system's clock.
pub(super) const SETTLING_TIME: Duration = Duration::from_millis(50);
#[cfg(target_os = "linux")]
const FEW: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub(super) hash: u64,
    pub(super) bytes: u64,
    changed: SystemTime,
}

impl Stamp {
    /// `None` where the file system has no such time, or a coarse one, and then nothing is trusted.
    #[cfg(unix)]
    pub(super) fn of(root: &Root, path: &str) -> Option<Self> {
        use rustix::fs::{AtFlags, statat};

        // This may pass through a link, but then it meets another inode, and nothing is known.
        let on_disk = names::on_disk(if path.is_empty() { "." } else { path });
        Self::new(path, &statat(root.handle(), &*on_disk, AtFlags::SYMLINK_NOFOLLOW).ok()?)
    }

    /// The stamps of sorted paths. With more than a few, the kernel is spared the way to the folder
    /// that holds them all.
    pub(super) fn of_all<'a>(
        root: &'a Root,
        paths: &'a [impl AsRef<str>],
    ) -> impl Iterator<Item = Option<Self>> {
        #[cfg(target_os = "linux")]
        let folder = paths.last().filter(|_| paths.len() > FEW).and_then(|last| {
            let is_shared = |above: &&str| names::below(above, last.as_ref()).is_some();
            let shared = names::folders_above(paths[0].as_ref()).take_while(is_shared).last()?;
            Some((crate::linux::locate_folder(root.handle(), &names::on_disk(shared))?, shared))
        });
        paths.iter().map(move |path| {
            let path = path.as_ref();
            #[cfg(target_os = "linux")]
            if let Some((folder, shared)) = &folder
                && let Some(rest) = names::below(shared, path).filter(|rest| !rest.is_empty())
            {
                let flags = rustix::fs::AtFlags::SYMLINK_NOFOLLOW;
                let stat = rustix::fs::statat(folder, &*names::on_disk(rest), flags);
                return Self::new(path, &stat.ok()?);
            }
            Self::of(root, path)
        })
    }

    /// The stamp of a file anywhere, by way of any links.
    #[cfg(unix)]
    pub(super) fn at(path: &Path) -> Option<Self> {
        Self::new("", &rustix::fs::stat(path).ok()?)
    }

    #[cfg(unix)]
    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    fn new(path: &str, stat: &rustix::fs::Stat) -> Option<Self> {
        use twox_hash::XxHash3_64;

        let (bytes, nanos) = (stat.st_size as u64, stat.st_ctime_nsec as u32);
        if nanos.is_multiple_of(1_000_000) {
            return None;
        }
        let since_epoch = Duration::new(u64::try_from(stat.st_ctime).ok()?, nanos);
        let fields = [
            XxHash3_64::oneshot(path.as_bytes()),
            stat.st_dev as u64,
            stat.st_ino as u64,
            bytes,
            stat.st_mtime as u64,
            stat.st_mtime_nsec as u64,
            since_epoch.as_secs(),
            nanos.into(),
        ];
        let hash = XxHash3_64::oneshot(fields.map(u64::to_le_bytes).as_flattened());
        Some(Self { hash, bytes, changed: SystemTime::UNIX_EPOCH.checked_add(since_epoch)? })
    }

    #[cfg(not(unix))]
    pub(super) fn of(_: &Root, _: &str) -> Option<Self> {
        None
    }

    #[cfg(not(unix))]
    pub(super) fn at(_: &Path) -> Option<Self> {
        None
    }

    /// A stamp that any later change will alter.
    pub(super) fn settled(root: &Root, path: &str) -> Option<Self> {
        let now = SystemTime::now();
        Self::of(root, path).filter(|stamp| stamp.is_settled_at(now))
    }

    pub(super) fn still_holds(&self, root: &Root, path: &str) -> bool {
        Self::of(root, path).is_some_and(|now| now.hash == self.hash)
    }

    pub(super) fn is_settled_at(&self, now: SystemTime) -> bool {
        now.duration_since(self.changed).is_ok_and(|age| age >= SETTLING_TIME)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_of_this_tick_or_of_the_future_is_not_settled() {
        let stamp = Stamp { hash: 0, bytes: 0, changed: SystemTime::now() };
        assert!(!stamp.is_settled_at(stamp.changed - Duration::from_secs(9)));
        assert!(!stamp.is_settled_at(stamp.changed + Duration::from_millis(10)));
        assert!(stamp.is_settled_at(stamp.changed + Duration::from_secs(1)));
    }
}
