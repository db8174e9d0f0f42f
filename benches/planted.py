"""Plants one file among very many generated ones, and finds it within the default limits."""

import argparse
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

from find import Bench
from growth import WORDS, git, words

PLANTED = f"{WORDS[7]}/{WORDS[9]}/ledger.py"
CODE = """\
class RefundLedger:
    def settle_partial_refund(self, order, amount):
        self.balance[order] -= round(amount)
"""
ISSUE = "RefundLedger.settle_partial_refund drops the cents of an amount\n\n"


def generate(root: Path, files: int) -> None:
    rng = random.Random(0)
    function = "def {}_{}({}, amount):\n    return {}.{}({}_{})\n\n\n"
    functions = [function.format(*words(7, rng)) for _ in range(50_000)]
    for at in range(files):
        path = root / WORDS[at // 5000] / WORDS[at // 50 % 100] / f"{WORDS[at % 50]}.py"
        if at % 50 == 0:
            path.parent.mkdir(parents=True)
        path.write_text("".join(rng.choices(functions, k=12)))
    (root / PLANTED).parent.mkdir(parents=True, exist_ok=True)
    (root / PLANTED).write_text(CODE)
    git(root, "init", "-q")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=500_000)
    parser.add_argument("--codegrep", default="target/release/codegrep")
    parser.add_argument("--rg", default=os.environ.get("RG", "rg"))
    arguments = parser.parse_args()
    issue = ISSUE + " ".join(words(80, random.Random(1)))

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.codegrep, arguments.rg, Path(folder, "tree"), Path(folder, "cache"))
        generate(bench.checkout, arguments.files)

        def check(*flags: str) -> None:
            command = [bench.codegrep, "find", issue, "--json", f"--repo={bench.checkout}", *flags]
            environment = os.environ | {"XDG_CACHE_HOME": str(bench.cache)}
            answer = json.loads(subprocess.check_output(command, env=environment))
            outcome = answer["files"][0]["path"], answer["status"], answer["stopped"]
            if outcome != (PLANTED, "found", None):
                raise SystemExit(f"the planted file was not found: {answer}")
            print(f"{answer['status']}, with confidence {answer['confidence']:.2f}")

        check("--no-cache")
        bench.compare("--no-cache", [issue] * 3, lambda issue: bench.find(issue, "--no-cache"))
        bench.warm([issue] * 3)
        check()


if __name__ == "__main__":
    main()
