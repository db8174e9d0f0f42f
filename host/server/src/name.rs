use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 64;

/// The built-in policies of the first release. A later one must not join them, since a tenant may
/// have its name already.
const RESERVED: [&str; 6] = ["rank", "bm25", "cascade", "codegrep", "codescout", "dense"];

/// The name of a tenant or a policy. It is safe as a folder's name, in a URL and in a log.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema,
)]
#[serde(try_from = "String")]
#[schema(pattern = "^[a-z0-9][a-z0-9_-]{0,63}$")]
pub(crate) struct Name(String);

impl Name {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether no tenant's policy may have this name.
    pub(crate) fn is_reserved(&self) -> bool {
        RESERVED.contains(&self.as_str())
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        if name.starts_with(is_plain)
            && name.len() <= MAX_BYTES
            && name.chars().all(|c| is_plain(c) || matches!(c, '-' | '_'))
        {
            return Ok(Self(name));
        }
        Err(format!("a name is up to {MAX_BYTES} of a-z, 0-9, - and _, and starts with a-z or 0-9"))
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_name_is_one_plain_step_of_a_path(text in r"[a1A_./\\:é\x00-]{0,4}") {
            match Name::try_from(text.clone()) {
                Ok(name) => {
                    let steps: Vec<_> = Path::new(name.as_str()).components().collect();
                    prop_assert_eq!(steps, [Component::Normal(text.as_ref())]);
                }
                Err(_) => prop_assert!(text.is_empty() || text.contains(|c| c != 'a' && c != '1')),
            }
        }
    }
}
