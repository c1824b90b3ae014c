"""/related and /search beside all-MiniLM-L6-v2's cosine: precision on gold-standard data, time and memory.

OMP_NUM_THREADS=1 python -m benchmarks.retrieval [gold] [speed] [scale]
"""

import mmap
import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import mean, median, quantiles

from benchmarks.retrieval_review import QUERIES, asked, nearest
from lexsem import LexSem
from lexsem.training.data import norms, sources, trees
from lexsem.training.evaluation.properties import CODES

TOP, PAIRS_OF_FEATURES, MANY_CANDIDATES = 10, 200, 100_000
Gold = Mapping[str, set[str]]


def shopify_kinds() -> tuple[Gold, list[str]]:
    """Each node of the unseen branches with ten names or more below it, and all the names in those branches."""
    below, nodes = defaultdict(set), trees.shopify("test")
    for node in nodes:
        for ancestor in node.path[trees.BRANCH_DEPTH - 1 : -1]:
            below[ancestor].add(node.name)
    gold = {name: kinds for name, kinds in below.items() if len(kinds) >= TOP}
    return gold, sorted({node.name for node in nodes})


def mcrae_searches() -> tuple[Gold, list[str]]:
    """A sample of the pairs of features that ten concepts or more share, and all the concepts."""
    having, concepts = defaultdict(set), norms.mcrae()
    for concept in concepts:
        texts = sorted({CODES.sub("", sources.spaced(feature)) for feature in concept.attributes})
        for pair in combinations(texts, 2):
            having[", ".join(pair)].add(concept.name)
    shared = sorted(query for query, names in having.items() if len(names) >= TOP)
    queries = random.Random(0).sample(shared, min(PAIRS_OF_FEATURES, len(shared)))
    return {query: having[query] for query in queries}, [concept.name for concept in concepts]


def precision(gold: Gold, lists: Sequence[Sequence[str]]) -> float:
    return mean(len(right.intersection(found)) / TOP for right, found in zip(gold.values(), lists, strict=True))


def gold(engine: LexSem) -> None:
    print("| Data | Queries | Candidates | lexsem | MiniLM |")
    for name, relation, (right, candidates) in [
        ("Shopify", "hyponym", shopify_kinds()),
        ("McRae", "search", mcrae_searches()),
    ]:
        ours = precision(right, asked(engine, relation, list(right), top_k=TOP, candidates=candidates))
        theirs = precision(right, nearest(list(right), candidates, TOP))
        print(f"| {name} | {len(right)} | {len(candidates)} | {ours:.3f} | {theirs:.3f} |", flush=True)


def cpu_milliseconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return 1000 * (time.process_time() - start)


def megabytes() -> float:
    """Resident, on Linux."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def has_free_property(engine: LexSem, query: str) -> bool:
    reader = engine.networks.searcher.queries
    return any(each.column is None and reader.kind_of(each) is None for each in reader.read(query))


def speed(engine: LexSem) -> None:
    """One query a call. The memory is what the process has gained since it answered the other tasks."""
    engine.entailment([("heated gilet", "vest")])
    engine.attributes(["heated gilet"], candidates=["keeps you warm"])
    before = megabytes()
    first = cpu_milliseconds(lambda: [asked(engine, task, ["heated gilet"]) for task in QUERIES])
    print("| Query | Queries | Median, ms | 90th percentile |")
    for task, texts in QUERIES.items():
        times = defaultdict(list)
        for text in texts:
            milliseconds = cpu_milliseconds(partial(asked, engine, task, [text]))
            is_free = task == "search" and has_free_property(engine, text)
            times[task + ", with a free property" * is_free].append(milliseconds)
        for name, each in times.items():
            print(f"| {name} | {len(each)} | {median(each):.1f} | {quantiles(each, n=10)[-1]:.1f} |", flush=True)
    print(f"The first queries take {first:.0f} ms, and all take {megabytes() - before:.0f} MB.")


def scale(engine: LexSem) -> None:
    candidates = tuple(random.Random(0).sample(engine.networks.space.forms[1:], MANY_CANDIDATES))
    asked(engine, "hyponym", ["dog"], candidates=["poodle"])
    before = megabytes()
    print("| Query | First, ms | Later |")
    for task, texts in ("hyponym", ["dog", "cheese", "tool"]), ("search", QUERIES["search"][:3]):
        first, *later = (cpu_milliseconds(partial(asked, engine, task, [t], candidates=candidates)) for t in texts)
        print(f"| {task} | {first:.0f} | {mean(later):.0f} |", flush=True)
    print(f"{MANY_CANDIDATES:,} candidates take {megabytes() - before:.0f} MB.")


if __name__ == "__main__":
    loaded = LexSem.load(device="cpu")
    for part in speed, gold, scale:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part(loaded)
