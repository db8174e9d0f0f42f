"""Searches, blocking and `async`."""

import asyncio
import inspect
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Literal, Self, TypedDict, Unpack

from ._answers import Answer, Policy, Symbol, to_answer, to_symbol
from ._errors import InputError, of_kind
from ._process import Line, Process

AnyPath = str | os.PathLike[str]


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


Model = Callable[[list[Message]], str | Awaitable[str]]


class Scope(TypedDict, total=False):
    repo: AnyPath
    rev: str | None
    paths: Sequence[AnyPath]
    globs: Sequence[str]
    timeout: float | None


class Options(Scope, total=False):
    settings: Mapping[str, str | float | bool]
    without: Sequence[str]
    code_bytes: int
    seed: int
    trace: AnyPath | None


class Engine:
    """Serves any number of threads and tasks at once. Assign to `policy` to swap it."""

    def __init__(
        self,
        *,
        policy: AnyPath | None = None,
        model: Model | AnyPath | None = None,
        deny: Sequence[str] = (),
        limits: Mapping[str, int] | None = None,
        cache: bool = True,
    ) -> None:
        if isinstance(deny, str):
            raise InputError("input", "`deny` is a list of globs, not one string")
        flags = [f"--deny={glob}" for glob in deny] + ([] if cache else ["--no-cache"])
        flags += [f"--limit={name}={value}" for name, value in (limits or {}).items()]
        if policy is not None:
            flags.append(f"--policy={os.fspath(policy)}")
        if model is not None:
            flags.append("--callers-model" if callable(model) else f"--model={os.fspath(model)}")
        self._model = model if callable(model) else None
        start = SimpleQueue[Line]()
        self._process = Process(flags, start.put)
        self._close = weakref.finalize(self, self._process.close)
        self._numbers: dict[int, int] = {}
        self.policy = self._keep(0, result(start.get()))

    def close(self) -> None:
        """Stops all its work. So does the end of a `with` block, or of the program."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self, source: AnyPath) -> Policy:
        """Compiles a component's file, or gives the built-in policy of this name."""
        return self._keep(*self._call({"call": "load", "cwd": os.getcwd(), "source": source}))

    async def load_async(self, source: AnyPath) -> Policy:
        line = {"call": "load", "cwd": os.getcwd(), "source": source}
        return self._keep(*await self._call_async(line))

    def find(
        self, query: str, *, policy: Policy | None = None, **options: Unpack[Options]
    ) -> Answer:
        policy = policy or self.policy
        return to_answer(self._call(self._search(query, policy, options))[1])

    async def find_async(
        self, query: str, *, policy: Policy | None = None, **options: Unpack[Options]
    ) -> Answer:
        """Cancelling it stops the policy, its scans and an `async` model."""
        policy = policy or self.policy
        return to_answer((await self._call_async(self._search(query, policy, options)))[1])

    def symbol(self, name: str, **scope: Unpack[Scope]) -> Symbol:
        return to_symbol(self._call(request("symbol", name, scope, Scope))[1])

    async def symbol_async(self, name: str, **scope: Unpack[Scope]) -> Symbol:
        return to_symbol((await self._call_async(request("symbol", name, scope, Scope)))[1])

    def _keep(self, number: int, fields: Line) -> Policy:
        policy = Policy(**fields)
        self._numbers[id(policy)] = number
        weakref.finalize(policy, self._numbers.pop, id(policy))
        weakref.finalize(policy, self._process.forgotten.append, number)
        return policy

    def _search(self, query: str, policy: Policy, options: Options) -> Line:
        if id(policy) not in self._numbers:
            raise InputError("input", "give a policy from this engine's `load`")
        line = request("find", query, options, Options)
        given = options.get("settings", {}).items()
        texts = {key: str(it).lower() if isinstance(it, bool) else str(it) for key, it in given}
        return {**line, "settings": texts, "policy": self._numbers[id(policy)]}

    def _call(self, request: Line) -> tuple[int, Line]:
        lines, failure = SimpleQueue[Line](), None
        with self._process.call(request, lines.put) as number:
            while "messages" in (line := lines.get()):
                assert self._model
                said: object
                try:
                    said = self._model(line["messages"])
                except Exception as error:
                    said = failure = error
                if inspect.iscoroutine(said):
                    said.close()
                    raise InputError("input", "an `async` model needs `find_async`")
                self._process.send(reply(number, said))
        return number, result(line, failure)

    async def _call_async(self, request: Line) -> tuple[int, Line]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[Line]()
        asking: asyncio.Task[Exception | None] | None = None

        def listen(line: Line) -> None:
            # The loop may have closed since the call was cancelled.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(lines.put_nowait, line)

        try:
            with self._process.call(request, listen) as number:
                while "messages" in (line := await lines.get()):
                    asking = asyncio.create_task(self._ask(number, line["messages"]))
            return number, result(line, asking.result() if asking and asking.done() else None)
        finally:
            if asking:
                asking.cancel()

    async def _ask(self, number: int, messages: list[Message]) -> Exception | None:
        assert self._model
        said: object
        try:
            said = await asyncio.to_thread(self._model, messages)
            if inspect.isawaitable(said):
                said = await said
        except Exception as error:
            said = error
        self._process.send(reply(number, said))
        return said if isinstance(said, Exception) else None


def request(call: str, query: str, options: Mapping[str, Any], known: type) -> Line:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"{call}() has no argument {unknown.pop()!r}")
    repo = options.get("repo", ".")
    # Only a string can be a URL.
    repo = repo if isinstance(repo, str) else os.path.join(".", repo)
    return {**options, "call": call, "query": query, "repo": repo, "cwd": os.getcwd()}


def reply(number: int, said: object) -> Line:
    if isinstance(said, str):
        return {"call": "reply", "id": number, "text": said}
    wrong = repr(said) if isinstance(said, Exception) else f"it gave {type(said).__name__}, not str"
    return {"call": "reply", "id": number, "error": f"the model function failed: {wrong}"}


def result(line: Line, cause: Exception | None = None) -> Line:
    if "error" in line:
        raise of_kind(**line["error"]) from cause
    return dict(line["ok"])


_shared: Engine | None = None
_starting = threading.Lock()


def shared() -> Engine:
    global _shared
    with _starting:
        if not (_shared and _shared._process.is_usable()):
            _shared = Engine()
        return _shared


def find(query: str, **options: Unpack[Options]) -> Answer:
    """Searches `repo`, a folder or a Git URL, with an engine that starts at the first call."""
    return shared().find(query, **options)


async def find_async(query: str, **options: Unpack[Options]) -> Answer:
    return await (await asyncio.to_thread(shared)).find_async(query, **options)
