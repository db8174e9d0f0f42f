//! The server's one file of settings.

mod git;
mod tenant;

use std::collections::{BTreeMap, HashSet};
use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU16, NonZeroU64};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use axum::http::Uri;
use axum::http::uri::Authority;
use codegrep::support::text;
use serde::{Deserialize, Serialize};

use crate::name::Name;
use crate::token::TokenHash;
pub(crate) use git::Git;
pub(crate) use tenant::{Quotas, Repo, Right, Tenant, Token};

const VERSION: i64 = 1;
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The settings of a server, checked, and with every path absolute.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default = "loopback")]
    pub(crate) listen: SocketAddr,
    /// A folder, or `s3://BUCKET/PREFIX`.
    pub(crate) store: PathBuf,
    pub(crate) cache: Option<PathBuf>,
    #[serde(default)]
    pub(crate) hosts: Vec<String>,
    #[serde(default)]
    pub(crate) origins: Vec<String>,
    #[serde(default)]
    pub(crate) metrics_tokens: Vec<TokenHash>,
    #[serde(default)]
    pub(crate) operator_tokens: Vec<TokenHash>,
    #[serde(default)]
    pub(crate) server: Server,
    #[serde(default)]
    pub(crate) git: Git,
    #[serde(default)]
    pub(crate) models: BTreeMap<Name, Model>,
    #[serde(default)]
    pub(crate) tenants: BTreeMap<Name, Tenant>,
    /// Where these settings came from.
    #[serde(skip)]
    pub(crate) file: PathBuf,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Server {
    pub(crate) concurrency: NonZeroU16,
    pub(crate) connections: NonZeroU16,
    pub(crate) poll_seconds: Seconds,
    pub(crate) stop_seconds: Seconds,
    pub(crate) compile_seconds: Seconds,
    pub(crate) compile_memory_bytes: NonZeroU64,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Model {
    /// As `--model` takes it.
    pub(crate) source: String,
    pub(crate) name: Option<String>,
    /// A URL has no default, so that one server's key never goes to another.
    pub(crate) key_variable: Option<String>,
    pub(crate) device: Option<String>,
    pub(crate) threads: Option<NonZeroU16>,
    pub(crate) kv_memory_bytes: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub(crate) struct Seconds(pub(crate) Duration);

impl Config {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let read = || {
            let bytes = std::fs::read(file)?;
            let text = text::decode(&bytes);
            let mut config = Self::parse(&text)?;
            // A byte that is lost in a comment does no harm.
            if text.parse::<toml::Table>()?.to_string().contains(char::REPLACEMENT_CHARACTER) {
                text::decode_whole(&bytes)?;
            }
            config.locate(std::path::absolute(file)?);
            anyhow::Ok(config)
        };
        read().with_context(|| format!("cannot use the configuration {}", file.display()))
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        // The library's own message quotes the line, which may hold a token pasted by mistake.
        let placed = |error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
            anyhow!("line {line}: {}", error.message())
        };
        // The version comes first, since another version has other keys.
        match text.parse::<toml::Table>().map_err(placed)?.get("version") {
            Some(toml::Value::Integer(VERSION)) => {}
            Some(other) => bail!("its version is {other}, and this codegrep reads {VERSION}"),
            None => bail!("it must start with `version = {VERSION}`"),
        }
        let config: Self = toml::from_str(text).map_err(placed)?;
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> anyhow::Result<()> {
        let can_serve = !self.tenants.is_empty() || !self.operator_tokens.is_empty();
        ensure!(can_serve, "it has no tenant, and no `operator_tokens` to add one with");
        self.git.check()?;
        for host in &self.hosts {
            let is_bare = host.parse::<Authority>().is_ok_and(|parsed| parsed.host() == host);
            let is_name = is_bare && !host.contains('*');
            ensure!(is_name, "`{host}` in hosts is not one name or address without a port");
        }
        for origin in &self.origins {
            let parsed = origin.parse::<Uri>().ok();
            let bare =
                parsed.and_then(|uri| Some(format!("{}://{}", uri.scheme()?, uri.authority()?)));
            let is_origin = bare.is_some_and(|bare| bare.eq_ignore_ascii_case(origin));
            ensure!(is_origin, "`{origin}` in origins is not of the form https://example.com");
        }
        let mut hashes: HashSet<_> = self.metrics_tokens.iter().collect();
        let is_new = self.operator_tokens.iter().all(|hash| hashes.insert(hash));
        ensure!(is_new, "one of `operator_tokens` is listed elsewhere too");
        for (name, tenant) in &self.tenants {
            let mut check = || {
                ensure!(!tenant.repos.is_empty(), "it has no repository");
                for (number, token) in (1..).zip(&tenant.tokens) {
                    ensure!(
                        hashes.insert(&token.hash),
                        "its token {number} is listed elsewhere too"
                    );
                }
                self.check_tenant(tenant)
            };
            check().with_context(|| format!("tenant {name}"))?;
        }
        Ok(())
    }

    /// Whether a tenant, from the file or the store, asks only for what this file offers.
    pub(crate) fn check_tenant(&self, tenant: &Tenant) -> anyhow::Result<()> {
        for (name, repo) in &tenant.repos {
            self.git.check_repo(repo).with_context(|| format!("repository {name}"))?;
        }
        for model in tenant.model.iter().chain(&tenant.embedder) {
            ensure!(self.models.contains_key(model), "there is no [models.{model}]");
        }
        for name in tenant.watch.keys() {
            ensure!(!name.is_reserved(), "it watches `{name}`, the name of a built-in policy");
        }
        Ok(())
    }

    /// The URL of the store, if it is not a folder.
    pub(crate) fn bucket(&self) -> Option<&str> {
        self.store.to_str().filter(|store| store.contains("://"))
    }

    /// The server's files that are neither its store nor its cache.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let watched = self.tenants.values().flat_map(|tenant| tenant.watch.values());
        [&self.file].into_iter().chain(watched).chain(self.git.files())
    }

    /// Gives this the settings of `running` that only a restart changes, and names those that differed.
    pub(crate) fn keep_fixed(&mut self, running: &Self) -> Vec<&'static str> {
        fn keep<T: Clone + PartialEq>(new: &mut T, old: &T) -> bool {
            std::mem::replace(new, old.clone()) != *old
        }
        let kept = [
            ("listen", keep(&mut self.listen, &running.listen)),
            ("store", keep(&mut self.store, &running.store)),
            ("cache", keep(&mut self.cache, &running.cache)),
            ("server.connections", keep(&mut self.server.connections, &running.server.connections)),
        ];
        kept.into_iter().filter_map(|(name, differed)| differed.then_some(name)).collect()
    }

    /// Starts relative paths at the folder of `file`.
    fn locate(&mut self, file: PathBuf) {
        let folder = file.parent().unwrap_or(&file);
        if self.bucket().is_none() {
            self.store = folder.join(&self.store);
        }
        self.git.locate(folder);
        self.cache = self.cache.as_ref().map(|cache| folder.join(cache));
        for model in self.models.values_mut() {
            let path = folder.join(&model.source);
            if path.is_dir() {
                model.source = path.to_string_lossy().into_owned();
            }
        }
        for tenant in self.tenants.values_mut() {
            let folders = tenant.repos.values_mut().filter_map(|repo| repo.folder.as_mut());
            for path in folders.chain(tenant.watch.values_mut()) {
                *path = folder.join(&*path);
            }
        }
        self.file = file;
    }
}

impl Default for Server {
    fn default() -> Self {
        Self {
            concurrency: const { NonZeroU16::new(32).unwrap() },
            connections: const { NonZeroU16::new(1024).unwrap() },
            poll_seconds: Seconds(Duration::from_millis(500)),
            stop_seconds: Seconds(Duration::from_secs(30)),
            compile_seconds: Seconds(Duration::from_secs(120)),
            compile_memory_bytes: const { NonZeroU64::new(2 << 30).unwrap() },
        }
    }
}

impl From<Seconds> for f64 {
    fn from(seconds: Seconds) -> Self {
        seconds.0.as_secs_f64()
    }
}

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let time = Duration::try_from_secs_f64(seconds).ok();
        let time = time.filter(|time| !time.is_zero() && *time <= YEAR);
        time.map(Self).ok_or("expected a number of seconds above 0, and at most a year")
    }
}

fn loopback() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 8377).into()
}

#[cfg(test)]
mod tests {
    use codegrep::Limits;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn file(top: &str, tenant: &str) -> String {
        let hash = codegrep::support::digest(b"a");
        format!(
            "version = 1\nstore = 's'\n{top}\n[tenants.a]\nrepos.app = '.'\n\
             tokens = [{{ hash = '{hash}', rights = ['search'] }}]\n{tenant}"
        )
    }

    #[test]
    fn the_defaults_stay_on_loopback_and_limits_change_one_by_one() {
        let config = Config::parse(&file("", "limits.turns = 3\ntimeout_seconds = 2")).unwrap();
        assert!(config.listen.ip().is_loopback());
        let mut limits = Limits::default();
        limits.calls_per_turn = 64;
        config.tenants["a"].limits.apply(&mut limits);
        assert_eq!((limits.turns, limits.calls_per_turn), (3, 64));
    }

    #[test]
    fn each_mistake_is_named() {
        let reused = format!("metrics_tokens = ['{}']", codegrep::support::digest(b"a"));
        for (text, cause) in [
            ("store = 's'".into(), "`version = 1`"),
            ("version = 2\nnew = 1".into(), "its version is 2"),
            (file("lisen = ''", ""), "line 3: unknown field `lisen`"),
            (file("server.concurrency = 0", ""), "nonzero"),
            (file("hosts = ['a.example:80']", ""), "without a port"),
            (file("origins = ['https://a.example/']", ""), "not of the form"),
            (file(&reused, ""), "tenant a: its token 1 is listed elsewhere"),
            (file("", "quotas.rate = 1"), "unknown field `rate`"),
            (file("", "limits.turn = 1"), "unknown field `turn`"),
            (file("", "timeout_seconds = -1"), "above 0"),
            (file("", "capabilities = ['net']"), "unknown variant `net`"),
            (file("", "model = 'big'"), "no [models.big]"),
            (file("", "repos.b = 'https://a.example/b'"), "repository b: its host is not in"),
            (file("", "repos.b.uri = 'x'"), "unknown field `uri`"),
            (file("git.hosts = ['https://a.example']", ""), "not one HOST"),
            (file("git.credentials.c.host = 'a.example'", ""), "needs one of password_variable"),
            (file("", "watch.rank = 'a.wasm'"), "built-in"),
            (file("", "[tenants.'../b']"), "a name is"),
        ] {
            let error = format!("{:#}", Config::parse(&text).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_token_in_place_of_its_hash_is_not_repeated() {
        let error = Config::parse(&file("metrics_tokens = ['cg_secret']", "")).unwrap_err();
        let error = format!("{error:#}");
        assert!(error.contains("a token's hash") && !error.contains("cg_secret"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_file_never_loses_its_tenant(
            at in 0..150_usize,
            noise in r#"[\[\]"'=.#\né-]"#,
        ) {
            let mut text = file("", "");
            text.insert_str(at.min(text.len()), &noise);
            match Config::parse(&text) {
                Ok(config) => prop_assert_eq!(config.tenants.len(), 1),
                Err(error) => prop_assert!(!error.to_string().is_empty()),
            }
        }
    }
}
