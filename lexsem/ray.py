"""lexsem on Ray: `serve run lexsem.ray:app` for the service, and `Answers` for Ray Data."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from fastapi import FastAPI
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from lexsem.app.settings import Settings, read_settings
from lexsem.models.api.tasks import TASKS
from lexsem.models.errors import unknown_choice

try:
    import ray
    from ray import serve
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("lexsem.ray needs Ray. In a clone, run: pip install '.[ray]'", name="ray") from error

LONGEST_REQUEST_SECONDS = 90
MOST_REQUESTS = 1024  # that a replica works on, and that wait for one


class Scale(BaseSettings):
    """Each is also a `LEXSEM_RAY_*` variable. `cpus` and `gpus` are for one replica."""

    model_config = SettingsConfigDict(env_prefix="LEXSEM_RAY_", env_ignore_empty=True)

    min_replicas: int = Field(1, ge=0)
    max_replicas: int = Field(8, ge=1)
    target_requests: int = Field(32, ge=1)
    cpus: float = Field(1, ge=0)
    gpus: float = Field(0, ge=0)


def assigned_device(device: str) -> str:
    """Ray leaves every GPU visible to an actor that it gave none, and `auto` would put all such actors on the first."""
    in_actor = ray.is_initialized() and ray.get_runtime_context().get_actor_id() is not None
    return "cpu" if device == "auto" and in_actor and not ray.get_gpu_ids() else device


def application(settings: Settings, scale: Scale) -> Any:
    """The settings travel with the deployment: a replica on another machine has another environment, and no key."""

    def build() -> FastAPI:
        from lexsem.app.service import create_app

        return create_app(settings.model_copy(update={"workers": 1, "device": assigned_device(settings.device)}))

    class Replica:
        app: FastAPI

        async def check_health(self) -> None:
            await self.app.state.batcher.check_ready()

    deployment = serve.deployment(
        name="lexsem",
        max_ongoing_requests=MOST_REQUESTS,  # Ray's default of 5 would leave the batcher nothing to merge
        max_queued_requests=MOST_REQUESTS,
        autoscaling_config={
            "min_replicas": scale.min_replicas,
            "max_replicas": scale.max_replicas,
            "target_ongoing_requests": scale.target_requests,
        },
        ray_actor_options={"num_cpus": scale.cpus, "num_gpus": scale.gpus},
        graceful_shutdown_timeout_s=settings.timeout_seconds + LONGEST_REQUEST_SECONDS,
        max_constructor_retry_count=2,  # a bad bundle fails the same way each time
        logging_config={"enable_access_log": False},  # Ray's would hold query strings
    )
    return deployment(serve.ingress(build)(Replica)).bind()


class Answers:
    """For `Dataset.map_batches`. Adds a column, named after the task, with each row's answer as JSON.

    `columns` hold the term, or the two terms. Other keywords are the task's options.
    """

    def __init__(
        self,
        task: str,
        *columns: str,
        artifacts: str | None = None,
        glossary: str | None = None,
        device: str = "auto",
        **options: Any,
    ) -> None:
        from lexsem.models.engine import LexSem

        tasks = {task.name: task for task in TASKS}
        if task not in tasks:
            raise unknown_choice("task", task, tasks)
        self.task, self.columns, self.options = tasks[task], columns or tuple(tasks[task].example), options
        self.engine = LexSem.load(artifacts, device=assigned_device(device), glossary=glossary)

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        texts = [batch[column] for column in self.columns]
        items = zip(*texts, strict=True) if len(texts) > 1 else texts[0]
        answers = self.engine.ask(self.task, items, **self.options)
        encoded = [msgspec.json.encode(answer).decode() for answer in answers]
        return {**batch, self.task.name: np.array(encoded, dtype=object)}


app = application(read_settings(), Scale())
