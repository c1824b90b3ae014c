"""`lexsem serve`."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from lexsem.app.connections import Connection
from lexsem.app.logs import log_config
from lexsem.app.service import create_app
from lexsem.app.settings import Settings, read_settings
from lexsem.models.engine import LexSem, choose_device
from lexsem.models.errors import InputError

HUNG_WORKER_SECONDS = 60


def worker_app() -> FastAPI:
    app = create_app()
    gc.freeze()  # or each full collection walks all of PyTorch and the lexicon, and stalls every request
    return app


@contextmanager
def shared_metrics(settings: Settings) -> Iterator[None]:
    """A folder for the workers' metrics. A container has /dev/shm even if all its files are read-only."""
    for parent in (settings.metrics_folder,) if settings.metrics_folder else ("/dev/shm", None):
        with suppress(OSError):
            folder = TemporaryDirectory(prefix="lexsem-", dir=parent)
            break
    else:
        raise InputError("Workers share their metrics through a folder. Set LEXSEM_METRICS_FOLDER to a writable one.")
    with folder as os.environ["LEXSEM_METRICS_FOLDER"]:
        yield


def listen(app: FastAPI | str, settings: Settings) -> None:
    uvicorn.run(
        app,
        factory=isinstance(app, str),
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        http=Connection,
        ws="none",
        lifespan="on",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=settings.keep_alive_seconds,
        timeout_lame_duck=settings.drain_seconds,
        timeout_worker_healthcheck=HUNG_WORKER_SECONDS,
        log_config=log_config(settings),
        access_log=False,  # query strings are users' text
    )


def serve(**flags: object) -> None:
    # Worker processes build their own app, and find the flags where they find every other setting.
    os.environ.update({f"LEXSEM_{name.upper()}": str(value) for name, value in flags.items() if value is not None})
    settings = read_settings()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises it again once it has drained
    if settings.workers == 1:
        os.environ.pop("LEXSEM_METRICS_FOLDER", None)
        listen(worker_app(), settings)
        return
    choose_device(settings.device)  # a bad device or bundle is refused here, once and in one line
    LexSem.load(settings.artifacts, device="cpu")
    with shared_metrics(settings):
        listen("lexsem.app.server:worker_app", settings)
