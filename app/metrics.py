"""Prometheus metrics. Counting is one addition to an array that, with several workers, the others can read.

prometheus_client only writes the text: its own counters and their locks cost as much as the rest of a small request.
"""

import mmap
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Literal
from uuid import uuid4

import msgspec
from prometheus_client import Metric, generate_latest

SLOTS = 2**15
HEARTBEAT = 0  # the slot with the time at which its worker was last seen
SILENCE_SECONDS = 5
SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
Labels = tuple[str | int, ...]


@dataclass
class Family:
    kind: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...] = ()
    bounds: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        """A histogram has a slot for each bound, one for all above them, and one for the sum."""
        return len(self.bounds) + 2 if self.bounds else 1


FAMILIES = {
    "requests": Family("counter", "Requests answered.", ("path", "status")),
    "errors": Family("counter", "Requests refused or failed.", ("code",)),
    "items": Family("counter", "Items answered by the models.", ("task",)),
    "cache_hits": Family("counter", "Items answered from the cache.", ("task",)),
    "item_errors": Family("counter", "Items with an error in their place.", ("task", "code")),
    "request_seconds": Family("histogram", "From a request's headers to its answer.", ("path",), SECONDS),
    "queue_seconds": Family("histogram", "A request's wait for its first batch.", ("lane",), SECONDS),
    "inference_seconds": Family("histogram", "The time to answer a batch.", ("task",), SECONDS),
    "batch_items": Family("histogram", "Items in a batch.", ("task",), tuple(2**n for n in range(11))),
    "queued_requests": Family("gauge", "Requests waiting or in progress.", ("lane",)),
    "queued_work": Family("gauge", "Their work.", ("lane",)),
    "workers": Family("gauge", "Worker processes."),
}


class Metrics:
    """Only the event loop may count. In `folder`, each worker keeps its values beside the list of what they are."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder, self.used = folder, HEARTBEAT + 1
        self.slots: dict[tuple[str, Labels], int] = {}
        self.path = folder / uuid4().hex if folder else None
        memory: mmap.mmap | bytearray = bytearray(8 * SLOTS)
        if self.path:
            self.path.write_bytes(memory)
            with self.path.open("r+b") as file:
                memory = mmap.mmap(file.fileno(), 0)
        self.values = memoryview(memory).cast("d")
        self.set("workers", (), 1)
        self.beat()

    def new_slot(self, name: str, labels: Labels) -> int:
        slot = self.slots[name, labels] = self.used
        self.used += FAMILIES[name].width
        if self.path:
            with self.path.with_suffix(".slots").open("ab") as file:
                file.write(msgspec.json.encode([name, labels, slot]) + b"\n")
        return slot

    def add(self, name: str, labels: Labels, amount: float = 1) -> None:
        self.values[self.slots.get((name, labels)) or self.new_slot(name, labels)] += amount

    def set(self, name: str, labels: Labels, value: float) -> None:
        self.values[self.slots.get((name, labels)) or self.new_slot(name, labels)] = value

    def observe(self, name: str, labels: Labels, value: float) -> None:
        slot, bounds = self.slots.get((name, labels)) or self.new_slot(name, labels), FAMILIES[name].bounds
        self.values[slot + bisect_left(bounds, value)] += 1
        self.values[slot + len(bounds) + 1] += value

    def beat(self) -> None:
        self.values[HEARTBEAT] = time.time()

    def workers(self) -> Iterator[tuple[dict[tuple[str, Labels], int], "memoryview[float]"]]:
        if self.folder is None:
            yield self.slots, self.values
            return
        for listing in self.folder.glob("*.slots"):
            rows = map(msgspec.json.decode, listing.read_bytes().split(b"\n")[:-1])
            slots = {(name, tuple(labels)): slot for name, labels, slot in rows}
            yield slots, memoryview(listing.with_suffix("").read_bytes()).cast("d")

    def collect(self) -> Iterator[Metric]:
        """Sums over the workers. One that has died keeps its counts, so that they never fall, and loses its gauges."""
        series: defaultdict[str, defaultdict[Labels, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
        for slots, values in self.workers():
            for (name, labels), slot in slots.items():
                if FAMILIES[name].kind != "gauge" or time.time() - values[HEARTBEAT] < SILENCE_SECONDS:
                    series[name][labels].append(list(values[slot : slot + FAMILIES[name].width]))
        for name, family in FAMILIES.items():
            metric = Metric(f"lexsem_{name}", family.help, family.kind)
            for labels, rows in series[name].items():
                named = dict(zip(family.labels, map(str, labels), strict=True))
                *counts, total = map(sum, zip(*rows, strict=True))
                if family.kind == "histogram":
                    for bound, count in zip([*map(float, family.bounds), "+Inf"], accumulate(counts), strict=True):
                        metric.add_sample(f"{metric.name}_bucket", named | {"le": str(bound)}, count)
                    metric.add_sample(f"{metric.name}_count", named, sum(counts))
                suffix = {"counter": "_total", "gauge": "", "histogram": "_sum"}[family.kind]
                metric.add_sample(metric.name + suffix, named, total)
            yield metric

    def text(self) -> bytes:
        return generate_latest(self)
