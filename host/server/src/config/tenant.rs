//! One tenant's settings, which are the same in the file, in the operator's requests and in the store.

use std::collections::{BTreeMap, BTreeSet};
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use codegrep::{Capability, Limits};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::Seconds;
use crate::name::Name;
use crate::token::TokenHash;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = TenantSettings)]
pub(crate) struct Tenant {
    #[serde(default)]
    pub(crate) tokens: Vec<Token>,
    #[serde(default, deserialize_with = "repos")]
    pub(crate) repos: BTreeMap<String, Repo>,
    #[serde(default = "rank")]
    pub(crate) policy: Name,
    #[serde(default)]
    pub(crate) settings: BTreeMap<String, String>,
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    pub(crate) watch: BTreeMap<Name, PathBuf>,
    #[serde(default = "all_capabilities")]
    #[schema(value_type = Vec<String>)]
    pub(crate) capabilities: BTreeSet<Capability>,
    pub(crate) model: Option<Name>,
    pub(crate) embedder: Option<Name>,
    #[serde(default)]
    pub(crate) deny: Vec<String>,
    #[schema(value_type = Option<f64>)]
    pub(crate) timeout_seconds: Option<Seconds>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, u64>)]
    pub(crate) limits: LimitChanges,
    #[serde(default)]
    pub(crate) quotas: Quotas,
}

/// It has either a `folder` or a `url`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repo {
    #[schema(value_type = Option<String>)]
    pub(crate) folder: Option<PathBuf>,
    pub(crate) url: Option<String>,
    /// A name from the configuration's `git.credentials`.
    pub(crate) credentials: Option<Name>,
    /// The commit to search unless a request names one.
    pub(crate) rev: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Token {
    #[schema(value_type = String)]
    pub(crate) hash: TokenHash,
    pub(crate) rights: BTreeSet<Right>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Right {
    Search,
    Manage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Quotas {
    #[schema(value_type = u16)]
    pub(crate) concurrency: NonZeroU16,
    pub(crate) queue: u16,
    #[schema(value_type = Option<u16>)]
    pub(crate) threads: Option<NonZeroU16>,
    #[schema(value_type = Option<u32>)]
    pub(crate) requests_per_minute: Option<NonZeroU32>,
    #[schema(value_type = Option<u32>)]
    pub(crate) tokens_per_minute: Option<NonZeroU32>,
    pub(crate) policies: u16,
    #[schema(value_type = u16)]
    pub(crate) versions: NonZeroU16,
    #[schema(value_type = u64)]
    pub(crate) cache_bytes: NonZeroU64,
}

/// Some of the fields of [`Limits`]. The defaults of the rest depend on the tenant's model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(crate) struct LimitChanges(Map<String, Value>);

/// A plain string is a folder, or with `://` in it, a URL.
fn repos<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, Repo>, D::Error> {
    let repo = |given| match given {
        Value::String(url) if url.contains("://") => Ok(Repo { url: Some(url), ..Repo::default() }),
        Value::String(folder) => Ok(Repo { folder: Some(folder.into()), ..Repo::default() }),
        table => Repo::deserialize(table).map_err(D::Error::custom),
    };
    let given = BTreeMap::<String, Value>::deserialize(from)?;
    given.into_iter().map(|(name, given)| Ok((name, repo(given)?))).collect()
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            concurrency: const { NonZeroU16::new(4).unwrap() },
            queue: 32,
            threads: None,
            requests_per_minute: None,
            tokens_per_minute: None,
            policies: 16,
            versions: const { NonZeroU16::new(5).unwrap() },
            cache_bytes: const { NonZeroU64::new(4 << 30).unwrap() },
        }
    }
}

impl LimitChanges {
    pub(crate) fn apply(&self, limits: &mut Limits) {
        let mut fields = json!(limits);
        for (name, value) in &self.0 {
            fields[name] = value.clone();
        }
        *limits = serde_json::from_value(fields).expect("each change was tried when it was read");
    }
}

impl TryFrom<Map<String, Value>> for LimitChanges {
    type Error = serde_json::Error;

    fn try_from(changes: Map<String, Value>) -> Result<Self, Self::Error> {
        serde_json::from_value::<Limits>(changes.clone().into())?;
        Ok(Self(changes))
    }
}

fn rank() -> Name {
    Name::try_from("rank".to_owned()).expect("the name is plain")
}

fn all_capabilities() -> BTreeSet<Capability> {
    Capability::ALL.iter().copied().collect()
}
