"""Several worker processes on one socket. uvicorn's own supervisor starts each afresh, so that they share nothing."""

import asyncio
import faulthandler
import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from uvicorn.config import STARTUP_FAILURE

from lexsem.app.batcher import Batcher

logger = logging.getLogger(__name__)


def supervise(work: Callable[[], None], count: int, *, fork: bool) -> None:
    """Replace each worker that ends, until one fails to start or this process is told to exit. Then drain them all."""
    processes = multiprocessing.get_context("fork") if fork else multiprocessing.get_context("spawn")
    workers: list[BaseProcess] = []
    try:
        while True:
            while len(workers) < count:
                worker = processes.Process(target=work)
                worker.start()
                workers.append(worker)
            ended = wait([worker.sentinel for worker in workers])
            dead = next(worker for worker in workers if worker.sentinel in ended)
            dead.join()
            workers.remove(dead)
            logger.error("Worker %s ended with status %s.", dead.pid, dead.exitcode)
            if dead.exitcode == STARTUP_FAILURE:
                sys.exit(STARTUP_FAILURE)
    finally:
        for process in workers:
            process.terminate()
        for process in workers:
            process.join()


async def leave_when_broken(batcher: Batcher) -> None:
    """A probe reaches one worker of several and could miss a broken one, so that one leaves and is replaced."""
    parent, patience = multiprocessing.parent_process(), batcher.limits.max_batch_seconds + 2
    try:
        while not batcher.keeper.done():
            faulthandler.dump_traceback_later(patience, exit=True, file=2)  # fires even if the event loop is stuck
            await asyncio.sleep(1)
            if parent and os.name == "posix" and os.getppid() != parent.pid:  # nothing else would end an orphan
                parent = None
                signal.raise_signal(signal.SIGTERM)
        await asyncio.sleep(1)
        os._exit(1)  # a stuck thread would block any gentler exit
    finally:
        faulthandler.cancel_dump_traceback_later()
