//! Write a codegrep search policy in Rust.
//!
//! A policy is one function from a [`Request`] to an [`Answer`], exported with [`policy!`]. In
//! between it takes turns: it adds calls to a [`Batch`], runs the batch, and reads each call's
//! outcome. The calls are in the modules named after their capabilities: [`files`], [`terms`],
//! [`outline`] and [`history`]. [`model`] and [`embed`] reach the host's models.
//!
//! ```no_run
//! use codegrep_guest::{Answer, Batch, Failure, Request, Status, files};
//!
//! fn find(request: &Request) -> Result<Answer, Failure> {
//!     let batch = Batch::new();
//!     let grep = files::Grep::new(&batch, &request.query());
//!     grep.fixed_string();
//!     batch.run()?;
//!
//!     let Some(file) = grep.outcome()?.into_iter().max_by_key(|file| file.count) else {
//!         return Ok(Answer::new(Status::None, 0.0));
//!     };
//!     let answer = Answer::new(Status::Uncertain, 0.3);
//!     answer.add_file(&file.path, 1.0);
//!     Ok(answer)
//! }
//!
//! codegrep_guest::policy!(find);
//! ```
//!
//! Calls work only inside a host. The outcomes are plain data, so logic that takes them as
//! arguments can be tested with an ordinary `cargo test`, as [`words`] and [`paths`] are.

mod counting;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "policy",
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_bindings",
    });
}

use std::fmt::Display;
use std::str::FromStr;

pub use bindings::codegrep::policy::run::{Answer, Batch, Budget, Candidate, Request, Status};
pub use bindings::codegrep::policy::types::{Error, Span};
pub use bindings::codegrep::policy::{embed, files, history, log, model, outline, terms};
pub use codegrep_conventions::{paths, words};
pub use counting::Counts;

/// Why a policy gives no answer. `?` makes one from anything that can be displayed.
#[derive(Debug)]
pub struct Failure(String);

impl<E: Display + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        // The bindings display a call's error with its case's name, which says nothing to a user.
        match (&error as &dyn std::any::Any).downcast_ref::<Error>() {
            Some(error) => Self(error.message().to_owned()),
            None => Self(error.to_string()),
        }
    }
}

impl Error {
    pub fn message(&self) -> &str {
        match self {
            Error::NotGranted(message)
            | Error::Invalid(message)
            | Error::NotFound(message)
            | Error::Denied(message)
            | Error::OverBudget(message)
            | Error::Other(message) => message,
        }
    }
}

impl Request {
    /// A setting as a `T`, or `default` if the operator gave none.
    pub fn setting_or<T: FromStr<Err: Display>>(
        &self,
        name: &str,
        default: T,
    ) -> Result<T, Failure> {
        let Some(value) = self.setting(name) else { return Ok(default) };
        value.trim().parse().map_err(|error| Failure(format!("setting `{name}={value}`: {error}")))
    }
}

/// Exports a `fn(&Request) -> Result<Answer, Failure>` as this component's policy.
///
/// ```no_run
/// use codegrep_guest::{Answer, Failure, Request, Status};
///
/// type Result<T> = std::result::Result<T, Failure>;
///
/// fn find(_: &Request) -> Result<Answer> {
///     Ok(Answer::new(Status::None, 0.0))
/// }
///
/// codegrep_guest::policy!(find);
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! policy {
    ($find:path) => {
        const _: () = {
            struct Exported;

            impl $crate::bindings::Guest for Exported {
                fn find(
                    request: $crate::Request,
                ) -> ::core::result::Result<$crate::Answer, ::std::string::String> {
                    $crate::enter($find, &request)
                }
            }

    $crate::bindings::export_bindings!(Exported with_types_in $crate::bindings);
        };
    };
}

#[doc(hidden)]
pub fn enter(
    find: fn(&Request) -> Result<Answer, Failure>,
    request: &Request,
) -> Result<Answer, String> {
    // Without this the host would see only `unreachable`.
    std::panic::set_hook(Box::new(|panic| {
        bindings::codegrep::policy::run::report_panic(&panic.to_string());
    }));
    find(request).map_err(|failure| failure.0)
}
