"""Installs the wheel and the npm packages of a folder outside the checkout, and searches with each.

Usage: installed.py DIST. It needs npm, and runs on every system.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ISSUE = "retry_delay grows without end"
dist = Path(sys.argv[1]).resolve()
[wheel], npm, node = dist.glob("*.whl"), shutil.which("npm"), shutil.which("node")
assert wheel.stat().st_size <= 25e6, "the wheel is over 25 MB"

with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    home = Path(folder)
    (home / "app").mkdir()
    (home / "app/retry.py").write_text("def retry_delay(attempt):\n    return 2 ** attempt\n")
    (home / "app/colour.py").write_text("def paint(wall):\n    wall.colour = 1\n")
    (home / "package.json").write_text("{}")
    venv.create(home / "venv", with_pip=True)
    scripts = home / "venv" / ("Scripts" if os.name == "nt" else "bin")

    def check(name, install, command, api):
        started = time.perf_counter()
        variables = os.environ | {"XDG_CACHE_HOME": str(home / name)}

        def run(*words):
            return subprocess.check_output(words, cwd=home, env=variables, text=True)

        run(*install)
        answer = json.loads(run(*command, "find", "--json", "--repo=app", ISSUE))
        assert answer["files"][0]["path"] == "retry.py", answer
        by_command = time.perf_counter() - started
        assert run(*api, ISSUE).strip() == "retry.py"
        by_api = time.perf_counter() - started
        print(f"{name}: by command after {by_command:.1f} s, and by API after {by_api:.1f} s")

    code = "import codegrep, sys; print(codegrep.find(sys.argv[1], repo='app').files[0].path)"
    pip = [scripts / "python", "-m", "pip", "install", "--no-index", wheel]
    check("wheel", pip, [scripts / "codegrep"], [scripts / "python", "-c", code])

    code = (
        "import('codegrep').then(({find}) => find(process.argv[1], {repo: 'app'}))"
        ".then(({files}) => console.log(files[0].path))"
    )
    platform = subprocess.check_output(
        [node, "-p", "`${process.platform}-${process.arch}`"], text=True
    )
    packed = [*dist.glob("codegrep-[0-9]*.tgz"), *dist.glob(f"codegrep-{platform.strip()}-*.tgz")]
    install = [npm, "install", "--offline", "--ignore-scripts", "--no-audit", *packed]
    check("npm", install, [npm, "exec", "--offline", "--", "codegrep"], [node, "-e", code])
