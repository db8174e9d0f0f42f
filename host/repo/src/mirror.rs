//! A bare copy of a repository that was named by its URL.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use codegrep_core::system::RealPath;
use codegrep_core::{Cancel, Error, ErrorKind};
use gix_hash::ObjectId;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::cache::space::{bytes_under, mirror_lock, remove_mirror};
use crate::cache::{Cache, MIRRORS, key, open_private};
use crate::commit::revision::{ask_git, unknown};
use crate::git_command::{git, transfer};
use crate::git_folders::if_present;

/// Where the server's `HEAD` is kept, and a reference that is neither a branch nor a tag.
const HEAD: &str = "refs/codegrep/head";
const ASKED: &str = "refs/codegrep/asked";

/// A mirror that has some commit, and is kept from eviction while this lives.
#[derive(Debug)]
pub struct Mirror {
    pub path: PathBuf,
    pub commit: String,
    _in_use: File,
    scratch: Option<TempDir>,
}

/// How to fetch for somebody who is not the user.
#[derive(Clone)]
pub struct Confinement {
    /// Git's only settings: it reads none of the user's, and follows no redirect.
    pub settings: Vec<(String, String)>,
    pub ssh_key: Option<PathBuf>,
    /// A mirror that grows past this is given up.
    pub max_bytes: u64,
}

struct Fetch<'a> {
    url: &'a str,
    confinement: Option<&'a Confinement>,
    path: &'a Path,
    /// Keeps out other writers.
    lock: File,
    progress: &'a dyn Fn(&str),
    cancel: &'a Cancel,
}

impl Mirror {
    /// Asks the server unless `revision` is a whole id that is here, since any other name may have
    /// moved. Without a cache that can be written, the mirror is a temporary one.
    pub fn with_commit(
        url: &str,
        confinement: Option<&Confinement>,
        revision: &str,
        cache: Option<&Cache>,
        progress: &dyn Fn(&str),
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let progress = &|line: &str| progress(&without_login(line, url));
        let made = Self::make(url, confinement, revision, cache, progress, cancel);
        cache.inspect(|cache| cache.trim_mirrors());
        made.map_err(|cause| {
            cause.downcast().unwrap_or_else(|cause| {
                let message = without_login(&format!("cannot search {url}: {cause}"), url);
                Error::new(ErrorKind::Repository, message)
            })
        })
    }

    fn make(
        url: &str,
        confinement: Option<&Confinement>,
        revision: &str,
        cache: Option<&Cache>,
        progress: &dyn Fn(&str),
        cancel: &Cancel,
    ) -> io::Result<Self> {
        let hold = |folder: &Path| {
            let path = place(folder, url);
            let in_use = mirror_lock(&path)?;
            in_use.lock_shared()?;
            in_use.set_modified(SystemTime::now())?;
            io::Result::Ok((path, in_use))
        };
        let ((path, in_use), scratch) = match cache.map(|cache| hold(&cache.make_mirrors()?)) {
            Some(Ok(held)) => (held, None),
            _ => {
                let scratch = TempDir::new()?;
                let own = Cache::new(scratch.path().to_owned(), u64::MAX);
                (hold(&own.make_mirrors()?)?, Some(scratch))
            }
        };
        let is_whole_id = ObjectId::from_hex(revision.as_bytes()).is_ok();
        let here = (is_whole_id && path.exists()).then(|| ask_git(&path, revision));
        let commit = match here.transpose()?.flatten() {
            Some(commit) => commit,
            None => {
                let lock = open_private(&path.with_extension("writing"))?;
                lock.lock()?;
                let fetch = Fetch { url, confinement, path: &path, lock, progress, cancel };
                let commit = fetch.commit(revision);
                fetch.lock.unlock().and(commit)?
            }
        };
        Ok(Self { path, commit: commit.to_string(), _in_use: in_use, scratch })
    }

    pub fn is_temporary(&self) -> bool {
        self.scratch.is_some()
    }

    /// Removes a URL's mirror unless it is in use, and what was derived from it.
    pub fn forget(url: &str, cache: &Cache) -> io::Result<()> {
        let path = if_present(place(&cache.folder.join(MIRRORS), url).real())?;
        path.map_or(Ok(()), |path| cache.forget(&path).and_then(|()| remove_mirror(&path)))
    }

    /// Whether a URL is meant, and not a folder: `scheme://place`, or ssh's `user@host:path`.
    pub fn is_url(text: &str) -> bool {
        let Some((start, rest)) = text.split_once(':') else { return false };
        let is_host = start.len() > 1 && !start.contains(['/', '\\', ' ']);
        is_host && !start.starts_with('-') && !rest.is_empty() && !Path::new(text).exists()
    }

    /// The URL with no user or password, as it may be shown.
    pub fn shown(url: &str) -> String {
        without_login(url, url)
    }
}

impl Fetch<'_> {
    fn commit(&self, revision: &str) -> io::Result<ObjectId> {
        let is_whole = |name| self.path.join(name).exists();
        let is_sound = ["HEAD", "objects", "refs"].into_iter().all(is_whole)
            && ask_git(self.path, "HEAD")?.is_some();
        if is_sound {
            self.update()?
        } else {
            self.clone()?
        }
        if let Some(commit) = ask_git(self.path, revision)? {
            return Ok(commit);
        }
        // A pull request's commits are on no branch.
        let is_plain = revision.chars().all(|c| c.is_alphanumeric() || "/-_.".contains(c));
        let is_fetched = is_plain && self.fetch(&[&format!("+{revision}:{ASKED}")]).is_ok();
        let commit = is_fetched.then(|| ask_git(self.path, ASKED)).transpose()?.flatten();
        commit.ok_or_else(|| unknown(revision))
    }

    /// Builds it under another name, so that a mirror which exists is whole.
    fn clone(&self) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        for old in [&draft, self.path] {
            if_present(fs::remove_dir_all(old))?;
        }
        let options = ["clone", "--bare", "--progress", "--template=", "--origin=origin", "--"];
        let mut clone = git(&draft);
        self.transfer(clone.args(options).arg(self.url).arg(&draft), &draft).inspect_err(|_| {
            let _ = fs::remove_dir_all(&draft);
        })?;
        // The URL may hold a token, which is not ours to keep.
        git(&draft).args(["config", "--remove-section", "remote.origin"]).output()?;
        fs::rename(&draft, self.path)
    }

    fn update(&self) -> io::Result<()> {
        // What a killed Git left behind would stop the next.
        for entry in WalkDir::new(self.path).into_iter().flatten() {
            let name = entry.file_name().to_string_lossy();
            if name.ends_with(".lock") || name.starts_with("tmp_pack_") {
                let _ = fs::remove_file(entry.path());
            }
        }
        let head = format!("+HEAD:{HEAD}");
        self.fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", &head])?;
        git(self.path).args(["symbolic-ref", "HEAD", HEAD]).output().map(drop)
    }

    fn fetch(&self, what: &[&str]) -> io::Result<()> {
        let options = ["--progress", "--prune", "--no-tags", "--no-write-fetch-head", "--"];
        let mut fetch = git(self.path);
        fetch.args(["fetch", "--recurse-submodules=no"]).args(options).arg(self.url).args(what);
        self.transfer(&mut fetch, self.path)
    }

    fn transfer(&self, command: &mut Command, into: &Path) -> io::Result<()> {
        let is_too_large = || self.confinement.is_some_and(|it| bytes_under(into) > it.max_bytes);
        self.confinement.inspect(|confinement| confinement.apply(command));
        let ended = transfer(command, &self.lock, self.progress, self.cancel, &is_too_large);
        match self.confinement {
            Some(Confinement { max_bytes, .. }) if is_too_large() => {
                Err(io::Error::other(format!("its mirror takes more than {max_bytes} bytes")))
            }
            _ => ended,
        }
    }
}

impl Confinement {
    fn apply(&self, command: &mut Command) {
        const SSH: &str = "ssh -F none -o BatchMode=yes -o IdentitiesOnly=yes \
                           -o IdentityAgent=none -i \"$CODEGREP_SSH_KEY\"";
        let fixed = [("http.followRedirects", "false"), ("credential.helper", "")];
        let given = self.settings.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        for (at, (key, value)) in fixed.into_iter().chain(given).enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{at}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{at}"), value);
            command.env("GIT_CONFIG_COUNT", (at + 1).to_string());
        }
        // Without a home there is no `.netrc` either.
        command.envs([("HOME", "/dev/null"), ("GIT_CONFIG_GLOBAL", "/dev/null")]);
        command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
        command.env_remove("GIT_ASKPASS").env_remove("SSH_ASKPASS").env("GIT_SSH_COMMAND", SSH);
        command.env("CODEGREP_SSH_KEY", self.ssh_key.as_deref().unwrap_or("/dev/null".as_ref()));
    }
}

/// What stands before the host: `user@` or `user:password@`.
fn login(url: &str) -> Option<&str> {
    let rest = url.split_once("://")?.1;
    // A password that was typed with a `/` in it must not be shown either.
    let host_end =
        rest.find('/').filter(|&end| !rest[..end].contains(':') || rest[..end].contains('@'));
    let end = rest[..host_end.unwrap_or(rest.len())].rfind('@')?;
    Some(&rest[..=end])
}

/// A user's name is often a token.
fn without_login(text: &str, url: &str) -> String {
    let Some(login) = login(url) else { return text.to_owned() };
    let user = login.split([':', '@']).next().unwrap_or_default();
    text.replace(&format!("://{login}"), "://").replace(&format!("://{user}@"), "://")
}

fn place(mirrors: &Path, url: &str) -> PathBuf {
    // A token that is renewed must not cost a new clone. Over ssh, the user may decide the path.
    let lasting = if url.starts_with("http") { without_login(url, url) } else { url.to_owned() };
    mirrors.join(key::name(&[lasting.as_bytes()])).with_extension("git")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_told_from_a_folder() {
        for url in ["https://example.invalid/a.git", "git@example.invalid:a/b", "file:///a"] {
            assert!(Mirror::is_url(url), "{url}");
        }
        for folder in [".", "a/b:c", r"C:\a", "C:/a", "-oProxyCommand=x:y", "notes:"] {
            assert!(!Mirror::is_url(folder), "{folder}");
        }
    }

    #[test]
    fn no_login_is_shown() {
        for login in ["", "token@", "me:secret@", "me:se/cret@", "me:p@ss@"] {
            let url = format!("https://{login}example.invalid/a.git");
            assert_eq!(Mirror::shown(&url), "https://example.invalid/a.git");
        }
        assert_eq!(Mirror::shown("https://example.invalid/@a/b"), "https://example.invalid/@a/b");
    }
}
