//! Compiled components on disk. Any fault here costs a compilation, and nothing more.
//!
//! An entry is [`MAGIC`], a checksum of its name and code, and the code. Machine code runs with the
//! host's authority, so an entry is loaded only if nobody but this user could have written it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;

use codegrep_core::system::is_private;
use twox_hash::XxHash3_64;
use wasmtime::Engine;
use wasmtime::component::Component;

const MAGIC: &[u8] = b"codegrep compiled 1\n";
const PREFIX: &str = "policy-";

/// Beyond this, the oldest entries go.
const MAX_BYTES: u64 = 512 << 20;

pub(crate) struct Cache {
    folder: PathBuf,
    /// Differs between versions of Wasmtime, its settings and processors.
    compiler: u64,
}

impl Cache {
    pub(crate) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, compiler: hasher.finish() }
    }

    pub(crate) fn load(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let name = self.name(digest);
        let path = self.folder.join(&name);
        // Opening a FIFO would hang.
        fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let mut file = File::open(path).ok()?;
        file.metadata().ok().filter(is_private)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (sum, code) = entry.strip_prefix(MAGIC)?.split_first_chunk()?;
        if *sum != checksum(&name, code) {
            return None;
        }
        // SAFETY: only this user can write the file, and the checksum shows that these bytes are
        // what `store` got from `Component::serialize`. They are a copy, so they cannot change.
        #[allow(unsafe_code)]
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    pub(crate) fn store(&self, digest: &str, component: &Component) -> wasmtime::Result<()> {
        fs::create_dir_all(&self.folder)?;
        self.store_if_there(digest, component)
    }

    /// Keeps others from compiling the same thing, for as long as the file is open.
    pub(crate) fn claim(&self) -> Option<File> {
        let lock = File::options().append(true).create(true).open(self.folder.join("lock")).ok()?;
        lock.try_lock().ok().map(|()| lock)
    }

    /// It does not bring back a folder that was removed.
    pub(crate) fn store_if_there(
        &self,
        digest: &str,
        component: &Component,
    ) -> wasmtime::Result<()> {
        let name = self.name(digest);
        let code = component.serialize()?;
        // The rename makes an entry appear whole, so racing writers do no harm.
        let mut file = tempfile::Builder::new().prefix(PREFIX).tempfile_in(&self.folder)?;
        for part in [MAGIC, &checksum(&name, &code), &code] {
            file.write_all(part)?;
        }
        file.persist(self.folder.join(name))?;
        Ok(self.trim(MAX_BYTES)?)
    }

    fn name(&self, digest: &str) -> String {
        format!("{PREFIX}{}-{:016x}", digest.replace(':', "-"), self.compiler)
    }

    fn trim(&self, max_bytes: u64) -> io::Result<()> {
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX))
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        entries.sort();
        let mut total = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > max_bytes {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

fn checksum(name: &str, code: &[u8]) -> [u8; 8] {
    (XxHash3_64::oneshot(name.as_bytes()) ^ XxHash3_64::oneshot(code)).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use tempfile::TempDir;

    use super::*;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    fn filled(digests: &[&str]) -> (TempDir, Engine, Cache) {
        let (folder, engine) = (TempDir::new().unwrap(), Engine::default());
        let cache = Cache::new(folder.path().join("new"), &engine);
        let component = Component::from_binary(&engine, EMPTY_COMPONENT).unwrap();
        for digest in digests {
            cache.store(digest, &component).unwrap();
            assert!(cache.load(&engine, digest).is_some());
        }
        (folder, engine, cache)
    }

    fn path(cache: &Cache, digest: &str) -> PathBuf {
        cache.folder.join(cache.name(digest))
    }

    #[test]
    fn a_damaged_entry_is_not_loaded() {
        let (_folder, engine, cache) = filled(&["a"]);
        let whole = fs::read(path(&cache, "a")).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for damaged in [&flipped[..], &whole[..whole.len() - 1], &whole[..30], b""] {
            fs::write(path(&cache, "a"), damaged).unwrap();
            assert!(cache.load(&engine, "a").is_none());
        }
    }

    #[test]
    fn an_entry_under_another_name_is_not_loaded() {
        let (_folder, engine, cache) = filled(&["a"]);
        fs::rename(path(&cache, "a"), path(&cache, "b")).unwrap();
        assert!(cache.load(&engine, "b").is_none());
    }

    #[cfg(unix)]
    #[test]
    fn an_entry_that_others_may_write_is_not_loaded() {
        use std::os::unix::fs::PermissionsExt;
        let (_folder, engine, cache) = filled(&["a"]);
        fs::set_permissions(path(&cache, "a"), fs::Permissions::from_mode(0o666)).unwrap();
        assert!(cache.load(&engine, "a").is_none());
    }

    #[test]
    fn the_oldest_entries_go_and_other_files_stay() {
        let (_folder, engine, cache) = filled(&["old", "new"]);
        let old = File::options().write(true).open(path(&cache, "old")).unwrap();
        old.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        let other = cache.folder.join("notes");
        fs::write(&other, vec![0; 1 << 20]).unwrap();
        cache.trim(old.metadata().unwrap().len()).unwrap();
        assert!(cache.load(&engine, "old").is_none());
        assert!(cache.load(&engine, "new").is_some());
        assert!(other.exists());
    }
}
