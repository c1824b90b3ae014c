"""The FastAPI app."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

import torch
from fastapi import Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic_core import to_json

from lexsem.app.batcher import Batcher
from lexsem.app.bodies import BodyReader
from lexsem.app.jobs import MAX_PAIRS, MAX_REPLY_BYTES
from lexsem.app.metrics import Metrics
from lexsem.app.middleware import RequestMiddleware
from lexsem.app.pages import add_pages
from lexsem.app.router import Service
from lexsem.app.routes import ERRORS, JSON, add_task_routes, senses
from lexsem.app.settings import ServiceLimits, Settings, read_settings
from lexsem.app.workers import exit_when_broken
from lexsem.models.api.results import Failure, SenseList
from lexsem.models.api.tasks import MATRIX, TASKS
from lexsem.models.engine import LexSem
from lexsem.models.runtime.threads import limit_threads, thread_count


def add_service_routes(app: FastAPI) -> None:
    state, get = app.state, partial(app.get, tags=["service"])
    probe = partial(get, response_model=dict[str, str], responses={503: {"model": Failure}})
    get("/senses", response_model=SenseList, responses=ERRORS)(senses)

    @probe("/health/live")
    async def live(request: Request) -> Response:
        """Fails if the process needs a restart."""
        state.batcher.check_alive()
        return JSONResponse({"status": "ok"})

    @probe("/health/ready")
    async def ready(request: Request) -> Response:
        """Fails if the models do not answer."""
        await state.batcher.check_ready()
        return JSONResponse({"status": "ok"})

    @get("/info", response_model=dict[str, Any])
    async def info(request: Request) -> Response:
        """The limits, the bundle, and the values that options accept."""
        limits = state.settings.model_dump(include=set(ServiceLimits.model_fields))
        limits |= {"max_pairs": MAX_PAIRS, "max_reply_bytes": MAX_REPLY_BYTES}
        sizes = {"workers": state.settings.workers, "threads": torch.get_num_threads()}
        content = {"version": app.version, "limits": limits, **sizes, **state.engine.info()}
        return Response(to_json(content), media_type=JSON)

    @get("/metrics", response_class=PlainTextResponse)
    async def metrics(request: Request) -> Response:
        """For Prometheus, summed over the workers."""
        return Response(state.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def create_app(settings: Settings | None = None, engine: LexSem | None = None, *, own_process: bool = False) -> FastAPI:
    """An app with its `own_process` ends that process if the batcher breaks."""
    settings = settings or read_settings()
    if engine is None or own_process:
        limit_threads(settings.threads or thread_count(settings.workers))
    if engine is None:
        engine = LexSem.load(settings.artifacts, device=settings.device, limits=settings)
    engine.warm_up()
    metrics = Metrics(shared=own_process and settings.workers > 1)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        app.state.batcher = Batcher(engine, settings, metrics)
        watchdog = asyncio.create_task(exit_when_broken(app.state.batcher)) if own_process else None
        yield {"timeout_seconds": settings.timeout_seconds}  # for each Connection
        if watchdog:
            watchdog.cancel()
        app.state.batcher.close()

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
    for task in (*TASKS, MATRIX):
        add_task_routes(app, task, bodies)
    add_service_routes(app)
    add_pages(app)
    app.add_middleware(RequestMiddleware, settings, metrics)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    return app
