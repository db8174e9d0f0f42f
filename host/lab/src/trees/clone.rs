//! The one bare clone of a repository.

use std::fs::{self, File};
use std::io::{BufRead, ErrorKind};
use std::path::{Path, PathBuf};

use super::source::Origin;
use super::{LocalRepository, lock_file, path_line, remove_folder};
use crate::git::{Git, is_object_id};
use crate::{At, Result, input_error, repository_error};

#[derive(Debug)]
pub(crate) struct BareClone {
    path: PathBuf,
    origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub(crate) id: String,
    /// When it was committed, in seconds.
    pub(crate) time: i64,
}

impl BareClone {
    /// A clone in `folder` that borrows the objects of `local`, and has none of its settings.
    pub(crate) fn of(local: LocalRepository, folder: &Path) -> Result<Self> {
        Self::open(folder, Origin::Local(local))
    }

    pub(super) fn open(folder: &Path, origin: Origin) -> Result<Self> {
        let identity = match &origin {
            Origin::Url(_) => origin.to_string().into_bytes(),
            Origin::Local(local) => {
                [path_line(&local.common_dir), local.object_format.clone().into()].concat()
            }
        };
        let digest = codegrep::support::digest(&identity);
        let path = folder.join(&digest[digest.len() - 16..]).with_extension("git");
        let clone = Self { path, origin };
        let lock = clone.lock()?;
        if !clone.path.exists() {
            clone.create(&lock)?;
        }
        if let Origin::Local(local) = &clone.origin {
            clone.copy_shallow_boundary(local)?;
        }
        Ok(clone)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn at(&self, commit: &Commit) -> codegrep::Source {
        codegrep::Source::from(&self.path).at(&commit.id)
    }

    fn lock(&self) -> Result<File> {
        let lock = lock_file(&self.path)?;
        lock.lock().at(&self.path)?;
        Ok(lock)
    }

    /// Builds it under another name, so that a clone which exists is whole.
    fn create(&self, lock: &File) -> Result<()> {
        let draft = self.path.with_extension("draft");
        remove_folder(&draft)?;
        let bare = ["--quiet", "--bare", "--template="];
        let write = |path: &str, content: &[u8]| {
            let path = draft.join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all).at(&path)?;
            fs::write(&path, content).at(&path)
        };
        match &self.origin {
            Origin::Url(url) => {
                let clone = Git::new(&draft, "clone").args(bare).args(["--", url]).args([&draft]);
                clone.holding(lock)?.run()?;
                // The URL may hold a token, which is not ours to keep.
                Git::new(&draft, "config").args(["--remove-section", "remote.origin"]).run()?;
            }
            Origin::Local(local) => {
                let format = format!("--object-format={}", local.object_format);
                Git::new(&draft, "init").args(bare).args([format]).holding(lock)?.run()?;
                write("objects/info/alternates", &path_line(&local.common_dir.join("objects")))?;
            }
        }
        fs::rename(&draft, &self.path).at(&self.path)
    }

    /// Where a shallow source's history ends. It moves when the source is deepened.
    fn copy_shallow_boundary(&self, local: &LocalRepository) -> Result<()> {
        let (theirs, ours) = (local.common_dir.join("shallow"), self.path.join("shallow"));
        match fs::read(&theirs) {
            Ok(boundary) => {
                let draft = ours.with_extension("draft");
                fs::write(&draft, boundary).and_then(|()| fs::rename(&draft, &ours)).at(&ours)
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error).at(&theirs),
            Err(_) if ours.exists() => fs::remove_file(&ours).at(&ours),
            Err(_) => Ok(()),
        }
    }

    /// One result for each id. A server is asked only for what the clone lacks.
    pub(super) fn commits(&self, ids: &[&str]) -> Result<Vec<Result<Commit>>> {
        if let Some(id) = ids.iter().find(|id| !is_object_id(id)) {
            return Err(input_error(format!("`{id}` is not a commit's id")));
        }
        let lock = self.lock()?;
        let mut found = self.look_up(ids)?;
        let mut refusal = String::new();
        if let Origin::Url(url) = &self.origin
            && found.iter().any(Option::is_none)
        {
            self.remove_unfinished_packs()?;
            // These write no reference, so a kill leaves no lock of Git's behind.
            let fetch = |what: &str| {
                let options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--", url, what];
                Git::new(&self.path, "fetch").args(options).holding(&lock)?.run()
            };
            match fetch("HEAD") {
                Err(error) => refusal = format!(": {error}"),
                Ok(_) => {
                    let lacking = ids.iter().zip(self.look_up(ids)?).filter(|(_, c)| c.is_none());
                    for (id, _) in lacking {
                        // A commit that the server does not have is reported below.
                        let _ = fetch(id);
                    }
                }
            }
            found = self.look_up(ids)?;
        }
        let absent = |id| repository_error(format!("{} has no commit {id}{refusal}", self.origin));
        Ok(found
            .into_iter()
            .zip(ids)
            .map(|(commit, id)| commit.ok_or_else(|| absent(id)))
            .collect())
    }

    /// What a killed fetch had received.
    fn remove_unfinished_packs(&self) -> Result<()> {
        let packs = self.path.join("objects/pack");
        let entries = fs::read_dir(&packs).at(&packs)?.flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("tmp_"))
            .try_for_each(|entry| fs::remove_file(entry.path()).at(&entry.path()))
    }

    fn look_up(&self, ids: &[&str]) -> Result<Vec<Option<Commit>>> {
        let questions: String = ids.iter().map(|id| format!("{id}^{{commit}}\n")).collect();
        let answers =
            Git::new(&self.path, "cat-file").args(["--batch"]).run_with_input(&questions)?;
        let mut rest = answers.as_slice();
        Ok(ids.iter().map(|_| next_commit(&mut rest)).collect())
    }
}

/// Reads `ID commit SIZE` and that many bytes, or a line that says why there is no such commit.
fn next_commit(answers: &mut &[u8]) -> Option<Commit> {
    let mut header = String::new();
    answers.read_line(&mut header).ok()?;
    let (id, size) = header.trim_end().split_once(" commit ")?;
    let content = answers.split_off(..size.parse::<usize>().ok()? + "\n".len())?;
    let content = String::from_utf8_lossy(content);
    let committer = content.lines().find(|line| line.starts_with("committer "));
    let time = committer.and_then(|line| line.rsplit(' ').nth(1)?.parse().ok());
    Some(Commit { id: id.to_owned(), time: time.unwrap_or_default() })
}
