"""The engine: every task over one bundle, a batch at a time."""

import gc
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, create_model

from lexsem.models import results, tasks
from lexsem.models.attributes import AttributeModel
from lexsem.models.bracketing import split
from lexsem.models.bundle import Bundle
from lexsem.models.entailment import EntailmentModel
from lexsem.models.errors import InputError
from lexsem.models.hypernyms import HypernymModel
from lexsem.models.network import chunks, fast_dtype
from lexsem.models.paraphrase import ParaphraseModel
from lexsem.models.results import Failure, Problem
from lexsem.models.space import Reading
from lexsem.models.tasks import Limits, Options, Pos, R, Task, Text

BATCH = 1024
UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
Word = Text | Mapping[str, str]


def choose_device(name: str) -> torch.device:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise tasks.unknown_choice("device", name, ["auto", "cpu", "cuda"])
    if name.startswith("cuda") and (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise InputError(f"The device {name} was asked for, but PyTorch finds no such GPU. Use cpu or auto.")
    return torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Results hold no cycles, and searching them for some again and again takes a third of a long run."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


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


@cache
def items_model(task: Task[Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {task.field: (list[task.item], ...)}  # type: ignore[name-defined]
    return create_model(task.field, **fields)


class LexSem:
    """Each method takes a list and answers in order. An item that cannot be answered gets a `Failure` in its place."""

    def __init__(self, bundle: Bundle, *, device: str = "auto", limits: Limits | None = None) -> None:
        limit_kernel_caches()
        self.bundle = bundle
        self.device = choose_device(device)
        self.limits = limits or Limits()
        self.space = bundle.space().to_serve(self.device)
        self.attribute_model = bundle.network("attributes", AttributeModel).to(self.device)
        self.entailment_model = bundle.network("entailment", EntailmentModel).to(self.device)
        if self.entailment_model.config.extra:
            self.entailment_model.network.to(fast_dtype(self.device))
        self.paraphrase_model = bundle.network("paraphrase", ParaphraseModel).to(self.device)
        self.hypernym_model = bundle.network("hypernyms", HypernymModel).to(self.device)
        self.answerers: dict[Task[Any], Callable[..., list[Any]]] = {
            tasks.ATTRIBUTES: self.attribute_model.answer,
            tasks.ENTAILMENT: partial(self.entailment_model.answer, self.attribute_model),
            tasks.PARAPHRASE: self.paraphrase_model.answer,
            tasks.SIMILARITY: self.attribute_model.similarity,
            tasks.HYPERNYMS: partial(
                self.hypernym_model.rank, self.entailment_model, partial(self.read, tasks.HYPERNYMS)
            ),
        }

    @classmethod
    def load(cls, path: Path | str | None = None, *, device: str = "auto", limits: Limits | None = None) -> "LexSem":
        """Open the bundle at `path`, or the shipped one."""
        return cls(Bundle.read(path), device=device, limits=limits)

    def attributes(
        self,
        words: Iterable[Word],
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        type: str | None = None,
        pos: Pos | None = None,
    ) -> list[results.Attributes | Failure]:
        return self.ask(tasks.ATTRIBUTES, words, top_k=top_k, threshold=threshold, type=type, pos=pos)

    def entailment(
        self, pairs: Iterable[Sequence[Word]], *, explain: bool = False, pos: Pos | None = None
    ) -> list[results.Entailment | Failure]:
        return self.ask(tasks.ENTAILMENT, pairs, explain=explain, pos=pos)

    def paraphrase(
        self,
        compounds: Iterable[Word | Sequence[Word]],
        *,
        w_l: float = 0.5,
        top_k: int | None = None,
        threshold: float | None = None,
        relation: str | None = None,
    ) -> list[results.Paraphrases | Failure]:
        return self.ask(tasks.PARAPHRASE, compounds, w_l=w_l, top_k=top_k, threshold=threshold, relation=relation)

    def hypernyms(
        self,
        words: Iterable[Word],
        *,
        candidates: Iterable[Word] | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        pos: Pos | None = None,
    ) -> list[results.Hypernyms | Failure]:
        return self.ask(tasks.HYPERNYMS, words, candidates=candidates, top_k=top_k, threshold=threshold, pos=pos)

    def similarity(
        self, pairs: Iterable[Sequence[Word]], *, explain: bool = False, pos: Pos | None = None
    ) -> list[results.Similarity | Failure]:
        return self.ask(tasks.SIMILARITY, pairs, explain=explain, pos=pos)

    def info(self) -> dict[str, Any]:
        """What is loaded, and the values that options accept."""
        return {
            "device": str(self.device),
            "parts": {name: record.model_dump(exclude={"config"}) for name, record in self.bundle.records.items()},
            **self.attribute_model.info(),
            "compound_relations": self.paraphrase_model.relations.names,
        }

    def ask(self, task: Task[R], items: Iterable[Any], **options: Any) -> list[R | Failure]:
        """Validate a caller's items and options, and run them."""
        if isinstance(items, str | Mapping):
            raise InputError(f"{task.field} takes a list, and got one item. Write [{reprlib.repr(items)}].")
        checked = getattr(tasks.validated(items_model(task), {task.field: list(items)}), task.field)
        return self.run(task, checked, tasks.validated(task.options, options))

    @torch.inference_mode()
    def run(self, task: Task[R], items: Sequence[Any], options: Options) -> list[R | Failure]:
        """Answer items that are already validated."""
        answers: list[R | Failure] = []
        with collector_paused():
            for batch in chunks(items, BATCH):
                rows = [self.read(task, item, options) for item in batch]
                columns = zip(*(row for row in rows if not isinstance(row, Failure)), strict=True)
                terms = [self.space.embed(column) for column in columns]
                answered = iter(self.answerers[task](*terms, options) if terms else ())
                answers += [row if isinstance(row, Failure) else next(answered) for row in rows]
        return answers

    def read(self, task: Task[Any], item: Any, options: Options) -> list[Reading] | Failure:
        """Look up an item's terms, with no tensor work."""
        pos = getattr(options, "pos", None)
        try:
            parts = [self.checked(part) for part in (item if isinstance(item, tuple) else (item,))]
            if task is tasks.PARAPHRASE and len(parts) == 1:
                parts = [(word, parts[0][1]) for word in split(self.space, parts[0][0])]
            if not (parts[0][0].strip() and parts[-1][0].strip()):
                raise InputError("A term is empty.", "empty_term")
            return [self.space.read(text, context, pos) for text, context in parts]
        except InputError as error:
            return Failure(Problem(error.code, str(error)))

    def checked(self, word: Text) -> tuple[str, str]:
        text, context = (word, "") if isinstance(word, str) else (word.text, word.context or "")
        check(text, "term", self.limits.max_term_chars)
        if context:
            check(context, "context", self.limits.max_context_chars)
        return text, context
