//! The tools `find_code` and `find_symbol`, for any transport, and [`serve_stdio`] for one user.
//! Internal: use the `codegrep` command.

mod arguments;
mod failure;
mod roots;
mod stdio;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use codegrep::{Answer, Event, Symbol};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ErrorData, Extensions, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use tokio::sync::watch;

pub use arguments::{Arguments, SymbolArguments};
pub use failure::Failure;
use roots::Asked;
pub use stdio::{Loaded, Local, serve_stdio};
use tool::Form;

/// Progress is sent at least this often, since clients take silence for a hang.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// What a call comes with, besides its arguments.
pub struct Caller<'a> {
    pub progress: Progress,
    pub transport: &'a Extensions,
    /// The client's folders, if the finder follows them.
    roots: Vec<PathBuf>,
}

/// What runs the searches.
#[async_trait]
pub trait Finder: Send + Sync {
    /// The names that `repo` takes, if it is an argument at all.
    fn repos(&self) -> Vec<&str>;

    /// Whether the client's roots say what is searched.
    fn follows_roots(&self) -> bool {
        false
    }

    async fn find(&self, arguments: Arguments, caller: Caller<'_>) -> Result<Answer, Failure>;

    async fn symbol(
        &self,
        arguments: SymbolArguments,
        caller: Caller<'_>,
    ) -> Result<Symbol, Failure>;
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

    async fn call(
        &self,
        request: CallToolRequestParams,
        progress: Progress,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, Failure> {
        let roots = match self.finder.follows_roots() {
            true => roots::ask(&request, context).await?,
            false => Asked::Known(Vec::new()),
        };
        let caller = match roots {
            Asked::Known(roots) => Caller { progress, transport: &context.extensions, roots },
            Asked::Pending(wanted) => return Ok(wanted.into()),
        };
        let (form, given) = (form_for(context), request.arguments);
        Ok(CallToolResponse::from(match &*request.name {
            tool::FIND_CODE => {
                tool::of_answer(self.finder.find(arguments::read(given)?, caller).await?, form)
            }
            _ => tool::of_symbol(self.finder.symbol(arguments::read(given)?, caller).await?, form),
        }))
    }
}

fn form_for(context: &RequestContext<RoleServer>) -> Form {
    Form::for_client(context.client_info().as_ref().map(|client| &*client.name))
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
            .with_instructions(tool::INSTRUCTIONS)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        tool::describe(&self.finder.repos(), Form::Both).into_iter().find(|it| it.name == name)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tool::describe(
            &self.finder.repos(),
            form_for(&context),
        )))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if ![tool::FIND_CODE, tool::FIND_SYMBOL].contains(&&*request.name) {
            let message = format!("the tools are {} and {}", tool::FIND_CODE, tool::FIND_SYMBOL);
            return Err(ErrorData::invalid_params(message, None));
        }
        let (step, watched) = watch::channel("starting");
        let ended = tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(Failure::cancelled()),
            never = report(watched, &context) => match never {},
            ended = self.call(request, Progress(step), &context) => ended,
        };
        Ok(ended.unwrap_or_else(|failure| tool::failure(&failure).into()))
    }
}
