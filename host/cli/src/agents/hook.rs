//! `hook`. A client takes the exit status 2 as an order to drop the prompt, so this always gives 0.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use codegrep::support::Upkeep;
use codegrep::support::system::RealPath;
use codegrep::{Request, render};
use serde::Deserialize;
use serde_json::json;

use crate::cache;
use crate::exit::{Exit, note};
use crate::find::search::SearchArgs;

pub(super) const EXAMPLES: &str = "\
Examples:
  codegrep install claude --hook
  echo '{\"prompt\": \"Parser.feed drops the last line\", \"cwd\": \".\"}' | codegrep hook

It prints a hint only if the prompt is a task and the search is sure, and always exits with 0.";

/// How long a search may take unless `--timeout` says otherwise.
const SEARCH_TIME: Duration = Duration::from_secs(3);
/// How much longer the whole process may take, whatever it waits for.
const GRACE: Duration = Duration::from_millis(1500);
const MAX_INPUT_BYTES: u64 = 8 << 20;
const MIN_WORDS: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Hook {
    #[command(flatten, next_help_heading = "Search")]
    search: SearchArgs,
}

/// What Claude Code, Codex and Gemini CLI all send.
#[derive(Deserialize)]
struct Event {
    prompt: String,
    cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
}

impl Hook {
    pub(super) fn run(mut self) -> Exit {
        let allowed = *self.search.timeout.get_or_insert(SEARCH_TIME) + GRACE;
        self.search.upkeep = Upkeep::Deferred;
        let (sender, ended) = std::sync::mpsc::channel();
        let _ = std::thread::Builder::new().spawn(move || sender.send(self.hint()));
        match ended.recv_timeout(allowed) {
            Ok(Ok(Some(hint))) => drop(writeln!(io::stdout(), "{hint}")),
            Ok(Ok(None)) => {}
            Ok(Err(error)) => note(format_args!("no hint: {error:#}")),
            Err(_) => note("no hint: the search did not end in time"),
        }
        Exit::Results
    }

    fn hint(&self) -> anyhow::Result<Option<String>> {
        let input = io::BufReader::new(io::stdin().take(MAX_INPUT_BYTES));
        // The client need not close its end.
        let event = serde_json::Deserializer::from_reader(input).into_iter().next();
        let Event { prompt, cwd, hook_event_name } =
            event.context("there is no input")?.context("the input is no hook's event")?;
        let folder = cwd.unwrap_or_else(|| ".".into()).real()?;
        // A home folder is no project, and may be far too large.
        let holds_home = std::env::home_dir().is_some_and(|home| home.starts_with(&folder));
        if !is_task(&prompt) || (holds_home && !folder.join(".git").exists()) {
            return Ok(None);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let found = runtime.block_on(async {
            let search = self.search.resolve().await?;
            let request = Request::new(prompt, folder).code_bytes(render::AGENT_CODE_BYTES);
            let found = search.engine.find(&search.policy, search.apply(request)).await;
            cache::hand_over(&search.engine);
            anyhow::Ok(found?)
        });
        runtime.shutdown_background();
        let event = hook_event_name.as_deref().unwrap_or("UserPromptSubmit");
        let output = |hint| json!({"hookEventName": event, "additionalContext": hint});
        Ok(render::prompt(&found?)
            .map(|hint| json!({"hookSpecificOutput": output(hint)}).to_string()))
    }
}

/// Neither a command of the client's, nor a message that a program made, nor a short reply.
fn is_task(prompt: &str) -> bool {
    let prompt = prompt.trim();
    let first = prompt.split(|c: char| c.is_whitespace() || c == '>').next().unwrap_or_default();
    let is_plain =
        |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c));
    let is_command = first.strip_prefix('/').is_some_and(is_plain) || first.starts_with('!');
    let is_wrapped = first
        .strip_prefix('<')
        .is_some_and(|tag| tag.contains(['-', '_']) && prompt.contains(&format!("</{tag}>")));
    let words =
        prompt.split_whitespace().count() + prompt.chars().filter(|c| c.len_utf8() > 2).count() / 2;
    !is_command && !is_wrapped && words >= MIN_WORDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_person_asks_for_is_a_task() {
        for (prompt, expected) in [
            ("Parser.feed drops the last line", true),
            ("/src/app.py crashes on start", true),
            ("<Button> loses focus, as in <Button></Button>", true),
            ("上传大文件时崩溃", true),
            ("yes please", false),
            ("/review the last commit", false),
            ("<task-notification>Parser.feed is fixed now</task-notification>", false),
        ] {
            assert_eq!(is_task(prompt), expected, "{prompt}");
        }
    }
}
