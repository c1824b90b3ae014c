"""The servers under test. Each is started once, and is stopped whenever it is not being timed: some poll when idle."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import msgspec

from benchmarks.load import VoidError, request, send
from benchmarks.serving import SERVE, Server, cpu_seconds, family, serving
from lexsem.models.api.tasks import Task

LISTENING = "0A"  # the state of a listening socket in /proc/net/tcp


class Contender(NamedTuple):
    name: str
    batch: int = 1  # the most requests in a batch
    wait: int = 0  # for them, in milliseconds

    @property
    def command(self) -> tuple[str, ...]:
        if self.name == "lexsem":
            return (*SERVE, "--device=cpu", "--cache-size=0")
        return sys.executable, "-m", "benchmarks.rivals", self.name.lower(), str(self.batch), str(self.wait)

    def request(self, task: Task[Any], items: Sequence[Any]) -> str:
        if self.name in ("lexsem", "empty"):
            return request(task, items)
        return f"POST /predict {msgspec.json.encode({'task': task.name, 'items': items}).decode()}"


def open_addresses(pid: int) -> set[str]:
    """Every address at which a process or its descendants listen, by TCP or UDP."""
    held = set()
    for member in family(pid):
        for descriptor in Path(f"/proc/{member}/fd").iterdir():
            with suppress(FileNotFoundError):
                held.add(str(descriptor.readlink()))
    found = set()
    for table in Path("/proc/net").glob("[tu][cd]p*"):
        for _, local, _, state, *_, inode in (line.split()[:10] for line in table.read_text().splitlines()[1:]):
            if f"socket:[{inode}]" in held and (state == LISTENING or table.name.startswith("udp")):
                words = (int(local[at : at + 8], 16) for at in range(0, local.index(":"), 8))
                found.add(str(ip_address(b"".join(word.to_bytes(4, sys.byteorder) for word in words))))
    return found


class Arena(ExitStack):
    """Servers inherit this process's core. wrk gets `core`."""

    def __init__(self, core: int) -> None:
        super().__init__()
        self.core = core
        self.servers: dict[Contender, tuple[Server, ExitStack]] = {}

    def start(self, contender: Contender) -> None:
        stack = self.enter_context(ExitStack())
        probe = "/health/ready" if contender.name == "lexsem" else "/docs" if contender.name == "FastAPI" else "/"
        server = stack.enter_context(
            serving(contender.command, probe=probe, start_new_session=True, stdout=subprocess.DEVNULL)
        )
        stack.callback(os.killpg, server.process.pid, signal.SIGKILL)
        if (addresses := open_addresses(server.process.pid)) != {"127.0.0.1"}:
            raise SystemExit(f"{contender.name} listens on {addresses}, and not on 127.0.0.1 alone.")
        self.servers[contender] = server, stack

    @contextmanager
    def awake(self, contender: Contender) -> Iterator[str]:
        """Its URL. After a failed run it may still be busy, so it is ended, and its next turn starts it again."""
        if contender not in self.servers:
            self.start(contender)
        server, stack = self.servers[contender]
        os.killpg(server.process.pid, signal.SIGCONT)
        try:
            yield server.url
        except (VoidError, httpx.HTTPError) as error:
            del self.servers[contender]
            stack.close()
            raise VoidError(f"{contender}: {error}") from error
        os.killpg(server.process.pid, signal.SIGSTOP)

    def ask(self, contender: Contender, task: Task[Any], items: Sequence[Any]) -> Any:
        method, target, body = contender.request(task, items).split(" ", 2)
        with self.awake(contender) as url:
            headers = {"Content-Type": "application/json"}
            reply = httpx.request(method, url + target, content=body, headers=headers, timeout=90, trust_env=False)
            return reply.raise_for_status().json()

    def rate(self, contender: Contender, requests: Sequence[str], connections: int, seconds: float) -> float:
        """Requests for each CPU second of the server and all its processes."""
        with self.awake(contender) as url:
            pid = self.servers[contender][0].process.pid
            start = cpu_seconds(pid)
            return send(url, requests, connections, seconds, self.core) / (cpu_seconds(pid) - start)
