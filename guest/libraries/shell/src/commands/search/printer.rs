//! Prints what a search found, file by file.

use codegrep_guest::files::Line;
use regex::Regex;

use crate::failure::Refusal;
use crate::pattern::replace;
use crate::streams::Streams;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
    #[default]
    Lines,
    Count,
    CountMatches,
    FilesWithMatches,
    FilesWithoutMatch,
    Quiet,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Tool {
    #[default]
    Grep,
    Ripgrep,
}

#[derive(Default)]
pub(super) struct Style {
    pub(super) tool: Tool,
    pub(super) mode: Mode,
    pub(super) names: bool,
    /// The name stands above a file's lines, and not before each.
    pub(super) heading: bool,
    pub(super) numbers: bool,
    /// `--` stands between lines that are not neighbours.
    pub(super) separators: bool,
    /// A NUL follows each name.
    pub(super) null: bool,
    pub(super) only_matching: bool,
    pub(super) replacement: Option<String>,
    pub(super) max_columns: Option<usize>,
}

impl Style {
    /// Whether a file with so many matching lines makes the exit status 0.
    pub(super) fn is_success(&self, count: u32) -> bool {
        (count > 0) != (self.tool == Tool::Ripgrep && self.mode == Mode::FilesWithoutMatch)
    }
}

pub(super) struct Printer<'a> {
    style: &'a Style,
    regex: &'a Regex,
    printed_lines: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(style: &'a Style, regex: &'a Regex) -> Self {
        Self { style, regex, printed_lines: false }
    }

    pub(super) fn print(
        &mut self,
        streams: &mut Streams,
        name: &str,
        count: u32,
        lines: &[Line],
    ) -> Result<(), Refusal> {
        let name = match (name, self.style.tool) {
            ("-", Tool::Grep) => "(standard input)",
            ("-", Tool::Ripgrep) => "<stdin>",
            _ => name,
        };
        match self.style.mode {
            Mode::Lines if !lines.is_empty() => self.print_lines(streams, name, lines)?,
            Mode::Count if count > 0 || self.style.tool == Tool::Grep => {
                self.print_count(streams, name, count as usize);
            }
            Mode::CountMatches if count > 0 => {
                let each = lines.iter().map(|line| self.regex.find_iter(&line.text).count().max(1));
                self.print_count(streams, name, each.sum());
            }
            Mode::FilesWithMatches if count > 0 => self.print_name(streams, name, "\n"),
            Mode::FilesWithoutMatch if count == 0 => self.print_name(streams, name, "\n"),
            _ => {}
        }
        Ok(())
    }

    fn print_name(&self, streams: &mut Streams, name: &str, end: &str) {
        streams.print(name);
        streams.print(if self.style.null { "\0" } else { end });
    }

    fn print_count(&self, streams: &mut Streams, name: &str, count: usize) {
        if self.style.names {
            self.print_name(streams, name, ":");
        }
        streams.print_line(&count.to_string());
    }

    fn print_lines(
        &mut self,
        streams: &mut Streams,
        name: &str,
        lines: &[Line],
    ) -> Result<(), Refusal> {
        let style = self.style;
        if std::mem::replace(&mut self.printed_lines, true) && (style.heading || style.separators) {
            streams.print_line(if style.heading { "" } else { "--" });
        }
        if style.heading && style.names {
            self.print_name(streams, name, "\n");
        }
        let mut previous = None;
        for line in lines {
            if streams.is_full() {
                break;
            }
            if style.separators && previous.is_some_and(|previous| previous + 1 < line.number) {
                streams.print_line("--");
            }
            previous = Some(line.number);
            self.print_parts(streams, name, line)?;
        }
        Ok(())
    }

    fn print_parts(&self, streams: &mut Streams, name: &str, line: &Line) -> Result<(), Refusal> {
        let style = self.style;
        let mut print = |text: &str| {
            let replaced = match &style.replacement {
                Some(template) => replace(self.regex, text, template, |_| true)?,
                None => None,
            };
            self.print_line(streams, name, line, replaced.as_deref().unwrap_or(text));
            Ok(())
        };
        // With -o, ripgrep still prints whole a line that has no match, and grep does not.
        if !style.only_matching || (style.tool == Tool::Ripgrep && !self.regex.is_match(&line.text))
        {
            return print(&line.text);
        }
        (self.regex.find_iter(&line.text))
            .filter(|found| style.tool == Tool::Ripgrep || (line.matched && !found.is_empty()))
            .try_for_each(|found| print(found.as_str()))
    }

    fn print_line(&self, streams: &mut Streams, name: &str, line: &Line, text: &str) {
        let (mark, kind) = if line.matched { (":", "matching") } else { ("-", "context") };
        if self.style.names && !self.style.heading {
            self.print_name(streams, name, mark);
        }
        if self.style.numbers {
            streams.print(&format!("{}{mark}", line.number));
        }
        // ripgrep counts the line's end as a column.
        if self.style.max_columns.is_some_and(|most| text.len() >= most) {
            streams.print_line(&format!("[Omitted long {kind} line]"));
        } else {
            streams.print_line(text);
        }
    }
}
