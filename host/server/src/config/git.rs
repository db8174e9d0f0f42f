//! Which repositories may be fetched, and with what credentials.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use codegrep::Source;
use codegrep::support::{Confinement, text};
use serde::Deserialize;
use url::Url;

use super::{Repo, Seconds};
use crate::name::Name;

const SCHEMES: [&str; 5] = ["https", "ssh", "http", "git", "file"];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Git {
    /// Each with its port, unless that is the scheme's own.
    hosts: Vec<String>,
    schemes: Vec<String>,
    pub(crate) fetch_seconds: Seconds,
    credentials: BTreeMap<Name, Credentials>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Credentials {
    /// The only one that they are sent to.
    host: String,
    user: Option<String>,
    password_variable: Option<String>,
    password_file: Option<PathBuf>,
    ssh_key_file: Option<PathBuf>,
}

impl Git {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        for scheme in &self.schemes {
            let known = SCHEMES.join(", ");
            ensure!(
                SCHEMES.contains(&scheme.as_str()),
                "`{scheme}` in git.schemes is none of {known}"
            );
        }
        for host in self.hosts.iter().chain(self.credentials.values().map(|it| &it.host)) {
            let parsed = Url::parse(&format!("git://{host}")).ok();
            let is_bare = parsed.is_some_and(|url| place(&url).eq_ignore_ascii_case(host));
            ensure!(is_bare && !host.contains('*'), "a host in [git] is not one HOST or HOST:PORT");
        }
        for (name, it) in &self.credentials {
            let files = it.password_file.iter().chain(&it.ssh_key_file);
            ensure!(
                files.count() + it.password_variable.iter().count() == 1,
                "git.credentials.{name} needs one of password_variable, password_file, ssh_key_file"
            );
        }
        Ok(())
    }

    pub(super) fn locate(&mut self, folder: &Path) {
        for it in self.credentials.values_mut() {
            for file in it.password_file.iter_mut().chain(&mut it.ssh_key_file) {
                *file = folder.join(&*file);
            }
        }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.credentials.values().flat_map(|it| it.password_file.iter().chain(&it.ssh_key_file))
    }

    /// No error repeats the URL, which may hold a secret.
    pub(super) fn check_repo(&self, repo: &Repo) -> anyhow::Result<()> {
        match (&repo.folder, &repo.url) {
            (Some(_), None) => ensure!(repo.credentials.is_none(), "a folder takes no credentials"),
            (None, Some(url)) => drop(self.allowed(url, repo.credentials.as_ref())?),
            _ => bail!("it needs either `folder` or `url`"),
        }
        Ok(())
    }

    /// It reads the password now, so that a new one counts at once. It blocks.
    pub(crate) fn source(
        &self,
        url: &str,
        credentials: Option<&Name>,
        max_bytes: u64,
    ) -> anyhow::Result<Source> {
        let (url, credentials) = self.allowed(url, credentials)?;
        let mut confinement = Confinement { settings: Vec::new(), ssh_key: None, max_bytes };
        if let Some(credentials) = credentials {
            confinement.ssh_key = credentials.ssh_key_file.clone();
            if let Some(password) = credentials.password()? {
                let login =
                    format!("{}:{}", credentials.user.as_deref().unwrap_or("git"), password.trim());
                let header = format!("Authorization: Basic {}", BASE64_STANDARD.encode(login));
                confinement.settings.push(("http.extraHeader".to_owned(), header));
            }
        }
        // Git gets the URL as it was checked, since it might read the given text in another way.
        Ok(Source::confined(url, confinement))
    }

    fn allowed(
        &self,
        url: &str,
        name: Option<&Name>,
    ) -> anyhow::Result<(Url, Option<&Credentials>)> {
        let url = Url::parse(url).ok().context("its URL is not of the form SCHEME://HOST/PATH")?;
        let (scheme, place) = (url.scheme(), place(&url));
        ensure!(self.schemes.iter().any(|it| it == scheme), "its scheme is not in git.schemes");
        let is_listed = self.hosts.iter().any(|host| host.eq_ignore_ascii_case(&place));
        ensure!(is_listed || scheme == "file", "its host is not in git.hosts");
        // Git undoes escapes before it looks for the host.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let user = url.username();
        let has_login = !(user.is_empty() || scheme == "ssh" && user.chars().all(is_plain));
        ensure!(!has_login && url.password().is_none(), "its URL holds a login; use `credentials`");
        ensure!(url.query().or(url.fragment()).is_none(), "its URL has a `?` or a `#`");
        let path = url.path().to_ascii_lowercase();
        ensure!(!path.contains('[') && !path.contains("%5b"), "its path has a `[`");
        let Some(name) = name else { return Ok((url, None)) };
        let credentials = self.credentials.get(name);
        let credentials =
            credentials.with_context(|| format!("there is no [git.credentials.{name}]"))?;
        ensure!(credentials.host.eq_ignore_ascii_case(&place), "`{name}` is for another host");
        Ok((url, Some(credentials)))
    }
}

impl Credentials {
    fn password(&self) -> anyhow::Result<Option<String>> {
        if let Some(file) = &self.password_file {
            let bytes = std::fs::read(file).context("cannot read the `password_file`")?;
            return Ok(Some(text::decode_whole(&bytes)?.into()));
        }
        // The error leaves out the name, which may be a password that was put there by mistake.
        let read = |name| std::env::var(name).ok().context("the `password_variable` is not set");
        self.password_variable.as_ref().map(read).transpose()
    }
}

impl Default for Git {
    fn default() -> Self {
        Self {
            hosts: Vec::new(),
            schemes: vec!["https".to_owned()],
            fetch_seconds: Seconds(Duration::from_secs(600)),
            credentials: BTreeMap::new(),
        }
    }
}

fn place(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn git() -> Git {
        let text = "hosts = ['a.example', 'b.example:8443']\nschemes = ['https', 'ssh']\n\
                    credentials.a = { host = 'a.example', password_variable = 'P' }";
        toml::from_str(text).unwrap()
    }

    #[test]
    fn only_listed_hosts_and_schemes_are_allowed() {
        let (git, name) = (git(), Name::try_from("a".to_owned()).unwrap());
        for url in
            ["https://A.example:443/x.git", "https://b.example:8443/x", "ssh://git@a.example/x"]
        {
            assert!(git.allowed(url, None).is_ok(), "{url}");
        }
        for (url, cause) in [
            ("http://a.example/x", "scheme"),
            ("file:///srv/x", "scheme"),
            ("ext::sh", "scheme"),
            ("/srv/x", "form"),
            ("git@a.example:x", "form"),
            ("https://a.example:8443/x", "host"),
            ("https://a.example.c.example/x", "host"),
            ("https://a.example@c.example/x", "host"),
            ("https://me:secret@a.example/x", "login"),
            ("ssh://c.example%2F@a.example/x", "login"),
            ("ssh://a.example/@[c.example]/x", "`[`"),
            ("https://a.example/x?y", "`?`"),
        ] {
            let error = git.allowed(url, None).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("secret"), "{url}: {error}");
        }
        let elsewhere = git.allowed("https://b.example:8443/x", Some(&name)).unwrap_err();
        assert!(elsewhere.to_string().contains("another host"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_git_gets_starts_with_a_listed_host(
            url in r"https:(//|\\|/| ){0,2}(a\.example|c\.example|[@:/\\#\t]|%2f){1,5}",
        ) {
            if let Ok((url, _)) = git().allowed(&url, None) {
                prop_assert!(url.as_str().starts_with("https://a.example/"));
            }
        }
    }
}
