//! Keeps vectors on disk, one file for each text, named by the text's digest.
//!
//! A file appears whole, by a rename, and ends with a checksum. So processes need no lock, and a
//! cache that is damaged, deleted or cannot be written only costs time. Digests spread evenly over
//! the folders, so keeping each to its share keeps the whole to its size.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

/// Raise it when the format, or the way that vectors are computed, changes.
const VERSION: &str = "v1";
const CHECKSUM_BYTES: usize = 8;
/// For each model.
const MAX_BYTES: usize = 1 << 30;
const FOLDERS: usize = 256;
/// What the least file takes on a disk.
const BLOCK_BYTES: usize = 4096;
/// Another model's vectors go when it has not been loaded for this long.
const MAX_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);
/// Its time is when the model was last loaded.
const LOADED: &str = "loaded";

pub(super) struct VectorCache {
    folder: PathBuf,
    max_bytes: usize,
}

impl VectorCache {
    /// The cache for a model that these files and settings define.
    pub(super) fn new(root: &Path, files: &[PathBuf], settings: &str) -> io::Result<Self> {
        let mut model = Sha256::new_with_prefix(settings);
        for file in files {
            io::copy(&mut fs::File::open(file)?, &mut model)?;
        }
        let models = root.join("vectors").join(VERSION);
        let folder = models.join(format!("{:x}", model.finalize()));
        let _ = fs::create_dir_all(&folder).and_then(|()| fs::File::create(folder.join(LOADED)));
        for other in models.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let loaded = modified(&other.join(LOADED)).or_else(|| modified(&other));
            if loaded.and_then(|time| time.elapsed().ok()).is_some_and(|idle| idle > MAX_IDLE) {
                let _ = fs::remove_dir_all(other);
            }
        }
        Ok(Self { folder, max_bytes: MAX_BYTES })
    }

    pub(super) fn get(&self, text: &str) -> Option<Vec<f32>> {
        let stored = fs::read(self.path(text)).ok()?;
        let (body, checksum) = stored.split_last_chunk::<CHECKSUM_BYTES>()?;
        let intact = Sha256::digest(body).starts_with(checksum);
        intact.then(|| body.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    pub(super) fn put(&self, text: &str, vector: &[f32]) -> io::Result<()> {
        let mut stored: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
        let checksum = Sha256::digest(&stored);
        stored.extend(&checksum[..CHECKSUM_BYTES]);
        let path = self.path(text);
        let folder = path.parent().unwrap_or(&self.folder);
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(&stored)?;
        file.persist(&path)?;
        trim(folder, self.max_bytes / FOLDERS / stored.len().next_multiple_of(BLOCK_BYTES))
    }

    fn path(&self, text: &str) -> PathBuf {
        let digest = format!("{:x}", Sha256::digest(text));
        self.folder.join(&digest[..2]).join(&digest[2..])
    }
}

/// Leaves at most `count` files, the newest. It takes some more, so that this is seldom needed.
fn trim(folder: &Path, count: usize) -> io::Result<()> {
    let mut files: Vec<_> = folder.read_dir()?.flatten().map(|entry| entry.path()).collect();
    if files.len() > count {
        files.sort_by_cached_key(|file| modified(file));
        files[..files.len() - (count - count / 8)].iter().try_for_each(fs::remove_file)?;
    }
    Ok(())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_keeps_to_its_size_and_drops_a_model_that_is_long_unused() {
        let root = tempfile::tempdir().unwrap();
        let open = |settings| VectorCache::new(root.path(), &[], settings).unwrap();
        let cache = VectorCache { max_bytes: FOLDERS * BLOCK_BYTES, ..open("a") };
        let texts: Vec<_> = (0..1000).map(|number| number.to_string()).collect();
        texts.iter().for_each(|text| cache.put(text, &[1.0]).unwrap());
        let kept = texts.iter().filter_map(|text| cache.get(text)).count();
        assert!((200..=FOLDERS).contains(&kept), "{kept}");

        open("b");
        let marker = fs::File::options().write(true).open(cache.folder.join(LOADED)).unwrap();
        marker.set_modified(SystemTime::now() - 2 * MAX_IDLE).unwrap();
        assert!(open("b").folder.exists() && !cache.folder.exists());
    }

    #[test]
    fn vectors_are_kept_by_text_and_model_and_damage_is_a_miss() {
        let root = tempfile::tempdir().unwrap();
        let graph = root.path().join("model.onnx");
        let open = |weights: &str, settings: &str| {
            fs::write(&graph, weights).unwrap();
            VectorCache::new(root.path(), std::slice::from_ref(&graph), settings).unwrap()
        };
        let cache = open("a", "mean");
        cache.put("text", &[0.5, -1.0]).unwrap();
        assert_eq!(open("a", "mean").get("text"), Some(vec![0.5, -1.0]));
        assert_eq!(cache.get("other text"), None);
        assert_eq!(open("b", "mean").get("text"), None);
        assert_eq!(open("a", "first").get("text"), None);

        let stored = fs::read(cache.path("text")).unwrap();
        for damaged in [&[][..], &stored[..12], &[0; 16]] {
            fs::write(cache.path("text"), damaged).unwrap();
            assert_eq!(cache.get("text"), None);
        }
    }
}
