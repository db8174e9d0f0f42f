//! Short cuts from the root's handle on Linux, whose kernel can itself refuse every link on a path.
//!
//! cap-std opens a folder twice to list it, and must open each folder of a path to rule out links.
//! That is a fifth of the time of a scan. After any failure here the caller takes that portable
//! way, which also names the error.

use std::mem::MaybeUninit;
use std::path::Path;

use cap_std::fs::{Dir, File};
use rustix::fd::OwnedFd;
use rustix::fs::{FileType, Mode, OFlags, RawDir, ResolveFlags, fstat, openat2};

use crate::names;
use crate::root::Kind;

pub(crate) fn open_file(root: &Dir, path: &Path) -> Option<File> {
    open(root, path, OFlags::NONBLOCK).map(File::from)
}

/// A handle that is good only for finding what lies in the folder.
pub(crate) fn locate_folder(root: &Dir, folder: &Path) -> Option<OwnedFd> {
    open(root, folder, OFlags::PATH | OFlags::DIRECTORY)
}

/// `None` unless it is a regular file.
pub(crate) fn file_size(root: &Dir, path: &Path) -> Option<u64> {
    let stat = fstat(open(root, path, OFlags::PATH)?).ok()?;
    FileType::from_raw_mode(stat.st_mode).is_file().then(|| stat.st_size.try_into().ok())?
}

pub(crate) fn entries(root: &Dir, folder: &Path) -> Option<Vec<(String, Kind)>> {
    let mut buffer = [MaybeUninit::uninit(); 32 << 10];
    let mut listing = RawDir::new(open(root, folder, OFlags::DIRECTORY)?, &mut buffer);
    let mut entries = Vec::new();
    while let Some(entry) = listing.next() {
        let entry = entry.ok()?;
        let kind = match entry.file_type() {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Unknown => return None,
            _ => Kind::Other,
        };
        let name = entry.file_name().to_bytes();
        if !matches!(name, b"." | b"..") {
            entries.push((names::spell(name).into_owned(), kind));
        }
    }
    Some(entries)
}

fn open(root: &Dir, path: &Path, flags: OFlags) -> Option<OwnedFd> {
    let confined = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    openat2(root, path, flags | OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty(), confined).ok()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::git_folders::open_folder;
    use crate::root::portable_entries;

    #[test]
    fn the_short_cuts_agree_with_the_portable_way_and_follow_no_link() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("sub")).unwrap();
        for number in 0..1000 {
            std::fs::write(folder.path().join(format!("sub/{number:050}")), "").unwrap();
        }
        std::fs::write(folder.path().join("file"), "").unwrap();
        symlink(".", folder.path().join("link")).unwrap();
        let root = open_folder(folder.path()).unwrap();

        for path in [".", "sub"].map(Path::new) {
            assert_eq!(entries(&root, path).unwrap(), portable_entries(&root, path).unwrap());
        }
        assert!(open_file(&root, Path::new("file")).is_some());
        assert!(open_file(&root, Path::new("link/file")).is_none());
        let sizes = ["file", "link/file", "link", "sub"].map(|it| file_size(&root, Path::new(it)));
        assert_eq!(sizes, [Some(0), None, None, None]);
        assert!(entries(&root, Path::new("link")).is_none());
        assert!(entries(&root, Path::new("..")).is_none());
    }
}
