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
    Paraphrases,
    Similarity,
)
from lexsem.models.api.tasks import LabelText, Pos, R, Task, Text
from lexsem.models.api.validation import refuse_one

Word = Text | Mapping[str, str]
Answers = list[R | Failure]
Pending = Coroutine[Any, Any, Answers[R]]
A = TypeVar("A")
E = TypeVar("E")
P = TypeVar("P")
H = TypeVar("H")
S = TypeVar("S")
C = TypeVar("C")


class Methods(ABC, Generic[A, E, P, H, S, C]):
    """Each takes a list and answers in order. The type parameters are what they return: lists, or coroutines."""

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


Blocking = Methods[
    Answers[Attributes],
    Answers[Entailment],
    Answers[Paraphrases],
    Answers[Hypernyms],
    Answers[Similarity],
    Answers[Classification],
]
Awaiting = Methods[
    Pending[Attributes],
    Pending[Entailment],
    Pending[Paraphrases],
    Pending[Hypernyms],
    Pending[Similarity],
    Pending[Classification],
]
