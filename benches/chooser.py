#!/usr/bin/env python3
"""Scores `cascade` with a stand-in for the model, and measures the prompts of its choice.

    benches/chooser.py dev.jsonl --source CLONES                       # the ceiling
    benches/chooser.py dev.jsonl --source CLONES --stand-in random     # a useless model
    benches/chooser.py dev.jsonl --source CLONES --prompts prompts.jsonl
    benches/chooser.py dev.jsonl --source CLONES --replies replies.jsonl

`--prompts` writes `{"id", "prompt"}` for a model to answer elsewhere, and `--replies` plays back
`{"id", "reply"}`. The agent finds nothing with any stand-in. Other flags go to `codegrep eval`.
Needs `pip install 'tokenizers<1'`.
"""

import argparse
import hashlib
import json
import random
import re
import statistics
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

Row = dict[str, Any]
# For each path, the first and last lines of its listed definitions.
Candidates = dict[str, list[tuple[int, int]]]

TOKENIZER = Path(__file__).resolve().parents[1] / "target/tools/models/smollm2/tokenizer.json"


def rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def candidates_in(listing: str) -> Candidates:
    return {
        json.loads(path): [(int(a), int(b)) for a, b in re.findall(r"(\d+)-(\d+)", definitions)]
        for path, definitions in re.findall(r'^(".*"): (.*)$', listing, re.MULTILINE)
    }


def answer(chosen: Candidates) -> str:
    ranges = [{"path": path, "start": a, "end": b} for path in chosen for a, b in chosen[path]]
    return f"<answer>{json.dumps({'files': list(chosen), 'line_ranges': ranges})}</answer>"


def knowing(task: Row, candidates: Candidates) -> Candidates:
    def is_changed(path: str, start: int, end: int) -> bool:
        return any(a <= end and start <= b for a, b in task["gold_hunks"].get(path, []))

    return {
        path: [span for span in spans if is_changed(path, *span)]
        for path, spans in candidates.items()
        if path in task["gold_files"]
    }


class StandIn:
    def __init__(self, tasks: list[Row], kind: str, replies: dict[str, str] | None) -> None:
        self.tasks = [(task, words(task["problem_statement"])) for task in tasks]
        self.kind, self.replies = kind, replies
        self.chance = random.Random(0)
        # For each task, its first prompt and whether that holds a gold file.
        self.asked: dict[str, tuple[str, bool]] = {}
        self.prompts: dict[str, str] = {}

    def reply(self, request: Row) -> str:
        if "tools" in request:
            return answer({})
        prompt = "\n\n".join(message["content"] for message in request["messages"])
        issue, listing = request["messages"][-1]["content"].rsplit("\nCandidates:\n", 1)
        told = words(issue)
        task, _ = max(self.tasks, key=lambda it: (len(it[1] & told), -len(it[1])))
        candidates = candidates_in(listing)
        self.asked.setdefault(task["instance_id"], (prompt, bool(knowing(task, candidates))))
        # The same in either order of the candidates.
        name = hashlib.sha256(json.dumps([issue, sorted(candidates)]).encode()).hexdigest()[:8]
        self.prompts.setdefault(name, prompt)
        if self.replies is not None:
            return self.replies[name]
        if self.kind == "knowing":
            return answer(knowing(task, candidates))
        paths = list(candidates)
        return answer({paths[0] if self.kind == "first" else self.chance.choice(paths): []})


def serve(stand_in: StandIn) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            message = {"content": stand_in.reply(request)}
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tasks", type=Path, help="JSON Lines, with gold_files and gold_hunks")
    parser.add_argument("--stand-in", choices=["knowing", "first", "random"], default="knowing")
    parser.add_argument("--prompts", type=Path)
    parser.add_argument("--replies", type=Path)
    parser.add_argument("--codegrep", default="target/release/codegrep")
    arguments, flags = parser.parse_known_args()
    replies = arguments.replies and {row["id"]: row["reply"] for row in rows(arguments.replies)}
    stand_in = StandIn(rows(arguments.tasks), arguments.stand_in, replies)
    model = ["--model", serve(stand_in), "--model-name", "stand-in"]
    subprocess.run([arguments.codegrep, "eval", arguments.tasks, *model, *flags], check=True)

    tokenizer = Tokenizer.from_file(str(TOKENIZER))
    asked = stand_in.asked.values()
    tokens = statistics.median(len(tokenizer.encode(prompt)) for prompt, _ in asked)
    share = statistics.fmean(holds_gold for _, holds_gold in asked)
    print(f"\n{len(asked)} prompts: median {tokens:.0f} tokens; {share:.1%} hold a gold file")
    if arguments.prompts:
        lines = [json.dumps({"id": name, "prompt": it}) for name, it in stand_in.prompts.items()]
        arguments.prompts.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
