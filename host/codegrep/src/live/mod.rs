//! A run on a real repository.

mod services;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use codegrep_core::system::RealPath;
use codegrep_core::{Answer, Cancel, Capability, Draft, Error, ErrorKind, Stopped};
use codegrep_repo::{Extent, Mirror, Repo, mask_message};
use codegrep_sandbox::Job;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::access::Access;
use crate::check::{Quotes, check};
use crate::run::{self, blocking};
use crate::source::{Local, Place};
use crate::trace::{Header, Recorder, Step};
use crate::upkeep::Upkeep;
use crate::{Engine, Event, Policy, Request, Symbol, query, symbol};
use services::Live;

/// The least time allowed for checking an answer, which may start at the deadline.
const CHECK_TIME: Duration = Duration::from_secs(5);

pub(crate) async fn find(
    engine: &Engine,
    policy: &Policy,
    request: Request,
) -> Result<Answer, Error> {
    let shared = &engine.0;
    let query = query::clean(&request.query, shared.access.limits.query_bytes);
    let mut grants = request.grants.clone();
    grants.retain(|capability| match capability {
        Capability::Model => shared.model.is_some(),
        Capability::Embed => shared.embedder.is_some(),
        _ => true,
    });
    let job = Job {
        query: mask_message(query.as_deref().unwrap_or_default()).into_owned(),
        settings: request.settings.clone(),
        grants,
        limits: shared.access.limits.clone(),
        seed: request.seed,
    };
    let allowed = request.timeout.unwrap_or(shared.timeout);
    let recorder = match &request.trace {
        Some(file) => {
            Recorder::create(file, &Header::new(engine, policy, &request, &job, allowed))?
        }
        None => Recorder::default(),
    };

    let search = async {
        query?;
        Search::start(engine, request).await?.run(policy, job, &recorder).await
    };
    let ended = search.await;
    recorder.finish(ended)
}

pub(crate) async fn symbol(engine: &Engine, request: Request) -> Result<Symbol, Error> {
    let name = String::from_utf8_lossy(&request.query).into_owned();
    let search = Search::start(engine, request).await?;
    let (repo, source) = (search.open().await?, search.request.source.clone());
    let opened = repo.clone();
    let finding = blocking(move |cancel| {
        opened.look_ahead(cancel);
        symbol::find(&opened, name, source.searched(&opened), cancel)
    });
    let found = timeout(search.time_left(), finding).await;
    search.tend_cache(repo).await;
    found.map_err(|_| search.late("before the name was found everywhere"))??
}

pub(crate) fn open_early(engine: &Engine, mut request: Request) -> Request {
    // A trace must exist to be hidden, and a commit's errors and time belong to the search.
    let (Place::Folder(folder), None, None) =
        (request.source.place.clone(), &request.source.revision, &request.trace)
    else {
        return request;
    };
    let (access, opened) = (access(engine, &request, None), Arc::new(OnceLock::new()));
    request.opened = Some(Arc::clone(&opened));
    let scope = request.source.scope.clone();
    spawn_blocking(move || {
        let cancel = Cancel::default();
        let open = || access.open_within(&folder, None, &scope, &cancel).ok().map(Arc::new);
        let repo = opened.get_or_init(open);
        repo.iter().for_each(|repo| repo.look_ahead(&cancel));
    });
    request
}

async fn fetch(engine: &Engine, request: &Request) -> Result<Local, Error> {
    if let Place::Folder(folder) = &request.source.place {
        let revision = request.source.revision.clone();
        return Ok(Local { folder: folder.clone(), revision, mirror: None });
    }
    let (engine, source, listener) =
        (engine.clone(), request.source.clone(), request.listener.clone());
    let tell = move |line: &str| listener(Event::Fetching { progress: line.to_owned() });
    blocking(move |cancel| source.fetch(engine.0.access.cache.as_ref(), &tell, cancel)).await?
}

fn access(engine: &Engine, request: &Request, mirror: Option<&Mirror>) -> Access {
    let mut access = engine.0.access.clone();
    // A trace holds the query, so a search would find its own.
    let hidden = request.hidden.iter().chain(&request.trace);
    // Another process may get these, where a relative path means something else.
    access.hidden.extend(hidden.filter_map(|place| Some(place.real().ok()?.into())));
    access.cache.take_if(|_| mirror.is_some_and(Mirror::is_temporary));
    access
}

struct Search<'a> {
    engine: &'a Engine,
    request: Request,
    local: Local,
    access: Arc<Access>,
    started: Instant,
    allowed: Duration,
}

impl<'a> Search<'a> {
    /// The time starts once any URL is fetched.
    async fn start(engine: &'a Engine, request: Request) -> Result<Self, Error> {
        let local = fetch(engine, &request).await?;
        let access = Arc::new(access(engine, &request, local.mirror.as_ref()));
        let allowed = request.timeout.unwrap_or(engine.0.timeout);
        Ok(Self { engine, request, local, access, started: Instant::now(), allowed })
    }

    async fn run(&self, policy: &Policy, job: Job, recorder: &Recorder) -> Result<Answer, Error> {
        let repo = self.open().await?;
        let cancel = Cancel::default();
        let _cancel_on_drop = cancel.on_drop();
        // A policy that counts terms counts them in all files, and first has an issue to read.
        let counts = job.grants.contains(&Capability::Terms) && policy.imports(Capability::Terms);
        if counts && self.request.opened.is_none() {
            let repo = repo.clone();
            spawn_blocking(move || repo.look_ahead(&cancel));
        }
        let listener = self.request.listener.clone();
        let live = Live::new(self.engine.clone(), repo.clone(), recorder.clone(), listener);
        let live = Arc::new(live);
        let (deadline, query) = (sleep(self.time_left()), job.query.clone());
        let (ended, tally) = run::run_until(deadline, policy, job, live.clone()).await;
        let provisional = live.provisional();
        drop(live);
        let draft = match ended {
            Some(ended) => {
                let draft = ended?;
                recorder.write(|| Step::Draft(draft.clone()));
                draft
            }
            None => {
                recorder.write(|| Step::Deadline(tally.clone()));
                let Some(provisional) = provisional else {
                    // With the cache, the next try may be in time.
                    self.tend_cache(repo).await;
                    return Err(self.late("before the policy had an answer"));
                };
                Draft { stopped: Some(Stopped::Deadline), ..provisional }
            }
        };
        let quotes = self.check(repo.clone(), draft.clone(), query).await?;
        recorder.write(|| Step::Quotes(quotes.clone()));
        let mut answer = run::answer(policy, &draft, quotes, tally);
        answer.warnings.extend(query::warning(&self.request.query));
        answer.usage.elapsed_ms = self.started.elapsed().as_millis() as u64;
        self.tend_cache(repo).await;
        Ok(answer)
    }

    async fn open(&self) -> Result<Arc<Repo>, Error> {
        let Local { folder, revision, .. } = &self.local;
        let (access, folder, revision) = (self.access.clone(), folder.clone(), revision.clone());
        let (early, scope) = (self.request.opened.clone(), self.request.source.scope.clone());
        let opening = blocking(move |cancel| {
            let open =
                || access.open_within(&folder, revision.as_deref(), &scope, cancel).map(Arc::new);
            early.and_then(|early| early.get_or_init(|| None).clone()).map_or_else(open, Ok)
        });
        let opened = timeout(self.time_left(), opening).await;
        opened.map_err(|_| self.late("while the repository was opened"))??
    }

    async fn check(&self, repo: Arc<Repo>, draft: Draft, query: String) -> Result<Quotes, Error> {
        let (code_bytes, source) = (self.request.code_bytes, self.request.source.clone());
        let checking = blocking(move |cancel| {
            check(&repo, &draft, source.searched(&repo), &query, code_bytes, cancel)
        });
        let checked = timeout(self.time_left().max(CHECK_TIME), checking).await;
        checked.map_err(|_| self.late("while the answer was checked"))??
    }

    async fn tend_cache(&self, repo: Arc<Repo>) {
        let (chores, access) = (self.engine.0.chores.clone(), self.access.clone());
        if chores.upkeep == Upkeep::Inline {
            let _ = blocking(move |cancel| repo.fill(Extent::Missed, &|_| {}, cancel)).await;
        } else {
            chores.follow(&access, &repo);
            if chores.upkeep != Upkeep::Deferred {
                spawn_blocking(move || repo.remember());
            } else {
                // The end of the process frees it sooner.
                std::mem::forget(repo);
            }
        }
    }

    fn time_left(&self) -> Duration {
        self.allowed.saturating_sub(self.started.elapsed())
    }

    fn late(&self, when: &str) -> Error {
        let seconds = self.allowed.as_secs_f64();
        Error::new(ErrorKind::Deadline, format!("the timeout of {seconds} s passed {when}"))
    }
}
