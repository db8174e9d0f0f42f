//! The two ways in which a command fails.

/// Something that bash would do and this shell will not. It ends its pipeline and is shown whatever
/// the redirections, or `2>/dev/null | head` would make it look like "no matches".
#[derive(Debug, PartialEq)]
pub(crate) struct Refusal {
    pub(crate) message: String,
    pub(crate) status: i32,
}

impl Refusal {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), status: 2 }
    }

    pub(crate) fn write(what: &str) -> Self {
        Self::new(format!("{what}: Read-only file system; this shell only searches and prints"))
    }

    /// Puts a program's name before the message.
    pub(crate) fn by(self, program: &str) -> Self {
        Self { message: format!("{program}: {}", self.message), ..self }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Failure {
    /// An error that the real program has too. It goes to standard error.
    Error {
        message: String,
        status: i32,
    },
    Refused(Refusal),
}

impl Failure {
    pub(crate) fn error(status: i32, message: impl Into<String>) -> Self {
        Self::Error { message: message.into(), status }
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self::Refused(Refusal::new(message))
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// A command's exit status, or why it stopped.
pub(crate) type Exit = Result<i32, Failure>;
