//! A shelf on disk. Writers take turns by a lock, and rename each file into place. All of it blocks.

use std::fs::{self, File};
use std::io::{self, Read as _, Write};
use std::path::{Path, PathBuf};

use super::{COMPONENT_PREFIX, Digest, Edited, INDEX, Read, Written};
use crate::stamp::Stamp;

const UNFINISHED: &str = "unfinished";

#[derive(Clone)]
pub(crate) struct Folder(pub(super) PathBuf);

impl Folder {
    /// Gives `None` if the index still has the tag `known`.
    pub(super) fn read(&self, known: Option<&str>) -> io::Result<Option<Read>> {
        let mut file = match File::open(self.0.join(INDEX)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Some(Read::default()));
            }
            file => file?,
        };
        let tag = Some(format!("{:?}", Stamp::of(&file.metadata()?)));
        if tag.as_deref() == known {
            return Ok(None);
        }
        let mut index = Vec::new();
        file.read_to_end(&mut index)?;
        Ok(Some(Read { index: Some(index), tag }))
    }

    pub(super) fn component(&self, stem: &str) -> io::Result<Vec<u8>> {
        fs::read(self.0.join(format!("{stem}.wasm")))
    }

    pub(super) fn update<T>(
        &self,
        component: Option<&[u8]>,
        edit: impl Fn(Option<&[u8]>) -> Edited<(Written, T)>,
    ) -> Edited<T> {
        if !self.0.try_exists()? {
            // A change that needs an index must not bring back a shelf that was removed.
            if let Err(refusal) = edit(None)? {
                return Ok(Err(refusal));
            }
            fs::create_dir_all(&self.0)?;
            self.0.ancestors().skip(1).take(2).try_for_each(sync_folder)?;
        }
        // The system lets go of it when its holder dies.
        let lock = File::options().create(true).append(true).open(self.0.join("lock"))?;
        lock.lock()?;
        let (written, value) = match edit(self.read(None)?.unwrap_or_default().index.as_deref())? {
            Ok(edited) => edited,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if let Some(component) = component {
            self.write(&format!("{}.wasm", Digest::of(component).stem()), component)?;
        }
        self.write(INDEX, &written.index)?;
        if let Err(error) = self.sweep(&written.components) {
            tracing::warn!(cause = %error, "old versions are left in the store");
        }
        Ok(Ok(value))
    }

    fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let unfinished = self.0.join(UNFINISHED);
        let mut file = File::create(&unfinished)?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(unfinished, self.0.join(name))?;
        sync_folder(&self.0)
    }

    fn sweep(&self, kept: &[Digest]) -> io::Result<()> {
        let mut unused = self.components()?;
        unused.retain(|name| kept.iter().all(|digest| !name.starts_with(&digest.stem())));
        unused.iter().try_for_each(|name| fs::remove_file(self.0.join(name)))
    }

    pub(super) fn components(&self) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in
            self.0.try_exists()?.then(|| fs::read_dir(&self.0)).transpose()?.into_iter().flatten()
        {
            let name = entry?.file_name().into_string().ok();
            names.extend(name.filter(|name| name.starts_with(COMPONENT_PREFIX)));
        }
        Ok(names)
    }
}

/// Makes a rename survive a loss of power. Only Unix can open a folder for that.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
