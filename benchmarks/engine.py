"""The engine beside its peers: the first release, MiniLM under ONNX Runtime, and spaCy's own pipeline."""

import json
import os
import random
import re
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, cached_property, partial
from io import BytesIO
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.load import ONE_THREAD, random_items
from lexsem import LexSem
from lexsem.models.api import tasks
from lexsem.models.api.tasks import Task
from lexsem.models.runtime.network import chunks
from lexsem.training.data import sense_examples, trees
from lexsem.training.evaluation import classification

ROOT = Path(__file__).parents[1]
RELEASE = "90a5701"
TURNS = 3  # after one that warms both sides up
SHORT_TURNS = 15  # for rows with one item a call, which split the same items over more turns
SENTENCES_IN_TEXT = 5
PLAIN_NAME = re.compile(r"\w+( \w+){0,2}")
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
COLUMNS = ["Work", "lexsem", "Peer", "The peer's", "Times as fast"]


class Side(NamedTuple):
    title: str
    system: str  # as benchmarks.timed names it
    method: str | None = None  # if it is not the row's
    is_release: bool = False
    avx2: bool = False


OURS, OURS_AVX2 = Side("lexsem", "lexsem"), Side("lexsem", "lexsem", avx2=True)
FIRST, FIRST_AVX2 = Side(RELEASE, "lexsem", is_release=True), Side(RELEASE, "lexsem", is_release=True, avx2=True)
MINILM, MINILM_AVX2 = Side("MiniLM", "minilm"), Side("MiniLM", "minilm", avx2=True)
COMPONENT, PARSER = Side("lexsem", "spacy", "annotate"), Side("en_core_web_sm", "spacy", "parse")
Work = tuple[list[Any], dict[str, Any]]  # items, and options


class Row(NamedTuple):
    title: str
    method: str
    work: Callable[[], Work]
    is_bulk: bool
    peer: Side | None
    ours: Side = OURS


class Inputs:
    def __init__(self, engine: LexSem) -> None:
        self.engine, self.rng = engine, random.Random(0)

    def words(self, task: Task[Any], count: int, unlisted: float = 0) -> Work:
        return random_items(self.engine, task, count * (TURNS + 1), unlisted, self.rng), {}

    @cached_property
    def all_unlisted(self) -> list[str]:
        """Real names of products, such as `solar phone chargers`."""
        names = {node.name.lower() for node in trees.shopify("train") if PLAIN_NAME.fullmatch(node.name)}
        return sorted(name for name in names if not self.engine.networks.space.read(name).listed)

    def unlisted(self, count: int) -> Work:
        return self.rng.sample(self.all_unlisted, count * (TURNS + 1)), {}

    def to_sort(self, kind: str, most: int | None = None) -> Work:
        """There are too few to give each turn its own, so what is remembered of words is cleared between turns."""
        job = next(classification.shop_titles("test")) if kind == "titles" else classification.shop_queries()
        texts = self.rng.sample(job.texts, most or len(job.texts))
        return texts * (TURNS + 1), {"labels": [label.name for label in job.labels]}

    def running_text(self) -> Work:
        sentences = list(dict.fromkeys(noun.sentence for noun in sense_examples.tagged_nouns("test")))
        return [" ".join(some) for some in chunks(sentences, SENTENCES_IN_TEXT)], {}


def rows(inputs: Inputs) -> Iterator[Row]:
    for kind in "titles", "queries":
        yield Row(f"`classify`, shop {kind}", "classify", partial(inputs.to_sort, kind), True, MINILM)
    for kind, name in ("titles", "title"), ("queries", "query"):
        yield Row(f"`classify`, one {name}", "classify", partial(inputs.to_sort, kind, 40), False, MINILM)
    yield Row("`attributes`, unlisted terms", "attributes", partial(inputs.unlisted, 400), True, FIRST)
    yield Row("`attributes`, one unlisted term", "attributes", partial(inputs.unlisted, 50), False, FIRST)
    for task, item, count in (
        (tasks.ATTRIBUTES, "word", 2048),
        (tasks.ENTAILMENT, "pair", 1024),
        (tasks.HYPERNYMS, "word", 256),
        (tasks.PARAPHRASE, "compound", 512),
        (tasks.SIMILARITY, "pair", 1024),
    ):
        yield Row(f"`{task.name}`, {item}s", task.name, partial(inputs.words, task, count), True, FIRST)
        if task is tasks.ENTAILMENT:
            mixed = partial(inputs.words, task, count, 0.2)
            yield Row("`entailment`, one term in five unlisted", task.name, mixed, True, FIRST)
        yield Row(f"`{task.name}`, one {item}", task.name, partial(inputs.words, task, 50), False, FIRST)
        if task is tasks.HYPERNYMS:
            yield Row("`hypernyms`, unlisted terms", task.name, partial(inputs.unlisted, count), True, FIRST)
            yield Row("`hypernyms`, one unlisted term", task.name, partial(inputs.unlisted, 50), False, FIRST)
    yield Row("`related`, words", "related", partial(inputs.words, tasks.RELATED, 64), True, None)
    yield Row("`search`, one query", "search", partial(inputs.words, tasks.SEARCH, 8), False, None)
    yield Row("`vectors`, words", "vectors", partial(inputs.words, tasks.VECTORS, 2048), True, None)
    yield Row("spaCy component, paragraphs", "", inputs.running_text, True, PARSER, COMPONENT)
    for kind in "titles", "queries":
        work = partial(inputs.to_sort, kind)
        yield Row(f"AVX2: `classify`, shop {kind}", "classify", work, True, MINILM_AVX2, OURS_AVX2)
    work = partial(inputs.unlisted, 256)
    yield Row("AVX2: `attributes`, unlisted terms", "attributes", work, True, FIRST_AVX2, OURS_AVX2)


def release_folder() -> Path:
    """The first release, unpacked from the history."""
    folder = ROOT / "build" / RELEASE
    if not folder.exists():
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


@cache
def avx2_library() -> Path:
    library = ROOT / "build/avx2.so"
    library.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("avx2.c")], check=True)
    return library


class Processes(ExitStack):
    """Each side's process is started when it is first needed. Only one works at a time."""

    def __init__(self) -> None:
        super().__init__()
        self.started: dict[Side, subprocess.Popen[str]] = {}
        self.loading: dict[Side, float] = {}

    def of(self, side: Side) -> subprocess.Popen[str]:
        side = side._replace(title="", method=None)
        if side not in self.started:
            tree = release_folder() if side.is_release else ROOT
            path = os.pathsep.join(filter(None, [str(tree), os.environ.get("PYTHONPATH")]))
            env = os.environ | ONE_THREAD | NO_TELEMETRY | {"PYTHONPATH": path}
            env |= {"LD_PRELOAD": str(avx2_library())} if side.avx2 else {}
            command = [sys.executable, "-P", str(ROOT / "benchmarks/timed.py"), side.system]
            process = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            self.started[side] = self.enter_context(process)
            self.loading[side] = read_seconds(process)
        return self.started[side]

    def seconds(self, side: Side, method: str, calls: list[Any], options: dict[str, Any]) -> float:
        process = self.of(side)
        print(json.dumps([side.method or method, calls, options]), file=process.stdin, flush=True)
        return read_seconds(process)


def read_seconds(process: subprocess.Popen[str]) -> float:
    assert process.stdout is not None
    if not (line := process.stdout.readline()):
        raise SystemExit(f"{process.args!r} failed.")
    return float(line)


def compare(processes: Processes, row: Row) -> list[str]:
    """The sides take turns on the same items, and swap places each turn."""
    items, options = row.work()
    sides = [row.ours, row.peer] if row.peer else [row.ours]
    turns = 1 + (TURNS if row.is_bulk else SHORT_TURNS)
    size = len(items) // turns
    times: dict[Side, list[float]] = {side: [] for side in sides}
    for turn, some in enumerate(chunks(items, size)[:turns]):
        calls = [some] if row.is_bulk else [[item] for item in some]
        for side in sides[:: -1 if turn % 2 else 1]:
            times[side].append(processes.seconds(side, row.method, calls, options) / size)
    each = {side: median(seconds[1:]) for side, seconds in times.items()}
    shown = {
        side: f"{1 / seconds:,.0f}/s" if row.is_bulk else f"{1000 * seconds:.2f} ms" for side, seconds in each.items()
    }
    if row.peer is None:
        return [row.title, shown[row.ours], "", "", ""]
    ratio = each[row.peer] / each[row.ours]
    return [row.title, shown[row.ours], row.peer.title, shown[row.peer], f"{ratio:.2f}"]


def loading() -> list[str]:
    """In new processes, beyond `import torch`."""
    times: dict[Side, list[float]] = {OURS: [], FIRST: []}
    for side in [*times] * 3:
        with Processes() as processes:
            processes.of(side)
            times[side] += processes.loading.values()
    ours, theirs = map(median, times.values())
    return ["Importing and loading", f"{ours:.2f} s", RELEASE, f"{theirs:.2f} s", f"{theirs / ours:.2f}"]


def measure(engine: LexSem, is_wanted: Callable[[str], bool]) -> Iterator[list[str]]:
    with Processes() as processes:
        yield from (compare(processes, row) for row in rows(Inputs(engine)) if is_wanted(row.title))
    if is_wanted("Importing and loading"):
        yield loading()
