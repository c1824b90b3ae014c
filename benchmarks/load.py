"""Requests for a server, and wrk to send them."""

import os
import random
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from lexsem import LexSem
from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import SEARCH, TASKS, VECTORS, Task

SCRIPT = Path(__file__).with_suffix(".lua")
TIMEOUT_SECONDS = 90
TIMED: list[Task[Any]] = [*TASKS, VECTORS]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class VoidError(RuntimeError):
    """A run with an error reply, or with a request that got no reply."""


def random_items(engine: LexSem, task: Task[Any], count: int, unlisted: float, rng: random.Random) -> list[Any]:
    """Terms drawn evenly from WordNet's. A share that the dictionary lacks are two words, apart or run together.

    A text to sort is as many terms as the task's example has words, and a search is for two known properties.
    """
    space, options = engine.networks.space, task.options(**task.required_options)
    forms = space.forms[: len(engine.bundle.tensors["lexicon"]["entry_pos"])]
    words = [form for form in forms if form.isalpha() and form.isascii() and len(form) > 2]
    properties = [name.replace("_", " ") for name in engine.networks.attributes.served_names]

    def term() -> str:
        if rng.random() >= unlisted:
            return rng.choice(words)
        while not space.read(text := rng.choice([" ", ""]).join(rng.sample(words, 2))).needs_encoder:
            pass
        return text

    def part(example: str) -> str:
        return ", ".join(rng.sample(properties, 2)) if task is SEARCH else " ".join(term() for _ in example.split())

    items: list[Any] = []
    while len(items) < count:
        parts = tuple(map(part, task.example.values()))
        item = parts if parts[1:] else parts[0]
        if not isinstance(engine.networks.reader.item(task, item, options), Failure):
            items.append(item)
    return items


def get_target(task: Task[Any], item: Any, **options: Any) -> str:
    parts = dict(zip(task.example, item if isinstance(item, tuple) else [item], strict=True))
    return f"/{task.name}?{urlencode(parts | task.required_options | options, doseq=True)}"


def post_body(task: Task[Any], items: Sequence[Any]) -> bytes:
    return msgspec.json.encode({task.field: items, **task.required_options})


def request(task: Task[Any], items: Sequence[Any]) -> str:
    """One line for load.lua: the method, the target and the body."""
    if len(items) == 1:
        return f"GET {get_target(task, items[0])} "
    return f"POST /{task.name} {post_body(task, items).decode()}"


def cores() -> tuple[int, int]:
    """One for the server, and one for wrk."""
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        raise SystemExit("This benchmark needs two cores.")
    return first, others[-1]


def send(url: str, requests: Iterable[str], connections: int, seconds: float, core: int) -> int:
    """Send requests for so long, wait for every answer, and count them."""
    limit = f"{TIMEOUT_SECONDS + round(seconds)}s"
    options = ["-t1", f"-c{connections}", f"-d{limit}", f"--timeout={limit}", f"-s{SCRIPT}"]
    command = ["taskset", "-c", str(core), "wrk", *options, url, "--", "/dev/stdin", str(seconds)]
    wrk = subprocess.run(command, input="\n".join(requests), capture_output=True, text=True, check=False)
    if wrk.returncode:
        raise VoidError(wrk.stdout[-400:] + wrk.stderr)
    return int(wrk.stdout.splitlines()[-1])
