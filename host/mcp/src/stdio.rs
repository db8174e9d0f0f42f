//! MCP over standard input and output.

use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use codegrep::support::system::RealPath;
use codegrep::{Answer, Engine, Error, Policy, Request, Source, Symbol};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio::sync::{Semaphore, SetOnce};

use super::{Arguments, Caller, Finder, Handler, SymbolArguments, roots};
use crate::failure::Failure;

/// Further calls wait, which bounds the memory of policies.
const CALLS_AT_ONCE: usize = 8;
/// A policy that is not there fails within this time, even if the client has already left.
const QUICK_FAILURE: Duration = Duration::from_millis(200);

/// What a server searches.
pub struct Local {
    /// Without one, the client's roots, or else the working directory.
    pub source: Option<Source>,
    /// No denied glob depends on which folder is the root.
    pub may_nest: bool,
    /// Gets each error and warning in full, which the client does not.
    pub note: fn(&str),
}

/// How it searches.
pub struct Loaded {
    pub engine: Engine,
    pub policy: Policy,
    /// Gives a request the settings of the command line.
    pub prepare: Box<dyn Fn(Request) -> Request + Send + Sync>,
}

struct Server {
    local: Local,
    loaded: SetOnce<Loaded>,
    slots: Semaphore,
}

/// Serves until the client closes its end. Only calls of a tool wait for `loading`, since a client
/// goes on without a server that is slow to start.
pub async fn serve_stdio(
    local: Local,
    loading: impl Future<Output = anyhow::Result<Loaded>>,
) -> anyhow::Result<()> {
    let server =
        Arc::new(Server { local, loaded: SetOnce::new(), slots: Semaphore::new(CALLS_AT_ONCE) });
    let serving = async {
        let ended = match Handler::new(server.clone()).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Into::into),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the MCP client did not start a session"),
        };
        let _ = tokio::time::timeout(QUICK_FAILURE, server.loaded.wait()).await;
        ended
    };
    let loading = async {
        let _ = server.loaded.set(loading.await?);
        pending().await
    };
    tokio::select! {
        ended = serving => ended,
        failed = loading => failed,
    }
}

impl Server {
    fn source(
        &self,
        repo: Option<String>,
        path: Option<String>,
        roots: &[PathBuf],
    ) -> Result<Source, Failure> {
        if repo.is_some() {
            return Err(Failure::input("this server takes no `repo`; give a `path`"));
        }
        if let Some(source) = &self.local.source {
            return Ok(path.into_iter().fold(source.clone(), Source::path));
        }
        let here = || Ok(vec![std::env::current_dir()?.real()?]);
        let roots = if roots.is_empty() { here() } else { Ok(roots.to_vec()) };
        let roots =
            roots.map_err(|_: std::io::Error| Failure::input("the working directory is gone"))?;
        roots::choose(&roots, path.as_deref(), self.local.may_nest)
    }

    fn failure(&self, error: Error) -> Failure {
        (self.local.note)(&error.to_string());
        Failure::of_search(error.kind(), &error.to_string())
    }

    /// Notes the warnings, and adds one for each root that a call without a path passed over.
    fn review(&self, warnings: &mut Vec<String>, others: &[PathBuf]) {
        warnings.iter().for_each(|warning| (self.local.note)(&format!("warning: {warning}")));
        let unseen =
            |root: &PathBuf| format!("{} was not searched; give it as `path`", root.display());
        warnings.extend(others.iter().map(unseen));
    }
}

fn passed_over<'a>(roots: &'a [PathBuf], path: Option<&String>) -> &'a [PathBuf] {
    roots.get(1..).filter(|_| path.is_none()).unwrap_or_default()
}

#[async_trait]
impl Finder for Server {
    fn repos(&self) -> Vec<&str> {
        Vec::new()
    }

    fn follows_roots(&self) -> bool {
        self.local.source.is_none()
    }

    async fn find(&self, arguments: Arguments, caller: Caller<'_>) -> Result<Answer, Failure> {
        let (Arguments { query, repo, path, code_bytes }, Caller { progress, roots, .. }) =
            (arguments, caller);
        let others = passed_over(&roots, path.as_ref());
        let request = Request::new(query, self.source(repo, path, &roots)?).code_bytes(code_bytes);
        let Loaded { engine, policy, prepare } = self.loaded.wait().await;
        let request = prepare(request).on_event(move |event| progress.note(&event));
        let _slot = self.slots.acquire().await;
        let mut answer = engine.find(policy, request).await.map_err(|error| self.failure(error))?;
        self.review(&mut answer.warnings, others);
        Ok(answer)
    }

    async fn symbol(
        &self,
        arguments: SymbolArguments,
        caller: Caller<'_>,
    ) -> Result<Symbol, Failure> {
        let SymbolArguments { name, repo, path } = arguments;
        let others = passed_over(&caller.roots, path.as_ref());
        let request = Request::new(name, self.source(repo, path, &caller.roots)?);
        let Loaded { engine, prepare, .. } = self.loaded.wait().await;
        let _slot = self.slots.acquire().await;
        let mut symbol =
            engine.symbol(prepare(request)).await.map_err(|error| self.failure(error))?;
        self.review(&mut symbol.warnings, others);
        Ok(symbol)
    }
}
