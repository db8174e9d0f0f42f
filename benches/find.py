"""Times whole `codegrep find` processes against `rg -c` scans of the same checkout."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

EDITED_FILES = 20
# Runs that leave work for the background are fewer, and that work may end before the next.
SLOW_RUNS = 9
PAUSE_SECONDS = 1.0
COMPILE_SECONDS = 8.0


@dataclass
class Cost:
    seconds: float
    megabytes: float


def run(command: list[str], cache: Path, given: str = "") -> Cost:
    with tempfile.TemporaryFile() as standard_input:
        standard_input.write(given.encode())
        standard_input.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdin=standard_input,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"XDG_CACHE_HOME": str(cache)},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


@contextmanager
def mcp_server(command: list[str], cache: Path) -> Iterator[Callable[[str], Cost]]:
    """Gives a function that times one call of `find_code`."""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, text=True
    ) as server:

        def send(message: dict[str, object]) -> None:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)

        def ask(method: str, parameters: dict[str, object]) -> Cost:
            start = time.perf_counter()
            send({"id": 1, "method": method, "params": parameters})
            reply = server.stdout.readline() if server.stdout else ""
            seconds = time.perf_counter() - start
            if json.loads(reply).get("result", {"isError": True}).get("isError"):
                raise SystemExit(reply)
            return Cost(seconds, 0)

        client = {"name": "bench", "version": "1"}
        ask(
            "initialize",
            {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        )
        send({"method": "notifications/initialized"})
        yield lambda issue: ask("tools/call", {"name": "find_code", "arguments": {"query": issue}})


def edit(checkout: Path, seed: int) -> None:
    """Adds a line to some files of the commonest language."""
    files = sorted(path for path in checkout.rglob("*.*") if ".git" not in path.parts)
    suffix = statistics.mode(path.suffix for path in files)
    code = [path for path in files if path.suffix == suffix and path.is_file()]
    for path in random.Random(seed).sample(code, EDITED_FILES):
        with path.open("a") as file:
            file.write(f"\n# edit {seed}\n")


@dataclass
class Bench:
    codegrep: str
    rg: str
    checkout: Path
    cache: Path

    def find(self, issue: str, *flags: str) -> Cost:
        command = [self.codegrep, "find", "--issue=-", f"--repo={self.checkout}", *flags]
        return run(command, self.cache, issue)

    def manage(self, *words: str) -> Cost:
        return run([self.codegrep, "cache", *words], self.cache)

    def compare(
        self,
        name: str,
        issues: list[str],
        measure: Callable[[str], Cost],
        prepare: Callable[[int], object] = lambda _: None,
    ) -> None:
        """Prints the median times of the two sides, which take turns, and the highest peak."""
        scans, costs = [], []
        for number, issue in enumerate(issues):
            prepare(number)
            scans.append(run([self.rg, "-c", "return", str(self.checkout)], self.cache).seconds)
            costs.append(measure(issue))
        own, peer = statistics.median(cost.seconds for cost in costs), statistics.median(scans)
        peak = max(cost.megabytes for cost in costs)
        print(
            f"{name:24} {own * 1e3:7.1f} ms, {own / peer:5.2f} of rg's {peer * 1e3:.1f} ms", end=""
        )
        print(f", {peak:.0f} MB" if peak else "", flush=True)

    def warm(self, issues: list[str]) -> None:
        fill = self.manage("warm", f"--repo={self.checkout}")
        size = sum(path.stat().st_size for path in self.cache.glob("*/index/*/*")) / 1e6
        print(f"cache warm: {fill.seconds:.1f} s, {fill.megabytes:.0f} MB; index {size:.0f} MB")
        # The first search leaves the policy to be compiled well, in the background.
        self.find(issues[-1])
        time.sleep(COMPILE_SECONDS)
        # A virtual machine may have dropped the pages of an index that took long to write.
        for path in self.cache.glob("*/index/*/*"):
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        self.compare("find, warm", issues, self.find)
        with mcp_server([self.codegrep, "mcp", f"--repo={self.checkout}"], self.cache) as call:
            call(issues[-1])
            self.compare("a later MCP call", issues, call)

    def cold(self, issues: list[str]) -> None:
        def after_edits(number: int) -> None:
            time.sleep(PAUSE_SECONDS)
            edit(self.checkout, number)

        def empty(part: str) -> None:
            shutil.rmtree(self.cache / part, ignore_errors=True)

        def find_and_stop_filling(issue: str, part: str) -> Cost:
            cost = self.find(issue)
            # A fill finds its folder gone, and ends.
            self.cache.rename(self.cache.with_name("aside"))
            time.sleep(PAUSE_SECONDS)
            self.cache.with_name("aside").rename(self.cache)
            empty(part)
            return cost

        self.compare(f"after {EDITED_FILES} edits", issues[:SLOW_RUNS], self.find, after_edits)
        time.sleep(PAUSE_SECONDS)
        self.compare("--no-cache", issues, lambda issue: self.find(issue, "--no-cache"))
        for name, part in [("nothing indexed", "codegrep/index"), ("nor compiled", "codegrep")]:
            empty(part)
            self.compare(name, issues[:SLOW_RUNS], partial(find_and_stop_filling, part=part))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("tasks", type=Path, help="a task file, for its issues")
    parser.add_argument("--only-repo", help="take the issues of this repository")
    parser.add_argument("--issues", type=int, default=40)
    parser.add_argument("--only-warm", action="store_true", help="which needs no copy of the tree")
    parser.add_argument("--before", help="an older codegrep, to time as well")
    parser.add_argument("--codegrep", default="target/release/codegrep")
    parser.add_argument("--rg", default=os.environ.get("RG", "rg"))
    arguments = parser.parse_args()

    with arguments.tasks.open(encoding="utf-8") as lines:
        tasks = [
            task for task in map(json.loads, lines) if arguments.only_repo in (None, task["repo"])
        ]
    issues = [task["problem_statement"] for task in tasks[: arguments.issues]]

    with tempfile.TemporaryDirectory() as folder:
        scratch, checkout = Path(folder), arguments.checkout
        if not arguments.only_warm:
            checkout = shutil.copytree(checkout, scratch / "tree", symlinks=True)
        bench = Bench(arguments.codegrep, arguments.rg, checkout, scratch / "cache")
        bench.warm(issues)
        if not arguments.only_warm:
            bench.cold(issues)
        if arguments.before:
            older = replace(bench, codegrep=arguments.before, cache=scratch / "older")
            older.compare("before, not compiled", issues[:1], older.find)
            older.compare("before", issues, older.find)


if __name__ == "__main__":
    main()
