//! Bearer tokens. The server keeps only their hashes.

use serde::{Deserialize, Serialize};

/// A token for a client, and the hash of it for the configuration.
#[derive(Serialize, utoipa::ToSchema)]
pub struct NewToken {
    pub token: String,
    pub hash: String,
}

impl NewToken {
    /// A token holds 256 random bits, so a fast hash with no salt protects it.
    pub fn random() -> Self {
        let token = format!("cg_{}{}", random_hex(), random_hex());
        Self { hash: TokenHash::of(&token).0, token }
    }
}

/// 128 bits from a cryptographic generator.
pub(crate) fn random_hex() -> String {
    format!("{:032x}", rand::random::<u128>())
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct TokenHash(String);

impl TokenHash {
    pub(crate) fn of(token: &str) -> Self {
        Self(codegrep::support::digest(token.as_bytes()))
    }
}

impl TryFrom<String> for TokenHash {
    type Error = &'static str;

    fn try_from(hash: String) -> Result<Self, Self::Error> {
        let hash = hash.to_ascii_lowercase();
        if crate::store::Digest::try_from(hash.clone()).is_err() {
            return Err("expected a token's hash, as `codegrep serve --new-token` prints it");
        }
        Ok(Self(hash))
    }
}
