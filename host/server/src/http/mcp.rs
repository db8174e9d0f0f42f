//! MCP over streamable HTTP. No session is kept, so any server can take any request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::{IntoResponse, Response};
use codegrep::support::system::lock;
use codegrep::{Answer, Symbol};
use codegrep_mcp::{Arguments, Caller, Finder, Handler, SymbolArguments};
use rmcp::model::{ErrorData, Extensions};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::rights::Searcher;
use super::{BODY_BYTES, Reply, body};
use crate::failure::{Failure, Kind};
use crate::tenant::{Place, Question, Tenant};
use crate::token::random_hex;

const SESSION: &str = "mcp-session-id";

/// A tenant, a session and a request's id.
type CallId = (String, HeaderValue, String);
type Running = Arc<Mutex<HashMap<CallId, CancellationToken>>>;

#[derive(Default)]
pub(super) struct Endpoint {
    /// Before the 2026 protocol, a client cancels a call with a request of its own.
    running: Running,
}

/// As much of a message as decides how it is admitted.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    method: String,
    id: Value,
    params: Option<Cancellation>,
}

#[derive(Deserialize)]
struct Cancellation {
    #[serde(rename = "requestId", default)]
    id: Value,
}

/// A call of the tool that has its place in the queue.
struct Admitted {
    place: Arc<Place>,
    cancelled: CancellationToken,
    id: Option<CallId>,
    running: Running,
}

impl Endpoint {
    fn admit(&self, tenant: &Tenant, id: Option<CallId>) -> Result<Admitted, Failure> {
        let (place, cancelled) = (Arc::new(tenant.admit()?), CancellationToken::new());
        if let Some(id) = &id {
            lock(&self.running).insert(id.clone(), cancelled.clone());
        }
        Ok(Admitted { place, cancelled, id, running: self.running.clone() })
    }
}

impl Drop for Admitted {
    fn drop(&mut self) {
        if let Some(id) = &self.id {
            lock(&self.running).remove(id);
        }
    }
}

/// MCP over streamable HTTP, with `find_code` and `find_symbol`. Needs the right `search`.
#[utoipa::path(post, path = "/mcp", operation_id = "mcp", request_body = Object, responses(
    (status = "2XX", description = "A JSON-RPC response or a stream of events. A notification gets 202."),
    (status = 429, description = "A quota is reached. A call of the tool gets a JSON-RPC error."),
))]
pub(super) async fn post(
    Searcher(tenant, _open): Searcher,
    State(endpoint): State<Arc<Endpoint>>,
    request: Request,
) -> Reply {
    let (mut parts, body) = request.into_parts();
    let message = body::read(body, BODY_BYTES).await?;
    // The library answers a message that is not well formed.
    let envelope: Envelope = serde_json::from_slice(&message).unwrap_or_default();
    match (envelope.method.as_str(), &envelope.params) {
        // Admitting it here lets overload be a 429, as on the other routes.
        ("tools/call", _) => {
            let id = call_id(&tenant, &parts.headers, &envelope.id);
            match endpoint.admit(&tenant, id) {
                Ok(call) => parts.extensions.insert(Arc::new(call)),
                Err(failure) => return Ok(refusal(failure, &envelope.id)),
            };
        }
        ("notifications/cancelled", Some(call)) => {
            let id = call_id(&tenant, &parts.headers, &call.id);
            if let Some(call) = id.and_then(|id| lock(&endpoint.running).get(&id).cloned()) {
                call.cancel();
            }
        }
        _ => {}
    }

    // The guard has checked Host and Origin.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let handler = Handler::new(Arc::new(Searches(tenant)));
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
    let mut response = service.handle(Request::from_parts(parts, Body::from(message))).await;
    if envelope.method == "initialize" {
        // Clients number their requests alike, and this tells theirs apart. Nothing is stored.
        let session = HeaderValue::try_from(random_hex()).expect("digits make a valid header");
        response.headers_mut().insert(SESSION, session);
    }
    Ok(response.map(Body::new))
}

/// Keeps the status and `Retry-After`, but a client shows the body only if it is a JSON-RPC error.
fn refusal(failure: Failure, id: &Value) -> Response {
    let message = format!("{}; try again later", failure.message);
    let data = json!({"kind": failure.kind.name()});
    let error = ErrorData::internal_error(message, Some(data));
    let body = json!({"jsonrpc": "2.0", "id": id, "error": error});
    failure.into_response().map(|_| Body::from(body.to_string()))
}

fn call_id(tenant: &Tenant, headers: &HeaderMap, id: &Value) -> Option<CallId> {
    Some((tenant.name().to_string(), headers.get(SESSION)?.clone(), id.to_string()))
}

struct Searches(Arc<Tenant>);

#[async_trait]
impl Finder for Searches {
    fn repos(&self) -> Vec<&str> {
        self.0.repos.names()
    }

    async fn find(&self, arguments: Arguments, caller: Caller<'_>) -> ForAgent<Answer> {
        let Arguments { query, repo, path, code_bytes } = arguments;
        let question =
            Question { query, repo, path, code_bytes: Some(code_bytes), ..Question::default() };
        let Caller { progress, transport, .. } = caller;
        admitted(transport, |place| self.0.search(place, question, move |it| progress.note(&it)))
            .await
    }

    async fn symbol(&self, arguments: SymbolArguments, caller: Caller<'_>) -> ForAgent<Symbol> {
        let SymbolArguments { name: query, repo, path } = arguments;
        let question = Question { query, repo, path, ..Question::default() };
        admitted(caller.transport, |place| self.0.symbol(place, question)).await
    }
}

type ForAgent<T> = Result<T, codegrep_mcp::Failure>;

/// Does a call's work from its place in the queue, unless the call is cancelled.
async fn admitted<T, Work: Future<Output = Result<T, Failure>>>(
    transport: &Extensions,
    work: impl FnOnce(Arc<Place>) -> Work,
) -> ForAgent<T> {
    let call = transport.get::<Parts>().and_then(|it| it.extensions.get::<Arc<Admitted>>());
    let call = call.ok_or_else(|| codegrep_mcp::Failure::input("the call is not well formed"))?;
    let ended = call.cancelled.run_until_cancelled(work(call.place.clone())).await;
    ended.ok_or_else(codegrep_mcp::Failure::cancelled)?.map_err(for_agent)
}

fn for_agent(Failure { kind, message, retry_after }: Failure) -> codegrep_mcp::Failure {
    match kind {
        Kind::Library(kind) => codegrep_mcp::Failure::of_search(kind, &message),
        _ => codegrep_mcp::Failure::refusal(&kind.name(), &message, retry_after),
    }
}
