import asyncio
import dataclasses
import gc
import json
import multiprocessing
import os
import pickle
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import codegrep
import pytest

ISSUE = "retry_delay grows without end"
# This policy takes its query as a script.
MISBEHAVE = Path(__file__).parent.parent / "fixtures/misbehave.wasm"
ANSWER = '<answer>{"files": ["colour.py"], "line_ranges": []}</answer>'
READ = '<tool_call>{"name": "read", "arguments": {"path": "colour.py"}}</tool_call>'


def is_busy(engine):
    def ticks():
        fields = Path(f"/proc/{engine._process._child.pid}/stat").read_text().split()
        return int(fields[13]) + int(fields[14])

    before = ticks()
    time.sleep(0.3)
    return ticks() > before + 1


def holds(fields, given):
    if isinstance(given, dict):
        return all(holds(fields[key], value) for key, value in given.items())
    if isinstance(given, list):
        return all(holds(*pair) for pair in zip(fields, given, strict=True))
    return fields == given


def test_an_answer_has_the_fields_of_the_json(repo):
    answer = codegrep.find(ISSUE, repo=repo)
    assert (answer.files[0].path, answer.files[0].spans[0].symbol) == (
        "net/retry.py",
        "retry_delay",
    )
    assert "net/retry.py" in answer.text
    command = [os.environ["CODEGREP_BINARY"], "find", "--json", "--repo", repo, ISSUE]
    printed = json.loads(subprocess.check_output(command))
    del printed["usage"]["elapsed_ms"]
    assert holds(dataclasses.asdict(answer), printed)


def test_options_reach_the_search_from_the_present_folder(repo, monkeypatch):
    with codegrep.Engine(deny=["colour.py"]) as engine:
        monkeypatch.chdir(repo)
        answer = engine.find(ISSUE, paths=[Path("net")], code_bytes=0, trace=".trace", seed=1)
        assert answer.root == str(repo) and answer.files[0].spans[0].text == ""
        assert (repo / ".trace").exists()
        assert "nope" in engine.find(ISSUE, settings={"beta": 1, "nope": True}).warnings[0]
        symbol = engine.symbol("retry_delay")
        assert ([it.line for it in symbol.definitions], symbol.references) == ([1], [])
        assert engine.find(f"{ISSUE} \udcff\n\u2028").files


def test_errors_come_by_kind_and_leave_the_engine_well(repo):
    engine = codegrep.Engine(policy=MISBEHAVE)
    for query, options, error, kind in [
        (" ", {}, codegrep.InputError, "input"),
        ("x", {"timeout": -1}, codegrep.InputError, "input"),
        ("x", {"timeout": float("nan")}, codegrep.InputError, "input"),
        ("x", {"paths": "net"}, codegrep.InputError, "input"),
        ("x", {"policy": codegrep.Policy("rank", "")}, codegrep.InputError, "input"),
        ("x", {"repo": Path("host:gone")}, codegrep.RepositoryError, "repository"),
        ("panic no", {}, codegrep.PolicyError, "panic"),
        ("loop", {"timeout": 0.1}, codegrep.DeadlineError, "deadline"),
    ]:
        with pytest.raises(error) as raised:
            engine.find(query, **{"repo": repo} | options)
        assert pickle.loads(pickle.dumps(raised.value)).kind == kind
    with pytest.raises(TypeError, match="'path'"):
        engine.find("x", path="net")
    assert engine.find("file colour.py", repo=repo).files[0].path == "colour.py"
    engine.close()
    with pytest.raises(codegrep.Error, match="ended"):
        engine.find("x", repo=repo)
    with pytest.raises(codegrep.PolicyError, match="gone.wasm"):
        codegrep.Engine(policy="gone.wasm")
    with pytest.raises(codegrep.InputError, match="no limit is named `turn`"):
        codegrep.Engine(limits={"turn": 1})


def test_a_running_search_finishes_on_its_policy_while_other_threads_go_on(repo):
    with codegrep.Engine(policy=MISBEHAVE) as engine, ThreadPoolExecutor() as pool:
        slow = pool.submit(engine.find, "file colour.py\nsubmit\nloop", repo=repo, timeout=3)
        while not (is_busy(engine) or slow.done()):
            pass
        engine.policy = engine.load("rank")
        gc.collect()
        assert engine.find(ISSUE, repo=repo).policy.name == "rank"
        assert (slow.result().policy.name, slow.result().stopped) == ("misbehave", "deadline")


def test_cancelling_stops_the_work(repo):
    async def main():
        engine = codegrep.Engine()
        policy = await engine.load_async(MISBEHAVE)
        task = asyncio.create_task(engine.find_async("loop", repo=repo, policy=policy, timeout=600))
        while not await asyncio.to_thread(is_busy, engine):
            assert not task.done()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not all(is_busy(engine) for _ in range(30))
        assert (await codegrep.find_async(ISSUE, repo=repo)).files[0].path == "net/retry.py"

    asyncio.run(main())


def test_a_function_is_the_model(repo):
    seen = []

    def model(messages):
        seen.append(messages)
        return READ if len(messages) == 2 else ANSWER

    async def slow_model(messages):
        await asyncio.sleep(0)
        return model(messages)

    answer = codegrep.Engine(policy="codegrep", model=model).find(ISSUE, repo=repo)
    assert (answer.files[0].path, answer.usage.model_calls) == ("colour.py", 2)
    assert [message["role"] for message in seen[1]] == ["system", "user", "assistant", "user"]
    assert "<tools>" in seen[0][0]["content"] and "wall.colour" in seen[1][3]["content"]

    engine = codegrep.Engine(policy="codegrep", model=slow_model)
    assert asyncio.run(engine.find_async(ISSUE, repo=repo)).files == answer.files
    with pytest.raises(codegrep.InputError, match="find_async"):
        engine.find(ISSUE, repo=repo)
    assert codegrep.Engine(model=model).policy.name == "cascade"


def test_a_model_that_fails_is_the_cause_and_one_that_hangs_is_cancelled(repo):
    with pytest.raises(codegrep.ModelError) as raised:
        codegrep.Engine(policy="codegrep", model=lambda _: 1 / 0).find(ISSUE, repo=repo)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)

    async def main():
        cancelled = asyncio.Event()

        async def hang(_):
            try:
                await asyncio.sleep(600)
            finally:
                cancelled.set()

        engine = codegrep.Engine(policy="codegrep", model=hang)
        with pytest.raises(codegrep.DeadlineError):
            await engine.find_async(ISSUE, repo=repo, timeout=2)
        await asyncio.wait_for(cancelled.wait(), 60)

    asyncio.run(main())


def first_file(repo):
    return codegrep.find(ISSUE, repo=repo).files[0].path


def test_a_fork_gets_an_engine_of_its_own(repo):
    first_file(repo)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(first_file, [repo] * 4).get(120) == ["net/retry.py"] * 4
    assert first_file(repo) == "net/retry.py"


def test_searches_leave_no_file_open(repo):
    with codegrep.Engine() as engine:
        for _ in range(100):
            engine.find(ISSUE, repo=repo)
        assert len(os.listdir(f"/proc/{engine._process._child.pid}/fd")) < 50
