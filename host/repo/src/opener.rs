//! Reads files without following any link.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, OpenOptions};
use codegrep_core::{CallError, text};
use memchr::{memchr, memchr_iter};

use crate::objects::Objects;
use crate::root::{Root, io_error};
use crate::secrets::files::holds_only_credentials;
use crate::{denied, names, notebook, secrets};

/// This much of a file tells whether it is binary. It is the size of ripgrep's first read.
const HEAD_BYTES: usize = 64 << 10;
/// Code may hold a NUL in a string, but not one in every this many bytes.
const BYTES_FOR_A_NUL: usize = 48;
const MAX_OPEN_FOLDERS: usize = 16;

/// Why a file gave no text.
pub(crate) enum Refusal {
    Binary,
    Credentials,
    TooLarge { limit: usize },
    Io(io::Error),
}

impl Refusal {
    pub(crate) fn about(&self, path: &str) -> CallError {
        match self {
            Refusal::Binary => denied(path, "is a binary file"),
            Refusal::Credentials => denied(path, "holds a private key or other credentials"),
            Refusal::TooLarge { limit } => {
                denied(path, format_args!("is larger than {limit} bytes (the limit `file_bytes`)"))
            }
            Refusal::Io(error) => io_error(path, error),
        }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Refusal::Io(error)
    }
}

/// One thread's way into the files that the walk or [`Root::resolve`] has approved.
///
/// It opens each folder from the one above, so a folder that is swapped for a link after that
/// approval leads nowhere. The folders stay open for the next file, which is usually a neighbour.
pub(crate) struct Opener<'a> {
    root: &'a Root,
    /// Each lies in the one before.
    open_folders: Vec<(String, Dir)>,
    /// For a commit.
    objects: Option<Objects>,
    bytes: Vec<u8>,
    converted: String,
}

impl<'a> Opener<'a> {
    pub(crate) fn new(root: &'a Root) -> Self {
        let objects = root.commit().map(|commit| commit.store.objects());
        let (open_folders, bytes, converted) = Default::default();
        Self { root, open_folders, objects, bytes, converted }
    }

    /// See [`text_of`].
    pub(crate) fn text(&mut self, path: &str) -> Result<&str, Refusal> {
        let length = self.load(path, true)?;
        Ok(match text_of(path, &self.bytes[..length])? {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => {
                self.converted = text;
                &self.converted
            }
        })
    }

    /// A file as it is stored, secrets and all.
    pub(crate) fn bytes(&mut self, path: &str) -> Result<&[u8], Refusal> {
        let length = self.load(path, false)?;
        Ok(&self.bytes[..length])
    }

    /// Like [`Opener::bytes`], whatever its size.
    pub(crate) fn stream(mut self, path: &str) -> io::Result<Box<dyn Read>> {
        match self.load_blob(path) {
            Some(loaded) => loaded.map(|_| Box::new(io::Cursor::new(self.bytes)) as _),
            None => Ok(Box::new(self.open(path)?.0)),
        }
    }

    /// The size of a regular file.
    pub(crate) fn size(&mut self, path: &str) -> Option<u64> {
        if let Some((commit, objects)) = self.root.commit().zip(self.objects.as_ref()) {
            return objects.size(commit.blob(path)?).ok();
        }
        let (folder, name) = names::split(path);
        let metadata = self.folder(folder).ok()?.symlink_metadata(names::on_disk(name)).ok()?;
        metadata.is_file().then(|| metadata.len())
    }

    fn open(&mut self, path: &str) -> io::Result<(File, u64)> {
        #[cfg(target_os = "linux")]
        if let Some(file) = crate::linux::open_file(self.root.handle(), &names::on_disk(path)) {
            return with_size(file);
        }
        let (folder, name) = names::split(path);
        open_regular(self.folder(folder)?, &names::on_disk(name))
    }

    /// Reads a file into the start of `self.bytes`, and returns its length.
    fn load(&mut self, path: &str, only_text: bool) -> Result<usize, Refusal> {
        let limit = self.root.limits().file_bytes;
        match self.load_blob(path) {
            None => {}
            Some(Ok(length)) if length <= limit => return Ok(length),
            Some(Ok(_)) if is_binary(&self.bytes) => return Err(Refusal::Binary),
            Some(Err(error)) if self.size(path).is_none_or(|size| size <= limit as u64) => {
                return Err(error.into());
            }
            Some(_) => return Err(Refusal::TooLarge { limit }),
        }
        let (mut file, size) = self.open(path)?;
        let fits = usize::try_from(size).ok().filter(|&size| size <= limit);
        // The head of a large file is read too: a large binary file is no gap in a search.
        let size = fits.unwrap_or(HEAD_BYTES);
        if self.bytes.len() < size {
            self.bytes.resize(size, 0);
        }
        let head_length = fill(&mut file, &mut self.bytes[..size.min(HEAD_BYTES)])?;
        // Only this spares the reading of the rest; a small file is judged with its text.
        let has_more = fits.is_none() || (only_text && size > HEAD_BYTES);
        if has_more && is_binary(&self.bytes[..head_length]) {
            return Err(Refusal::Binary);
        }
        fits.ok_or(Refusal::TooLarge { limit })?;
        Ok(head_length + fill(&mut file, &mut self.bytes[head_length..size])?)
    }

    /// `None` unless a commit is searched.
    fn load_blob(&mut self, path: &str) -> Option<io::Result<usize>> {
        let (commit, objects) = self.root.commit().zip(self.objects.as_ref())?;
        let id = commit.blob(path).ok_or(io::ErrorKind::NotFound.into());
        Some(id.and_then(|id| objects.blob(id, &mut self.bytes)))
    }

    fn folder(&mut self, path: &str) -> io::Result<&Dir> {
        while self.open_folders.pop_if(|(open, _)| names::below(open, path).is_none()).is_some() {}
        let open_length = self.innermost().0.len();
        let steps = names::folders_above(path).chain([path]);
        for step in steps.filter(|step| step.len() > open_length) {
            let name = names::on_disk(names::split(step).1);
            let handle = self.innermost().1.open_dir_nofollow(name)?;
            self.open_folders.truncate(MAX_OPEN_FOLDERS - 1);
            self.open_folders.push((step.to_owned(), handle));
        }
        Ok(self.innermost().1)
    }

    fn innermost(&self) -> (&str, &Dir) {
        self.open_folders.last().map_or(("", self.root.handle()), |(path, handle)| (path, handle))
    }
}

/// A file as every call sees it: UTF-8 with `\n` line endings however it is stored, and with its
/// secrets masked.
pub(crate) fn text_of<'a>(path: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Refusal> {
    let mut text = unmasked(path, bytes)?;
    if let Some(source) = path.ends_with(".ipynb").then(|| notebook::source(&text)).flatten() {
        text = source.into();
    }
    if let Cow::Owned(masked) = secrets::mask_file(path, &text) {
        text = masked.into();
    }
    Ok(text)
}

pub(crate) fn unmasked<'a>(path: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Refusal> {
    if is_binary(bytes) {
        return Err(Refusal::Binary);
    }
    let mut text = text::decode(bytes);
    if memchr(b'\r', text.as_bytes()).is_some() {
        text = text.replace("\r\n", "\n").into();
    }
    if holds_only_credentials(path, &text) { Err(Refusal::Credentials) } else { Ok(text) }
}

/// Opens a regular file, and gives its size. It does not wait on a FIFO or follow a last link.
pub(crate) fn open_regular(folder: &Dir, path: &Path) -> io::Result<(File, u64)> {
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    with_size(folder.open_with(path, &options)?)
}

fn with_size(file: File) -> io::Result<(File, u64)> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((file, metadata.len()))
}

/// The first `limit` bytes of a regular file.
pub(crate) fn read_start(
    folder: &Dir,
    path: impl AsRef<Path>,
    limit: usize,
) -> io::Result<Vec<u8>> {
    let (file, _) = open_regular(folder, path.as_ref())?;
    let mut bytes = Vec::new();
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads until `buffer` is full or the file ends. Unlike `read_to_end`, it spends no system call
/// on finding the end of a file whose size is known.
fn fill(file: &mut File, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

fn is_binary(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    if text::is_utf16(head) {
        return head.as_chunks().0.contains(&[0, 0]);
    }
    let nuls = memchr_iter(0, head).count();
    // The head may end inside a character.
    let is_malformed = || str::from_utf8(head).is_err_and(|error| error.error_len().is_some());
    nuls > 0 && (nuls * BYTES_FOR_A_NUL > head.len() || is_malformed())
}
