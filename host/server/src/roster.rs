//! The tenants of the file and of the store at one moment, and the tokens that reach them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::app::Commons;
use crate::config::{Config, Right};
use crate::member::Member;
use crate::name::Name;
use crate::registry::Tenants;
use crate::tenant::Plan;
use crate::token::TokenHash;

/// Whom a token stands for.
#[derive(Clone)]
pub(crate) enum Bearer {
    Tenant(Arc<Member>, BTreeSet<Right>),
    Monitor,
    Operator,
}

pub(crate) struct Roster {
    pub(crate) config: Arc<Config>,
    /// `None` until the registry has been read.
    pub(crate) stored: Option<Arc<Tenants>>,
    pub(crate) members: BTreeMap<Name, Arc<Member>>,
    pub(crate) bearers: HashMap<TokenHash, Bearer>,
}

impl Roster {
    /// Members of `before` go on, with any new settings. Where the file and the store have the same
    /// name or token, the file's counts.
    pub(crate) fn new(
        config: Arc<Config>,
        stored: Option<Arc<Tenants>>,
        before: Option<&Self>,
        commons: &Arc<Commons>,
    ) -> Self {
        let monitors = config.metrics_tokens.iter().map(|hash| (hash.clone(), Bearer::Monitor));
        let operators = config.operator_tokens.iter().map(|hash| (hash.clone(), Bearer::Operator));
        let mut bearers: HashMap<_, _> = monitors.chain(operators).collect();
        let mut members = BTreeMap::new();

        let of_file = config.tenants.iter().map(|(name, settings)| (name, settings, None));
        let of_store = stored.iter().flat_map(|stored| stored.iter());
        let of_store = of_store.map(|(name, it)| (name, &it.settings, Some(it.shelf(name))));
        let has_others = config.tenants.len() != 1
            || !config.operator_tokens.is_empty()
            || stored.as_ref().is_some_and(|stored| !stored.is_empty());
        for (name, settings, shelf) in of_file.chain(of_store) {
            if members.contains_key(name) {
                tracing::warn!(tenant = %name, "the file's tenant hides the store's");
                continue;
            }
            let plan = Plan::new(name, settings, shelf, has_others, &config, commons);
            let member = match before.and_then(|before| before.members.get(name)) {
                Some(member) if member.plan().shelf == plan.shelf => member.following(plan),
                _ => Member::start(plan, commons.clone()),
            };
            for token in &settings.tokens {
                let bearer = Bearer::Tenant(member.clone(), token.rights.clone());
                bearers.entry(token.hash.clone()).or_insert(bearer);
            }
            members.insert(name.clone(), member);
        }
        Self { config, stored, members, bearers }
    }

    /// Whether the file alone says whom this token stands for.
    pub(crate) fn is_settled(&self, hash: &TokenHash) -> bool {
        match self.bearers.get(hash) {
            Some(Bearer::Tenant(member, _)) => self.config.tenants.contains_key(&member.name),
            other => other.is_some(),
        }
    }
}
