"""The answer cache on Zipf-distributed traffic, and its cost where nothing repeats. Needs Linux, two cores and wrk.

python -m benchmarks.cache [TASK ...]
"""

import os
import random
import re
import sys
from collections.abc import Sequence
from statistics import median
from typing import Any

import httpx

from benchmarks.load import cores, random_items, request, send
from benchmarks.serving import Server, serving
from lexsem import LexSem
from lexsem.models.api.tasks import TASKS, Task
from lexsem.models.runtime.network import chunks
from lexsem.training.card import table

POPULATION, HISTORY, RUN, REPEATS = 1_000_000, 50_000, 30_000, 3
SECONDS = 0.5  # too short for a run to come round to its first request again


def zipf(engine: LexSem, task: Task[Any], count: int, rng: random.Random) -> list[Any]:
    """The item of rank r is asked about in proportion to 1 / r."""
    ranks = rng.choices(range(POPULATION), [1 / rank for rank in range(1, POPULATION + 1)], k=count)
    items = dict(zip(set(ranks), random_items(engine, task, len(set(ranks)), 0.2, rng), strict=True))
    return [items[rank] for rank in ranks]


def hits(server: Server) -> float:
    text = httpx.get(f"{server.url}/metrics", trust_env=False).text
    return sum(map(float, re.findall(r"^lexsem_cache_hits_total\S* (\S+)", text, re.MULTILINE)))


def compare(on: Server, off: Server, task: Task[Any], items: Sequence[Any], core: int) -> list[str]:
    before, runs = hits(on), []
    for turn in chunks(items, RUN):
        requests = [request(task, [item]) for item in turn]
        runs.append([send(server.url, requests, 64, SECONDS, core) for server in (on, off)])
    cached, plain = (median(run.rate for run in column) for column in zip(*runs, strict=True))
    share = (hits(on) - before) / sum(run.requests for run, _ in runs)
    return [f"{share:.0%}", f"{cached:,.0f}", f"{plain:,.0f}", f"{cached / plain:.2f}x"]


def main() -> None:
    (server_core, core), rng, rows = cores(), random.Random(0), []
    os.sched_setaffinity(0, {server_core})
    os.environ["LEXSEM_DEVICE"] = "cpu"
    engine = LexSem.load(device="cpu")
    with serving() as on, serving(env={"LEXSEM_CACHE_SIZE": "0"}) as off:
        for task in [task for task in TASKS if task.name in sys.argv or not sys.argv[1:]]:
            items = zipf(engine, task, HISTORY + REPEATS * RUN, rng)
            for batch in chunks(list(dict.fromkeys(items[:HISTORY])), 4096):
                reply = httpx.post(f"{on.url}/{task.name}", json={task.field: batch}, timeout=90, trust_env=False)
                reply.raise_for_status()
            rows.append([f"`/{task.name}`", "Zipf", *compare(on, off, task, items[HISTORY:], core)])
            if task.name == "similarity":
                items = random_items(engine, task, REPEATS * RUN, 0, rng)
                rows.append([f"`/{task.name}`", "No repeats", *compare(on, off, task, items, core)])
    print(table(["Task", "Traffic", "Hits", "Cache on", "Off", "Ratio"], rows))


if __name__ == "__main__":
    main()
