#!/usr/bin/env python3
"""Writes NOTICES.txt: the licences of the crates in the command and in its built-in policies."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
NAMES = ("licen", "copying", "copyright", "notice", "unlicense")


def crates(workspace: Path) -> Iterator[dict[str, Any]]:
    """Those of others, for any system, but for what only the tests and builds use."""
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    graph = json.loads(subprocess.check_output(command, cwd=workspace))
    nodes = {node["id"]: node for node in graph["resolve"]["nodes"]}
    used, waiting = set[str](), list(graph["workspace_members"])
    while waiting:
        for needed in nodes[waiting.pop()]["deps"]:
            if needed["pkg"] not in used and any(not it["kind"] for it in needed["dep_kinds"]):
                used.add(needed["pkg"])
                waiting.append(needed["pkg"])
    return (crate for crate in graph["packages"] if crate["id"] in used and crate["source"])


def texts(crate: dict[str, Any]) -> list[str]:
    """Bundled C libraries have theirs further down."""
    files = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
    own = [it for it in files if it.name.lower().startswith(NAMES) and it.suffix != ".rs"]
    found = [it.read_text(encoding="utf-8", errors="replace").strip() for it in own if it.is_file()]
    return found or [f"{crate['license']}. The crate has no licence text; see its source."]


def main() -> None:
    users = defaultdict[str, set[str]](set)
    for crate in [*crates(CHECKOUT), *crates(CHECKOUT / "guest")]:
        for text in texts(crate):
            users[text].add(f"{crate['name']} {crate['version']} {crate['repository'] or ''}")
    parts = ["\n".join([*sorted(names), "", text]) for text, names in users.items()]
    whole = f"\n\n{'=' * 80}\n".join(["codegrep holds these works of others.", *sorted(parts)])
    (CHECKOUT / "NOTICES.txt").write_text(f"{whole}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
