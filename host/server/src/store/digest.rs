use serde::{Deserialize, Serialize};

/// `sha256:` and 64 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(pattern = "^sha256:[0-9a-f]{64}$")]
pub(crate) struct Digest(String);

impl Digest {
    pub(crate) fn of(component: &[u8]) -> Self {
        Self(codegrep::support::digest(component))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// What the name of its component's file starts with.
    pub(super) fn stem(&self) -> String {
        self.0.replace(':', "-")
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(digest: String) -> Result<Self, Self::Error> {
        let digits = digest.strip_prefix("sha256:").unwrap_or_default();
        if digits.len() == 64 && digits.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f')) {
            return Ok(Self(digest));
        }
        Err("a digest is `sha256:` and 64 hexadecimal digits in lower case")
    }
}
