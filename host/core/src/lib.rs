//! Types that the parts of the codegrep host share. Internal: use `codegrep-engine`.
//!
//! A policy asks for [`call::Call`]s and gets [`call::Outcome`]s, within [`Limits`] and its granted
//! [`Capability`]s. It ends with a [`Draft`], which the host checks and quotes into an [`Answer`].
//! A failed call is a [`CallError`] and the run goes on; a failed run is an [`Error`].

mod answer;
pub mod call;
mod cancel;
mod capability;
mod device;
mod error;
pub mod failure;
pub mod folders;
pub mod json_lines;
mod limits;
pub mod model;
pub mod system;
pub mod text;

pub use answer::{
    Alternative, Answer, Draft, DraftFile, Evidence, FileLocation, PolicyId, Reason, Span, Status,
    Stopped, Usage,
};
pub use cancel::{Cancel, CancelOnDrop};
pub use capability::Capability;
pub use error::{CallError, CallErrorKind, Error, ErrorKind};
pub use limits::Limits;

use sha2::{Digest, Sha256};

/// The name of some content, as `sha256:` and 64 hexadecimal digits.
pub fn digest(content: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(content))
}
