"""Puts the app together: its engine, batcher and routes."""

import asyncio
import faulthandler
import multiprocessing
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from starlette.applications import Starlette

from lexsem.app.batcher import STUCK_SECONDS, Batcher
from lexsem.app.bodies import BodyReader
from lexsem.app.handler import RequestHandler
from lexsem.app.metrics import Metrics
from lexsem.app.pages import add_pages
from lexsem.app.routes import add_service_routes, add_task_routes
from lexsem.app.settings import Settings, read_settings
from lexsem.models.api.tasks import PACKED, TASKS
from lexsem.models.engine import LexSem
from lexsem.models.runtime.memory import keep_returning_memory
from lexsem.models.runtime.threads import limit_threads, thread_count


class Service(FastAPI):
    """FastAPI without its tracing, which would record query strings. `RequestHandler` serves its routes."""

    __call__ = Starlette.__call__
    build_middleware_stack = Starlette.build_middleware_stack


async def exit_when_broken(batcher: Batcher) -> None:
    """A stuck thread or a lost GPU needs a new process, which `supervise` or the container's runtime then starts."""
    parent = multiprocessing.parent_process()
    try:
        while not batcher.fault:
            if parent:  # a probe reaches one worker of several, and could miss one whose event loop is stuck
                faulthandler.dump_traceback_later(STUCK_SECONDS + 2, exit=True, file=2)
            await asyncio.sleep(1)
            if parent and os.name == "posix" and os.getppid() != parent.pid:  # nothing else would end an orphan
                signal.raise_signal(signal.SIGTERM)
        await asyncio.sleep(1)  # for the waiting requests to get their 503
    finally:  # also when SIGTERM ends the event loop first
        if batcher.fault:
            os._exit(1)  # a stuck thread would block any gentler exit


def create_app(settings: Settings | None = None, engine: LexSem | None = None, *, own_process: bool = False) -> FastAPI:
    """An app with its `own_process` ends that process if the batcher breaks."""
    settings = settings or read_settings()
    if engine is None or own_process:
        limit_threads(settings.threads or thread_count(settings.workers))
    engine = engine or settings.load_engine()
    engine.warm_up()
    metrics = Metrics(shared=own_process and settings.workers > 1)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        batcher = app.state.batcher = Batcher(engine, settings, metrics)
        if own_process:
            app.state.tasks = list(map(asyncio.create_task, [exit_when_broken(batcher), keep_returning_memory()]))
        yield {"timeout_seconds": settings.timeout_seconds}  # for each Connection
        batcher.close()

    app = Service(
        title="lexsem",
        summary="What English terms mean.",
        version=version("lexsem"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if settings.api_key else [],  # tells the schema alone
    )
    app.state.settings, app.state.engine, app.state.metrics = settings, engine, metrics
    bodies = BodyReader(settings)
    for task in TASKS + PACKED:
        add_task_routes(app, task, bodies)
    add_service_routes(app)
    add_pages(app)
    app.add_middleware(RequestHandler, service=app)
    if origins := settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    return app
