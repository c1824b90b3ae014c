"""The tasks as typed methods, written once for the engine and both clients."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from math import isnan
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel, ValidationError, create_model

from lexsem.models.api import tasks
from lexsem.models.api.results import Attributes, Entailment, Failure, Hypernyms, Paraphrases, Similarity
from lexsem.models.api.tasks import Pos, R, Task, Text
from lexsem.models.errors import InputError

Word = Text | Mapping[str, str]
Answers = list[R | Failure]
Pending = Coroutine[Any, Any, Answers[R]]
A = TypeVar("A")
E = TypeVar("E")
P = TypeVar("P")
H = TypeVar("H")
S = TypeVar("S")


@cache
def items_model(task: Task[Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {task.field: (list[task.item], ...)}  # type: ignore[name-defined]
    return create_model(task.field, **fields)


def refuse_one(name: str, items: object) -> None:
    if isinstance(items, str | bytes | Mapping | BaseModel) or not isinstance(items, Iterable):
        raise InputError(f"{name} takes a list, and got one item. Write [{reprlib.repr(items)}].")


def blanked(item: Any) -> Any:
    """A data frame's missing value becomes an empty term, whose error takes that item's place alone."""
    if item is None or (isinstance(item, float) and isnan(item)) or type(item).__name__ == "NAType":
        return ""
    return list(map(blanked, item)) if isinstance(item, list | tuple) or getattr(item, "ndim", None) else item


def validated_items(task: Task[Any], items: Iterable[Any]) -> list[Any]:
    if hasattr(items, "columns"):  # a data frame, which iterates over its headings
        raise InputError(f"{task.field} takes a list, and got a table. Give one column, or for pairs their .values.")
    refuse_one(task.field, items)
    model, items = items_model(task), list(items)
    with suppress(ValidationError):
        return list(getattr(model.model_validate({task.field: items}), task.field))
    try:
        return list(getattr(model.model_validate({task.field: list(map(blanked, items))}), task.field))
    except ValidationError as error:
        at, parts = int(error.errors()[0]["loc"][1]), tuple(task.example.values())
        wanted = f'{parts if parts[1:] else parts[0]!r}. A term is a string, or {{"text": ..., "context": ...}}'
        raise InputError(f"{task.field}[{at}] is {reprlib.repr(items[at])}, and should be like {wanted}.") from None


class Methods(ABC, Generic[A, E, P, H, S]):
    """Each takes a list and answers in order. The type parameters are what the five return: lists, or coroutines."""

    @abstractmethod
    def ask(self, task: Task[Any], items: Iterable[Any], **options: Any) -> Any: ...

    def attributes(
        self,
        words: Iterable[Word],
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        type: str | None = None,
        pos: Pos | None = None,
    ) -> A:
        """What each thing is like."""
        return cast(A, self.ask(tasks.ATTRIBUTES, words, top_k=top_k, threshold=threshold, type=type, pos=pos))

    def entailment(self, pairs: Iterable[Sequence[Word]], *, explain: bool = False, pos: Pos | None = None) -> E:
        """Whether the first of each pair is a kind of the second."""
        return cast(E, self.ask(tasks.ENTAILMENT, pairs, explain=explain, pos=pos))

    def paraphrase(
        self,
        compounds: Iterable[Word | Sequence[Word]],
        *,
        w_l: float = 0.5,
        top_k: int | None = None,
        threshold: float | None = None,
        relation: str | None = None,
    ) -> P:
        """What each compound says. One may be a string, or its modifier and its head."""
        answers = self.ask(tasks.PARAPHRASE, compounds, w_l=w_l, top_k=top_k, threshold=threshold, relation=relation)
        return cast(P, answers)

    def hypernyms(
        self,
        words: Iterable[Word],
        *,
        candidates: Iterable[Word] | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        pos: Pos | None = None,
    ) -> H:
        """What each thing is a kind of, among all categories or among `candidates`."""
        if candidates is not None:
            refuse_one("candidates", candidates)
        answers = self.ask(tasks.HYPERNYMS, words, candidates=candidates, top_k=top_k, threshold=threshold, pos=pos)
        return cast(H, answers)

    def similarity(self, pairs: Iterable[Sequence[Word]], *, explain: bool = False, pos: Pos | None = None) -> S:
        """How alike the two of each pair are."""
        return cast(S, self.ask(tasks.SIMILARITY, pairs, explain=explain, pos=pos))


Blocking = Methods[
    Answers[Attributes], Answers[Entailment], Answers[Paraphrases], Answers[Hypernyms], Answers[Similarity]
]
Awaiting = Methods[
    Pending[Attributes], Pending[Entailment], Pending[Paraphrases], Pending[Hypernyms], Pending[Similarity]
]
