//! What the policies that use a language model share.
//!
//! A [`Protocol`] is what one family of models expects: its tools, and how it answers. [`search`]
//! runs the turns of a protocol under the operator's [`Settings`], and ends in an [`Outcome`].
//! Whatever the model names passes through [`Repository`] first, so an answer holds only files and
//! lines that exist. The [`codegrep`] module is the CodeGrep paper's protocol.

pub mod codegrep;
mod dialogue;
mod episode;
mod json;
mod outcome;
mod reply;
mod repository;
pub mod schema;
mod settings;

pub use dialogue::cut_middle;
pub use episode::{Constraint, Protocol, search};
pub use outcome::{Finding, Location, Outcome};
pub use reply::{Arguments, Call, Reply};
pub use repository::Repository;
pub use settings::{Constrain, Defaults, Settings};
