"""Timing beside the large model that a user would run instead."""

import time
from collections.abc import Callable
from statistics import median


def rates(*runs: tuple[int, Callable[[], object]], repeats: int = 5) -> list[float]:
    """Items a second for each (items, run), as medians of alternating repeats."""

    def rate(items: int, run: Callable[[], object]) -> float:
        start = time.perf_counter()
        run()
        return items / (time.perf_counter() - start)

    return [median(column) for column in zip(*([rate(*run) for run in runs] for _ in range(repeats)), strict=True)]
