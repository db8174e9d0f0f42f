"""A tenant that searches Django, alone and beside one that loops, floods and stalls uploads."""

import multiprocessing
import os
import socket
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Event
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import CHECKOUT, Client, Server, configure, is_level

# This policy takes its query as a script.
MISBEHAVE = (CHECKOUT / "tests/fixtures/misbehave.wasm").read_bytes()
SCRIPTS = ["loop", "loop", "allocate 200000000\nallocate 300000000", "flood-log\nsend 1000 1000000"]
# With these many clients, the tenant's queue is always full.
CLIENTS, STALLED_UPLOADS, ROUNDS, TARGET = 48, 52, 9, 1.5


def make_noise(address: str, stop: Event, endings: "Queue[Counter[str]]") -> None:
    # Real clients would be on other machines.
    os.nice(19)
    kinds = Counter[str]()

    def flood(number: int) -> None:
        client, question = Client(address), {"query": SCRIPTS[number % 4], "timeout_seconds": 1}
        while not stop.is_set():
            kinds[client.ask("noisy", "POST /v1/find", question)[1]["error"]["kind"]] += 1
            time.sleep(0.05)

    head = "PUT /v1/policies/mine HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer noisy\r\n"
    with ExitStack() as stalled, ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(STALLED_UPLOADS):
            host, port = address.split(":")
            upload = stalled.enter_context(socket.create_connection((host, int(port))))
            upload.sendall(f"{head}Content-Length: 1000000\r\n\r\n0123456789".encode())
        list(pool.map(flood, range(CLIENTS)))
    endings.put(kinds)


@contextmanager
def noise(address: str, kinds: Counter[str]) -> Iterator[None]:
    """It is a process, so that it takes no time from the interpreter that measures."""
    stop = multiprocessing.Event()
    endings: Queue[Counter[str]] = multiprocessing.Queue()
    multiprocessing.Process(target=make_noise, args=(address, stop, endings), daemon=True).start()
    time.sleep(1)
    yield
    stop.set()
    kinds += endings.get(timeout=60)


def milliseconds(address: str, issues: list[str]) -> list[float]:
    client, times = Client(address), []
    for issue in issues:
        started = time.perf_counter()
        client.send("calm", "POST /v1/find", {"query": issue})
        times.append((time.perf_counter() - started) * 1000)
    return times


def throughput(server: Server, issues: list[str]) -> None:
    started, used = time.perf_counter(), server.processor_seconds()
    with ThreadPoolExecutor(4) as pool:
        count = sum(map(len, pool.map(milliseconds, [server.address] * 4, [issues] * 4)))
    rate, cores = count / (time.perf_counter() - started), len(os.sched_getaffinity(0))
    cost = (server.processor_seconds() - used) / count * 1000
    print(f"Django, warm: {rate / cores:.1f} searches a second a core; {cost:.0f} ms of CPU each")


def run(codegrep: str, django: Path, issues: list[str]) -> bool:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as ending:
        configure(Path(folder))
        server = Server(codegrep, Path(folder), "one")
        ending.callback(server.kill)
        server.wait_until_ready()
        client, repos = Client(server.address), {"app": {"folder": str(django.resolve())}}
        client.add_tenant("calm", {"repos": repos})
        client.add_tenant("noisy", {"repos": repos, "policy": "mine"})
        client.send("noisy", "PUT /v1/policies/mine", MISBEHAVE)
        # The first search starts the fill of the cache.
        milliseconds(server.address, issues[:1])
        time.sleep(8)
        throughput(server, issues)

        alone, beside, kinds, samples = [], [], Counter[str](), []
        # Rounds alone and under noise alternate, so that a drift of the machine touches both.
        for _ in range(ROUNDS):
            alone += milliseconds(server.address, issues)
            with noise(server.address, kinds):
                beside += milliseconds(server.address, issues)
            time.sleep(0.3)
            samples.append(server.footprint())
    quiet, loud = (statistics.quantiles(times, n=20)[-1] for times in [alone, beside])
    print(f"the noisy tenant's requests ended in {dict(kinds)}")
    print(f"p95 of {len(beside)} searches: {quiet:.1f} ms alone, {loud:.1f} ms beside it,", end=" ")
    print(f"{loud / quiet:.2f} times (target {TARGET})")
    return is_level(samples) and loud / quiet <= TARGET
