"""Shows how CPU time and peak memory grow when one input is ten times its usual size.

It makes its own repositories, and needs only Git. It fails if anything grows much faster than
its input. A process costs something however small its input is, so each row also takes that away.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

TIMES = 10
# Leaves room for a sort, and for caches that the larger input no longer fits.
MAX_RATIO = 2 * TIMES
WORDS = ["".join(parts) for parts in product("bdfgklmnprstvz", "aeiou", "dklmnrt", "aeo", "nrt")]


@dataclass
class Cost:
    seconds: float
    megabytes: float


def words(count: int, rng: random.Random) -> list[str]:
    """As in real text, a few words are common and most are rare."""
    return [WORDS[int(len(WORDS) ** rng.random()) - 1] for _ in range(count)]


def source(rng: random.Random) -> str:
    function = "def {}_{}({}):\n    return {}.{}({}_{})\n\n\n"
    return "".join(function.format(*words(7, rng)) for _ in range(40))


def report(size: int, rng: random.Random) -> str:
    """Prose, a comment, a stack frame and code, over and over."""
    part = "The {} {} is {} in `{}_{}`.\n<!-- {} -->\n"
    part += '  File "C:\\src\\{}\\{}.py", line 7, in {}\n```\n{}.{}()\n```\n'
    return "".join(part.format(*words(11, rng)) for _ in range(size // 100 + 1))[: max(size, 40)]


def git(root: Path, *arguments: str, given: str = "") -> str:
    isolated = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", str(root), *arguments]
    return subprocess.check_output(command, input=given, text=True, env=isolated).strip()


def repository(root: Path, files: int, commits: int = 1, line_bytes: int = 0) -> list[str]:
    """Makes a checkout in which each later commit changes one file, and gives its paths."""
    rng = random.Random(0)
    paths = [f"{WORDS[at // 30]}/{WORDS[at % 30]}.py" for at in range(files)]
    texts = [source(rng) for _ in range(min(files, 1000))]
    stream: list[str] = []

    def commit(changes: dict[str, str]) -> None:
        message = "Fix " + " ".join(words(12, rng))
        stream.append(
            f"commit refs/heads/main\ncommitter test <test@example.invalid> {len(stream) + 1} +0000"
            f"\ndata {len(message)}\n{message}\n"
            + "".join(
                f"M 644 inline {p}\ndata {len(text)}\n{text}\n" for p, text in changes.items()
            )
        )

    first = {path: texts[at % len(texts)] for at, path in enumerate(paths)}
    for path in paths[:4] if line_bytes else []:
        first[path] += f"table = [{', '.join(words(line_bytes // 7, rng))}]\n"
    commit(first)
    for at in range(1, commits):
        commit({rng.choice(paths): f"def change_{at}():\n    pass\n"})
    git(root.parent, "init", "-q", "-b", "main", root.name)
    git(root, "fast-import", "--quiet", given="".join(stream))
    git(root, "checkout", "-q", "main")
    return paths


def find(scratch: Path, issue_bytes: int = 2000, files: int = 30, **shape: int) -> list[str]:
    repository(scratch / "repo", files, **shape)
    (scratch / "issue").write_text(report(issue_bytes, random.Random(1)))
    return ["find", f"--issue={scratch / 'issue'}", f"--repo={scratch / 'repo'}"]


def evaluate(scratch: Path, tasks: int) -> list[str]:
    paths, rng = repository(scratch / "repo", 5), random.Random(1)
    task = {"repo": "repo", "base_commit": git(scratch / "repo", "rev-parse", "HEAD")}
    with (scratch / "tasks").open("w") as file:
        for number in range(tasks):
            own = {"problem_statement": report(2000, rng), "gold_files": [rng.choice(paths)]}
            print(json.dumps(task | own | {"instance_id": f"task-{number}"}), file=file)
    flags = [f"--source={scratch / 'repo'}", f"--work-dir={scratch / 'work'}", "--jobs=1"]
    return ["eval", str(scratch / "tasks"), *flags]


# Each input's usual size, and the arguments for a run on a given size.
INPUTS: dict[str, tuple[int, Callable[[Path, int], list[str]]]] = {
    "issue": (100_000, lambda scratch, size: find(scratch, issue_bytes=size)),
    "files": (5000, lambda scratch, size: find(scratch, files=size)),
    "line": (90_000, lambda scratch, size: find(scratch, line_bytes=size)),
    "history": (5000, lambda scratch, size: find(scratch, commits=size)),
    "tasks": (50, evaluate),
}


def run(command: list[str], cache: Path) -> Cost:
    """A small process starts the command, whose peak of memory would else begin at this one's."""
    waiter = (
        "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], "
        "sys.argv[1:]), 0); print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    ran = subprocess.run(
        [sys.executable, "-S", "-c", waiter, *command], capture_output=True, env=environment
    )
    status, seconds, kibibytes = ran.stdout.splitlines()[-1].split()
    if os.waitstatus_to_exitcode(int(status)) not in (0, 1):
        raise SystemExit(f"{command} failed: {ran.stderr.decode()}")
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=INPUTS, help="may be repeated")
    parser.add_argument("--rounds", type=int, default=3, help="the least of these is taken")
    parser.add_argument("--codegrep", default="target/release/codegrep")
    arguments = parser.parse_args()

    def measure(name: str, size: int) -> Cost:
        with tempfile.TemporaryDirectory() as scratch:
            command = [arguments.codegrep, *INPUTS[name][1](Path(scratch), size)]
            command += ["--timeout=600", "--no-cache"]
            costs = [run(command, Path(cache)) for _ in range(arguments.rounds)]
        return Cost(min(cost.seconds for cost in costs), min(cost.megabytes for cost in costs))

    too_fast = []
    print(f"{'':8}{'size':>9}{'CPU ms':>17}{'ratio':>7}{'net':>6}{'MB':>13}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as cache:
        # This compiles the policy.
        repository(Path(cache, "repo"), 1)
        run([arguments.codegrep, "cache", "warm", f"--repo={Path(cache, 'repo')}"], Path(cache))
        for name in arguments.only or INPUTS:
            size = INPUTS[name][0]
            least, usual, large = (measure(name, size) for size in (1, size, TIMES * size))
            time, memory = large.seconds / usual.seconds, large.megabytes / usual.megabytes
            net = (large.seconds - least.seconds) / max(usual.seconds - least.seconds, 0.005)
            print(
                f"{name:8}{size:9}{usual.seconds * 1e3:8.0f} to{large.seconds * 1e3:6.0f}"
                f"{time:7.1f}{net:6.1f}"
                f"{usual.megabytes:6.0f} to{large.megabytes:4.0f}{memory:7.1f}",
                flush=True,
            )
            if max(net, memory) > MAX_RATIO:
                too_fast.append(name)
    if too_fast:
        raise SystemExit(f"over {MAX_RATIO} times the cost: {', '.join(too_fast)}")


if __name__ == "__main__":
    main()
