//! MCP over standard input and output.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use codegrep::{Answer, Engine, Policy, Request};
use rmcp::ServiceExt;
use rmcp::model::Extensions;
use rmcp::service::ServerInitializeError;
use tokio::sync::Semaphore;

use super::{Arguments, Finder, Handler, Progress};
use crate::failure::Failure;

/// Further calls wait, which bounds the memory of policies.
const CALLS_AT_ONCE: usize = 8;

/// One policy on one repository.
pub struct Local {
    pub engine: Engine,
    pub policy: Policy,
    /// Makes the request for a query.
    pub request: Box<dyn Fn(String) -> Request + Send + Sync>,
    /// Gets each error and warning in full, which the client does not.
    pub note: fn(&str),
}

struct Limited(Local, Semaphore);

/// Serves until the client closes its end.
pub async fn serve_stdio(local: Local) -> anyhow::Result<()> {
    let handler = Handler::new(Arc::new(Limited(local, Semaphore::new(CALLS_AT_ONCE))));
    match handler.serve(rmcp::transport::stdio()).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error).context("the MCP client did not start a session"),
    }
}

#[async_trait]
impl Finder for Limited {
    fn repos(&self) -> Vec<&str> {
        Vec::new()
    }

    async fn find(
        &self,
        arguments: Arguments,
        progress: Progress,
        _: &Extensions,
    ) -> Result<Answer, Failure> {
        let Self(Local { engine, policy, request, note }, slots) = self;
        if arguments.repo.is_some() {
            return Err(Failure::input("this server has one repository, so leave out `repo`"));
        }
        let request = request(arguments.query)
            .code_bytes(arguments.code_bytes.unwrap_or(Request::DEFAULT_CODE_BYTES))
            .on_event(move |event| progress.note(&event));
        let _slot = slots.acquire().await;
        let answer = engine.find(policy, request).await.map_err(|error| {
            note(&error.to_string());
            Failure::of_search(error.kind(), &error.to_string())
        })?;
        for warning in &answer.warnings {
            note(&format!("warning: {warning}"));
        }
        Ok(answer)
    }
}
