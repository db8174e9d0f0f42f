//! The `terminal` tool, whose observations have the layout of OpenHands' own.

use agent::{Call, Repository, cut_middle, schema};
use codegrep_guest::paths;
use serde_json::{Value, json};
use shell::Shell;

use crate::ROOT;

const NAME: &str = "terminal";
const MAX_CHARS: usize = 30_000;
const NOTICE: &str = "<response clipped><NOTE>The middle of this long output is left out.</NOTE>";
const READERS: [&str; 5] = ["cat", "head", "nl", "sed", "tail"];

pub(crate) fn definition() -> String {
    let field = |kind: &str, meaning: &str| json!({"type": kind, "description": meaning});
    let properties = json!({
        "command": field("string", "A bash command line. Chain commands with `|`, `&&` or `;`."),
        "is_input": field("boolean", "Whether this is input for a command that is still running."),
        "timeout": field("number", "The most seconds that the command may take."),
        "reset": field("boolean", "Whether to start a new shell first."),
        "security_risk": {
            "type": "string",
            "description": "How risky you judge the command to be.",
            "enum": ["UNKNOWN", "LOW", "MEDIUM", "HIGH"],
        },
    });
    let required = ["command", "security_risk"];
    schema::tool(
        NAME,
        "Runs a bash command in a read-only shell, which keeps its working directory from one call \
         to the next. Very long output loses its middle.",
        json!({"type": "object", "properties": properties, "required": required}),
    )
}

pub(crate) fn call_schema() -> Value {
    let arguments = json!({"command": schema::text(400), "security_risk": {"const": "LOW"}});
    schema::call(NAME, schema::object(arguments, &["command", "security_risk"]))
}

pub(crate) struct Terminal {
    shell: Shell,
    /// The commands that succeeded, and their observations.
    transcript: String,
    /// Words of reading commands that may be files.
    unchecked: Vec<String>,
    opened: Vec<String>,
}

impl Terminal {
    pub(crate) fn new() -> Self {
        let shell = Shell::new(ROOT);
        Self { shell, transcript: String::new(), unchecked: Vec::new(), opened: Vec::new() }
    }

    /// Runs a call, and gives what the model sees of it.
    pub(crate) fn observe(&mut self, Call { name, arguments }: &Call) -> String {
        // The prompt that the models were trained with calls this tool `bash`.
        if ![NAME, "bash", "execute_bash"].contains(&name.as_str()) {
            return format!(
                "Error: there is no tool `{name}`; use terminal or localization_finish."
            );
        }
        if arguments.flag(&["is_input"]) {
            return "Error: no command is running, so there is nothing to give input to."
                .to_owned();
        }
        let reset = arguments.flag(&["reset"]);
        if reset {
            self.shell = Shell::new(ROOT);
        }
        let Some(command) = arguments.text(&["command", "cmd"]) else {
            return match reset {
                true => observation("", 0, ROOT),
                false => "Error: terminal needs a `command`.".to_owned(),
            };
        };

        let output = self.shell.run(&command);
        let cwd = self.shell.cwd();
        let observation = observation(&output.text, output.status, cwd);
        if output.status == 0 {
            self.transcript.extend([&command, "\n", &observation, "\n"]);
            self.unchecked.extend(read_operands(&command).map(
                |path| match path.starts_with('/') {
                    true => path.to_owned(),
                    false => format!("{cwd}/{path}"),
                },
            ));
        }
        observation
    }

    pub(crate) fn note_opened(&mut self, repository: &mut Repository) {
        let words = std::mem::take(&mut self.unchecked);
        for path in repository.identify(words.iter().map(String::as_str)).into_iter().flatten() {
            if !self.opened.contains(&path) {
                self.opened.push(path);
            }
        }
    }

    pub(crate) fn opened(&self) -> &[String] {
        &self.opened
    }

    /// Only the file's own name is looked for, since paths are shown from the working directory.
    pub(crate) fn has_named(&self, path: &str) -> bool {
        let name = paths::file_name(path);
        let in_name = |c: char| c.is_alphanumeric() || c == '_';
        self.transcript.match_indices(name).any(|(at, _)| {
            let (before, after) = (&self.transcript[..at], &self.transcript[at + name.len()..]);
            !before.ends_with(in_name) && !after.starts_with(in_name)
        })
    }
}

fn observation(output: &str, status: i32, cwd: &str) -> String {
    let text = format!(
        "{}\n[The command completed with exit code {status}.]\n\
         [Current working directory: {cwd}]\n[Command finished with exit code {status}]",
        output.trim_end()
    );
    cut_middle(&text, MAX_CHARS, NOTICE).into_owned()
}

/// A guess at the files that a command line prints, good enough for listing runners-up.
fn read_operands(command_line: &str) -> impl Iterator<Item = &str> {
    let commands = command_line.split(['|', '&', ';', '\n']).map(str::split_whitespace);
    let operands =
        commands.filter_map(|mut words| READERS.contains(&words.next()?).then_some(words));
    let operands = operands.flatten().map(|word| word.trim_matches(['"', '\'']));
    operands.filter(|word| word.contains('.') && !word.contains(['*', '>']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_observation_keeps_its_start_and_its_status() {
        let seen = observation(&format!("first{}", "é\n".repeat(MAX_CHARS)), 1, "/r");
        assert_eq!(seen.chars().count(), MAX_CHARS);
        assert!(seen.starts_with("first") && seen.contains(NOTICE));
        assert!(
            seen.ends_with("[Current working directory: /r]\n[Command finished with exit code 1]")
        );
    }

    #[test]
    fn only_reading_commands_open_files() {
        let line = "rg x a.py && sed -n '1,9p' 'b.py' 2>/dev/null | head -3; cat *.md src/c.rs";
        assert_eq!(read_operands(line).collect::<Vec<_>>(), ["b.py", "src/c.rs"]);
    }
}
