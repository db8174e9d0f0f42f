//! A language model behind an OpenAI-compatible server, such as vLLM, Ollama or a `provider`'s.
//! Internal: use the `codegrep` crate.
//!
//! A [`Server`] starts conversations. Each turn of one builds a `request` from its `history`,
//! sends it in the server's `dialect` through the `transport`, and reads the `completion` back into
//! the text that a local model would have written, so a policy cannot tell the two apart.
//!
//! A `TokenServer` writes the conversation as token ids itself, and asks a server only for the
//! ids that follow.

mod completion;
mod conversation;
mod dialect;
mod history;
mod provider;
mod request;
#[cfg(feature = "tokens")]
mod tokens;
mod transport;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use codegrep_core::model::{Conversation, LanguageModel};
use codegrep_core::{CallError, CallErrorKind, Error, ErrorKind};
use serde_json::Value;
use tokio::sync::OnceCell;

use self::conversation::RemoteConversation;
use self::dialect::Dialect;
use self::provider::Provider;
#[cfg(feature = "tokens")]
pub use self::tokens::TokenServer;
use self::transport::{Failure, KEY_VARIABLE, Transport};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// One model on one server. It displays as the server's URL, without any query.
#[derive(Clone)]
pub struct Server {
    transport: Transport,
    model: Arc<OnceCell<String>>,
    dialect: Arc<Dialect>,
}

impl Server {
    /// `source` is a URL, whose key is read from `CODEGREP_API_KEY`, or `PROVIDER:MODEL`, whose key
    /// is read from that provider's variable. Nothing is sent until a conversation needs a reply.
    /// Without a `model`, the first that the server lists is used.
    pub fn new(source: &str, model: Option<&str>) -> Result<Self, Error> {
        let key = match Provider::of(source)? {
            Some((provider, _)) => provider.key()?,
            None => std::env::var_os(KEY_VARIABLE).map(|key| key.to_string_lossy().into_owned()),
        };
        Self::with_key(source, model, key.as_deref())
    }

    /// As [`new`](Self::new), but with this key or none, whatever the environment holds.
    pub fn with_key(source: &str, model: Option<&str>, key: Option<&str>) -> Result<Self, Error> {
        let (url, model, provider) = match Provider::of(source)? {
            Some(_) if model.is_some() => {
                let message = "PROVIDER:MODEL names the model already; give no second name";
                return Err(Error::new(ErrorKind::Input, message));
            }
            Some((provider, model)) => (provider.url(), Some(model), Some(provider)),
            None => (source.to_owned(), model, None),
        };
        Ok(Self {
            transport: Transport::new(&url, key, DEFAULT_TIMEOUT)?,
            model: Arc::new(OnceCell::new_with(model.map(str::to_owned))),
            dialect: Arc::new(Dialect::of(provider)),
        })
    }

    /// Bounds each request, from connecting to its last byte, for callers that have no deadline.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.transport.timeout = timeout;
        self
    }

    /// The model's name, which may take a request. It is no part of the stable interface.
    #[doc(hidden)]
    pub async fn model(&self) -> Result<&str, CallError> {
        let first_listed = || async {
            let list = self.transport.send("models", None).await.map_err(|failure| {
                self.error(format_args!(
                    "could not list its models (--model-name skips that): it {failure}"
                ))
            })?;
            let name = list["data"][0]["id"].as_str().map(str::to_owned);
            name.ok_or_else(|| self.error("lists no model; name one with --model-name"))
        };
        self.model.get_or_try_init(first_listed).await.map(String::as_str)
    }

    /// A conversation that the server has no room for is the policy's to shorten.
    fn refusal(&self, failure: Failure) -> CallError {
        let overflowed = failure.is_context_overflow();
        let kind = if overflowed { CallErrorKind::OverBudget } else { CallErrorKind::Other };
        CallError::new(kind, self.error(failure).message)
    }

    /// vLLM and SGLang give a reply that they broke off under a status of 200.
    fn unless_abandoned(&self, answer: Value) -> Result<Value, CallError> {
        match answer["choices"][0]["finish_reason"].as_str() {
            Some(reason @ ("abort" | "error")) => {
                Err(self.error(format_args!("gave up on a reply, with the reason `{reason}`")))
            }
            _ => Ok(answer),
        }
    }

    fn error(&self, what: impl fmt::Display) -> CallError {
        CallError::new(CallErrorKind::Other, format!("the model server at {self} {what}"))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.transport.fmt(f)
    }
}

impl LanguageModel for Server {
    fn start(&self, tools: Vec<String>) -> Box<dyn Conversation> {
        Box::new(RemoteConversation::new(self.clone(), tools))
    }
}

pub fn http_client() -> reqwest::ClientBuilder {
    // This fails only if the process has chosen a provider already, and that one will do.
    #[allow(deprecated, reason = "the other provider needs a larger C toolchain to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("codegrep/", env!("CARGO_PKG_VERSION")))
}
