//! The engine behind the Python and npm packages, which start this command and keep it running.
//!
//! Both ways go JSON Lines. Each [`Call`] has an id, and ends with `{id, ok}` or `{id, error}`; the
//! start is call 0. Before that may come `{id, messages}`, for the caller's `model`. Each package
//! holds its own command, so the protocol may change with every release.

mod model;
mod search;

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::process::Child;
use std::sync::{Arc, Mutex};

use codegrep::support::Upkeep;
use codegrep::support::system::lock;
use codegrep::{Engine, Error, ErrorKind, Policy, render};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::task::AbortHandle;

use crate::cache;
use crate::exit::Exit;
use crate::find::search::SearchArgs;
use model::{CALL, CallersModel};
use search::Search;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The caller is the language model
    #[arg(long)]
    callers_model: bool,

    #[command(flatten)]
    search: SearchArgs,
}

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
enum Call {
    /// The policy is then known by this call's id.
    Load {
        cwd: PathBuf,
        source: PathBuf,
    },
    Find(Search),
    Symbol(Search),
    /// What the caller's model said in this call, or why it failed.
    Reply {
        text: Option<String>,
        error: Option<String>,
    },
    /// Cancels this call, and drops the policy that it loaded.
    Forget,
}

struct Session {
    /// It leaves filling the cache to a process that outlasts a short script.
    engine: Engine,
    filling: Mutex<Option<Child>>,
    model: CallersModel,
    policies: Mutex<HashMap<u64, Policy>>,
    running: Mutex<HashMap<u64, AbortHandle>>,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let runtime = tokio::runtime::Runtime::new()?;
        let session = match runtime.block_on(self.start()) {
            Ok(session) => Arc::new(session),
            Err(error) => {
                let kind = error.downcast_ref().map_or(ErrorKind::Input, Error::kind);
                end(0, Err(Error::new(kind, format!("{error:#}"))));
                return Ok(Exit::NoResults);
            }
        };
        end(0, Ok(json!(lock(&session.policies)[&0].id())));
        let entered = runtime.enter();
        for line in io::stdin().lock().lines() {
            let mut message: Map<String, Value> = serde_json::from_str(&line?)?;
            let id = message.remove("id").and_then(|id| id.as_u64()).unwrap_or_default();
            match Call::deserialize(Value::from(message)) {
                Ok(call) => session.take(id, call),
                Err(error) => end(id, Err(Error::new(ErrorKind::Input, error.to_string()))),
            }
        }
        drop(entered);
        runtime.shutdown_background();
        Ok(Exit::Results)
    }

    async fn start(mut self) -> anyhow::Result<Session> {
        if self.callers_model {
            self.search.policy.get_or_insert("cascade".into());
        }
        self.search.upkeep = Upkeep::HandedOver;
        let (resolved, model) = (self.search.resolve().await?, CallersModel::default());
        let mut builder = self.search.builder().attach(&resolved.loaded);
        if self.callers_model {
            builder = builder.model(Arc::new(model.clone()));
        }
        Ok(Session {
            engine: builder.build()?,
            filling: Mutex::default(),
            model,
            policies: Mutex::new([(0, resolved.policy)].into()),
            running: Mutex::default(),
        })
    }
}

impl Session {
    fn take(self: &Arc<Self>, id: u64, call: Call) {
        let session = self.clone();
        match call {
            Call::Load { cwd, source } => self.start(id, async move {
                let is_built_in = Policy::built_in_names().any(|name| source == *name);
                let source = if is_built_in { source } else { cwd.join(source) };
                let policy = session.engine.load(source).await?;
                let loaded = json!(policy.id());
                if lock(&session.running).contains_key(&id) {
                    lock(&session.policies).insert(id, policy);
                }
                Ok(loaded)
            }),
            Call::Find(search) => {
                let policy = lock(&self.policies).get(&search.policy).cloned();
                self.start(id, async move {
                    let unknown = || Error::new(ErrorKind::Policy, "the policy is not loaded");
                    let (policy, request) = (policy.ok_or_else(unknown)?, search.request()?);
                    let answer = session.engine.find(&policy, request).await?;
                    Ok(with_text(json!(answer), render::tool_result(&answer)))
                });
            }
            Call::Symbol(search) => self.start(id, async move {
                let symbol = session.engine.symbol(search.request()?).await?;
                Ok(with_text(json!(symbol), render::symbol_result(&symbol)))
            }),
            Call::Reply { text, error } => {
                self.model.hear(id, text.ok_or(error.unwrap_or_default()))
            }
            Call::Forget => {
                lock(&self.running).remove(&id).inspect(|task| task.abort());
                lock(&self.policies).remove(&id);
            }
        }
    }

    fn start(
        self: &Arc<Self>,
        id: u64,
        work: impl Future<Output = Result<Value, Error>> + Send + 'static,
    ) {
        let (session, mut running) = (self.clone(), lock(&self.running));
        let task = tokio::spawn(CALL.scope(id, work));
        running.insert(id, task.abort_handle());
        tokio::spawn(async move {
            let ended = task.await;
            // Before the answer, after which a short script may end this process at once.
            session.fill_cache();
            if lock(&session.running).remove(&id).is_some() {
                end(
                    id,
                    ended.unwrap_or_else(|error| Err(Error::new(ErrorKind::Io, error.to_string()))),
                );
            }
        });
    }

    fn fill_cache(&self) {
        let mut filling = lock(&self.filling);
        if filling.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None))) {
            *filling = cache::hand_over(&self.engine);
        }
    }
}

fn with_text(mut fields: Value, text: String) -> Value {
    fields["text"] = text.into();
    fields
}

fn end(id: u64, ended: Result<Value, Error>) {
    send(&match ended {
        Ok(value) => json!({"id": id, "ok": value}),
        Err(error) => json!({"id": id, "error": error}),
    });
}

/// If the caller has gone, the end of the input follows.
fn send(message: &Value) {
    let _ = io::stdout().lock().write_all(format!("{message}\n").as_bytes());
}
