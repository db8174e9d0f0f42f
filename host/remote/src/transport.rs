//! JSON over HTTP, with bounded time, size and retries. The key goes no further than this file.

use std::fmt;
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use codegrep_core::{Error, ErrorKind};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode, Url, redirect};
use serde_json::Value;

pub(super) const KEY_VARIABLE: &str = "CODEGREP_API_KEY";
const KEY_SOURCE: &str =
    "CODEGREP_API_KEY, a named provider's own variable, or for `serve` the model's `key_variable`";
const HIDDEN: &str = "[key]";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const RESPONSE_BYTES: usize = 8 << 20;
const QUOTED_CHARS: usize = 500;
/// A shorter key, such as `EMPTY`, is a placeholder that a good reply may contain by chance.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone)]
pub(super) struct Transport {
    client: Client,
    base: Url,
    key: Option<String>,
    pub(super) timeout: Duration,
}

/// Why a request failed. It displays as the end of a sentence that starts with the server.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("answered {status}: {message}{}", advice(*.status))]
    Status { status: StatusCode, message: String, retry_after: Option<Duration> },
    #[error("could not be reached, or dropped the connection: {0}")]
    Connection(String),
    #[error("did not finish its answer within {0:?}")]
    TimedOut(Duration),
    #[error("sent more than {} MiB in one answer", RESPONSE_BYTES >> 20)]
    TooLarge,
    #[error("sent something other than JSON; is this an OpenAI-compatible base URL? It began: {0}")]
    NotJson(String),
    #[error("{0} (asking for a pause of {1} s, too long to wait)")]
    Busy(Box<Failure>, u64),
    #[error("{0} (tried {ATTEMPTS} times)")]
    GaveUp(Box<Failure>),
}

impl Transport {
    pub(super) fn new(url: &str, key: Option<&str>, timeout: Duration) -> Result<Self, Error> {
        let base = base_url(url)?;
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());

        let mut client = crate::http_client()
            .default_headers(authorization(key.as_deref())?)
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would take the key and the code to a place that the operator never named.
            .redirect(redirect::Policy::none());
        if is_loopback(&base) {
            client = client.no_proxy();
            if base.scheme() == "http" {
                // Otherwise a machine with no root certificates could not use its own server.
                client = client.tls_certs_only([]);
            }
        }
        let client = client.build().map_err(|error| {
            Error::new(ErrorKind::Model, format!("cannot set up HTTP: {}", root_cause(error)))
        })?;
        Ok(Self { client, base, key, timeout })
    }

    /// Posts `body` to a route under the base URL, or gets the route if there is no body.
    pub(super) async fn send(&self, route: &str, body: Option<&Value>) -> Result<Value, Failure> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{route}", self.base.path().trim_end_matches('/')));
        let mut attempt = 1;
        loop {
            let exchange = tokio::time::timeout(self.timeout, self.exchange(url.clone(), body));
            let failure = match exchange.await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(failure)) => failure,
                Err(_) => Failure::TimedOut(self.timeout),
            };
            match failure.pause(FIRST_PAUSE * 2_u32.pow(attempt - 1)) {
                None => return Err(failure),
                Some(_) if attempt == ATTEMPTS => return Err(Failure::GaveUp(Box::new(failure))),
                Some(pause) if pause > LONGEST_PAUSE => {
                    return Err(Failure::Busy(Box::new(failure), pause.as_secs()));
                }
                Some(pause) => tokio::time::sleep(pause).await,
            }
            attempt += 1;
        }
    }

    async fn exchange(&self, url: Url, body: Option<&Value>) -> Result<Value, Failure> {
        let request = match body {
            Some(body) => self.client.post(url).json(body),
            None => self.client.get(url),
        };
        let response = request.send().await?;
        let status = response.status();
        let retry_after = response.headers().get(RETRY_AFTER);
        let retry_after =
            retry_after.and_then(|value| wait(value.to_str().ok()?, SystemTime::now()));
        let bytes = read_body(response).await?;

        match serde_json::from_slice::<Value>(&bytes) {
            Ok(mut value) if status.is_success() && error_in(&value).is_null() => {
                if let Some(key) = self.key.as_ref().filter(|key| key.len() >= SHORTEST_SECRET) {
                    hide(key, &mut value);
                }
                Ok(value)
            }
            Ok(value) => {
                let message = self.quote(&error_message(&value));
                let status = if status.is_success() { stated_status(&value) } else { status };
                Err(Failure::Status { status, message, retry_after })
            }
            Err(_) => {
                let message = self.quote(&String::from_utf8_lossy(&bytes));
                Err(if status.is_success() {
                    Failure::NotJson(message)
                } else {
                    Failure::Status { status, message, retry_after }
                })
            }
        }
    }

    /// The start of a server's text, on one line. Servers repeat a key that they refuse.
    fn quote(&self, text: &str) -> String {
        let text = self.key.as_ref().map_or(text.to_owned(), |key| text.replace(key, HIDDEN));
        let words: Vec<_> = text.split_whitespace().take(QUOTED_CHARS).collect();
        words.join(" ").chars().take(QUOTED_CHARS).collect()
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.base.origin().ascii_serialization(), self.base.path())
    }
}

impl Failure {
    /// How long to wait before another attempt, if one could help.
    fn pause(&self, backoff: Duration) -> Option<Duration> {
        match self {
            Failure::Connection(_) => Some(backoff),
            Failure::Status { status, retry_after, .. } if !self.is_context_overflow() => {
                let passing = matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 529);
                passing.then(|| retry_after.unwrap_or_default().max(backoff))
            }
            _ => None,
        }
    }

    /// Servers share no code for this, so their wording has to serve.
    pub(super) fn is_context_overflow(&self) -> bool {
        let Failure::Status { status, message, .. } = self else { return false };
        let message = message.to_lowercase().replace('_', " ");
        let signs = [
            "context length",
            "context size",
            "context window",
            "maximum model length",
            "maximum allowed length",
            "prompt is too long",
            "maximum number of tokens allowed",
        ];
        *status == StatusCode::PAYLOAD_TOO_LARGE || signs.iter().any(|sign| message.contains(sign))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Failure::Connection(root_cause(error))
    }
}

fn advice(status: StatusCode) -> String {
    match status.as_u16() {
        300..=399 => "; redirects are not followed, so give the final URL".to_owned(),
        401 | 403 => format!("; the key is taken from {KEY_SOURCE}"),
        404 => "; check the model's name, and the URL, which usually ends in /v1".to_owned(),
        _ => String::new(),
    }
}

/// No error repeats the URL, which may hold a secret.
fn base_url(text: &str) -> Result<Url, Error> {
    let unusable = |why: &str| Error::new(ErrorKind::Input, format!("the model's URL {why}"));
    let mut url = Url::parse(text).map_err(|error| unusable(&format!("is malformed: {error}")))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(unusable("must start with http:// or https://"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(unusable(&format!("holds credentials; put the key in {KEY_SOURCE}")));
    }
    let path = url.path().trim_end_matches('/');
    let path = if path.is_empty() { "/v1" } else { path.trim_end_matches("/chat/completions") };
    url.set_path(&String::from(path));
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn authorization(key: Option<&str>) -> Result<HeaderMap, Error> {
    let Some(key) = key else { return Ok(HeaderMap::new()) };
    let mut value = HeaderValue::from_str(&format!("Bearer {key}")).map_err(|_| {
        Error::new(ErrorKind::Input, format!("the key ({KEY_SOURCE}) holds a control character"))
    })?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}

async fn read_body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > RESPONSE_BYTES {
            return Err(Failure::TooLarge);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Reads a `Retry-After` header, which gives either seconds or a date.
fn wait(header: &str, now: SystemTime) -> Option<Duration> {
    match header.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(header).ok()?.duration_since(now).ok(),
    }
}

/// Gemini puts its error in a list, and OpenRouter one that came up midway in the choice.
fn error_in(body: &Value) -> &Value {
    let places = [&body["error"], &body[0]["error"], &body["choices"][0]["error"]];
    places.into_iter().find(|error| !error.is_null()).unwrap_or(&Value::Null)
}

/// A gateway that has sent 200 already tells of a failure behind it in the body.
fn stated_status(body: &Value) -> StatusCode {
    let code = error_in(body)["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let status = code.filter(|code| (400..600).contains(code)).and_then(|it| it.try_into().ok());
    status.unwrap_or(StatusCode::BAD_GATEWAY)
}

fn error_message(body: &Value) -> String {
    let error = error_in(body);
    let places = [&error["message"], error, &body["message"], &body["detail"]];
    let Some(mut message) = places.into_iter().find_map(Value::as_str).map(str::to_owned) else {
        return body.to_string();
    };
    // OpenRouter keeps the provider's own words apart.
    match &error["metadata"]["raw"] {
        Value::Null => {}
        Value::String(raw) => message += &format!(": {raw}"),
        raw => message += &format!(": {raw}"),
    }
    error["code"].as_str().map(|code| format!("{message} [{code}]")).unwrap_or(message)
}

fn hide(key: &str, value: &mut Value) {
    match value {
        Value::String(text) => *text = text.replace(key, HIDDEN),
        Value::Array(items) => items.iter_mut().for_each(|item| hide(key, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide(key, field)),
        _ => {}
    }
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_spellings_of_a_url_give_one_base() {
        for path in ["", "/", "/v1", "/v1/", "/v1/chat/completions"] {
            let base = base_url(&format!("http://localhost:8000{path}")).unwrap();
            assert_eq!(base.as_str(), "http://localhost:8000/v1");
        }
    }

    #[test]
    fn credentials_in_a_url_are_refused_unseen() {
        let error = base_url("https://me:hunter2@example.invalid/v1").unwrap_err().to_string();
        assert!(error.contains(KEY_VARIABLE) && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH;
        assert_eq!(wait("1.5", now), Some(Duration::from_millis(1500)));
        assert_eq!(wait("Thu, 01 Jan 1970 00:00:07 GMT", now), Some(Duration::from_secs(7)));
        for nonsense in ["-1", "NaN", "1e300", "soon"] {
            assert_eq!(wait(nonsense, now), None);
        }
    }
}
