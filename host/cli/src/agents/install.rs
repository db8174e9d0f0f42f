//! `install` and `uninstall`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use clap::ValueEnum;
use codegrep::support::system::RealPath;
use codegrep::support::text::one_line;
use serde_json::json;

use super::client::{Client, Hooks, NAME};
use super::settings::Settings;
use crate::exit::{Exit, note};

pub(super) const EXAMPLES: &str = "\
Examples:
  codegrep install
  codegrep install claude --hook --dry-run

It changes your own settings, for all projects. Run again, it changes nothing.";

pub(super) const UNINSTALL_EXAMPLES: &str = "\
Examples:
  codegrep uninstall
  codegrep uninstall codex gemini";

#[derive(clap::Args)]
pub(crate) struct Install {
    #[command(flatten)]
    clients: Clients,

    /// Also add a hint to each prompt that is a task, where the client has such a hook
    #[arg(long)]
    hook: bool,
}

#[derive(clap::Args)]
pub(crate) struct Clients {
    /// The coding agents [default: all that are on this machine]
    #[arg(value_name = "CLIENT")]
    named: Vec<Client>,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// The changes to one client's settings.
struct Setup<'a> {
    client: Client,
    home: &'a Path,
    dry_run: bool,
}

impl Install {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let program = own_program()?;
        let program = program.to_str().context("the path of this program is not UTF-8")?;
        let any = self.clients.each(|setup| {
            setup.set_server(Some(program))?;
            match setup.client.hooks(setup.home) {
                Some(hooks) if self.hook => setup.set_hook(&hooks, Some(program)),
                None if self.hook => setup.say("has no hook that can add to a prompt"),
                _ => Ok(()),
            }
        })?;
        ensure!(
            any,
            "no coding agent was found; name one: claude, codex, gemini, opencode or cursor"
        );
        Ok(Exit::Results)
    }
}

impl Clients {
    pub(super) fn uninstall(self) -> anyhow::Result<Exit> {
        let any = self.each(|setup| {
            setup.set_server(None)?;
            setup.client.hooks(setup.home).iter().try_for_each(|hooks| setup.set_hook(hooks, None))
        })?;
        if !any {
            note("no coding agent was found");
        }
        Ok(Exit::Results)
    }

    /// Says whether there were any. One client's trouble does not keep the others from their turn.
    fn each(&self, change: impl Fn(&Setup) -> anyhow::Result<()>) -> anyhow::Result<bool> {
        let home = &std::env::home_dir().context("there is no home folder")?;
        let is_meant = |client: &&Client| match self.named.is_empty() {
            true => {
                client.program().is_some()
                    || client.folder(home).exists()
                    || client.servers(home).0.exists()
            }
            false => self.named.contains(client),
        };
        let clients: Vec<_> = Client::value_variants().iter().filter(is_meant).collect();
        let failures = clients.iter().filter_map(|&&client| {
            let error = change(&Setup { client, home, dry_run: self.dry_run }).err()?;
            Some(format!("{}: {error:#}", client.name()))
        });
        let failures: Vec<_> = failures.collect();
        ensure!(failures.is_empty(), "{}", failures.join("\n"));
        Ok(!clients.is_empty())
    }
}

impl Setup<'_> {
    /// Adds the server that `program` runs, or without one, removes it.
    fn set_server(&self, program: Option<&str>) -> anyhow::Result<()> {
        let (file, list) = self.client.servers(self.home);
        let mut settings = Settings::read(&file)?;
        match (program, settings.has_server(list)) {
            (Some(_), true) => {
                return self.say(&format!("{} already has a server named {NAME}", file.display()));
            }
            (None, false) => {
                return self.say(&format!("{} has no server named {NAME}", file.display()));
            }
            (Some(program), _) => {
                let server = self.client.server(program);
                settings.add_server(list, &server).with_context(|| file.display().to_string())?;
                self.announce(&format!("add to {}: {list}.{NAME} = {server}", file.display()))?;
            }
            (None, _) => {
                settings.remove_server(list);
                self.announce(&format!("remove from {}: {list}.{NAME}", file.display()))?;
            }
        }
        // A client may be writing to its file, and only its own program knows how to take turns.
        match self.client.program().zip(self.client.own_command(program)) {
            Some((own, arguments)) => {
                self.announce(&format!(
                    "run {} {}",
                    self.client.name(),
                    shlex::try_join(arguments.clone())?
                ))?;
                self.unless_dry(|| run(&own, &arguments, self.home))
            }
            None => self.unless_dry(|| settings.write()),
        }
    }

    fn set_hook(
        &self,
        Hooks { file, event, timeout }: &Hooks,
        program: Option<&str>,
    ) -> anyhow::Result<()> {
        let mut settings = Settings::read(file)?;
        match (program, settings.has_hook(event)) {
            (Some(_), true) => {
                return self.say(&format!("{} already has the hook", file.display()));
            }
            (None, false) => return Ok(()),
            (Some(program), _) => {
                let command = shlex::try_join([program, "hook"])?;
                let group =
                    json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]});
                settings.add_hook(event, &group).with_context(|| file.display().to_string())?;
                self.announce(&format!("add to {}: hooks.{event} += {group}", file.display()))?;
                if self.client == Client::Codex {
                    self.say("Codex runs a new hook only after you have trusted it there")?;
                }
            }
            (None, _) => {
                settings.remove_hook(event);
                self.announce(&format!("remove from {}: the hook", file.display()))?;
            }
        }
        self.unless_dry(|| settings.write())
    }

    fn unless_dry(&self, change: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
        if self.dry_run { Ok(()) } else { change() }
    }

    fn announce(&self, change: &str) -> anyhow::Result<()> {
        self.say(&format!("{}{change}", if self.dry_run { "would " } else { "" }))
    }

    fn say(&self, text: &str) -> anyhow::Result<()> {
        Ok(writeln!(io::stdout(), "{}: {}", self.client.name(), one_line(text))?)
    }
}

fn run(program: &Path, arguments: &[&str], home: &Path) -> anyhow::Result<()> {
    // In a project's folder, a client would read that project's settings too.
    let output =
        Command::new(program).args(arguments).current_dir(home).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    if !output.status.success() {
        let said = [output.stdout, output.stderr].concat();
        bail!("its own command failed: {}", String::from_utf8_lossy(&said).trim());
    }
    Ok(())
}

/// An absolute path, since a client may have another `PATH`. A link there outlasts an upgrade.
fn own_program() -> anyhow::Result<PathBuf> {
    let own = std::env::current_exe()?.real()?;
    let linked = which::which(NAME).ok().filter(|link| link.real().is_ok_and(|it| it == own));
    Ok(std::path::absolute(linked.unwrap_or(own))?)
}
