#!/usr/bin/env python3
"""Copies the workspace to a new folder, in which `cargo package` and `cargo publish` work.

A package holds only what is in its crate's folder. So each crate gets the licence, and a copy of
every file that it names elsewhere in the checkout. Usage: crates.py FOLDER
"""

import os
import re
import shutil
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
# The WIT's `path` starts at the crate, and the others at their source file.
REFERENCE = re.compile(r'(include_str!\(\s*"|\bpath: "(?=[./]+wit"))(\.\./[^"]+)"')


def take_in(source: Path, crate: Path, staged: Path) -> None:
    def moved(match: re.Match[str]) -> str:
        start = crate if match[1].startswith("path") else source.parent
        named = (start / match[2]).resolve()
        if named.is_relative_to(crate) or not named.exists():
            return match[0]
        inside = crate / "shared" / named.relative_to(CHECKOUT)
        # A package leaves out hidden folders.
        inside = crate / str(inside.relative_to(crate)).replace("/.", "/")
        copy = staged / inside.relative_to(CHECKOUT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if named.is_dir():
            shutil.copytree(named, copy, dirs_exist_ok=True)
        else:
            shutil.copy(named, copy)
        return f'{match[1]}{os.path.relpath(inside, start)}"'

    text = REFERENCE.sub(moved, source.read_text(encoding="utf-8"))
    (staged / source.relative_to(CHECKOUT)).write_text(text, encoding="utf-8")


def main() -> None:
    staged = Path(sys.argv[1])
    staged.mkdir()
    for name in ["Cargo.toml", "Cargo.lock", "README.md"]:
        shutil.copy(CHECKOUT / name, staged)
    for crate in [CHECKOUT / "conventions", *(CHECKOUT / "host").iterdir()]:
        copy = shutil.copytree(crate, staged / crate.relative_to(CHECKOUT))
        shutil.copy(CHECKOUT / "LICENSE", copy)
        for source in crate.glob("src/**/*.rs"):
            take_in(source, crate, staged)


if __name__ == "__main__":
    main()
