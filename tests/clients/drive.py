"""Runs a real coding agent for one turn after `codegrep install`, against the scripted model.

Usage: drive.py CLIENT CODEGREP TOOLS [--hook], in a network namespace of its own.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import model

RETRY = """\
class RetryPolicy:
    def backoff_delay(self, attempt):
        if attempt > self.attempts:
            raise RuntimeError('gave up after too many attempts')
        return 2 ** attempt
"""
PLACE = "fetcher/retry.py:2-5 RetryPolicy.backoff_delay"


def start_loopback():
    assert [name for _, name in socket.if_nameindex()][:1] == ["lo"]
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "a network can be reached"
    set_flags, is_up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", is_up))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


def set_up(client, home, project, url):
    """Writes the client's own settings, and gives its arguments and variables."""
    if client == "claude":
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        # With Anthropic's own address, it defers tools by default.
        variables |= {"ENABLE_TOOL_SEARCH": "true", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ["--print", model.ISSUE, "--allowedTools=mcp__codegrep"], variables
    if client == "codex":
        provider = f'name = "scripted"\nbase_url = "{url}/v1"\nwire_api = "responses"\n'
        settings = (
            f'model = "m"\nmodel_provider = "scripted"\n[model_providers.scripted]\n{provider}'
        )
        write(home / ".codex/config.toml", settings)
        return ["exec", "--skip-git-repo-check", model.ISSUE], {}
    if client == "gemini":
        write(
            home / ".gemini/settings.json",
            {"security": {"auth": {"selectedType": "gemini-api-key"}}},
        )
        write(home / ".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
        variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}
        return ["--yolo", "--model=gemini-2.5-pro", "--prompt", model.ISSUE], variables
    options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    write(home / ".config/opencode/opencode.json", {"provider": {"scripted": provider}})
    variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
    return ["run", "--pure", "--title=test", "--model=scripted/m", model.ISSUE], variables


def main(client, codegrep, tools, *flags):
    start_loopback()
    scripted = model.server()
    threading.Thread(target=scripted.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home, project = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        write(project / "fetcher/retry.py", RETRY)
        write(project / "fetcher/client.py", "def download(url):\n    return get(url)\n")
        arguments, variables = set_up(
            client, home, project, f"http://127.0.0.1:{scripted.server_port}"
        )
        # Without their install scripts, two of the clients have no working link in `.bin`.
        modules = Path(tools, "node_modules")
        native = [*modules.glob("@anthropic-ai/claude-code-*"), *modules.glob("opencode-*-*/bin")]
        folders = [*sorted(native), modules / ".bin", Path(tools, "bin"), "/usr/bin", "/bin"]
        variables |= {"HOME": str(home), "PWD": str(project), "PATH": ":".join(map(str, folders))}

        def run(*command):
            options = {
                "cwd": project,
                "env": variables,
                "stdin": subprocess.DEVNULL,
                "timeout": 300,
            }
            ran = subprocess.run(command, capture_output=True, text=True, **options)
            assert ran.returncode == 0, ran
            return ran.stdout

        run(codegrep, "install", client, *flags)
        if flags:
            # A build for tests compiles too slowly for the hook's time limit.
            run(codegrep, "policy", "check", "rank")
        assert "Done." in run(client, *arguments)
        removed = run(codegrep, "uninstall", client)
        assert "remove from" in removed and "has no server" in run(codegrep, "uninstall", client)

    first, *_, last = scripted.received
    assert model.offered(first), f"the first request lacks the tool: {first.get('tools')}"
    assert (PLACE in json.dumps(first)) == bool(flags), "a hint comes with the hook, and only then"
    [result] = [json.dumps(it) for it in model.results(last)]
    assert result.count(PLACE) == 1 and "locations" not in result and len(result) < 1500, result
    print(result)


main(*sys.argv[1:])
