"""Servers to measure, and their clients."""

import hashlib
import json
import os
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def configure(folder: Path, more: str = "") -> None:
    text = f"""version = 1
listen = "127.0.0.1:0"
store = "store"
operator_tokens = ["{digest(b"operator")}"]
git.schemes = ["file"]
{more}"""
    (folder / "next").write_text(text)
    (folder / "next").rename(folder / "codegrep.toml")


class Client:
    def __init__(self, address: str) -> None:
        self.connection = HTTPConnection(address, timeout=120)

    def ask(self, token: str, line: str, body: object = None) -> tuple[int, Any]:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        method, path = line.split()
        self.connection.request(method, path, data, headers)
        response = self.connection.getresponse()
        return response.status, json.loads(response.read() or "null")

    def send(self, token: str, line: str, body: object = None, expect: int = 200) -> Any:
        status, reply = self.ask(token, line, body)
        if status != expect:
            raise AssertionError(f"{line} gave {status}, not {expect}: {reply}")
        return reply

    def add_tenant(self, name: str, settings: dict[str, object]) -> None:
        """Its token is its name."""
        tokens = [{"hash": digest(name.encode()), "rights": ["search", "manage"]}]
        self.send("operator", f"PUT /v1/tenants/{name}", {**settings, "tokens": tokens})


class Server:
    """It has a cache of its own, and the default limits."""

    def __init__(self, codegrep: str, folder: Path, name: str) -> None:
        self.command = [codegrep, "serve", str(folder / "codegrep.toml")]
        self.cache, self.log = folder / name, folder / f"{name}.log"
        self.start()

    def start(self) -> None:
        with self.log.open("w") as log:
            variables = os.environ | {"XDG_CACHE_HOME": str(self.cache)}
            self.process = subprocess.Popen(self.command, stderr=log, env=variables)
        while not (first := self.log.read_text()).count("\n"):
            time.sleep(0.01)
        self.address: str = json.loads(first.splitlines()[0])["address"]

    def wait_until_ready(self) -> None:
        while Client(self.address).ask("", "GET /readyz")[0] != 200:
            time.sleep(0.1)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def footprint(self) -> tuple[float, int]:
        """Resident MiB, and open files."""
        own = Path(f"/proc/{self.process.pid}")
        pages = int((own / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20, len(os.listdir(own / "fd"))

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def is_level(samples: list[tuple[float, int]]) -> bool:
    """Whether the last third peaks within 10% of the third before it."""
    memory, files = zip(*samples, strict=True)
    print("  MiB       ", *(f"{size:5.0f}" for size in memory))
    print("  open files", *(f"{number:5}" for number in files))
    third = len(samples) // 3
    return all(max(it[-third:]) <= 1.1 * max(it[-2 * third : -third]) for it in [memory, files])
