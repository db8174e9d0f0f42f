//! Downloads a model's files from Hugging Face, going on from where an earlier attempt ended.

use std::env;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use codegrep_core::{Error, folders, text};
use reqwest::header::{LINK, RANGE};
use reqwest::{Client, Response, StatusCode, Url};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Progress, staging, unwritable};
use codegrep_core::failure::{causes, failure};
use codegrep_local::catalog::is_plain;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const READ_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    path: String,
    oid: String,
    size: u64,
    lfs: Option<Lfs>,
}

#[derive(Deserialize)]
struct Lfs {
    /// The SHA-256 of the content.
    oid: String,
}

/// Some files of one repository, as they are now.
pub(super) struct Snapshot {
    client: Client,
    endpoint: String,
    token: Option<String>,
    repository: String,
    files: Vec<Entry>,
}

impl Snapshot {
    pub(super) async fn list(repository: &str, wanted: fn(&str) -> bool) -> Result<Self, Error> {
        let client = codegrep_remote::http_client()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .build()
            .map_err(|error| failure(causes(&error)))?;
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
        let endpoint = endpoint.trim_end_matches('/').to_owned();
        let mut snapshot = Self {
            client,
            endpoint,
            token: token(),
            repository: repository.to_owned(),
            files: Vec::new(),
        };
        let mut page = Some("recursive=true".to_owned());
        while let Some(query) = page {
            let listing =
                snapshot.get(&format!("api/models/{repository}/tree/main?{query}"), 0).await?;
            page = next_page(&listing).filter(|next| *next != query);
            let entries: Vec<_> =
                listing.json().await.map_err(|error| snapshot.unreachable(error))?;
            snapshot.files.extend(entries);
        }
        snapshot.files.retain(|entry| {
            entry.kind == "file" && entry.path.split('/').all(is_plain) && wanted(&entry.path)
        });
        Ok(snapshot)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|entry| entry.path.as_str())
    }

    /// Changes whenever one of the files does.
    pub(super) fn revision(&self) -> String {
        let mut digest = Sha256::new();
        for Entry { path, oid, .. } in &self.files {
            digest.update(format!("{path} {oid}\n"));
        }
        format!("{:.16x}", digest.finalize())
    }

    /// Brings the files into the cache, and returns their folder.
    pub(super) async fn download(&self, progress: &dyn Progress) -> Result<PathBuf, Error> {
        let cache = folders::cache()
            .ok_or_else(|| failure("there is no home folder: set XDG_CACHE_HOME"))?;
        let folder = cache.join("downloads").join(&self.repository).join(self.revision());
        fs::create_dir_all(&folder).map_err(unwritable(&folder))?;
        let _lock = staging::lock(&folder, &folder)?;
        for entry in &self.files {
            let path = folder.join(&entry.path);
            if !path.exists() {
                self.fetch(entry, &path, progress).await?;
            }
        }
        Ok(folder)
    }

    async fn fetch(
        &self,
        entry: &Entry,
        path: &Path,
        progress: &dyn Progress,
    ) -> Result<(), Error> {
        let partial = path.with_added_extension("partial");
        let open = || -> io::Result<_> {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            // Windows cannot shorten a file that was opened to append.
            let mut file = File::options()
                .create(true)
                .read(true)
                .write(true)
                .truncate(false)
                .open(&partial)?;
            Ok((file.seek(io::SeekFrom::End(0))?, file))
        };
        let (mut done, mut file) = open().map_err(unwritable(&partial))?;
        if done < entry.size {
            let address = format!("{}/resolve/main/{}", self.repository, entry.path);
            let mut response = self.get(&address, done).await?;
            if response.status() != StatusCode::PARTIAL_CONTENT {
                file.set_len(0).and_then(|()| file.rewind()).map_err(unwritable(&partial))?;
                done = 0;
            }
            while done <= entry.size
                && let Some(chunk) =
                    response.chunk().await.map_err(|e| self.interrupted(entry, e))?
            {
                file.write_all(&chunk).map_err(unwritable(&partial))?;
                done += chunk.len() as u64;
                progress.download(&entry.path, done, entry.size);
            }
        }
        let intact =
            done == entry.size && has_digest(&mut file, entry).map_err(unwritable(&partial))?;
        file.sync_all().map_err(unwritable(&partial))?;
        drop(file);
        if !intact {
            fs::remove_file(&partial).map_err(unwritable(&partial))?;
            return Err(failure(format!(
                "{} of {} arrived damaged: run the command again",
                entry.path, self.repository
            )));
        }
        fs::rename(&partial, path).map_err(unwritable(path))
    }

    async fn get(&self, address: &str, from: u64) -> Result<Response, Error> {
        let mut request = self.client.get(format!("{}/{address}", self.endpoint));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        if from > 0 {
            request = request.header(RANGE, format!("bytes={from}-"));
        }
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let advice = match response.status().as_u16() {
            200 | 206 => return Ok(response),
            401 | 403 | 404 => {
                "check its name; a private or gated model needs HF_TOKEN or `hf auth login`"
            }
            _ => "try again later",
        };
        let (repository, status) = (&self.repository, response.status());
        Err(failure(format!("Hugging Face answered {status} for {repository}: {advice}")))
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let cause = causes(&error.without_url());
        failure(format!("cannot get {} from Hugging Face: {cause}", self.repository))
    }

    fn interrupted(&self, entry: &Entry, error: reqwest::Error) -> Error {
        let (cause, path) = (self.unreachable(error), &entry.path);
        failure(format!("{cause}; run the command again to resume {path}"))
    }
}

/// The query of the next page. The link's own host is not used, so the token goes to no other.
fn next_page(listing: &Response) -> Option<String> {
    let mut links = listing.headers().get(LINK)?.to_str().ok()?.split('<');
    let (next, _) = links.find(|link| link.contains("rel=\"next\""))?.split_once('>')?;
    Url::options().base_url(Some(listing.url())).parse(next).ok()?.query().map(str::to_owned)
}

/// From `HF_TOKEN`, or else from where Hugging Face's own tools keep it.
fn token() -> Option<String> {
    let path = |name| variable(name).map(PathBuf::from);
    let cache = || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    let saved = || {
        let file = path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?;
        Some(text::decode(&fs::read(file).ok()?).into_owned())
    };
    let token = variable("HF_TOKEN").or_else(saved)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// Only large files have a digest of their content.
fn has_digest(file: &mut File, entry: &Entry) -> io::Result<bool> {
    let Some(Lfs { oid }) = &entry.lfs else { return Ok(true) };
    let mut digest = Sha256::new();
    file.rewind()?;
    io::copy(file, &mut digest)?;
    Ok(format!("{:x}", digest.finalize()) == *oid)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
