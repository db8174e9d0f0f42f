//! Keeps vectors on disk, one file for each text, named by the text's digest.
//!
//! A file appears whole, by a rename, and ends with a checksum. So processes need no lock, and a
//! cache that is damaged, deleted or cannot be written only costs time.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

/// Raise it when the format, or the way that vectors are computed, changes.
const VERSION: &str = "v1";
const CHECKSUM_BYTES: usize = 8;

pub(super) struct VectorCache {
    folder: PathBuf,
}

impl VectorCache {
    /// The cache for a model that these files and settings define.
    pub(super) fn new(root: &Path, files: &[PathBuf], settings: &str) -> io::Result<Self> {
        let mut model = Sha256::new_with_prefix(settings);
        for file in files {
            io::copy(&mut fs::File::open(file)?, &mut model)?;
        }
        Ok(Self {
            folder: root.join("vectors").join(VERSION).join(format!("{:x}", model.finalize())),
        })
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
        Ok(())
    }

    fn path(&self, text: &str) -> PathBuf {
        let digest = format!("{:x}", Sha256::digest(text));
        self.folder.join(&digest[..2]).join(&digest[2..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
