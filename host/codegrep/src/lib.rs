//! Finds the few places in a repository that an issue is about.
//!
//! An [`Engine`] holds what requests share: limits, denied files and models. It loads a
//! [`Policy`], a sandboxed WebAssembly component that plans the search. [`Engine::find`] runs one
//! on a [`Request`], and gives an [`Answer`] whose every path and line was checked against the
//! repository, or an [`Error`].
//!
//! ```no_run
//! # async fn example() -> Result<(), codegrep::Error> {
//! use codegrep::{Engine, Request, Status};
//!
//! let engine = Engine::builder().deny("*.sqlite").build()?;
//! let policy = engine.load("rank").await?;
//! let request = Request::new("Parser.feed drops the last line of a chunk", "path/to/repo");
//! let answer = engine.find(&policy, request).await?;
//! if answer.status == Status::Found {
//!     for file in &answer.files {
//!         println!("{}", file.path);
//!     }
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Engines and policies are cheap to clone, and serve any number of requests at once. The futures
//! need a Tokio runtime with timers. Dropping one cancels its work. [`model`] has the back ends for
//! policies that need a model, [`render`] writes an answer for a person or an agent, and [`tools`]
//! searches with no policy. A [`Source`] may be a commit or a URL too, and the [`cache`] makes later
//! searches faster by itself.

mod access;
pub mod cache;
mod check;
mod engine;
mod live;
pub mod model;
mod policy;
mod query;
pub mod render;
mod request;
mod run;
mod source;
#[doc(hidden)]
pub mod support;
mod symbol;
pub mod tools;
mod trace;
mod upkeep;
mod window;

pub use codegrep_core::{
    Alternative, Answer, CallError, CallErrorKind, Capability, Error, ErrorKind, Evidence,
    FileLocation, Limits, PolicyId, Reason, Span, Status, Stopped, Usage,
};
pub use engine::{Engine, EngineBuilder};
pub use policy::Policy;
pub use request::{Event, Request};
pub use source::Source;
pub use symbol::{Symbol, SymbolLine};

// The manual's code is compiled with the other examples.
#[cfg(all(doctest, feature = "onnx"))]
#[doc = include_str!("../../../docs/embed/library.md")]
struct Manual;
