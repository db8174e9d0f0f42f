use std::time::Duration;

use codegrep::ErrorKind;
use serde_json::json;

/// Why a call got no answer, in words that an agent may read: never a policy's or a model's.
#[derive(Debug)]
pub struct Failure {
    kind: String,
    cause: String,
    retry_after: Option<Duration>,
}

impl Failure {
    /// A search failed, with a message that is used only if the host wrote all of it.
    pub fn of_search(kind: ErrorKind, message: &str) -> Self {
        let cause = match kind {
            ErrorKind::PolicyFailed => "the policy reported an error",
            ErrorKind::Panic | ErrorKind::Trap => "the policy crashed",
            ErrorKind::InvalidAnswer => "the policy named a place that is not there",
            ErrorKind::Model => "the model failed, or could not be reached",
            _ => message,
        };
        Self::refusal(json!(kind).as_str().unwrap_or_default(), cause, None)
    }

    /// A server turned the call down.
    pub fn refusal(kind: &str, cause: &str, retry_after: Option<Duration>) -> Self {
        Self { kind: kind.to_owned(), cause: cause.to_owned(), retry_after }
    }

    pub fn input(message: &str) -> Self {
        Self::of_search(ErrorKind::Input, message)
    }

    pub fn cancelled() -> Self {
        Self::input("the call was cancelled")
    }

    pub(crate) fn text(&self) -> String {
        let wait = self.retry_after.map(|wait| format!(" Try again in {} s.", wait.as_secs() + 1));
        format!("The search failed ({}): {}.{}", self.kind, self.cause, wait.unwrap_or_default())
    }
}
