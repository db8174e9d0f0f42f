//! The names under which things are kept.

use codegrep_conventions::paths;
use gix_hash::ObjectId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Names all that a file's text and outline follow from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Key(pub(super) [u8; 16]);

impl Key {
    /// `blob` is Git's id of the content, so that a checkout and its commit share their keys. A
    /// file's name decides how it is masked and parsed, and its folder whether it is a translation.
    pub(crate) fn of_file(path: &str, blob: ObjectId) -> Self {
        let is_translation = [u8::from(paths::is_translation(path))];
        Self::of(&[blob.as_bytes(), paths::file_name(path).as_bytes(), &is_translation])
    }

    pub(crate) fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.len() as u32).to_le_bytes());
            hasher.update(part);
        }
        Self(*hasher.finalize().first_chunk().expect("a digest has 32 bytes"))
    }

    /// The key of the file's outline.
    pub(super) fn outline(self) -> Self {
        Self(self.0.map(|byte| !byte))
    }

    pub(crate) fn short(self) -> u64 {
        u128::from_le_bytes(self.0) as u64
    }
}

impl std::hash::Hash for Key {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.short());
    }
}

/// A file's name that tells nothing of `parts`, which may be a URL with a password.
pub(crate) fn name(parts: &[&[u8]]) -> String {
    format!("{:032x}", u128::from_le_bytes(Key::of(parts).0))
}
