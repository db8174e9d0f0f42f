//! The hosted services that can be named as `PROVIDER:MODEL`.

use codegrep_core::{Error, ErrorKind};

pub(super) struct Provider {
    name: &'static str,
    url: &'static str,
    /// Names another URL, as for a gateway. The key is then that gateway's.
    url_variable: &'static str,
    /// What follows either URL, by the custom of the provider's own SDK.
    path: &'static str,
    key_variable: Option<&'static str>,
    /// The optional fields that it refuses or ignores, so that no request is spent on learning it.
    pub(super) unknown_fields: &'static [&'static str],
}

const PROVIDERS: [Provider; 6] = [
    Provider {
        name: "anthropic",
        url: "https://api.anthropic.com",
        url_variable: "ANTHROPIC_BASE_URL",
        path: "/v1",
        key_variable: Some("ANTHROPIC_API_KEY"),
        unknown_fields: &[
            "chat_template_kwargs",
            "reasoning_effort",
            "response_format",
            "top_k",
            "seed",
        ],
    },
    Provider {
        name: "deepseek",
        url: "https://api.deepseek.com",
        url_variable: "DEEPSEEK_BASE_URL",
        path: "",
        key_variable: Some("DEEPSEEK_API_KEY"),
        unknown_fields: &[
            "chat_template_kwargs",
            "reasoning_effort",
            "response_format",
            "top_k",
            "seed",
        ],
    },
    Provider {
        name: "gemini",
        url: "https://generativelanguage.googleapis.com",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        path: "/v1beta/openai",
        key_variable: Some("GEMINI_API_KEY"),
        unknown_fields: &["chat_template_kwargs", "thinking", "top_k", "seed"],
    },
    Provider {
        name: "ollama",
        url: "http://127.0.0.1:11434",
        url_variable: "OLLAMA_HOST",
        path: "/v1",
        key_variable: None,
        unknown_fields: &["thinking"],
    },
    Provider {
        name: "openai",
        url: "https://api.openai.com/v1",
        url_variable: "OPENAI_BASE_URL",
        path: "",
        key_variable: Some("OPENAI_API_KEY"),
        unknown_fields: &["chat_template_kwargs", "thinking", "top_k", "max_tokens"],
    },
    Provider {
        name: "openrouter",
        url: "https://openrouter.ai/api/v1",
        url_variable: "OPENROUTER_BASE_URL",
        path: "",
        key_variable: Some("OPENROUTER_API_KEY"),
        unknown_fields: &["chat_template_kwargs", "thinking"],
    },
];

impl Provider {
    /// The provider and the model that `source` names, or `None` for a URL.
    pub(super) fn of(source: &str) -> Result<Option<(&'static Self, &str)>, Error> {
        let Some((name, model)) = source.split_once(':').filter(|_| !source.contains("://")) else {
            return Ok(None);
        };
        let provider =
            PROVIDERS.iter().find(|provider| provider.name == name).ok_or_else(|| {
                let names = PROVIDERS.map(|provider| provider.name).join(", ");
                input(format!("a model's server is an http(s) URL, or PROVIDER:MODEL with {names}"))
            })?;
        if model.is_empty() {
            return Err(input(format!("name a model, as in {name}:MODEL")));
        }
        Ok(Some((provider, model)))
    }

    pub(super) fn url(&self) -> String {
        let url = match variable(self.url_variable) {
            None => self.url.to_owned(),
            Some(url) if url.contains("://") || self.key_variable.is_some() => url,
            // Ollama's variable is usually an address, with or without a port.
            Some(address) if address.contains(':') => format!("http://{address}"),
            Some(host) => format!("http://{host}:11434"),
        };
        let url = url.trim_end_matches('/');
        format!("{}{}", url.strip_suffix(self.path).unwrap_or(url), self.path)
    }

    pub(super) fn key(&self) -> Result<Option<String>, Error> {
        let Some(name) = self.key_variable else { return Ok(None) };
        let missing = || input(format!("{} needs a key in {name}", self.name));
        variable(name).map(Some).ok_or_else(missing)
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn input(message: String) -> Error {
    Error::new(ErrorKind::Input, message)
}
