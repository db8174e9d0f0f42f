#!/usr/bin/env python3
"""Makes tasks whose query is what a project's own tests print once one line is broken.

    benches/mutants.py CLONE --repo o/app --glob 'src/**/*.py' --run 'pytest -x -q' > tasks.jsonl
    codegrep eval tasks.jsonl --source CLONES

The command is run in a copy of the clone's HEAD, where it must pass.
"""

import argparse
import json
import random
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

SWAPS = [
    (" == ", " != "),
    (" != ", " == "),
    (" === ", " !== "),
    (" + ", " - "),
    (" < ", " > "),
    (" and ", " or "),
    (" && ", " || "),
    ("if not ", "if "),
    ("if !", "if "),
    ("if (!", "if ("),
]
STATEMENT = re.compile(r"\s+(if|elif|return|\w+ :?=) ")
SECONDS = 60
TIMED_OUT = 124
MAX_OUTPUT_CHARACTERS = 30_000


def mutants(tree: Path, glob: str) -> Iterator[tuple[Path, int, str]]:
    """Each file, the number of a line, and what is to stand there."""
    for path in sorted(tree.glob(glob)):
        if "_test." in path.name:
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
            swap = next((swap for swap in SWAPS if swap[0] in line), None)
            if swap and STATEMENT.match(line):
                yield path, number, line.replace(*swap, 1)


def failure(command: str, tree: Path) -> str | None:
    """What the command printed, if it failed in time."""
    # Unlike Python's own limit, `timeout` also ends the command's children.
    limited = ["timeout", str(SECONDS), "env", "PYTHONDONTWRITEBYTECODE=1", *shlex.split(command)]
    ran = subprocess.run(limited, cwd=tree, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return None if ran.returncode in (0, TIMED_OUT) else ran.stdout.decode(errors="replace")


def tasks(tree: Path, glob: str, command: str) -> Iterator[dict[str, object]]:
    if (printed := failure(command, tree)) is not None:
        raise SystemExit(f"{printed}\nthe command fails before anything is changed")
    shuffled = list(mutants(tree, glob))
    random.Random(1).shuffle(shuffled)
    for path, number, line in shuffled:
        sound = path.read_text(encoding="utf-8")
        lines = sound.split("\n")
        lines[number - 1] = line
        path.write_text("\n".join(lines), encoding="utf-8")
        printed = failure(command, tree)
        path.write_text(sound, encoding="utf-8")
        if printed and len(printed) <= MAX_OUTPUT_CHARACTERS:
            gold = path.relative_to(tree).as_posix()
            hunks = {gold: [[number, number]]}
            yield {"problem_statement": printed, "gold_files": [gold], "gold_hunks": hunks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clone")
    parser.add_argument("--repo", required=True, help="the tasks' OWNER/NAME")
    parser.add_argument("--glob", required=True, help="the files to break")
    parser.add_argument("--run", required=True, help="the command that runs the tests")
    parser.add_argument("--tasks", type=int, default=40)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        subprocess.run(["git", "clone", "--quiet", "--", arguments.clone, tree], check=True)
        head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=tree, text=True).strip()
        made = tasks(tree, arguments.glob, arguments.run)
        for number, task in zip(range(arguments.tasks), made, strict=False):
            name = f"{arguments.repo.replace('/', '__')}-mutant-{number}"
            row = {"instance_id": name, "repo": arguments.repo, "base_commit": head, **task}
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
