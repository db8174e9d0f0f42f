//! Prints an answer in the format that the flags ask for.

use std::io::{self, Write};

use codegrep::support::text::{one_line, printable_json};
use codegrep::{Answer, Status, Stopped, render};

use crate::exit::{Exit, note};

#[derive(clap::Args)]
pub(crate) struct FormatArgs {
    /// How to print the answer
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// The same as --format json
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Places, evidence and code, for a terminal
    Text,
    /// The whole answer on one line
    Json,
    /// One path a line
    Paths,
    /// A block for a coding agent's instructions, and nothing unless the status is `found`
    Prompt,
}

impl FormatArgs {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        let clash = self.json && matches!(self.format, Format::Paths | Format::Prompt);
        anyhow::ensure!(!clash, "--json and --format ask for different formats");
        Ok(())
    }

    pub(super) fn print(&self, answer: &Answer) -> anyhow::Result<Exit> {
        let format = if self.json { Format::Json } else { self.format };
        let has_results = match format {
            Format::Prompt => answer.status == Status::Found,
            _ => !answer.files.is_empty(),
        };
        match format {
            Format::Json => {
                writeln!(io::stdout(), "{}", printable_json(&serde_json::to_string(answer)?))?;
            }
            _ if !has_results => {}
            Format::Text => anstream::stdout().write_all(render::text(answer).as_bytes())?,
            Format::Prompt => {
                io::stdout().write_all(render::prompt(answer).unwrap_or_default().as_bytes())?
            }
            Format::Paths => {
                let paths = answer.files.iter().map(|file| format!("{}\n", one_line(&file.path)));
                io::stdout().write_all(paths.collect::<String>().as_bytes())?;
            }
        }
        for warning in &answer.warnings {
            note(format_args!("warning: {warning}"));
        }
        let needs_a_word = answer.status != Status::Found || answer.stopped.is_some();
        if format == Format::Text || (format != Format::Json && needs_a_word) {
            note(summary(answer));
        }
        // The other formats say it themselves.
        if format == Format::Paths || (format != Format::Json && !has_results) {
            note(render::searched(answer));
        }
        Ok(Exit::with_results(has_results))
    }
}

fn summary(answer: &Answer) -> String {
    let confidence = answer.confidence;
    let verdict = match answer.status {
        Status::Found => format!("found, confidence {confidence:.2}"),
        Status::Uncertain => format!("uncertain, confidence {confidence:.2}"),
        Status::None => "nothing found".into(),
    };
    let stopped = match answer.stopped {
        None => "",
        Some(Stopped::Deadline) => "; stopped by the timeout",
        Some(Stopped::Turns) => "; ran out of turns",
        Some(Stopped::Tokens) => "; ran out of tokens",
        Some(_) => "; stopped early",
    };
    let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (name, usage) = (&answer.policy.name, answer.usage);
    let (turns, calls) = (counted(usage.turns, "turn"), counted(usage.calls, "call"));
    format!("{verdict}{stopped} ({name}: {turns}, {calls}, {} ms)", usage.elapsed_ms)
}
