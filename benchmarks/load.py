"""Requests for a server, and wrk to send them."""

import os
import random
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import msgspec

from lexsem import LexSem
from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import Task

SCRIPT = Path(__file__).with_suffix(".lua")
PATIENCE_SECONDS = 90


class VoidError(RuntimeError):
    """A run with an error reply, or with a request that got no reply."""


class Run(NamedTuple):
    requests: int
    seconds: float
    median: float  # of the latencies, in seconds. Both figures hold only for one connection.
    high: float  # their 99th percentile

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def random_items(engine: LexSem, task: Task[Any], count: int, unlisted: float, rng: random.Random) -> list[Any]:
    """Terms drawn evenly from the dictionary. A share that it lacks are two words, apart or run together."""
    words = [form for form in engine.networks.space.forms if form.isalpha() and form.isascii() and len(form) > 2]

    def term() -> str:
        if rng.random() >= unlisted:
            return rng.choice(words)
        while not engine.networks.space.read(text := rng.choice([" ", ""]).join(rng.sample(words, 2))).needs_encoder:
            pass
        return text

    items: list[Any] = []
    while len(items) < count:
        parts = tuple(" ".join(term() for _ in example.split()) for example in task.example.values())
        item = parts if parts[1:] else parts[0]
        if not isinstance(engine.networks.reader.item(task, item, task.options()), Failure):
            items.append(item)
    return items


def request(task: Task[Any], items: Sequence[Any]) -> str:
    """One line for load.lua: the method, the target and the body."""
    if len(items) == 1:
        parts = items[0] if isinstance(items[0], tuple) else items
        return f"GET /{task.name}?{urlencode(dict(zip(task.example, parts, strict=True)))} "
    return f"POST /{task.name} {msgspec.json.encode({task.field: items}).decode()}"


def cores() -> tuple[int, int]:
    """One for the server, and one for wrk."""
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        raise SystemExit("This benchmark needs two cores.")
    return first, others[-1]


def send(url: str, requests: Iterable[str], connections: int, seconds: float, core: int) -> Run:
    limit = f"{PATIENCE_SECONDS + round(seconds)}s"
    options = ["-t1", f"-c{connections}", f"-d{limit}", f"--timeout={limit}", f"-s{SCRIPT}"]
    command = ["taskset", "-c", str(core), "wrk", *options, url, "--", "/dev/stdin", str(seconds)]
    wrk = subprocess.run(command, input="\n".join(requests), capture_output=True, text=True, check=False)
    if wrk.returncode:
        raise VoidError(wrk.stdout[-400:] + wrk.stderr)
    return Run(**msgspec.json.decode(wrk.stdout.splitlines()[-1]))
