"""`lexsem serve`."""

import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE

from lexsem.app.connection import Connection
from lexsem.app.logs import start_logging
from lexsem.app.metrics import shared_metrics
from lexsem.app.service import create_app
from lexsem.app.settings import Settings, read_settings
from lexsem.app.workers import supervise
from lexsem.models.engine import LexSem
from lexsem.models.errors import InputError
from lexsem.models.runtime.threads import limit_threads, thread_count

# The default of 700 would walk a batch's results again and again while they are built, and find no garbage.
OBJECTS_BETWEEN_COLLECTIONS = 20_000
logger = logging.getLogger(__name__)


@contextmanager
def bound(settings: Settings) -> Iterator[socket.socket]:
    """Before anything is loaded, so that a port in use is reported at once. It listens only when a worker is ready."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        try:
            listener.bind((settings.host, settings.port))
        except OSError as error:
            message = f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
            raise InputError(f"{message} Choose another --port or --host.") from None
        yield listener


def listen(app: FastAPI, settings: Settings, listener: socket.socket) -> None:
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
    gc.freeze()  # or each full collection walks all of PyTorch and the lexicon, and stalls every request
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def run_worker(settings: Settings, engine: LexSem | None, listener: socket.socket) -> None:
    start_logging(settings.log_level)
    try:
        app = create_app(settings, engine, own_process=True)
    except Exception:
        logger.exception("A worker could not start.")
        sys.exit(STARTUP_FAILURE)
    listen(app, settings, listener)


def shared_engine(settings: Settings) -> LexSem | None:
    """An engine for forked workers to share, where they can. A bad device or bundle is refused here, in one line.

    A pool of compute threads does not survive a fork. Nor do the system libraries of macOS, or CUDA, which some drivers
    start as soon as the GPUs are counted.
    """
    limit_threads(1)
    engine = LexSem.load(settings.artifacts, device=settings.device, limits=settings)
    if engine.gpu or sys.platform != "linux":
        return None
    engine.warm_up()
    gc.freeze()  # a collection writes to each object that it walks, and so copies its page
    return engine


def serve(**flags: object) -> None:
    os.environ.update({f"LEXSEM_{name.upper()}": str(value) for name, value in flags.items() if value is not None})
    settings = read_settings()
    settings = settings.model_copy(update={"threads": settings.threads or thread_count(settings.workers)})
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has drained
    start_logging(settings.log_level)
    with bound(settings) as listener:
        if settings.workers == 1:
            listen(create_app(settings, own_process=True), settings, listener)
            return
        engine = shared_engine(settings)
        with shared_metrics(), suppress(KeyboardInterrupt):
            supervise(partial(run_worker, settings, engine, listener), settings.workers, listener, fork=bool(engine))
