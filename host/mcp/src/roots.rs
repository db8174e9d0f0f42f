//! The folders that a client lets a server work in, and the choice among them.
#![expect(deprecated, reason = "MCP has no other way yet to say where an agent is")]

use std::path::{Path, PathBuf};
use std::time::Duration;

use codegrep::Source;
use codegrep::support::system::RealPath;
use rmcp::model::{
    CallToolRequestParams, ErrorCode, InputRequest, InputRequiredResult, ListRootsResult,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServiceError};
use url::Url;

use crate::Failure;

const KEY: &str = "roots";
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) enum Asked {
    /// Empty if the client has none.
    Known(Vec<PathBuf>),
    /// The client is to repeat its call with them.
    Pending(InputRequiredResult),
}

/// Asks at every call, since an agent may move at any time.
pub(crate) async fn ask(
    request: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<Asked, Failure> {
    let unknown =
        || Failure::input("the client did not list its roots; start codegrep with --repo");
    if context.client_capabilities().is_none_or(|client| client.roots.is_none()) {
        return Ok(Asked::Known(Vec::new()));
    }
    let listed = if context.protocol_version().is_none_or(|version| version.has_initialize()) {
        match tokio::time::timeout(PATIENCE, context.peer.list_roots()).await {
            Ok(Ok(listed)) => listed,
            Ok(Err(ServiceError::McpError(error))) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                ListRootsResult::new(Vec::new())
            }
            _ => return Err(unknown()),
        }
    } else if let Some(given) = request.input_responses.as_ref().and_then(|all| all.get(KEY)) {
        serde_json::from_value(given.clone()).map_err(|_| unknown())?
    } else {
        let wanted = [(KEY.to_owned(), InputRequest::ListRoots(Default::default()))];
        return Ok(Asked::Pending(InputRequiredResult::from_input_requests(wanted.into())));
    };
    let folder = |uri: &str| Url::parse(uri).ok()?.to_file_path().ok()?.real().ok();
    let folders = listed.roots.iter().filter_map(|root| folder(&root.uri));
    let folders: Vec<_> = folders.filter(|folder| folder.is_dir()).collect();
    if folders.is_empty() && !listed.roots.is_empty() {
        return Err(Failure::input("none of the client's roots is a folder on this machine"));
    }
    Ok(Asked::Known(folders))
}

/// The first root, or the one that holds `path`. With `may_nest`, a repository inside that root,
/// such as a worktree, is searched as its own.
pub(crate) fn choose(
    roots: &[PathBuf],
    path: Option<&str>,
    may_nest: bool,
) -> Result<Source, Failure> {
    let Some(path) = path else { return Ok(Source::from(&roots[0])) };
    // Links are followed first, so that none leads out.
    let places = roots.iter().filter_map(|root| root.join(path).real().ok());
    let mut found = places.filter_map(|place| {
        let holders = roots.iter().filter(|root| place.starts_with(root));
        Some((holders.max_by_key(|root| root.as_os_str().len())?, place))
    });
    let Some((root, place)) = found.next() else {
        return Err(Failure::input("`path` is not a file or folder within the client's roots"));
    };
    let mut inside = place.ancestors().take_while(|folder| folder != root);
    let is_repository = |folder: &&Path| may_nest && folder.join(".git").exists();
    let root = inside.find(is_repository).unwrap_or(root);
    Ok(Source::from(root).path(&place))
}
