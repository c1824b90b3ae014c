"""Items a second on a GPU, and under `auto`, beside the same machine's CPU with all its threads.

python -m benchmarks.gpu [--device cuda] [--sizes 1 16 64 256 4096]
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch

from benchmarks.load import random_items
from benchmarks.peers import rates
from lexsem import LexSem
from lexsem.models.api.tasks import HYPERNYMS, TASKS, Task
from lexsem.models.errors import InputError
from lexsem.models.runtime.network import chunks
from lexsem.training.card import table

CANDIDATES = 200
LEAST_ITEMS = 64  # in each timing, so that small batches are timed many at a time


def workloads(engine: LexSem) -> Iterator[tuple[str, Task[Any], float, dict[str, Any]]]:
    """A title, a task, the share of its terms outside the dictionary, and its options."""
    for task in TASKS:
        yield f"{task.name}, listed", task, 0, {}
        yield f"{task.name}, unlisted", task, 1, {}
    candidates = random_items(engine, HYPERNYMS, CANDIDATES, 0, random.Random(1))
    yield f"hypernyms, {CANDIDATES} candidates", HYPERNYMS, 0, {"candidates": candidates}


def answer(engine: LexSem, task: Task[Any], batches: Sequence[Sequence[Any]], options: dict[str, Any]) -> None:
    """Answers are Python objects, so the GPU has finished when this returns."""
    for batch in batches:
        engine.ask(task, batch, **task.required_options, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 16, 64, 256, 4096])
    chosen, rows = parser.parse_args(), []
    try:
        engines = [LexSem.load(device=device) for device in (chosen.device, "auto", "cpu")]
        for engine in engines:
            engine.warm_up()
    except InputError as error:
        raise SystemExit(str(error)) from None
    for title, task, unlisted, options in workloads(engines[-1]):
        for size in chosen.sizes:
            items = random_items(engines[-1], task, max(size, LEAST_ITEMS), unlisted, random.Random(size))
            runs = ((len(items), partial(answer, engine, task, chunks(items, size), options)) for engine in engines)
            *others, cpu = rates(*runs)
            rows.append((title, size, f"{cpu:,.0f}", *(f"{rate:,.0f} ({rate / cpu:.1f}x)" for rate in others)))
    print(f"{torch.cuda.get_device_name(engines[0].device)}, beside {torch.get_num_threads()} CPU threads.\n")
    print(table(["Workload", "Batch", "cpu", chosen.device, "auto"], rows))


if __name__ == "__main__":
    main()
