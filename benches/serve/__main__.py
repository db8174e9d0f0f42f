"""Measures `codegrep serve` on loopback, and fails if a target is missed. It needs Linux."""

import argparse
import json
import sys
from pathlib import Path

import chaos
import neighbours
from harness import CHECKOUT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("django", type=Path, help="a checkout of Django")
    parser.add_argument("tasks", type=Path, help="a task file with issues of django/django")
    parser.add_argument("clones", type=Path, nargs="+", help="small repositories, for the tenants")
    parser.add_argument("--codegrep", default=str(CHECKOUT / "target/release/codegrep"))
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--only", choices=["chaos", "neighbours"])
    given = parser.parse_args()
    tasks = map(json.loads, given.tasks.read_text().splitlines())
    issues = [task["problem_statement"] for task in tasks if task["repo"] == "django/django"][:50]
    met = {}
    if given.only != "neighbours":
        met["chaos"] = chaos.run(given.codegrep, given.clones, given.requests)
    if given.only != "chaos":
        met["neighbours"] = neighbours.run(given.codegrep, given.django, issues)
    if missed := [name for name, is_met in met.items() if not is_met]:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
