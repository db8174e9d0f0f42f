//! What each coding agent keeps where.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub(super) const NAME: &str = "codegrep";
/// A client ends a hook after this long. The hook itself gives up well before.
const HOOK_SECONDS: u64 = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Client {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Cursor,
}

/// Where a client lists its prompt hooks.
pub(super) struct Hooks {
    pub(super) file: PathBuf,
    pub(super) event: &'static str,
    /// In the client's own unit.
    pub(super) timeout: u64,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Client {
    /// Also the name of its program.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Cursor => "cursor",
        }
    }

    pub(super) fn program(self) -> Option<PathBuf> {
        which::which(self.name()).ok()
    }

    /// The folder of its settings.
    pub(super) fn folder(self, home: &Path) -> PathBuf {
        match self {
            Self::Claude => variable("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Self::Codex => variable("CODEX_HOME").unwrap_or(home.join(".codex")),
            Self::Gemini => variable("GEMINI_CLI_HOME").unwrap_or(home.into()).join(".gemini"),
            Self::Opencode => {
                variable("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("opencode")
            }
            Self::Cursor => home.join(".cursor"),
        }
    }

    /// The file that lists its MCP servers, and the key of that list.
    pub(super) fn servers(self, home: &Path) -> (PathBuf, &'static str) {
        let folder = self.folder(home);
        match self {
            Self::Claude => (
                variable("CLAUDE_CONFIG_DIR").unwrap_or(home.into()).join(".claude.json"),
                "mcpServers",
            ),
            Self::Codex => (folder.join("config.toml"), "mcp_servers"),
            Self::Gemini => (folder.join("settings.json"), "mcpServers"),
            Self::Opencode => {
                let commented = Some(folder.join("opencode.jsonc")).filter(|file| file.exists());
                (commented.unwrap_or(folder.join("opencode.json")), "mcp")
            }
            Self::Cursor => (folder.join("mcp.json"), "mcpServers"),
        }
    }

    /// Its entry for a server that `program` runs.
    pub(super) fn server(self, program: &str) -> Value {
        match self {
            Self::Claude => json!({"type": "stdio", "command": program, "args": ["mcp"]}),
            Self::Codex | Self::Gemini => json!({"command": program, "args": ["mcp"]}),
            Self::Opencode => json!({"type": "local", "command": [program, "mcp"]}),
            Self::Cursor => {
                json!({"command": program, "args": ["mcp", "--repo", "${workspaceFolder}"]})
            }
        }
    }

    /// The arguments with which its own program adds that server, or without one, removes it.
    pub(super) fn own_command(self, program: Option<&str>) -> Option<Vec<&str>> {
        let (scope, divider): (&[&str], &[&str]) = match self {
            Self::Claude => (&["--scope", "user"], &["--"]),
            Self::Codex => (&[], &["--"]),
            Self::Gemini => (&["--scope", "user"], &[]),
            Self::Opencode | Self::Cursor => return None,
        };
        Some(match program {
            Some(program) => [&["mcp", "add"], scope, &[NAME], divider, &[program, "mcp"]].concat(),
            None => [&["mcp", "remove"], scope, &[NAME]].concat(),
        })
    }

    pub(super) fn hooks(self, home: &Path) -> Option<Hooks> {
        let (file, event, timeout) = match self {
            Self::Claude => ("settings.json", "UserPromptSubmit", HOOK_SECONDS),
            Self::Codex => ("hooks.json", "UserPromptSubmit", HOOK_SECONDS),
            Self::Gemini => ("settings.json", "BeforeAgent", 1000 * HOOK_SECONDS),
            Self::Opencode | Self::Cursor => return None,
        };
        Some(Hooks { file: self.folder(home).join(file), event, timeout })
    }
}
