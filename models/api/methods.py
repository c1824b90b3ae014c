"""The tasks as typed methods, written once for the engine and both clients."""

from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar, cast

from lexsem.models.api import tasks
from lexsem.models.api.results import (
    Attributes,
    Classification,
    Entailment,
    Failure,
    Hypernyms,
    Matches,
    Paraphrases,
    Related,
    Similarity,
)
from lexsem.models.api.tasks import LabelText, Outward, Pos, R, Task, Text
from lexsem.models.api.validation import refuse_one

Word = Text | Mapping[str, str]
Answers = list[R | Failure]
Pending = Coroutine[Any, Any, Answers[R]]
T = TypeVar("T")
A = TypeVar("A")
E = TypeVar("E")
P = TypeVar("P")
H = TypeVar("H")
S = TypeVar("S")
C = TypeVar("C")
L = TypeVar("L")
M = TypeVar("M")


def listed(candidates: Iterable[T] | None) -> list[T] | None:
    if candidates is None:
        return None
    refuse_one("candidates", candidates)
    return list(candidates)


class Methods(ABC, Generic[A, E, P, H, S, C, L, M]):
    """Each takes a list and answers in order. The type parameters are what they return: lists, or coroutines."""

    @abstractmethod
    def ask(self, task: Task[Any], items: Iterable[Any], **options: Any) -> Any: ...

    def attributes(
        self,
        words: Iterable[Word],
        *,
        candidates: Iterable[str] | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        type: str | None = None,
        pos: Pos | None = None,
    ) -> A:
        """What each thing is like, or how well each of `candidates` fits it: `is wet`, `can be peeled`."""
        options = {"candidates": listed(candidates), "top_k": top_k, "threshold": threshold, "type": type, "pos": pos}
        return cast(A, self.ask(tasks.ATTRIBUTES, words, **options))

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
        answers = self.ask(
            tasks.HYPERNYMS, words, candidates=listed(candidates), top_k=top_k, threshold=threshold, pos=pos
        )
        return cast(H, answers)

    def similarity(self, pairs: Iterable[Sequence[Word]], *, explain: bool = False, pos: Pos | None = None) -> S:
        """How alike the two of each pair are."""
        return cast(S, self.ask(tasks.SIMILARITY, pairs, explain=explain, pos=pos))

    def classify(
        self,
        texts: Iterable[str],
        labels: Iterable[LabelText | Mapping[str, Any]],
        *,
        top_k: int | None = None,
        threshold: float | None = None,
    ) -> C:
        """Which label each text belongs under. One is a string, or has a `name`, a `description` and `examples`."""
        refuse_one("labels", labels)
        return cast(C, self.ask(tasks.CLASSIFY, texts, labels=labels, top_k=top_k, threshold=threshold))

    def related(
        self,
        words: Iterable[Word],
        *,
        relation: Outward = "similar",
        candidates: Iterable[Word] | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        pos: Pos | None = None,
    ) -> L:
        """Words from the dictionary, or from `candidates`. `relation` says what they are to each word."""
        options = {"relation": relation, "candidates": listed(candidates), "top_k": top_k, "threshold": threshold}
        return cast(L, self.ask(tasks.RELATED, words, pos=pos, **options))

    def search(
        self,
        queries: Iterable[str],
        *,
        candidates: Iterable[Word] | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
    ) -> M:
        """Things that have all of a query's properties, which commas separate: `red, edible`."""
        return cast(M, self.ask(tasks.SEARCH, queries, candidates=listed(candidates), top_k=top_k, threshold=threshold))


Blocking = Methods[
    Answers[Attributes],
    Answers[Entailment],
    Answers[Paraphrases],
    Answers[Hypernyms],
    Answers[Similarity],
    Answers[Classification],
    Answers[Related],
    Answers[Matches],
]
Awaiting = Methods[
    Pending[Attributes],
    Pending[Entailment],
    Pending[Paraphrases],
    Pending[Hypernyms],
    Pending[Similarity],
    Pending[Classification],
    Pending[Related],
    Pending[Matches],
]
