"""The service beside mosec, LitServe and plain FastAPI, and beside the engine alone. Needs Linux, two cores and wrk.

python -m benchmarks.service [--tasks ...] [--workloads ...] [--mixes ...] [--systems ...]

This prints the full grid, in items for each CPU second of the server.
"""

import argparse
import gc
import os
import random
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import count, cycle, product
from statistics import median
from typing import Any, NamedTuple

import msgspec

from benchmarks.contenders import Arena, Contender
from benchmarks.load import ONE_THREAD, TIMED, VoidError, cores, random_items
from benchmarks.soak import agree
from lexsem import LexSem
from lexsem.models.api.tasks import Task
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.threads import limit_threads

POOL = 2**13  # items for each task and mix
SECONDS, TRIAL_SECONDS, REPEATS = 0.8, 0.4, 3
MIXES = {"listed": 0, "mixed": 0.2}  # the share of terms outside the dictionary
SYSTEMS = ("lexsem", "mosec", "LitServe", "FastAPI", "engine", "empty")
BATCHING = {1: [(1, 0)], 8: [(1, 0), (8, 50)], 64: [(64, 2), (64, 50)]}  # by connections: (batch size, wait) to try
COLUMNS = ["Task", "Single items", "mosec's", "Times as fast", "In bulk", "Share of the engine's"]


class Workload(NamedTuple):
    items: int  # in a request
    connections: int

    def __str__(self) -> str:
        return f"{self.items}x{self.connections}"


SINGLE, BULK = Workload(1, 64), Workload(512, 1)
WORKLOADS = {str(each): each for each in (Workload(1, 1), SINGLE, Workload(64, 8), BULK, Workload(4096, 1))}


def settings(name: str, workload: Workload) -> list[Contender]:
    if name in ("LitServe", "mosec"):
        return [Contender(name, *setting) for setting in BATCHING[workload.connections]]
    return [Contender(name)]


class Benchmark:
    def __init__(self, arena: Arena, engine: LexSem) -> None:
        self.arena, self.engine = arena, engine
        self.checked: set[tuple[Contender, Task[Any]]] = set()
        self.items = cache(lambda task, mix: random_items(engine, task, POOL, MIXES[mix], random.Random(0)))

    def check(self, contender: Contender, task: Task[Any]) -> None:
        """Once for each server and task, which also warms it up: it must give the library's answers."""
        if contender.name != "empty" and (contender, task) not in self.checked:
            items = self.items(task, "mixed")[-32:]
            expected = msgspec.to_builtins({"results": self.engine.ask(task, items, **task.required_options)})
            if not agree(self.arena.ask(contender, task, items), expected):
                raise VoidError(f"{contender} does not give the library's answers to /{task.name}.")
            self.checked.add((contender, task))

    def in_process(self, task: Task[Any], batches: Iterator[Sequence[Any]]) -> float:
        """The library, given all the items that are in flight at once. No JSON is read or written."""
        start, answered = time.process_time(), 0
        for batch in batches:
            answered += len(self.engine.ask(task, batch, **task.required_options))
            if time.process_time() - start > SECONDS / 2:
                break
        return answered / (time.process_time() - start)

    def runner(self, name: str, task: Task[Any], workload: Workload, items: list[Any]) -> Callable[[], float]:
        """What gives a system's rate. Short trials warm a server up, and pick its setting."""
        if name == "engine":
            run = partial(self.in_process, task, cycle(chunks(items, workload.items * workload.connections)))
            run()  # to warm it up
            return run
        tried = settings(name, workload)
        runs = {contender: count() for contender in tried}
        requests = [tried[0].request(task, batch) for batch in chunks(items, workload.items)]

        def rate(seconds: float, contender: Contender) -> float:
            """Each run begins at another request, so that no server meets the same batches again."""
            self.check(contender, task)
            start = len(requests) * next(runs[contender]) // (REPEATS + 1)
            rotated = requests[start:] + requests[:start]
            return workload.items * self.arena.rate(contender, rotated, workload.connections, seconds)

        return partial(rate, SECONDS, max(tried, key=partial(rate, TRIAL_SECONDS)))

    def rates(self, task: Task[Any], workload: Workload, mix: str, systems: Sequence[str]) -> dict[str, float]:
        """Each system's median, over runs in which they take turns on the same items."""
        runners = {name: self.runner(name, task, workload, self.items(task, mix)) for name in systems}
        runs: dict[str, list[float]] = {name: [] for name in systems}
        gc.freeze()
        for turn in range(REPEATS):
            for name in reversed(runners) if turn % 2 else runners:
                runs[name].append(runners[name]())
        return {name: median(rates) for name, rates in runs.items()}


@contextmanager
def benchmark(engine: LexSem) -> Iterator[Benchmark]:
    """This process and the servers get one core, and wrk another."""
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that no stopped server is left behind
    server_core, wrk_core = cores()
    os.sched_setaffinity(0, {server_core})
    os.environ |= ONE_THREAD
    limit_threads(1)
    with Arena(wrk_core) as arena:
        yield Benchmark(arena, engine)


def measure(engine: LexSem, is_wanted: Callable[[str], bool]) -> Iterator[list[str]]:
    """The rows of the page's table."""
    if not (tasks := {title: task for task in TIMED if is_wanted(title := f"`/{task.name}`")}):
        return
    with benchmark(engine) as timer:
        for title, task in tasks.items():
            ours, theirs = timer.rates(task, SINGLE, "mixed", ["lexsem", "mosec"]).values()
            bulk, most = timer.rates(task, BULK, "mixed", ["lexsem", "engine"]).values()
            yield [
                title,
                f"{ours:,.0f}",
                f"{theirs:,.0f}",
                f"{ours / theirs:.2f}",
                f"{bulk:,.0f}",
                f"{bulk / most:.0%}",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tasks = {task.name: task for task in TIMED}
    choices = {"tasks": [*tasks], "workloads": [*WORKLOADS], "mixes": [*MIXES], "systems": [*SYSTEMS]}
    for name, values in choices.items():
        parser.add_argument(f"--{name}", nargs="+", choices=values, default=values)
    chosen = parser.parse_args()
    print("| Task | Items x connections | Terms |", *(f"{name} |" for name in chosen.systems))
    print("| --- " * (3 + len(chosen.systems)) + "|")
    with benchmark(LexSem.load(device="cpu")) as timer:
        for name, workload, mix in product(chosen.tasks, chosen.workloads, chosen.mixes):
            rates = timer.rates(tasks[name], WORKLOADS[workload], mix, chosen.systems)
            print(f"| {name} | {workload} | {mix} |", *(f"{rate:,.0f} |" for rate in rates.values()), flush=True)


if __name__ == "__main__":
    main()
