//! One search, from its place in the queue to its line in the log.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use codegrep::{Answer, Capability, Error, ErrorKind, Event, Policy, Request, Source, Symbol};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::{Place, Repo, SOON, Tenant, meter};
use crate::config::Seconds;
use crate::failure::{Failure, Kind};
use crate::metrics::Counted;
use crate::name::Name;

/// The most code that one answer may quote.
const MAX_CODE_BYTES: usize = 1 << 20;

/// The body of `POST /v1/find`.
#[derive(Default, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    /// The issue or question.
    pub(crate) query: String,
    /// A name from the tenant's `repos`. Needed if there are several.
    pub(crate) repo: Option<String>,
    /// Search only this folder or file of the repository.
    pub(crate) path: Option<String>,
    pub(crate) policy: Option<Name>,
    #[serde(default)]
    pub(crate) settings: BTreeMap<String, String>,
    /// It can only shorten the tenant's timeout.
    #[schema(value_type = Option<f64>, exclusive_minimum = 0)]
    pub(crate) timeout_seconds: Option<Seconds>,
    /// The most code to quote in all.
    #[schema(maximum = 1_048_576, default = json!(Request::DEFAULT_CODE_BYTES))]
    pub(crate) code_bytes: Option<usize>,
    #[serde(default)]
    pub(crate) seed: u64,
}

impl Tenant {
    /// Dropping the future leaves the queue, or stops the policy.
    pub(crate) async fn search(
        self: &Arc<Self>,
        place: Arc<Place>,
        question: Question,
        listener: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Answer, Failure> {
        let (repo_name, repo) = self.repo(question.repo.as_deref())?;
        let policy_name = question.policy.clone().unwrap_or_else(|| self.default_policy.clone());
        let allowed = question.timeout_seconds.map_or(self.timeout, |it| it.0.min(self.timeout));
        let request = self.request(question, &policy_name, repo)?;
        let request = request.timeout(allowed).on_event(listener);
        // An unknown name should not have to wait for its error.
        self.policies.get(&policy_name).await?;

        let slot = self.wait(&place, allowed).await?;

        // The version is chosen now, and serves this search to its end.
        let policy = self.policies.get(&policy_name).await?;
        self.check_tokens(&policy)?;
        let (tenant, repo_name) = (self.clone(), repo_name.to_owned());
        self.on_own_threads(async move {
            let _held = (place, slot, Counted::by(&tenant.metrics.running));
            tenant.run(&policy, &repo_name, request).await
        })
        .await
    }

    /// The question's `query` is the name. It quotes lines and names definitions, so it needs the
    /// capabilities that would let a policy do so.
    pub(crate) async fn symbol(
        self: &Arc<Self>,
        place: Arc<Place>,
        question: Question,
    ) -> Result<Symbol, Failure> {
        if ![Capability::Files, Capability::Outline].iter().all(|it| self.capabilities.contains(it))
        {
            return Err(Failure::input("this tenant lacks the capability `files` or `outline`"));
        }
        let (root, repo) = self.repo(question.repo.as_deref())?;
        let request = self.request(question, &self.default_policy, repo)?.timeout(self.timeout);
        let (slot, tenant) = (self.wait(&place, self.timeout).await?, self.clone());
        let finding = self.on_own_threads(async move {
            let _held = (place, slot, Counted::by(&tenant.metrics.running));
            tenant.engine.symbol(request).await.map_err(without_own_paths)
        });
        let mut symbol = finding.await?;
        symbol.root = root.to_owned();
        Ok(symbol)
    }

    /// Gives what holds the turn.
    async fn wait(&self, place: &Place, allowed: Duration) -> Result<impl Send + use<>, Failure> {
        let (arrived, _waiting) = (Instant::now(), Counted::by(&self.metrics.waiting));
        let slot = timeout(allowed, self.queue.wait(place)).await.map_err(|_| {
            Failure::overloaded("the search waited its whole timeout in the queue", SOON)
        })?;
        self.metrics.queue_seconds.observe(arrived.elapsed().as_secs_f64());
        Ok(slot)
    }

    fn repo(&self, name: Option<&str>) -> Result<(&str, &Repo), Failure> {
        let names = || self.repo_names().join(", ");
        let found = match name {
            Some(name) => self.repos.get_key_value(name).ok_or_else(|| {
                let message = format!("no repository has that name; there are {}", names());
                Failure::new(Kind::NotFound, message)
            }),
            None => (self.repos.first_key_value().filter(|_| self.repos.len() == 1))
                .ok_or_else(|| Failure::input(format!("give `repo`, as one of {}", names()))),
        };
        found.map(|(name, repo)| (name.as_str(), repo))
    }

    fn request(&self, question: Question, policy: &Name, repo: &Repo) -> Result<Request, Failure> {
        let code_bytes = question.code_bytes.unwrap_or(Request::DEFAULT_CODE_BYTES);
        if code_bytes > MAX_CODE_BYTES {
            return Err(Failure::input(format!("`code_bytes` is at most {MAX_CODE_BYTES}")));
        }
        // An absolute one would let a tenant guess where the root is.
        if question.path.as_ref().is_some_and(|path| std::path::Path::new(path).has_root()) {
            return Err(Failure::input("`path` starts at the repository's root, with no `/`"));
        }
        let source = question.path.into_iter().fold(Source::from(&repo.root), Source::path);
        let mut request =
            Request::new(question.query, source).code_bytes(code_bytes).seed(question.seed);
        let configured = self.settings.iter().filter(|_| *policy == self.default_policy);
        for (name, value) in configured.chain(&question.settings) {
            request = request.setting(name, value);
        }
        let withheld = Capability::ALL.iter().filter(|&it| !self.capabilities.contains(it));
        request = withheld.copied().fold(request, Request::without);
        Ok(repo.hidden.iter().fold(request, Request::hide))
    }

    fn check_tokens(&self, policy: &Policy) -> Result<(), Failure> {
        match self.meter.check() {
            Err(wait) if policy.imports(Capability::Model) || policy.imports(Capability::Embed) => {
                Err(Failure::overloaded(meter::USED_UP, wait))
            }
            _ => Ok(()),
        }
    }

    async fn run(&self, policy: &Policy, repo: &str, request: Request) -> Result<Answer, Failure> {
        let started = Instant::now();
        let ended = self.engine.find(policy, request).await;
        let seconds = started.elapsed().as_secs_f64();
        // An error's message stays out of the log, since a policy can put code into it.
        let outcome = match &ended {
            Ok(answer) => json!(answer.status),
            Err(error) => json!(error.kind()),
        };
        let (outcome, id) = (outcome.as_str().unwrap_or_default(), policy.id());
        self.metrics.count_search(outcome);
        self.metrics.search_seconds.observe(seconds);
        let (tenant, policy, digest) = (self.name.as_str(), id.name.as_str(), id.digest.as_str());
        tracing::info!(tenant, repo, policy, digest, outcome, seconds, "search");

        let mut answer = ended.map_err(without_own_paths)?;
        // Where the server keeps a repository is no tenant's concern.
        answer.root = repo.to_owned();
        Ok(answer)
    }
}

fn without_own_paths(error: Error) -> Failure {
    match error.kind() {
        kind @ (ErrorKind::Repository | ErrorKind::Io) => {
            let failure = Failure::internal("the repository cannot be searched", error);
            Failure { kind: Kind::Library(kind), ..failure }
        }
        _ => error.into(),
    }
}
