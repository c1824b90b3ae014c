"""Each task through each interface, on 1, 1,000 and 100,000 fresh items, beside the library's rate.

python -m benchmarks.interfaces [--sizes 1 1000 100000] [--tasks ...] [--format csv] [--longest 30]
"""

import argparse
import csv
import gc
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import torch

from benchmarks.load import ONE_THREAD, random_items
from benchmarks.serving import serving
from lexsem import Client, Failure, LexSem
from lexsem.models.api.tasks import PACKED, TASKS, VECTORS, Task

REPEATS, ENOUGH_SECONDS = 9, 0.5  # a run is repeated, on other items, until it reaches either
TRIAL_ITEMS = 256  # timed first, to estimate how long a full run would take
Times = dict[int, float]
TIMED: list[Task[Any]] = [*TASKS, *PACKED]
IN_SPACY = ("attributes", "hypernyms", "paraphrase")
Timer = Callable[[Task[Any], list[Any]], float]


def methods(interface: LexSem | Client, task: Task[Any], items: list[Any]) -> float:
    start = time.perf_counter()
    if task in PACKED:
        answers: Any = interface.vectors(items) if task is VECTORS else interface.attribute_matrix(items).values
    else:
        answers = interface.ask(task, items, **task.required_options)
    seconds = time.perf_counter() - start
    assert len(answers) == len(items)
    assert not any(isinstance(answer, Failure) for answer in answers)
    return seconds


def command(form: str, task: Task[Any], items: list[Any]) -> float:
    """A whole process, from a CSV file with a column of the user's own to a file."""
    with tempfile.TemporaryDirectory() as folder:
        given, written = Path(folder, "items.csv"), Path(folder, f"answers.{form}")
        with given.open("w", newline="") as stream:
            rows = ([at, *(item if isinstance(item, tuple) else [item])] for at, item in enumerate(items))
            csv.writer(stream).writerows([["id", *task.example], *rows])
        start = time.perf_counter()
        arguments = [task.name, "--input", given, "--output", written, "--device", "cpu"]
        for field, choices in task.required_options.items():
            arguments += [f"--{field}", ",".join(choices)]
        subprocess.run([sys.executable, "-m", "lexsem", *map(str, arguments)], check=True)
        return time.perf_counter() - start


def component(task: Task[Any], items: list[Any]) -> float:
    """Our part of a pipeline, on sentences that are parsed already. Unlike the others, it reads each term's context."""
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    from lexsem.spacy import DEFAULTS, Annotator

    settings: dict[str, Any] = DEFAULTS | dict.fromkeys(IN_SPACY) | {task.name: {}}
    annotator, vocab, docs = Annotator(**settings), Vocab(), []
    for *modifiers, head in map(str.split, items):
        count = len(modifiers)
        words, deps = ["Find", "the", *modifiers, head], ["ROOT", "det", *["compound"] * count, "dobj"]
        pos, heads = ["VERB", "DET", *["NOUN"] * (count + 1)], [0, *[count + 2] * (count + 1), 0]
        docs.append(Doc(vocab, words, pos=pos, heads=heads, deps=deps))
    start = time.perf_counter()
    list(annotator.pipe(docs))
    return time.perf_counter() - start


def timed(timer: Timer, task: Task[Any], size: int, pool: list[Any], rng: random.Random) -> float:
    runs: list[float] = []
    while len(runs) < REPEATS and sum(runs) < ENOUGH_SECONDS:
        runs.append(timer(task, rng.sample(pool, size)))
    return median(runs)


def affordable(size: int, most: float) -> int:
    """The size, or else a tenth of it, a hundredth and so on."""
    return size if size <= max(most, 1000) else affordable(size // 10, most)


def measure(timer: Timer, task: Task[Any], counts: dict[int, int], pool: list[Any], rng: random.Random) -> Times:
    """Each size's seconds. One that is given a smaller count is scaled up from that, but for the cost of one item."""
    times = {count: timed(timer, task, count, pool, rng) for count in sorted(set(counts.values()))}
    fixed = times.get(1, 0)
    return {size: fixed + (times[count] - fixed) * size / count for size, count in counts.items()}


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def figures(name: str, sizes: list[int], counts: dict[int, int], times: Times, library: Times) -> list[str]:
    """The rate and the ratio are for the largest size. The command's leave out its start, which one item shows."""
    most = max(times)
    start = times.get(1, 0) if name == "command" else 0
    start = start if times[most] > 1.2 * start else 0  # otherwise what is left would be noise
    spent = times[most] - start
    scaled = {size: f", scaled from {count:,}" for size, count in counts.items() if count < size}
    whole = f" ({library[most] / times[most]:.2f} with its start)" if start else ""
    durations = [duration(times[size]) + scaled.get(size, "") if size in times else "" for size in sizes]
    return [*durations, f"{most / spent:,.0f}", f"{library[most] / spent:.2f}{whole}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 1000, 100_000])
    parser.add_argument("--tasks", nargs="+", choices=[task.name for task in TIMED])
    parser.add_argument("--format", choices=["csv", "jsonl"], default="csv", help="what the command writes")
    parser.add_argument("--longest", type=float, default=30, help="seconds; a longer run is scaled from fewer items")
    options, rng = parser.parse_args(), random.Random(0)
    os.environ.update(ONE_THREAD)
    torch.set_num_threads(1)
    engine = LexSem.load(device="cpu")
    engine.warm_up()
    print("| Task | Interface |", *(f"{size:,} |" for size in options.sizes), "Items/s | Ratio |")
    print("| --- " * (len(options.sizes) + 4) + "|")
    settings = {"LEXSEM_CACHE_SIZE": "0", "LEXSEM_DEVICE": "cpu"}
    with serving(env=settings) as server, Client(server.url, trust_env=False) as client:
        client.info()
        for task in (task for task in TIMED if task.name in (options.tasks or [task.name])):
            timers: dict[str, Timer] = {"library": partial(methods, engine), "client": partial(methods, client)}
            if task not in PACKED:
                timers["command"] = partial(command, options.format)
            pool = random_items(engine, task, max(10_000, *options.sizes), 0, rng)
            if task.name in IN_SPACY and find_spec("spacy"):
                timers["spaCy"] = component
                component(task, pool[:1])  # loads its engine
            gc.freeze()
            found: dict[str, Times] = {}
            for name, timer in timers.items():
                if name in ("library", "spaCy"):  # the others do the library's work, on as many items
                    each = timer(task, pool[:TRIAL_ITEMS]) / TRIAL_ITEMS
                    most = options.longest / (5 if name == "spaCy" else 1) / each  # it has no target to meet
                    counts = {size: affordable(size, most) for size in options.sizes}
                found[name] = measure(timer, task, counts, pool, rng)
                row = [task.name, name, *figures(name, options.sizes, counts, found[name], found["library"])]
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
