"""The FastAPI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.exceptions import HTTPException

from lexsem.app.batcher import Batcher
from lexsem.app.errors import RefusedError, error_response
from lexsem.app.routes import add_task
from lexsem.app.settings import ServiceLimits, Settings
from lexsem.models.engine import LexSem
from lexsem.models.errors import LexSemError
from lexsem.models.tasks import TASKS


def create_app(settings: Settings | None = None, engine: LexSem | None = None) -> FastAPI:
    settings = settings or Settings()
    engine = engine or LexSem.load(settings.artifacts, device=settings.device, limits=settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.batcher = Batcher(engine, settings)
        yield
        app.state.batcher.close()

    app = FastAPI(
        title="lexsem",
        summary="What English terms mean.",
        version=version("lexsem"),
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers=dict.fromkeys((LexSemError, HTTPException, Exception), error_response),
    )
    app.state.settings, app.state.engine = settings, engine
    for task in TASKS:
        add_task(app, task)

    @app.get("/health/live", tags=["service"])
    @app.get("/health/ready", tags=["service"])
    async def health() -> dict[str, str]:
        if not app.state.batcher.alive:
            raise RefusedError(503, "unavailable", "The batcher has stopped.")
        return {"status": "ok"}

    @app.get("/info", tags=["service"])
    async def info() -> dict[str, Any]:
        limits = settings.model_dump(include=set(ServiceLimits.model_fields))
        return {"version": app.version, "limits": limits, **engine.info()}

    return app
