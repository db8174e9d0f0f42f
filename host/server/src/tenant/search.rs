//! One search, from its place in the queue to its line in the log.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use codegrep::{Answer, Capability, Error, ErrorKind, Event, Policy, Request, Symbol};
use opentelemetry::Context;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::{Place, SOON, Tenant, meter};
use crate::config::Seconds;
use crate::failure::{Failure, Kind};
use crate::metrics::Counted;
use crate::name::Name;
use crate::policies::{Served, Version};
use crate::telemetry;

/// The most code that one answer may quote.
const MAX_CODE_BYTES: usize = 1 << 20;
const MAX_REV_BYTES: usize = 256;
/// Checking an answer may go on past the timeout.
const CHECK_TIME: Duration = Duration::from_secs(10);

/// The body of `POST /v1/find`.
#[derive(Clone, Default, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    /// The issue or question.
    pub(crate) query: String,
    /// A name from the tenant's `repos`. Needed if there are several.
    pub(crate) repo: Option<String>,
    /// Search this commit, by any name that Git knows. Needs the capability `history`.
    pub(crate) rev: Option<String>,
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

/// Which of a policy's versions runs, and for whom.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The serving one, or for its share of the searches, the candidate.
    Any,
    Serving,
    Candidate,
    Shadow,
}

impl Tenant {
    /// Dropping the future leaves the queue, or stops the policy.
    pub(crate) async fn search(
        self: &Arc<Self>,
        place: Arc<Place>,
        question: Question,
        listener: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Answer, Failure> {
        self.search_as(Role::Any, place, question, |request| request.on_event(listener)).await
    }

    pub(super) async fn search_as(
        self: &Arc<Self>,
        role: Role,
        place: Arc<Place>,
        question: Question,
        adjust: impl FnOnce(Request) -> Request + Send + 'static,
    ) -> Result<Answer, Failure> {
        self.check(&question)?;
        let name = question.policy.as_ref().unwrap_or(self.default_policy());
        // An unknown name should not have to wait for its error.
        self.policies.get(name).await?;

        let slot = self.wait(&place, self.allowed(&question)).await?;

        // The version is chosen now, and serves this search to its end.
        let Served { current, on_trial } = self.policies.get(name).await?;
        let is_drawn = |share| role == Role::Any && rand::random_bool(share);
        let (version, role, shadow) = match on_trial {
            Some((version, _)) if role == Role::Candidate => (version, role, None),
            Some((version, trial)) if is_drawn(trial.share.clamp(0.0, 1.0)) => match trial.shadow {
                true => (current, Role::Serving, Some(version)),
                false => (version, Role::Candidate, None),
            },
            _ if role == Role::Candidate => {
                return Err(Failure::new(Kind::NotFound, format!("`{name}` has no candidate")));
            }
            _ => (current, Role::Serving, None),
        };
        self.check_tokens(&version.policy)?;
        let tenant = self.clone();
        self.on_own_threads(async move {
            let (parent, again) = (place.parent.clone(), shadow.map(|it| (it, question.clone())));
            let held = (place, slot, Counted::by(&tenant.metrics.running));
            let ended = tenant.run(&version, role, question, &parent, adjust).await;
            drop(held);
            if let (Ok(answer), Some((version, question))) = (&ended, again) {
                tokio::spawn(tenant.shadow(version, question, answer, parent));
            }
            ended
        })
        .await
    }

    /// Asks the candidate too, if there is room, and counts whether it puts the same file first.
    fn shadow(
        self: Arc<Self>,
        version: Version,
        mut question: Question,
        answer: &Answer,
        parent: Context,
    ) -> impl Future<Output = ()> + use<> {
        let first = |answer: &Answer| answer.files.first().map(|file| file.path.clone());
        let served = first(answer);
        question.rev = answer.commit.clone();
        async move {
            let room = self.works.shadow.try_acquire().ok().zip(self.works.queue.spare_slot());
            if room.is_some()
                && let Ok(answer) =
                    self.run(&version, Role::Shadow, question, &parent, |it| it).await
                && first(&answer) == served
            {
                version.metrics.inspect(|metrics| _ = metrics.agreements.inc());
            }
        }
    }

    /// The question's `query` is the name. It quotes lines and names definitions, so it needs the
    /// capabilities that would let a policy do so.
    pub(crate) async fn symbol(
        self: &Arc<Self>,
        place: Arc<Place>,
        question: Question,
    ) -> Result<Symbol, Failure> {
        if ![Capability::Files, Capability::Outline].iter().all(|it| self.may(it)) {
            return Err(Failure::input("this tenant lacks the capability `files` or `outline`"));
        }
        self.check(&question)?;
        let (slot, tenant) = (self.wait(&place, self.allowed(&question)).await?, self.clone());
        self.on_own_threads(async move {
            let _held = (place, slot, Counted::by(&tenant.metrics.running));
            let (root, request, most) = tenant.request(question)?;
            let found = within(most, tenant.works.engine.symbol(request)).await;
            let mut symbol = found.map_err(|error| without_own_paths(error, root))?;
            symbol.root = root.to_owned();
            Ok(symbol)
        })
        .await
    }

    /// Gives what holds the turn.
    async fn wait(&self, place: &Place, allowed: Duration) -> Result<impl Send + use<>, Failure> {
        let (arrived, _waiting) = (Instant::now(), Counted::by(&self.metrics.waiting));
        let slot = timeout(allowed, self.works.queue.wait(place)).await.map_err(|_| {
            Failure::overloaded("the search waited its whole timeout in the queue", SOON)
        })?;
        self.metrics.queue_seconds.observe(arrived.elapsed().as_secs_f64());
        Ok(slot)
    }

    fn may(&self, capability: &Capability) -> bool {
        self.plan.settings.capabilities.contains(capability)
    }

    fn allowed(&self, question: &Question) -> Duration {
        let most =
            self.plan.settings.timeout_seconds.map_or(self.works.engine.timeout(), |it| it.0);
        question.timeout_seconds.map_or(most, |asked| asked.0.min(most))
    }

    fn check(&self, question: &Question) -> Result<(), Failure> {
        self.repos.get(question.repo.as_deref())?;
        if question.code_bytes.is_some_and(|bytes| bytes > MAX_CODE_BYTES) {
            return Err(Failure::input(format!("`code_bytes` is at most {MAX_CODE_BYTES}")));
        }
        // An absolute one would let a tenant guess where the root is.
        if question.path.as_ref().is_some_and(|path| std::path::Path::new(path).has_root()) {
            return Err(Failure::input("`path` starts at the repository's root, with no `/`"));
        }
        match &question.rev {
            Some(_) if !self.may(&Capability::History) => {
                Err(Failure::new(Kind::Forbidden, "`rev` needs the capability `history`"))
            }
            Some(rev) if !(1..=MAX_REV_BYTES).contains(&rev.len()) => {
                Err(Failure::input(format!("`rev` has 1 to {MAX_REV_BYTES} bytes")))
            }
            _ => Ok(()),
        }
    }

    /// The repository's name, the request, and how long that may take with its fetch. It touches
    /// the disk, so it is for the tenant's own threads.
    fn request(&self, question: Question) -> Result<(&str, Request, Duration), Failure> {
        let (name, repo) = self.repos.get(question.repo.as_deref())?;
        let opened = self.repos.open(repo);
        let (mut source, hidden) = opened.map_err(|cause| unsearchable(name, cause))?;
        let allowed = self.allowed(&question);
        source = question.rev.or(repo.rev.clone()).into_iter().fold(source, |it, rev| it.at(rev));
        source = question.path.into_iter().fold(source, |it, path| it.path(path));
        let mut request = Request::new(question.query, source)
            .code_bytes(question.code_bytes.unwrap_or(Request::DEFAULT_CODE_BYTES))
            .seed(question.seed)
            .timeout(allowed);
        let is_default = question.policy.is_none_or(|policy| policy == *self.default_policy());
        let configured = self.plan.settings.settings.iter().filter(|_| is_default);
        for (name, value) in configured.chain(&question.settings) {
            request = request.setting(name, value);
        }
        request = Capability::ALL
            .iter()
            .copied()
            .filter(|it| !self.may(it))
            .fold(request, Request::without);
        let most = allowed + CHECK_TIME + self.plan.git.fetch_seconds.0;
        Ok((name, hidden.into_iter().fold(request, Request::hide), most))
    }

    fn check_tokens(&self, policy: &Policy) -> Result<(), Failure> {
        match self.works.meter.check() {
            Err(wait) if policy.imports(Capability::Model) || policy.imports(Capability::Embed) => {
                Err(Failure::overloaded(meter::USED_UP, wait))
            }
            _ => Ok(()),
        }
    }

    async fn run(
        &self,
        version: &Version,
        role: Role,
        question: Question,
        parent: &Context,
        adjust: impl FnOnce(Request) -> Request,
    ) -> Result<Answer, Failure> {
        let (repo, request, most) = self.request(question)?;
        let (started, span) = (Instant::now(), telemetry::search(parent));
        let ended = within(most, self.works.engine.find(&version.policy, adjust(request))).await;
        let seconds = started.elapsed().as_secs_f64();
        // An error's message stays out of the log, since a policy can put code into it.
        let outcome = match &ended {
            Ok(answer) => json!(answer.status),
            Err(error) => json!(error.kind()),
        };
        let (outcome, id) = (outcome.as_str().unwrap_or_default(), version.policy.id());
        if role != Role::Shadow {
            self.metrics.count_search(outcome, seconds);
        }
        let role = match role {
            Role::Candidate => "candidate",
            Role::Shadow => "shadow",
            Role::Any | Role::Serving => "serving",
        };
        version.metrics.iter().for_each(|metrics| metrics.count(role, outcome, seconds));
        let (tenant, policy, digest) = (self.name().as_str(), id.name.as_str(), id.digest.as_str());
        tracing::info!(tenant, repo, policy, digest, role, outcome, seconds, "search");
        let facts = [
            ("tenant", tenant),
            ("repo", repo),
            ("policy", policy),
            ("digest", digest),
            ("role", role),
            ("outcome", outcome),
        ];
        telemetry::end_search(span, facts, ended.is_err());

        let mut answer = ended.map_err(|error| without_own_paths(error, repo))?;
        // Where the server keeps a repository is no tenant's concern.
        answer.root = repo.to_owned();
        Ok(answer)
    }
}

/// The library's own timeout starts after the fetch.
async fn within<T>(
    most: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let late = |_| Error::new(ErrorKind::Repository, "the fetch took too long (git.fetch_seconds)");
    timeout(most, work).await.map_err(late)?
}

fn without_own_paths(error: Error, repo: &str) -> Failure {
    match error.kind() {
        kind @ (ErrorKind::Repository | ErrorKind::Io) => {
            Failure { kind: Kind::Library(kind), ..unsearchable(repo, error) }
        }
        _ => error.into(),
    }
}

fn unsearchable(repo: &str, cause: impl std::fmt::Display) -> Failure {
    let failure = Failure::internal(&format!("the repository `{repo}` cannot be searched"), cause);
    Failure { kind: Kind::Library(ErrorKind::Repository), ..failure }
}
