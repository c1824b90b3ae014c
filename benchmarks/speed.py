"""lexsem beside plain FastAPI, LitServe and mosec, two large models and two limits. Needs Linux, two cores and wrk.

python -m benchmarks.speed [--tasks ...] [--workloads ...] [--mixes ...] [--systems ...] [--resume] [--publish]
"""

import argparse
import gc
import os
import random
import shutil
import signal
import sys
import time
from functools import cache, partial
from importlib import import_module
from itertools import cycle, product
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import torch

from benchmarks import report
from benchmarks.contenders import Arena, Contender
from benchmarks.load import Run, VoidError, cores, random_items
from benchmarks.peers import rates
from benchmarks.report import LIMITS, MIXES, PEERS, WORKLOADS, Workload
from benchmarks.soak import agree
from lexsem import LexSem
from lexsem.models.api.tasks import TASKS, Task
from lexsem.models.runtime.network import chunks

POOL = 2**15  # items for each task and mix
TRIAL_SECONDS = 0.25
ATTEMPTS = 2
MODEL_PEERS = {"entailment": ("benchmarks.entailment", 64), "paraphrase": ("benchmarks.paraphrases", 32)}
BATCHING = {1: [(1, 0)], 8: [(1, 0), (8, 50)], 64: [(64, 2), (64, 50)]}  # by connections: (batch size, wait) to try


def settings(name: str, workload: Workload) -> list[Contender]:
    if name in ("LitServe", "mosec"):
        return [Contender(name, *setting) for setting in BATCHING[workload.connections]]
    return [Contender(name)]


def in_process(engine: LexSem, task: Task[Any], items: list[Any], workload: Workload, seconds: float) -> Run:
    """The public method, given all the items that are in flight at once. No JSON is read or written."""
    method, times, spent = getattr(engine, task.name), [], 0.0
    for batch in cycle(chunks(items, workload.items * workload.connections)):
        start = time.perf_counter()
        method(batch)
        times.append(time.perf_counter() - start)
        if (spent := spent + times[-1]) > seconds:
            break
    return Run(len(times) * workload.connections, spent, median(times), sorted(times)[int(0.99 * len(times))])


class Benchmark:
    def __init__(self, arena: Arena, options: argparse.Namespace) -> None:
        self.arena, self.options, self.engine = arena, options, LexSem.load(device="cpu")
        self.checked: set[tuple[Contender, Task[Any]]] = set()
        self.items = cache(lambda task, mix: random_items(self.engine, task, POOL, MIXES[mix], random.Random(0)))

    def check(self, contender: Contender, task: Task[Any]) -> None:
        """Once for each server and task, which also warms it up: it must give the library's answers."""
        if contender.name != "empty" and (contender, task) not in self.checked:
            items = self.items(task, "mixed")[-64:]
            expected = msgspec.json.decode(msgspec.json.encode({"results": getattr(self.engine, task.name)(items)}))
            if not agree(self.arena.ask(contender, task, items), expected):
                raise VoidError(f"{contender} does not give the library's answers.")
            self.checked.add((contender, task))

    def cell(self, task: Task[Any], workload: Workload, mix: str) -> dict[str, Any]:
        """Short trials pick each server's setting. Then the systems take turns."""
        items, seconds = self.items(task, mix), self.options.seconds
        gc.freeze()
        runners, found = {}, dict[str, Any]()
        for name in self.options.systems:
            if name == "engine":
                runners[name], found[name] = partial(in_process, self.engine, task, items, workload), {"runs": []}
            elif name != "empty" or (workload.items == 1 and mix == "listed"):
                tried = settings(name, workload)
                requests = [tried[0].request(task, batch) for batch in chunks(items, workload.items)]
                runs = {one: partial(self.arena.run, one, requests, workload.connections) for one in tried}
                for contender in tried:
                    self.check(contender, task)
                best = max(tried, key=lambda one: runs[one](TRIAL_SECONDS).rate) if tried[1:] else tried[0]
                runners[name], found[name] = runs[best], {"batch": best.batch, "wait": best.wait, "runs": []}
        for turn in range(self.options.repeats):
            for name in reversed(runners) if turn % 2 else runners:
                found[name]["runs"].append(runners[name](seconds)._asdict())
        return found

    def model_peer(self, task: Task[Any]) -> dict[str, Any]:
        name, count = MODEL_PEERS[task.name]
        module, items = import_module(name), self.items(task, "listed")[:4096]
        pairs = [item.split() if isinstance(item, str) else item for item in items[:count]]
        module.peer(pairs[:2])
        runs = (len(items), partial(getattr(self.engine, task.name), items)), (count, partial(module.peer, pairs))
        ours, theirs = rates(*runs, repeats=self.options.repeats)
        return {"name": module.PEER, "lexsem": ours, "peer": theirs}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    choices = {
        "tasks": [task.name for task in TASKS],
        "workloads": [*WORKLOADS, "models"],
        "mixes": [*MIXES],
        "systems": ["lexsem", *PEERS, *LIMITS],
    }
    for name, values in choices.items():
        parser.add_argument(f"--{name}", nargs="+", choices=values, default=values)
    parser.add_argument("--seconds", type=float, default=0.8, help="of each run, which then waits for its answers")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("build/speed"), help="a folder for the JSON, table and plot")
    parser.add_argument("--resume", action="store_true", help="keep what the JSON there already holds")
    parser.add_argument("--publish", action="store_true", help="also put the tables and the plot in the docs")
    return parser.parse_args()


def measure(options: argparse.Namespace, results: dict[str, Any], saved: Path) -> list[str]:
    """Add what `results` lacks, saving after each step. Returns the steps that stayed void."""
    (server_core, wrk_core), start = cores(), time.monotonic()
    os.sched_setaffinity(0, {server_core})
    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    torch.set_num_threads(1)
    with Arena(wrk_core) as arena:
        benchmark, tasks = Benchmark(arena, options), [task for task in TASKS if task.name in options.tasks]
        steps = {
            f"{task.name} {workload} {mix}": partial(benchmark.cell, task, WORKLOADS[workload], mix)
            for workload, task, mix in product(options.workloads, tasks, options.mixes)
            if workload != "models"
        }
        if "models" in options.workloads:
            steps |= {f"{t.name} model": partial(benchmark.model_peer, t) for t in tasks if t.name in MODEL_PEERS}
        for name, _ in product(steps, range(ATTEMPTS)):
            if name not in results:
                try:
                    results[name] = steps[name]()
                except Exception as error:
                    print(f"{name} is void: {error!r}", file=sys.stderr)
                    continue
                saved.with_suffix(".new").write_bytes(msgspec.json.format(msgspec.json.encode(results)))
                saved.with_suffix(".new").replace(saved)
                print(f"{time.monotonic() - start:4.0f} s  {name}", file=sys.stderr)
    return [name for name in steps if name not in results]


def main() -> None:
    options = arguments()
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that no stopped server is left behind
    options.out.mkdir(parents=True, exist_ok=True)
    saved = options.out / "performance.json"
    results = (
        msgspec.json.decode(saved.read_bytes())
        if options.resume and saved.exists()
        else {"machine": report.machine(options.systems)}
    )
    try:
        void = measure(options, results, saved)
    finally:
        saved.with_suffix(".md").write_text(report.tables(results))
        report.plot(results, saved.with_suffix(".png"))
        print(report.tables(results))
    if options.publish:
        report.publish(results)
    sys.exit(f"Void, and left out: {', '.join(void)}. Try --resume." if void else 0)


if __name__ == "__main__":
    main()
