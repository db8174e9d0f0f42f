"""Checks `codegrep symbol` against `rg -w` and a syntax tree, and times it against a warm `find`.

Needs `pip install tree-sitter tree-sitter-{python,javascript,rust,go,java}`.
"""

import argparse
import importlib
import json
import os
import random
import statistics
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from find import run
from tree_sitter import Language, Parser

GRAMMARS = {".py": "python", ".js": "javascript", ".rs": "rust", ".go": "go", ".java": "java"}


@cache
def identifiers(path: Path) -> list[tuple[str, int]]:
    """Each name in the file's code, with its line."""
    grammar = importlib.import_module(f"tree_sitter_{GRAMMARS[path.suffix]}")
    found, waiting = [], [Parser(Language(grammar.language())).parse(path.read_bytes()).root_node]
    while waiting:
        node = waiting.pop()
        waiting += node.children
        if node.type.endswith("identifier") and not node.children:
            found.append((node.text.decode(), node.start_point[0] + 1))
    return found


def check(checkout: Path, suffix: str, arguments: argparse.Namespace, cache: Path) -> str:
    def output(*command: str) -> str:
        environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
        options: dict[str, Any] = {"cwd": checkout, "env": environment, "stdin": subprocess.DEVNULL}
        return str(subprocess.run(command, capture_output=True, text=True, **options).stdout)

    chance, codegrep = random.Random(0), arguments.codegrep
    files = sorted(output(arguments.rg, "--files", f"--glob=*{suffix}").splitlines())
    names: set[str] = set()
    while len(names) < arguments.names:
        own = sorted({name for name, _ in identifiers(checkout / chance.choice(files))})
        names.update(chance.sample(own, min(1, len(own))))
    output(codegrep, "cache", "warm")
    output(codegrep, "policy", "check", "rank")

    uses = missed = surplus = 0
    own_times, find_times = [], []
    for name in sorted(names):
        hits = output(arguments.rg, "-nwF", f"--glob=*{suffix}", "--", name).split("\n")
        lines = {(path, int(line)) for path, line, *_ in (it.split(":") for it in hits if it)}
        in_code = {it for it in lines if (name, it[1]) in identifiers(checkout / it[0])}
        symbol = json.loads(output(codegrep, "symbol", "--json", name))
        listed = {(it["path"], it["line"]) for it in symbol["definitions"] + symbol["references"]}
        for path, line in sorted(in_code - listed):
            print(f"missed {name} at {path}:{line}")
        uses, missed = uses + len(in_code), missed + len(in_code - listed)
        surplus += len(listed & lines - in_code)
        own_times.append(run([codegrep, "symbol", name, f"--repo={checkout}"], cache).seconds)
        issue = f"{name} gives a wrong result\n\nIt should handle an empty value, and fails."
        find_times.append(run([codegrep, "find", issue, f"--repo={checkout}"], cache).seconds)
    ratios = [own / find for own, find in zip(own_times, find_times, strict=True)]
    return (
        f"{checkout.name}: {uses} lines of code, {missed} missed, {surplus} others taken for code; "
        f"{statistics.median(own_times) * 1e3:.0f} ms, {statistics.median(ratios):.2f} of a find, "
        f"slower for {sum(ratio > 1 for ratio in ratios)} of {len(names)} names"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", metavar="CHECKOUT:.EXT", help="such as app:.py")
    parser.add_argument("--names", type=int, default=20, help="how many from each")
    parser.add_argument("--codegrep", default="target/release/codegrep", type=os.path.abspath)
    parser.add_argument("--rg", default=os.environ.get("RG", "rg"))
    arguments = parser.parse_args()
    for given in arguments.checkouts:
        checkout, suffix = given.rsplit(":", 1)
        with tempfile.TemporaryDirectory() as cache:
            print(check(Path(checkout).resolve(), suffix, arguments, Path(cache)), flush=True)


if __name__ == "__main__":
    main()
