//! The flags that say how to search, for every command that runs a policy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use codegrep::model::{Choice, Loaded};
use codegrep::support::{Upkeep, text};
use codegrep::{Capability, Engine, EngineBuilder, Limits, Policy, Request, Source};
use serde_json::{Value, json};

use crate::cache::CacheArgs;
use crate::exit::note;
use crate::model::ModelArgs;

const MAX_SETTING_MIB: u64 = 16;

#[derive(clap::Args)]
pub(crate) struct SearchArgs {
    #[arg(long, value_name = "NAME|FILE.wasm", help = policy_help())]
    pub(crate) policy: Option<PathBuf>,

    /// Give the policy a setting; NAME=@FILE reads it from a file, and @@ is a plain @
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,

    /// End a search after this long [default: 30, or 300 with a model]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub(crate) timeout: Option<Duration>,

    /// Keep matching files from the policy, besides .git and credential files
    #[arg(long, value_name = "GLOB")]
    pub(crate) deny: Vec<String>,

    /// Withhold a capability: files, terms, outline, history, model, embed or log
    #[arg(long, value_name = "CAPABILITY", value_delimiter = ',')]
    without: Vec<Capability>,

    /// Change a limit, such as turns=4 or memory_bytes=512M; a wrong name lists them all
    #[arg(long = "limit", value_name = "NAME=VALUE", value_parser = limit)]
    limits: Vec<(String, u64)>,

    /// Seed the model's sampling and the policy's random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    cache: CacheArgs,

    #[command(flatten)]
    model: ModelArgs,

    /// For measuring, where results must not depend on who runs the command.
    #[arg(skip)]
    is_impersonal: bool,

    #[arg(skip)]
    pub(crate) upkeep: Upkeep,
}

/// An engine and a policy that are ready for any number of requests.
#[derive(Clone)]
pub(crate) struct Search {
    pub(crate) engine: Engine,
    pub(crate) policy: Policy,
    pub(crate) loaded: Loaded,
    pub(crate) settings: BTreeMap<String, String>,
    timeout: Option<Duration>,
    pub(crate) deny: Vec<String>,
    without: BTreeSet<Capability>,
    pub(crate) seed: u64,
    model: Value,
}

impl SearchArgs {
    /// Sets it up for a run over tasks, and gives the engine that opens their commits for scoring.
    #[cfg(feature = "lab")]
    pub(crate) fn for_tasks(&mut self) -> anyhow::Result<Engine> {
        (self.is_impersonal, self.upkeep) = (true, Upkeep::Inline);
        Ok(self.cache.builder().global_ignore(false).build()?)
    }

    pub(crate) async fn resolve(&self) -> anyhow::Result<Search> {
        self.resolve_with(self.builder().build()?).await
    }

    /// `engine` is from [`SearchArgs::builder`].
    pub(crate) async fn resolve_with(&self, mut engine: Engine) -> anyhow::Result<Search> {
        // A policy that is named comes first, since a model can take minutes to load.
        let named = match &self.policy {
            Some(policy) => Some(engine.load(policy).await?),
            None => None,
        };
        let loaded = self.model.load().await?;
        let policy = match named {
            Some(policy) => policy,
            None => engine.load(loaded.language().map_or("rank", |_| "cascade")).await?,
        };
        let choice = self.model.choice();
        if choice.is_some() {
            let offered = loaded.language().map_or(Capability::Embed, |_| Capability::Model);
            if !policy.imports(offered) {
                let name = &policy.id().name;
                note(format_args!(
                    "warning: {name} does not use this model; choose a --policy that does"
                ));
            }
            engine = self.builder().attach(&loaded).build()?;
        }
        Ok(Search {
            engine,
            policy,
            loaded,
            settings: self.settings.iter().cloned().collect(),
            timeout: self.timeout,
            deny: self.deny.clone(),
            without: self.without.iter().copied().collect(),
            seed: self.seed,
            model: choice.as_ref().map(Choice::describe).unwrap_or_default(),
        })
    }

    /// Whether the search is sure to start at once, and with a look at every file.
    pub(super) fn starts_with_all_files(&self) -> bool {
        self.policy.as_ref().is_none_or(|policy| policy.as_os_str() == "rank")
            && self.model.choice().is_none()
    }

    /// The limits, but for the defaults that depend on the model.
    pub(super) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        change_limits(&mut limits, &self.limits);
        limits
    }

    pub(crate) fn builder(&self) -> EngineBuilder {
        let changes = self.limits.clone();
        let builder = self
            .cache
            .builder()
            .upkeep(self.upkeep)
            .limits(move |limits| change_limits(limits, &changes));
        self.deny.iter().fold(builder.global_ignore(!self.is_impersonal), EngineBuilder::deny)
    }
}

impl Search {
    pub(crate) fn request(&self, query: impl AsRef<[u8]>, root: Source) -> Request {
        self.apply(Request::new(query, root))
    }

    /// Gives a request what the flags say.
    pub(crate) fn apply(&self, mut request: Request) -> Request {
        request = request.seed(self.seed);
        for (name, value) in &self.settings {
            request = request.setting(name, value);
        }
        request = self.without.iter().copied().fold(request, Request::without);
        self.timeout.into_iter().fold(request, Request::timeout)
    }

    /// Everything that can change a result.
    pub(crate) fn describe(&self) -> Value {
        json!({
            "policy": self.policy.id(),
            "settings": self.settings,
            "timeout": self.timeout.map(|timeout| timeout.as_secs_f64()),
            "deny": self.deny,
            "without": self.without,
            "limits": self.engine.limits(),
            "seed": self.seed,
            "model": self.model,
        })
    }
}

fn policy_help() -> String {
    let names = Policy::built_in_names().collect::<Vec<_>>().join(", ");
    format!(
        "The policy that plans the search: {names}, or a component [default: rank, or cascade with \
         a language model]"
    )
}

fn pair(text: &str) -> anyhow::Result<(&str, &str)> {
    text.split_once('=').filter(|(name, _)| !name.is_empty()).context("expected NAME=VALUE")
}

fn setting(text: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = pair(text)?;
    let value = match value.strip_prefix('@') {
        Some(plain) if plain.starts_with('@') => plain.to_owned(),
        Some(file) => read_setting(file).map_err(|error| anyhow!("cannot read {file}: {error}"))?,
        None => value.to_owned(),
    };
    Ok((name.to_owned(), value))
}

fn read_setting(file: &str) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(file)?.take((MAX_SETTING_MIB << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_SETTING_MIB << 20, "it is over {MAX_SETTING_MIB} MiB");
    Ok(text::decode_whole(&bytes)?.replace("\r\n", "\n").replace('\r', "\n"))
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).context("expected a number of seconds above 0")
}

/// A whole number, which may end in K, M or G for a power of 1024.
pub(crate) fn amount(text: &str) -> anyhow::Result<u64> {
    let (digits, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let scale = match unit.to_ascii_lowercase().as_str() {
        "" => Some(1),
        "k" | "kib" => Some(1 << 10),
        "m" | "mib" => Some(1 << 20),
        "g" | "gib" => Some(1 << 30),
        _ => None,
    };
    let amount = digits.parse::<u64>().ok().zip(scale).and_then(|(n, scale)| n.checked_mul(scale));
    amount.context("expected a whole number, which may end in K, M or G")
}

fn limit(text: &str) -> anyhow::Result<(String, u64)> {
    let (name, value) = pair(text)?;
    let (name, value) = (name.replace('-', "_"), amount(value)?);
    let Value::Object(known) = json!(Limits::default()) else { bail!("there are no limits") };
    let names = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    ensure!(known.contains_key(&name), "no limit is named `{name}`; there are {names}");
    ensure!(changed(&Limits::default(), &name, value).is_some(), "{value} is too large");
    Ok((name, value))
}

fn changed(limits: &Limits, name: &str, value: u64) -> Option<Limits> {
    let mut fields = json!(limits);
    fields[name] = value.into();
    serde_json::from_value(fields).ok()
}

fn change_limits(limits: &mut Limits, changes: &[(String, u64)]) {
    for (name, value) in changes {
        *limits = changed(limits, name, *value).expect("the flag's parser tried this change");
    }
}
