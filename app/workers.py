"""Several worker processes on one socket. uvicorn's own supervisor starts each afresh, so that they share nothing."""

import asyncio
import faulthandler
import logging
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from prometheus_client.multiprocess import mark_process_dead
from uvicorn.config import STARTUP_FAILURE

from lexsem.app.batcher import STUCK_SECONDS, Batcher

logger = logging.getLogger(__name__)


def supervise(work: Callable[[], None], count: int, listener: socket.socket, *, fork: bool) -> None:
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
            mark_process_dead(dead.pid)  # type: ignore[no-untyped-call]
            logger.error("Worker %s ended with status %s.", dead.pid, dead.exitcode)
            if dead.exitcode == STARTUP_FAILURE:
                sys.exit(STARTUP_FAILURE)
    finally:
        listener.close()  # or the port would still take connections after the workers have stopped accepting them
        for process in workers:
            process.terminate()
        for process in workers:
            process.join()


async def exit_when_broken(batcher: Batcher) -> None:
    """Only a new process mends a stuck thread or a lost GPU. Our supervisor starts one, or else the operator's does."""
    parent = multiprocessing.parent_process()
    try:
        while not batcher.monitor.done():
            if parent:  # a probe reaches one worker of several, and could miss one whose event loop is stuck
                faulthandler.dump_traceback_later(STUCK_SECONDS + 2, exit=True, file=2)
            await asyncio.sleep(1)
            if parent and os.name == "posix" and os.getppid() != parent.pid:  # nothing else would end an orphan
                signal.raise_signal(signal.SIGTERM)
        await asyncio.sleep(1)  # for the waiting requests to get their 503
        os._exit(1)  # a stuck thread would block any gentler exit
    finally:
        faulthandler.cancel_dump_traceback_later()
