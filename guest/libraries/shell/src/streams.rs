//! Standard input, output and error. Pipes are buffers of bounded size.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::tree::Node;

pub(crate) const MAX_PIPE_BYTES: usize = 8 << 20;
const MAX_SCREEN_BYTES: usize = 1 << 20;
/// Room beyond a full screen, for notices.
const MAX_NOTICE_BYTES: usize = 16 << 10;
const MAX_FILE_NOTICES: usize = 5;

#[derive(Clone, Default)]
pub(crate) enum Input {
    #[default]
    Terminal,
    Null,
    File(Node),
    Pipe(Rc<str>),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sink {
    #[default]
    Terminal,
    Null,
    /// A position among the open pipes.
    Pipe(usize),
}

#[derive(Default)]
pub(crate) struct Buffer {
    pub(crate) text: String,
    /// The text is only the start of what was written.
    pub(crate) cut: bool,
}

impl Buffer {
    fn push(&mut self, text: &str, limit: usize) {
        if !self.cut {
            let room = limit.saturating_sub(self.text.len());
            self.cut = text.len() > room;
            self.text.push_str(&text[..text.floor_char_boundary(room)]);
        }
    }
}

#[derive(Default)]
pub(crate) struct Streams {
    pub(crate) input: Input,
    pub(crate) output: Sink,
    pub(crate) errors: Sink,
    /// The command got all that it wanted from its input, so a cut further on does not matter.
    pub(crate) input_sufficed: bool,
    file_notices: usize,
    screen: Buffer,
    pipes: Vec<Buffer>,
}

impl Streams {
    pub(crate) fn print(&mut self, text: &str) {
        self.write(self.output, text);
    }

    pub(crate) fn print_line(&mut self, line: &str) {
        self.print(line);
        self.print("\n");
    }

    pub(crate) fn print_error(&mut self, line: &str) {
        self.write(self.errors, line);
        self.write(self.errors, "\n");
    }

    /// Puts a line on the terminal, whatever the redirections.
    pub(crate) fn notice(&mut self, line: &str) {
        let screen = &mut self.screen.text;
        if screen.len() < MAX_SCREEN_BYTES + MAX_NOTICE_BYTES {
            if !screen.is_empty() && !screen.ends_with('\n') {
                screen.push('\n');
            }
            screen.push_str(&line[..line.floor_char_boundary(MAX_NOTICE_BYTES)]);
            screen.push('\n');
        }
    }

    /// A notice about one file. Only the first few are shown, since a walk may meet thousands.
    pub(crate) fn notice_of_file(&mut self, line: &str) {
        match self.file_notices.cmp(&MAX_FILE_NOTICES) {
            Ordering::Less => self.notice(line),
            Ordering::Equal => {
                self.notice("bash: more files could not be read, and are not listed")
            }
            Ordering::Greater => {}
        }
        self.file_notices += 1;
    }

    /// Says that standard output lacks its end.
    pub(crate) fn mark_cut(&mut self) {
        match self.output {
            Sink::Terminal if !self.screen.cut => self.notice(CUT),
            Sink::Pipe(index) => self.pipes[index].cut = true,
            Sink::Terminal | Sink::Null => {}
        }
    }

    /// Whether more output would be dropped, so that a command may as well stop.
    pub(crate) fn is_full(&self) -> bool {
        match self.output {
            Sink::Terminal => self.screen.cut,
            Sink::Pipe(index) => self.pipes[index].cut,
            Sink::Null => false,
        }
    }

    pub(crate) fn open_pipe(&mut self) -> Sink {
        self.pipes.push(Buffer::default());
        Sink::Pipe(self.pipes.len() - 1)
    }

    /// Closes the pipe that was opened last.
    pub(crate) fn close_pipe(&mut self) -> Buffer {
        self.pipes.pop().unwrap_or_default()
    }

    pub(crate) fn take_screen(&mut self) -> String {
        let Buffer { mut text, cut } = std::mem::take(&mut self.screen);
        if cut {
            text.extend([if text.ends_with('\n') { "" } else { "\n" }, CUT, "\n"]);
        }
        text
    }

    fn write(&mut self, sink: Sink, text: &str) {
        match sink {
            Sink::Terminal => self.screen.push(text, MAX_SCREEN_BYTES),
            Sink::Pipe(index) => self.pipes[index].push(text, MAX_PIPE_BYTES),
            Sink::Null => {}
        }
    }
}

const CUT: &str = "bash: the output was cut; narrow the search, or print fewer lines";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_reported_once() {
        let mut streams = Streams::default();
        streams.print(&"é".repeat(MAX_SCREEN_BYTES));
        streams.mark_cut();
        assert_eq!(streams.take_screen().matches(CUT).count(), 1);
    }

    #[test]
    fn unreadable_files_do_not_bury_the_output() {
        let mut streams = Streams::default();
        (0..1000).for_each(|_| streams.notice_of_file("binary"));
        assert_eq!(streams.take_screen().lines().count(), MAX_FILE_NOTICES + 1);
    }
}
