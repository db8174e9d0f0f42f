//! The host's side of each interface in `wit/`.

mod answer;
mod batch;
mod files;
mod history;
mod log;
mod model;
mod outline;
mod request;
mod terms;

pub use answer::MAX_ANSWER_ITEMS;
pub(crate) use batch::Calls;
use bindings::codegrep::policy as wit;
pub(crate) use bindings::{Policy, PolicyPre, RequestHandle};
use codegrep_core::call::Lines;
use codegrep_core::{CallError, CallErrorKind};
use wit::types;

use crate::state::State;

#[allow(unreachable_pub, reason = "generated code re-exports the types of resources")]
mod bindings {
    use codegrep_core::call;

    use super::batch::Handle;

    pub struct RequestHandle;
    pub type GrepHandle = Handle<call::Grep>;
    pub type GlobHandle = Handle<call::Glob>;
    pub type ReadHandle = Handle<call::Read>;
    pub type OriginsHandle = Handle<call::Origins>;
    pub type TermsHandle = Handle<call::Terms>;
    pub type OccurrencesHandle = Handle<call::Occurrences>;
    pub type OutlineHandle = Handle<call::Outline>;
    pub type CommitsHandle = Handle<call::Commits>;
    pub type MessagesHandle = Handle<call::Messages>;
    pub type ChangesHandle = Handle<call::Changes>;

    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "policy",
        imports: {
            "codegrep:policy/run.[method]batch.run": async | trappable,
            "codegrep:policy/run.[method]request.run-built-in": async | trappable,
            "codegrep:policy/model.[method]conversation.generate": async | trappable,
            "codegrep:policy/embed.texts": async | trappable,
            default: trappable,
        },
        exports: { default: async },
        with: {
            "codegrep:policy/run.request": RequestHandle,
            "codegrep:policy/run.batch": super::batch::Batch,
            "codegrep:policy/run.answer": codegrep_core::Draft,
            "codegrep:policy/files.grep": GrepHandle,
            "codegrep:policy/files.glob": GlobHandle,
            "codegrep:policy/files.read": ReadHandle,
            "codegrep:policy/files.origins": OriginsHandle,
            "codegrep:policy/terms.count": TermsHandle,
            "codegrep:policy/terms.occurrences": OccurrencesHandle,
            "codegrep:policy/outline.definitions": OutlineHandle,
            "codegrep:policy/history.commits": CommitsHandle,
            "codegrep:policy/history.messages": MessagesHandle,
            "codegrep:policy/history.changes": ChangesHandle,
            "codegrep:policy/model.options": codegrep_core::model::Options,
            "codegrep:policy/model.reply": codegrep_core::model::Reply,
            "codegrep:policy/model.conversation": super::model::Dialogue,
        },
    });
}

/// What a host function gives when the run goes on whether or not the call succeeds.
type Answered<T> = wasmtime::Result<Result<T, types::Error>>;

impl types::Host for State {}

impl From<CallError> for types::Error {
    fn from(CallError { kind, message, .. }: CallError) -> Self {
        match kind {
            CallErrorKind::NotGranted => Self::NotGranted(message),
            CallErrorKind::Invalid => Self::Invalid(message),
            CallErrorKind::NotFound => Self::NotFound(message),
            CallErrorKind::Denied => Self::Denied(message),
            CallErrorKind::OverBudget => Self::OverBudget(message),
            CallErrorKind::Other => Self::Other(message),
        }
    }
}

impl From<Lines> for types::Span {
    fn from(Lines { start, end }: Lines) -> Self {
        Self { start, end }
    }
}

impl From<types::Span> for Lines {
    fn from(types::Span { start, end }: types::Span) -> Self {
        Self { start, end }
    }
}

/// Converts each item, in the same allocation where the layouts allow.
fn convert<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}
