"""The FastAPI app."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import torch
from fastapi import Depends, FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException
from starlette.routing import Route

from lexsem.app.batcher import Batcher
from lexsem.app.errors import RefusedError, refusal
from lexsem.app.gate import Gate, Gated
from lexsem.app.logs import RequestLog
from lexsem.app.metrics import Metrics
from lexsem.app.pages import add_pages
from lexsem.app.routes import Bodies, add_senses, add_task
from lexsem.app.settings import ServiceLimits, Settings, read_settings
from lexsem.app.threads import limit_threads
from lexsem.app.workers import leave_when_broken
from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import MATRIX, TASKS
from lexsem.models.engine import LexSem


def routes(app: FastAPI) -> list[Route]:
    return [route for route in app.routes if isinstance(route, Route)]


async def pass_to_gate(request: Request, error: Exception) -> Response:
    refused = refusal(error)
    if refused.status == 405:  # Starlette lists the methods of only the first route with this path
        path = request.scope["route"].path
        methods = {method for route in routes(request.app) if route.path == path for method in route.methods or ()}
        raise RefusedError(405, refused.code, str(refused), {"Allow": ", ".join(sorted(methods))})
    raise refused


def add_service_routes(app: FastAPI) -> None:
    state = app.state

    @app.get("/health/live", tags=["service"], responses={503: {"model": Failure}})
    async def live() -> dict[str, str]:
        """Fails if the process needs a restart."""
        state.batcher.check_alive()
        return {"status": "ok"}

    @app.get("/health/ready", tags=["service"], responses={503: {"model": Failure}})
    async def ready() -> dict[str, str]:
        """Fails if the models do not answer."""
        await state.batcher.check_ready()
        return {"status": "ok"}

    @app.get("/info", tags=["service"])
    async def info() -> dict[str, Any]:
        """The limits, the bundle, and the values that options accept."""
        limits = state.settings.model_dump(include=set(ServiceLimits.model_fields))
        sizes = {"workers": state.settings.workers, "threads": torch.get_num_threads()}
        return {"version": app.version, "limits": limits, **sizes, **state.engine.info()}

    @app.get("/metrics", tags=["service"], response_class=PlainTextResponse)
    async def metrics() -> Response:
        """For Prometheus, summed over the workers."""
        return Response(state.metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def create_app(settings: Settings | None = None, engine: LexSem | None = None) -> FastAPI:
    settings = settings or read_settings()
    if engine is None:
        limit_threads(settings)
        engine = LexSem.load(settings.artifacts, device=settings.device, limits=settings)
    engine.warm_up()
    if engine.device.type == "cuda":
        settings = settings.for_gpu()
    metrics, log = Metrics(settings.metrics_folder), RequestLog()
    gate = Gate(settings, metrics, log)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        app.state.batcher = Batcher(engine, settings, metrics, settings.cache_size)
        watch = asyncio.create_task(leave_when_broken(app.state.batcher)) if settings.workers > 1 else None
        readers = {} if settings.cors_origins else app.state.readers  # an express request meets no middleware
        yield {"batcher": app.state.batcher, "gate": gate, "readers": readers}
        if watch:
            watch.cancel()
        app.state.batcher.close()
        log.flush()

    app = FastAPI(
        title="lexsem",
        summary="What English terms mean.",
        version=version("lexsem"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if settings.api_key else [],  # tells the schema alone
        exception_handlers={HTTPException: pass_to_gate},
    )
    app.state.settings, app.state.engine, app.state.metrics = settings, engine, metrics
    bodies = Bodies(settings)
    app.state.readers, app.state.shortcuts = {}, {}
    for task in (*TASKS, MATRIX):
        add_task(app, task, bodies)
    add_senses(app)
    add_service_routes(app)
    add_pages(app)
    app.add_middleware(Gated, gate, {route.path for route in routes(app)}, app.state.shortcuts)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    return app
