use std::io::{self, Write};
use std::process::ExitCode;

use codegrep::support::text::printable;

/// How a command ended, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Results,
    NoResults,
}

impl Exit {
    pub(crate) fn with_results(any: bool) -> Self {
        if any { Exit::Results } else { Exit::NoResults }
    }
}

/// Prints any error, and gives grep's exit status: 0 with results, 1 with none, 2 on error.
pub(crate) fn status(ended: anyhow::Result<Exit>) -> ExitCode {
    match ended {
        Ok(Exit::Results) => ExitCode::SUCCESS,
        Ok(Exit::NoResults) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            note(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Tells the user something on standard error, which may be closed.
pub(crate) fn note(message: impl std::fmt::Display) {
    // Indented, a line break in a quoted path cannot pass for the start of another message.
    let message = printable(&message.to_string()).replace('\n', "\n  ");
    let _ = writeln!(io::stderr(), "codegrep: {message}");
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        let json_kind = || cause.downcast_ref::<serde_json::Error>()?.io_error_kind();
        kind.or_else(json_kind) == Some(io::ErrorKind::BrokenPipe)
    })
}
