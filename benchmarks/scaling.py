"""Time and memory for each item as a list grows, and the command's memory as a file grows.

python -m benchmarks.scaling [--sizes 10000 100000 1000000] [--tasks attributes ...] [--unlisted 0.2]
"""

import argparse
import csv
import random
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from benchmarks.load import random_items
from lexsem import LexSem
from lexsem.cli import cli
from lexsem.models.api.tasks import TASKS
from lexsem.training.card import table

T = TypeVar("T")
BY_NAME = {task.name: task for task in TASKS}
WARM_UP = 1024


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def in_library(name: str, items: list[Any]) -> tuple[float, float]:
    """The CPU seconds of one call, and the megabytes that it adds. Nearly all of those are its answers."""
    engine = LexSem.load(device="cpu")
    engine.ask(BY_NAME[name], items[:WARM_UP])
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start = peak_megabytes(), time.process_time()
    answers = engine.ask(BY_NAME[name], items)
    assert len(answers) == len(items)
    return time.process_time() - start, peak_megabytes() - before


def streamed(name: str, path: Path) -> float:
    """The peak megabytes of the whole command."""
    output = path.with_suffix(".jsonl")
    cli([name, "--input", str(path), "--output", str(output), "--device", "cpu"], standalone_mode=False)
    output.unlink()
    return peak_megabytes()


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--tasks", nargs="+", choices=BY_NAME, default=list(BY_NAME))
    parser.add_argument("--unlisted", type=float, default=0, help="the share of terms outside the dictionary")
    chosen, engine, rows = parser.parse_args(), LexSem.load(device="cpu"), []
    for name in chosen.tasks:
        for size in chosen.sizes:
            items = random_items(engine, BY_NAME[name], size, chosen.unlisted, random.Random(size))
            seconds, added = in_new_process(in_library, name, items)
            with TemporaryDirectory() as folder:
                with (path := Path(folder, "items.csv")).open("w", newline="") as file:
                    lines = (item if isinstance(item, tuple) else [item] for item in items)
                    csv.writer(file).writerows([BY_NAME[name].example, *lines])
                peak = in_new_process(streamed, name, path)
            rows.append((name, f"{size:,}", f"{1e6 * seconds / size:.1f}", f"{1e3 * added / size:.2f}", f"{peak:.0f}"))
    print(table(["Task", "Items", "CPU µs an item", "kB an item", "Streamed: peak MB"], rows))


if __name__ == "__main__":
    main()
