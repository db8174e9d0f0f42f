"""Indexes a checkout's words with tantivy, and counts an issue's words and phrases there.

The words are split beforehand, so only tantivy's own time is taken. A count is less than `terms`
gives: it says how many files match, and not how often each does.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import tantivy

WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+")


def words(text: str) -> list[str]:
    return [word.lower() for word in WORD.findall(text)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("tasks", type=Path, help="a task file, for its issues")
    parser.add_argument("--only-repo", help="take the issues of this repository")
    arguments = parser.parse_args()

    listed = subprocess.check_output(["git", "-C", arguments.checkout, "ls-files", "-z"], text=True)
    paths = [arguments.checkout / name for name in listed.split("\0")]
    contents = [path.read_bytes() for path in paths if path.is_file()]
    texts = [" ".join(words(it.decode(errors="replace"))) for it in contents if b"\0" not in it]
    with arguments.tasks.open(encoding="utf-8") as lines:
        tasks = [it for it in map(json.loads, lines) if arguments.only_repo in (None, it["repo"])]

    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="whitespace")
    schema = builder.build()
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        writer = tantivy.Index(schema, path=folder).writer()
        for text in texts:
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()
        size = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6
        print(f"fill: {time.perf_counter() - start:.1f} s, {size:.0f} MB")

        times = []
        for task in tasks[:40]:
            issue = words(task["problem_statement"])
            runs = {tuple(issue[at : at + 4]) for at in range(len(issue) - 3)}
            pairs = {tuple(issue[at : at + 2]) for at in range(len(issue) - 1)}
            queries = [tantivy.Query.term_query(schema, "text", word) for word in set(issue)]
            for phrase in sorted(runs)[:300] + sorted(pairs)[:150]:
                queries.append(tantivy.Query.phrase_query(schema, "text", list(phrase)))
            start = time.perf_counter()
            searcher = tantivy.Index.open(folder).searcher()
            for query in queries:
                searcher.search(query, limit=1, count=True)
            times.append(time.perf_counter() - start)
        print(f"an issue's words and phrases: {statistics.median(times) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
