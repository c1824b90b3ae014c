"""The engine: every task over one bundle, a batch at a time."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from lexsem.models.api import tasks
from lexsem.models.api.methods import Blocking, Word, validated_items
from lexsem.models.api.results import AttributeMatrix, Failure, Problem, collector_paused
from lexsem.models.api.tasks import Limits, Options, Pos, R, Task, Text
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.bundle import Bundle
from lexsem.models.entailment.hypernyms import HypernymModel
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.errors import InputError
from lexsem.models.paraphrase.bracketing import split
from lexsem.models.paraphrase.model import ParaphraseModel
from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.gpu import Gpu, within_memory
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.space import Reading, Terms

CPU_TERMS = 512  # with more, the allocator gives each batch's memory back to the system, and faults it in again
GPU_BATCH = 4096
REHEARSAL = 64
UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
A = TypeVar("A")
Row = list[Reading]  # the terms of one item


def choose_device(name: str) -> torch.device:
    """This only counts the GPUs, which leaves a process free to fork."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise tasks.unknown_choice("device", name, ["auto", "cpu", "cuda"])
    if name.startswith("cuda") and (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise InputError(f"The device {name} was asked for, but PyTorch finds no such GPU. Use cpu or auto.")
    return torch.device(("cuda" if torch.cuda.device_count() else "cpu") if name == "auto" else name)


def limit_kernel_caches() -> None:
    """PyTorch keeps a compiled kernel for each batch shape that it meets. Its default 1,024 take hundreds of MB."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "48")


def check(text: str, kind: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(
            f"A {kind} has {len(text)} characters, and the limit is {limit} (max_{kind}_chars).", "too_long"
        )
    if not text.isprintable() and UNPRINTABLE.search(text):
        raise InputError(f"A {kind} holds a control character or a lone surrogate.", "invalid_text")


class Networks:
    """A bundle's lexicon and networks on one device."""

    def __init__(self, bundle: Bundle, limits: Limits, device: torch.device) -> None:
        self.bundle, self.limits = bundle, limits
        self.space = bundle.space().to_serve(device)
        self.attribute_model = bundle.network("attributes", AttributeModel).to_serve(device)
        self.entailment_model = bundle.network("entailment", EntailmentModel).to_serve(device)
        self.paraphrase_model = bundle.network("paraphrase", ParaphraseModel).to_serve(device)
        self.hypernym_model = bundle.network("hypernyms", HypernymModel).to_serve(device)
        self.answerers: dict[Task[Any], Callable[..., list[Any]]] = {
            tasks.ATTRIBUTES: self.attribute_model.answer,
            tasks.ENTAILMENT: partial(self.entailment_model.answer, self.attribute_model),
            tasks.PARAPHRASE: self.paraphrase_model.answer,
            tasks.SIMILARITY: self.attribute_model.similarity,
            tasks.MATRIX: self.attribute_model.packed,
            tasks.HYPERNYMS: partial(
                self.hypernym_model.rank, self.entailment_model, partial(self.read, tasks.HYPERNYMS)
            ),
        }

    def read(self, task: Task[Any], item: Any, options: Options) -> Row | Failure:
        """Look up an item's terms, with no tensor work."""
        try:
            if task is not tasks.PARAPHRASE:
                pos = options.pos  # type: ignore[attr-defined]
                if isinstance(item, tuple):
                    return [self.reading(item[0], pos), self.reading(item[1], pos)]
                return [self.reading(item, pos)]
            if isinstance(item, tuple):
                return [self.reading(item[0], None), self.reading(item[1], "noun")]
            text, context = self.checked(item)
            modifier, head = split(self.space, text)
            return [self.space.read(modifier, context), self.space.read(head, context, "noun")]
        except InputError as error:
            return Failure(Problem(error.code, str(error)))

    def reading(self, word: Text, pos: Pos | None) -> Reading:
        if type(word) is str and len(word) <= self.limits.max_term_chars and word.isalnum():  # nothing to check
            return self.space.read(word, "", pos)
        text, context = self.checked(word)
        if not text.strip():
            raise InputError("A term is empty.", "empty_term")
        return self.space.read(text, context, pos)

    def checked(self, word: Text) -> tuple[str, str]:
        text, context = (word, "") if isinstance(word, str) else (word.text, word.context or "")
        check(text, "term", self.limits.max_term_chars)
        if context:
            check(context, "context", self.limits.max_context_chars)
        return text, context

    def embed(self, rows: Sequence[Row]) -> list[Terms]:
        """The first terms, and the second if there are any, in one pass of the encoder."""
        terms = self.space.embed([reading for column in zip(*rows, strict=True) for reading in column])
        return [terms] if len(rows[0]) == 1 else [terms.take(slice(len(rows))), terms.take(slice(len(rows), None))]

    def answer(self, rows: Sequence[Row], task: Task[R], options: Options) -> list[R]:
        return self.answerers[task](*self.embed(rows), options)

    def attribute_rows(self, rows: Sequence[Row]) -> list[Any]:
        [terms] = self.embed(rows)
        scores = self.attribute_model.scores(terms.vectors).cpu().numpy()
        scores[np.logical_not(terms.known)] = np.nan
        return list(scores)


class LexSem(Networks, Blocking):
    """Each method takes a list and answers in order. An item that cannot be answered gets a `Failure` in its place.

    Its own networks are on the CPU, and a GPU has a copy.
    """

    def __init__(self, bundle: Bundle, *, device: str = "auto", limits: Limits | None = None) -> None:
        limit_kernel_caches()
        chosen = choose_device(device)
        super().__init__(bundle, limits or Limits(), CPU)
        load = partial(Networks, bundle, self.limits)
        self.gpu = None if chosen == CPU else Gpu(chosen, load, optional=device == "auto")

    @classmethod
    def load(cls, path: Path | str | None = None, *, device: str = "auto", limits: Limits | None = None) -> "LexSem":
        """Open the bundle at `path`, or the shipped one."""
        return cls(Bundle.read(path), device=device, limits=limits)

    @property
    def device(self) -> torch.device:
        """Where large batches run."""
        return CPU if self.gpu is None or self.gpu.failed else self.gpu.device

    def warm_up(self) -> None:
        """Pay every first-use cost now. This starts the GPU, so a process that forks leaves it to its children."""
        for task in tasks.TASKS:
            listed = tuple(task.example.values())
            for parts in listed, tuple(f"wireless {part}" for part in listed):
                for count in (1, REHEARSAL) if self.gpu else (1,):
                    self.run(task, [parts if parts[1:] else parts[0]] * count, task.options())

    def info(self) -> dict[str, Any]:
        """What is loaded, and the values that options accept."""
        return {
            "device": str(self.device),
            "parts": {name: record.model_dump(exclude={"config"}) for name, record in self.bundle.records.items()},
            **self.attribute_model.info(),
            "compound_relations": self.paraphrase_model.relations.names,
        }

    def senses(self, word: str) -> dict[str, str]:
        """The id and the gloss of each sense that the dictionary has for a word, likeliest first."""
        return self.space.senses(self.reading(word, None))

    def attribute_matrix(self, words: Iterable[Word], *, pos: Pos | None = None) -> AttributeMatrix:
        """Every attribute's score for each word, to use as features."""
        items, options = validated_items(tasks.ATTRIBUTES, words), tasks.validated(tasks.TermOptions, {"pos": pos})
        names = list(self.attribute_model.served)
        values = np.empty((len(items), len(names)), np.float32)
        for start in range(0, len(items), GPU_BATCH):
            rows = self.apply(Networks.attribute_rows, tasks.ATTRIBUTES, items[start : start + GPU_BATCH], options)
            for at, row in enumerate(rows, start):
                values[at] = np.nan if isinstance(row, Failure) else row
        return AttributeMatrix(values, names)

    def ask(self, task: Task[R], items: Iterable[Any], **options: Any) -> list[R | Failure]:
        """Validate a caller's items and options, and run them."""
        return self.run(task, validated_items(task, items), tasks.validated(task.options, options))

    def run(self, task: Task[R], items: Sequence[Any], options: Options) -> list[R | Failure]:
        """Answer items that are already validated."""
        with collector_paused():
            return self.apply(partial(Networks.answer, task=task, options=options), task, items, options)

    def apply(
        self,
        work: Callable[[Networks, Sequence[Row]], list[A]],
        task: Task[Any],
        items: Sequence[Any],
        options: Options,
    ) -> list[A | Failure]:
        """Read the items a batch at a time, and do `work` on those that can be read, on the device that suits."""
        on_gpu, on_cpu, terms = None, partial(work, self), 1 if task.item is Text else 2
        if self.gpu and self.gpu.takes(len(items), terms + len(getattr(options, "candidates", None) or ())):
            on_gpu = self.gpu.networks()
        answers: list[A | Failure] = []
        with torch.inference_mode():
            for batch in chunks(items, GPU_BATCH if on_gpu else CPU_TERMS // terms):
                rows = [self.read(task, item, options) for item in batch]
                found: list[A] = []
                if readable := [row for row in rows if not isinstance(row, Failure)]:
                    found = within_memory(readable, partial(work, on_gpu), on_cpu) if on_gpu else on_cpu(readable)
                answered = iter(found)
                answers += [row if isinstance(row, Failure) else next(answered) for row in rows]
        return answers
