"""Start a server on the loopback interface for as long as a block runs."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import httpx

SERVE = (sys.executable, "-m", "lexsem", "serve")
START_TIMEOUT_SECONDS, STOP_TIMEOUT_SECONDS = 240, 60


class Server(NamedTuple):
    url: str
    port: int
    process: subprocess.Popen[Any]
    log: Path


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def family(pid: int) -> list[int]:
    """A process, and then all that descend from it."""
    children = [
        int(child) for listing in Path(f"/proc/{pid}/task").glob("*/children") for child in listing.read_text().split()
    ]
    return [pid, *(member for child in children for member in family(child))]


def cpu_seconds(pid: int) -> float:
    """Of every thread of a process and of its descendants."""
    records = (path for member in family(pid) for path in Path(f"/proc/{member}/task").glob("*/schedstat"))
    return sum(int(record.read_text().split()[0]) for record in records) / 1e9


def megabytes(pid: int, kind: str) -> float:
    """A kind of memory that /proc reports, such as Rss or Pss."""
    return int(re.findall(rf"^{kind}:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[0]) * 1024 / 1e6


@contextmanager
def serving(
    command: Sequence[str] = SERVE, *, env: dict[str, str] | None = None, probe: str = "/health/ready", **popen: Any
) -> Iterator[Server]:
    """The server's standard error goes to the file `log`, which lasts as long as the block."""
    port, start = free_port(), time.monotonic()
    url, address = f"http://127.0.0.1:{port}", {"LEXSEM_HOST": "127.0.0.1", "LEXSEM_PORT": str(port)}
    with (
        NamedTemporaryFile(suffix=".log") as log,
        subprocess.Popen(command, env=os.environ | address | (env or {}), stderr=log, **popen) as process,
    ):
        try:
            with httpx.Client(trust_env=False) as client:
                while True:
                    with suppress(httpx.TransportError):
                        if client.get(f"{url}{probe}").is_success:
                            break
                    if process.poll() is not None or time.monotonic() - start > START_TIMEOUT_SECONDS:
                        raise RuntimeError(f"The server did not start.\n{Path(log.name).read_text()}")
                    time.sleep(0.05)
            yield Server(url, port, process, Path(log.name))
        finally:
            process.terminate()
            try:
                process.wait(STOP_TIMEOUT_SECONDS)
            finally:
                process.kill()
