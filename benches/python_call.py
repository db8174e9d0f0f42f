"""What a call through the Python package adds to the engine's own time.

Usage: python_call.py REPO TASKS, with the package installed.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import codegrep

repo, tasks = sys.argv[1:]
issues = [json.loads(line)["problem_statement"] for line in Path(tasks).read_text().splitlines()]
codegrep.find(issues[0], repo=repo)
# The cache fills meanwhile.
time.sleep(10)
own, added = [], []
for issue in issues:
    started = time.perf_counter()
    # The engine's figure is rounded down.
    own.append(codegrep.find(issue, repo=repo).usage.elapsed_ms + 0.5)
    added.append((time.perf_counter() - started) * 1000 - own[-1])
print(f"medians: {statistics.median(added):.2f} ms added to {statistics.median(own):.0f} ms")
