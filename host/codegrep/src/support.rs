//! What codegrep's own command, server and lab share with the library. No part of its interface.

pub use codegrep_conventions::{languages, paths};
pub use codegrep_core::failure::needs_feature;
pub use codegrep_core::{Cancel, call, digest, folders, json_lines, text};
#[cfg(feature = "install")]
pub use codegrep_install as install;
#[cfg(feature = "onnx")]
pub use codegrep_local as local;

/// The usual soft limit of 1,024 is less than a server's connections alone may take.
pub fn allow_more_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }
}
