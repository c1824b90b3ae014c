"""Start a server on the loopback interface for as long as a block runs."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import httpx

SERVE = (sys.executable, "-m", "lexsem", "serve")


class Server(NamedTuple):
    url: str
    process: subprocess.Popen[bytes]
    seconds_to_ready: float


@contextmanager
def serving(command: Sequence[str] = SERVE, *, env: dict[str, str] | None = None, **popen: Any) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, start = f"http://127.0.0.1:{port}", time.monotonic()
    with subprocess.Popen(command, env=os.environ | {"LEXSEM_PORT": str(port)} | (env or {}), **popen) as process:
        try:
            with httpx.Client(trust_env=False) as client:
                while True:
                    with suppress(httpx.TransportError):
                        if client.get(f"{url}/health/ready").is_success:
                            break
                    if process.poll() is not None or time.monotonic() - start > 120:
                        raise RuntimeError("The server did not start.")
                    time.sleep(0.02)
            yield Server(url, process, time.monotonic() - start)
        finally:
            process.terminate()
