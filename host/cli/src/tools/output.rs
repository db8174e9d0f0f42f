//! Standard output for text that comes from a repository.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use codegrep::support::text::{one_line, printable, printable_json};

const BUFFER_BYTES: usize = 64 << 10;
const PATH: Style = AnsiColor::Magenta.on_default();
const LINE_NUMBER: Style = AnsiColor::Green.on_default();

/// A pipe gets the exact text. A terminal gets nothing that could steer it.
pub(super) struct Output {
    writer: BufWriter<StdoutLock<'static>>,
    is_terminal: bool,
    has_colour: bool,
}

impl Output {
    pub(super) fn new() -> Self {
        let stdout = io::stdout();
        Self {
            is_terminal: stdout.is_terminal(),
            has_colour: AutoStream::choice(&stdout) != ColorChoice::Never,
            writer: BufWriter::with_capacity(BUFFER_BYTES, stdout.lock()),
        }
    }

    pub(super) fn text(&mut self, text: &str) -> io::Result<()> {
        // Forced colour is for a pager, which passes escapes on.
        let is_shown = self.is_terminal || self.has_colour;
        let text = if is_shown { printable(text) } else { text.into() };
        self.writer.write_all(text.as_bytes())
    }

    pub(super) fn path(&mut self, path: &str) -> io::Result<()> {
        if self.has_colour {
            write!(self.writer, "{PATH}{}{PATH:#}", one_line(path))
        } else if self.is_terminal {
            self.text(&one_line(path))
        } else {
            self.text(path)
        }
    }

    /// Prints the number between two colons.
    pub(super) fn line_number(&mut self, number: u32) -> io::Result<()> {
        if self.has_colour {
            write!(self.writer, ":{LINE_NUMBER}{number}{LINE_NUMBER:#}:")
        } else {
            write!(self.writer, ":{number}:")
        }
    }

    pub(super) fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        self.text(&printable_json(&serde_json::to_string(value)?))?;
        self.end_line()
    }

    pub(super) fn end_line(&mut self) -> io::Result<()> {
        self.writer.write_all(b"\n")
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
