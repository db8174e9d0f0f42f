"""The `codegrep embedded` process, and the lines to and from it."""

import json
import os
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import files
from itertools import count
from pathlib import Path
from typing import Any

from ._errors import Error, InputError

Line = dict[str, Any]
Listener = Callable[[Line], object]


def command() -> str:
    """The command of this very package, and never one from PATH, whose version may differ."""
    if chosen := os.environ.get("CODEGREP_BINARY"):
        return chosen
    name = "codegrep.exe" if os.name == "nt" else "codegrep"
    # `pip install --target` moves it after listing it.
    places = [Path(__file__).parent.parent / "bin" / name]
    places += [Path(file.locate()) for file in files("codegrep") or [] if file.name == name]
    for place in places:
        if place.is_file():
            return str(place)
    raise Error("io", "the package has lost its command; install it again")


class Process:
    def __init__(self, flags: list[str], on_start: Listener) -> None:
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            [command(), "embedded", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            # Ctrl-C cancels one call, and must not end the engine.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._owner = os.getpid()
        self._ids = count(1)
        self._writing = threading.Lock()
        self._listeners = {0: on_start}
        self._ending: Line | None = None
        # The garbage collector adds to it, at moments when it must not write.
        self.forgotten = deque[int]()
        self._reader = threading.Thread(target=self._read, name="codegrep", daemon=True)
        self._reader.start()

    def is_usable(self) -> bool:
        return self._ending is None and self._owner == os.getpid()

    @contextmanager
    def call(self, line: Line, listener: Listener) -> Iterator[int]:
        """Leaving by an exception cancels the call."""
        if self._owner != os.getpid():
            raise Error("io", "an engine does not survive a fork; make one in each process")
        number = next(self._ids)
        self._listeners[number] = listener
        try:
            self.send({**line, "id": number})
            if self._ending:
                listener(self._ending)
            yield number
        except BaseException:
            self.send({"call": "forget", "id": number})
            raise
        finally:
            del self._listeners[number]

    def send(self, line: Line) -> None:
        try:
            text = json.dumps(line, ensure_ascii=False, allow_nan=False, default=os.fspath)
        except (TypeError, ValueError) as error:
            raise InputError("input", f"an argument is unusable: {error}") from None
        # If the process has ended, the reader tells every listener.
        with self._writing, suppress(OSError, ValueError):
            while self.forgotten:
                text = json.dumps({"call": "forget", "id": self.forgotten.pop()}) + "\n" + text
            assert self._child.stdin
            self._child.stdin.write(f"{text}\n".encode(errors="replace"))
            self._child.stdin.flush()

    def close(self) -> None:
        if self._owner == os.getpid():
            self._child.terminate()
            self._child.wait()

    def _read(self) -> None:
        assert self._child.stdin and self._child.stdout
        for text in self._child.stdout:
            # A process that is killed may leave half a line.
            if text.endswith(b"\n"):
                line = json.loads(text)
                self._listeners.get(line["id"], bool)(line)
        status = self._child.wait()
        self._complaints.seek(0)
        said = self._complaints.read().decode(errors="replace").strip()
        if status == 2:
            error = {"kind": "input", "message": said.partition("\n\n")[0].removeprefix("error: ")}
        else:
            error = {"kind": "io", "message": f"the engine has ended ({status}) {said}".strip()}
        self._ending = {"error": error}
        for listener in list(self._listeners.values()):
            listener(self._ending)
        for file in [self._child.stdin, self._child.stdout, self._complaints]:
            with suppress(OSError):
                file.close()
