//! The `find_code` tool, for any transport, and [`serve_stdio`] for one user. Internal: use the
//! `codegrep` command.

mod failure;
mod stdio;
mod tool;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use codegrep::{Answer, Event};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorData, Extensions, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use serde::Deserialize;
use tokio::sync::watch;

pub use failure::Failure;
pub use stdio::{Local, serve_stdio};

/// Progress is sent at least this often, since clients take silence for a hang.
const HEARTBEAT: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    pub query: String,
    pub repo: Option<String>,
    #[serde(default, deserialize_with = "tool::count")]
    pub code_bytes: Option<usize>,
}

/// What runs the searches.
#[async_trait]
pub trait Finder: Send + Sync {
    /// The names that `repo` takes, if it is an argument at all.
    fn repos(&self) -> Vec<&str>;

    async fn find(
        &self,
        arguments: Arguments,
        progress: Progress,
        transport: &Extensions,
    ) -> Result<Answer, Failure>;
}

/// What a search is doing now.
pub struct Progress(watch::Sender<&'static str>);

impl Progress {
    /// A policy's own events are not passed on, since a client may show them to its model.
    pub fn note(&self, event: &Event) {
        self.0.send_replace(match event {
            Event::Fetching { .. } => "fetching the repository",
            Event::Searching { .. } => "searching the repository",
            Event::Generating { .. } => "waiting for the model",
            Event::Embedding { .. } => "embedding code",
            _ => return,
        });
    }
}

#[derive(Clone)]
pub struct Handler {
    finder: Arc<dyn Finder>,
}

impl Handler {
    pub fn new(finder: Arc<dyn Finder>) -> Self {
        Self { finder }
    }

    async fn find(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Answer, Failure> {
        let arguments = serde_json::from_value(request.arguments.unwrap_or_default().into())
            .map_err(|error| Failure::input(&format!("the arguments are wrong: {error}")))?;
        let (step, watched) = watch::channel("starting");
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(Failure::cancelled()),
            never = report(watched, context) => match never {},
            ended = self.finder.find(arguments, Progress(step), &context.extensions) => ended,
        }
    }
}

/// Sends progress, if the client asked for it: at the start, at each step and at each heartbeat.
async fn report(
    mut step: watch::Receiver<&'static str>,
    context: &RequestContext<RoleServer>,
) -> std::convert::Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let mut reports = 0.0;
    loop {
        let message = *step.borrow_and_update();
        let progress = ProgressNotificationParam::new(token.clone(), reports).with_message(message);
        // A client that has gone also cancels the call.
        let _ = context.peer.notify_progress(progress).await;
        reports += 1.0;
        tokio::select! {
            Ok(()) = step.changed() => {}
            () = tokio::time::sleep(HEARTBEAT) => {}
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("codegrep", env!("CARGO_PKG_VERSION")))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        (name == tool::NAME).then(|| tool::describe(&self.finder.repos()))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(vec![tool::describe(&self.finder.repos())]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != tool::NAME {
            let message = format!("the only tool is {}", tool::NAME);
            return Err(ErrorData::invalid_params(message, None));
        }
        let result = match self.find(request, &context).await {
            Ok(answer) => tool::success(answer),
            Err(failure) => tool::failure(&failure),
        };
        Ok(result.into())
    }
}
