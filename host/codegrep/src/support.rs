//! What codegrep's own command, server and lab share with the library. No part of its interface.

pub use codegrep_conventions::{languages, paths};
pub use codegrep_core::failure::needs_feature;
pub use codegrep_core::model::with_plain_tools;
pub use codegrep_core::{Cancel, call, digest, folders, json_lines, system, text};
#[cfg(feature = "install")]
pub use codegrep_install as install;
#[cfg(feature = "onnx")]
pub use codegrep_local as local;

pub use codegrep_repo::Confinement;
pub use codegrep_sandbox::has_little_address_space;

pub use crate::upkeep::{Chore, Upkeep};

/// Whether a command line means a URL by this, and not a folder.
pub fn is_url(text: &str) -> bool {
    codegrep_repo::Mirror::is_url(text)
}

/// The usual soft limit of 1,024 is less than a server's connections alone may take.
pub fn allow_more_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}
