"""One side of a comparison, in a process of its own. It imports whichever lexsem comes first on its path.

It prints the CPU seconds that loading took, and then those of each job that it reads, as lines of JSON.
"""

import gc
import json
import sys
import time
from typing import Any


def load(name: str) -> Any:
    if name == "minilm":
        from benchmarks.minilm import Sorter

        return Sorter()
    if name == "spacy":
        from benchmarks.pipeline import Pipeline

        return Pipeline()
    import lexsem

    return lexsem.LexSem.load(device="cpu")


def word_caches() -> list[Any]:
    """Those that remember words' pieces, stems and corrections. Smaller or unbounded ones hold no words."""
    caches = (each for each in gc.get_objects() if type(each).__name__ == "_lru_cache_wrapper")
    return [cache for cache in caches if "lexsem" in cache.__module__ and (cache.cache_info().maxsize or 0) > 1000]


def main(name: str) -> None:
    if name == "lexsem":
        import torch  # noqa: F401

    start = time.process_time()
    system = load(name)
    print(time.process_time() - start, flush=True)
    loaded = word_caches()
    gc.freeze()  # which hides those from a second search
    for line in sys.stdin:
        method, calls, options = json.loads(line)
        calls = [system.prepared(method, items) for items in calls] if name == "spacy" else calls
        for cache in (*loaded, *word_caches()):
            cache.cache_clear()
        start = time.process_time()
        for items in calls:
            getattr(system, method)(items, **options)
        print(time.process_time() - start, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
