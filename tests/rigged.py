"""`lexsem serve`, with terms that make the engine misbehave."""

import asyncio
import ctypes
import os
import signal
import sys
import time
from pathlib import Path

from lexsem.app import batcher, bodies, service
from lexsem.cli import main
from lexsem.models.engine import LexSem

run, faults = LexSem.run, Path(os.environ["FAULTS"])


def rigged(self, task, items, options):
    if "bomb" in items or (faults / "broken").exists():
        raise KeyError(items[0])
    if "fatal" in items:
        raise asyncio.CancelledError
    if "sleep" in items:
        time.sleep(600)
    if "freeze" in items:
        ctypes.PyDLL(None).sleep(600)  # holds the GIL, and so stops the event loop
    while "zorbling device" in items and (faults / "held").exists():
        time.sleep(0.01)
    return run(self, task, items, options)


def refuse(event, arguments):
    """As on a read-only file system with no network."""
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and arguments[0] != os.devnull
    if writes or event in ("os.mkdir", "socket.connect"):
        raise PermissionError(f"{event} is not allowed")


LexSem.run = rigged
LexSem.device_lost = property(lambda self: (faults / f"lost-{os.getpid()}").exists())
batcher.STUCK_SECONDS = service.STUCK_SECONDS = int(os.environ.get("STUCK_SECONDS", 60))
bodies.MAX_BUFFERED_BYTES = 2**20
if __name__ == "__main__":
    if os.environ.get("SEALED"):
        sys.addaudithook(refuse)
    if os.environ.get("SIGTERM_IN_FORK"):  # Python ignores what a fork's hooks raise. The child is slow to start
        os.register_at_fork(before=lambda: signal.raise_signal(signal.SIGTERM), after_in_child=lambda: time.sleep(0.3))
    main()
