"""`lexsem serve`: one socket, and one or more worker processes that run uvicorn on it."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

import uvicorn
from fastapi import FastAPI
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.config import STARTUP_FAILURE

from lexsem.app.connection import Connection
from lexsem.app.logs import start_logging
from lexsem.app.metrics import shared_metrics
from lexsem.app.service import create_app
from lexsem.app.settings import Settings, read_settings
from lexsem.models.engine import LexSem
from lexsem.models.errors import InputError
from lexsem.models.runtime.memory import settle_memory
from lexsem.models.runtime.threads import limit_threads, thread_count

logger = logging.getLogger(__name__)


def bind(listener: socket.socket, settings: Settings) -> None:
    """Before anything is loaded, so that a port in use is reported at once. It listens only when a worker is ready."""
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        message = f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
        raise InputError(f"{message} Choose another --port or --host.") from None


def run_uvicorn(app: FastAPI, settings: Settings, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        workers=settings.workers,
        http=Connection,
        ws="none",
        lifespan="on",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_lame_duck=settings.drain_seconds,
        log_config=None,
        access_log=False,  # query strings are users' text
    )
    host, port = listener.getsockname()[:2]
    logger.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    settle_memory()
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def set_up_process(settings: Settings) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has drained
    start_logging(settings.log_level)


def run_worker(settings: Settings, engine: LexSem | None, listener: socket.socket) -> None:
    set_up_process(settings)
    try:
        app = create_app(settings, engine, own_process=True)
    except Exception:
        logger.exception("A worker could not start.")
        sys.exit(STARTUP_FAILURE)
    run_uvicorn(app, settings, listener)


def shared_engine(settings: Settings) -> LexSem | None:
    """An engine for forked workers to share, where they can. A bad device, bundle or glossary is refused here.

    A pool of compute threads does not survive a fork. Nor do the system libraries of macOS, or CUDA, which some drivers
    start as soon as the GPUs are counted.
    """
    limit_threads(1)
    engine = settings.load_engine()
    if engine.gpu or sys.platform != "linux":
        return None
    engine.warm_up()
    settle_memory()
    return engine


def supervise(settings: Settings, engine: LexSem | None, listener: socket.socket) -> None:
    """Replace each worker that ends, until one fails to start or this process is told to exit. Then drain them all.

    uvicorn's own supervisor cannot fork, so its workers would share no memory.
    """
    processes = multiprocessing.get_context("fork") if engine else multiprocessing.get_context("spawn")
    workers: dict[Any, Any] = {}  # by the handle that is ready once the process has ended
    stopping, stop = processes.Pipe(duplex=False)
    signal.signal(signal.SIGTERM, lambda *_: stop.send(None))  # an exit that is raised during a fork would be lost
    try:
        while True:
            while len(workers) < settings.workers:
                worker = processes.Process(target=run_worker, args=(settings, engine, listener))
                worker.start()
                workers[worker.sentinel] = worker
            if stopping in (ended := wait([stopping, *workers])):
                return
            dead = workers.pop(ended[0])
            dead.join()
            mark_process_dead(dead.pid)  # type: ignore[no-untyped-call]
            logger.error("Worker %s ended with status %s.", dead.pid, dead.exitcode)
            if dead.exitcode == STARTUP_FAILURE:
                sys.exit(STARTUP_FAILURE)
    finally:
        listener.close()  # or the port would still take connections after the workers have stopped accepting them
        while alive := [worker for worker in workers.values() if worker.is_alive()]:
            for worker in alive:  # again and again, since one that is still being forked misses the signal
                worker.terminate()
            alive[0].join(1)


def serve(**flags: object) -> None:
    os.environ.update({f"LEXSEM_{name.upper()}": str(value) for name, value in flags.items() if value is not None})
    settings = read_settings()
    settings = settings.model_copy(update={"threads": settings.threads or thread_count(settings.workers)})
    set_up_process(settings)
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        bind(listener, settings)
        if settings.workers == 1:
            run_uvicorn(create_app(settings, own_process=True), settings, listener)
        else:
            with shared_metrics(), suppress(KeyboardInterrupt):
                supervise(settings, shared_engine(settings), listener)
