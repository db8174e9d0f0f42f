"""Two servers on one store, while everything changes and one of them is killed again and again."""

import random
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness import CHECKOUT, Client, Server, configure, digest, is_level

TENANTS, CLIENTS, PARTS = 100, 4, 10
WRAPPER = (CHECKOUT / "tests/fixtures/wrapper.wasm").read_bytes()


@dataclass
class Tenant:
    """Its name is its token and its repository's name too. No other has its commit or policies."""

    name: str
    commit: str
    files: set[str]
    queries: list[str]
    uploaded: set[str] = field(default_factory=set)
    # The last upload that was acknowledged, and any since whose server died.
    may_serve: set[str] = field(default_factory=set)

    def owns(self, answer: Any) -> bool:
        paths = {file["path"] for file in answer["files"] + answer["alternatives"]}
        is_own = (answer["root"], answer["commit"]) == (self.name, self.commit)
        return is_own and paths <= self.files and answer["policy"]["digest"] in self.uploaded

    def upload(self, client: Client) -> None:
        # A custom section with a random name makes it a new component.
        component = WRAPPER + b"\x00\x11\x10" + random.randbytes(8).hex().encode()
        self.uploaded.add(digest(component))
        self.may_serve.add(digest(component))
        client.send(self.name, "PUT /v1/policies/mine", component)
        self.may_serve = {digest(component)}

    def check_policy(self, client: Client) -> None:
        stored = client.send(self.name, "GET /v1/policies")["stored"]
        assert stored[0]["digest"] in self.may_serve, "an upload was lost"


def add_tenant(client: Client, number: int, clones: list[Path]) -> Tenant:
    clone, name = clones[number % len(clones)].resolve(), f"t{number}"

    def git(*arguments: str) -> list[str]:
        return subprocess.check_output(["git", "-C", clone, *arguments], text=True).splitlines()

    [commit] = git("rev-parse", f"HEAD~{number}")
    files = git("-c", "core.quotePath=off", "ls-tree", "-r", "--name-only", commit)
    subjects = git("log", "--no-merges", "-50", "--format=%s", commit)
    repo = {"url": clone.as_uri(), "rev": commit}
    client.add_tenant(name, {"repos": {name: repo}, "policy": "mine"})
    tenant = Tenant(name, commit, set(files), subjects)
    tenant.upload(client)
    return tenant


class Run:
    def __init__(self, codegrep: str, folder: Path) -> None:
        configure(folder)
        self.folder, self.tenants = folder, list[Tenant]()
        self.living, self.victim = (Server(codegrep, folder, name) for name in ["one", "two"])
        self.counts, self.faults = Counter[str](), list[str]()
        # What each token must get, by the changes that were acknowledged.
        self.statuses: dict[str, int] = {}
        self.done = threading.Event()

    def attempt(self, step: Callable[[Client], None], at: Server) -> None:
        """Only the victim may fail to answer, and neither may answer wrongly."""
        try:
            step(Client(at.address))
            self.counts[step.__name__ + (" at the victim" if at is self.victim else "")] += 1
        except (OSError, HTTPException, AssertionError) as error:
            if at is self.living or isinstance(error, AssertionError) and "503" not in str(error):
                self.faults.append(f"{step.__name__}: {error!r}")

    def requests(self, client: Client) -> None:
        tenant, other = random.sample(self.tenants, 2)
        query, draw = {"query": random.choice(tenant.queries)}, random.random()
        if draw < 0.8:
            assert tenant.owns(client.send(tenant.name, "POST /v1/find", query)), "a foreign answer"
        elif draw < 0.9:
            tool = {"name": "find_code", "arguments": query}
            call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}
            result = client.send(tenant.name, "POST /mcp", call)["result"]
            assert not result.get("isError"), result
            assert tenant.owns(result["structuredContent"]), "a foreign answer"
        elif draw < 0.95:
            client.send(tenant.name, "POST /v1/find", {**query, "repo": other.name}, expect=404)
        else:
            [stored] = client.send(tenant.name, "GET /v1/policies")["stored"]
            assert {stored["digest"], *stored["earlier"]} <= tenant.uploaded, "a foreign policy"

    def swaps(self, client: Client) -> None:
        tenant = random.choice(self.tenants)
        tenant.upload(client)
        self.at_once(tenant.check_policy)

    def tokens(self, client: Client) -> None:
        route = f"/v1/tenants/{random.choice(self.tenants).name}/tokens"
        made = client.send("operator", f"POST {route}", {"rights": ["manage"]})
        self.expect(made["token"], 200)
        if random.random() < 0.7:
            del self.statuses[made["token"]]
            client.send("operator", f"DELETE {route}/{made['hash']}", expect=204)
            self.expect(made["token"], 401)

    def passing_tenants(self, client: Client) -> None:
        name = f"p{random.randbytes(6).hex()}"
        client.add_tenant(name, {})
        self.expect(name, 200)
        del self.statuses[name]
        client.send("operator", f"DELETE /v1/tenants/{name}", expect=204)
        self.expect(name, 401)

    def expect(self, token: str, status: int) -> None:
        self.statuses[token] = status
        self.at_once(lambda client: client.send(token, "GET /v1/policies", expect=status))

    def at_once(self, check: Callable[[Client], None]) -> None:
        try:
            check(Client(self.living.address))
        except (OSError, HTTPException, AssertionError) as error:
            self.faults.append(f"after a change: {error!r}")

    def change(self) -> None:
        while not self.done.wait(0.1):
            step = random.choice([self.swaps, self.tokens, self.passing_tenants])
            self.attempt(step, random.choice([self.living, self.victim]))

    def kill_and_reload(self) -> None:
        while not self.done.wait(random.uniform(1, 9)):
            self.victim.kill()
            self.victim.start()
            number = random.randrange(16, 64)
            configure(
                self.folder, f"git.fetch_seconds = {number * 10}\nserver.concurrency = {number}"
            )
            self.living.process.send_signal(signal.SIGHUP)
            self.counts["kills and reloads"] += 1

    def load(self, count: int) -> None:
        for _ in range(count):
            self.attempt(self.requests, self.living)
            if random.random() < 0.1:
                self.attempt(self.requests, self.victim)

    def check_the_store(self) -> None:
        """A server that knows nothing but the store must have every acknowledged change."""
        self.living.kill()
        self.living.start()
        self.living.wait_until_ready()
        for tenant in self.tenants:
            self.at_once(tenant.check_policy)
        for token, status in list(self.statuses.items()):
            self.expect(token, status)


def run(codegrep: str, clones: list[Path], requests: int) -> bool:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, ThreadPoolExecutor(8) as pool:
        it, samples, started = Run(codegrep, Path(folder)), [], time.perf_counter()
        try:
            it.living.wait_until_ready()
            client = Client(it.living.address)
            it.tenants = [add_tenant(client, number, clones) for number in range(TENANTS)]
            upheavals = [pool.submit(it.change), pool.submit(it.kill_and_reload)]
            for _ in range(PARTS):
                list(pool.map(it.load, [requests // PARTS // CLIENTS] * CLIENTS))
                samples.append(it.living.footprint())
            it.done.set()
            for upheaval in upheavals:
                upheaval.result()
            it.check_the_store()
        finally:
            it.done.set()
            for server in [it.living, it.victim]:
                server.kill()
    print(f"{TENANTS} tenants, in {time.perf_counter() - started:.0f} s: {dict(it.counts)}")
    print(f"{len(it.faults)} faults", *it.faults[:10], sep="\n  ")
    return is_level(samples) and not it.faults
