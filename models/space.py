"""Terms to vectors: the interface that the lexicon and word vectors share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.results import Term
from lexsem.models.text import ARTICLE, normalise, stems

POS_BITS = {"n": 1, "v": 2, "a": 4}
ANY_POS = 7
PREPOSITION = re.compile(" (?:of|for|with|in|on|from) ")
ARTICLES = ("a ", "an ", "the ")
QUOTES = "\"'\u2018\u201c\u201d"
HINT = re.compile(r"([^(]*[^(\s])\s*\((.*)\)")


class Reading(NamedTuple):
    """A term after lookup, before any tensor work. Entry 0 of every space is the empty one."""

    text: str
    form: str  # normalised, with its case
    entry: int  # its own, or its head's if it is not listed
    listed: bool
    pos: int = ANY_POS
    candidate: int = -1  # the sense that the user named
    hint: str = ""
    context: str = ""

    @property
    def needs_encoder(self) -> bool:
        return not self.listed or bool(self.hint or self.context)


@dataclass
class Terms:
    """A batch of terms, each with its likeliest senses in falling order."""

    space: "Space"
    readings: Sequence[Reading]
    known: list[bool]
    candidates: Tensor  # (terms, senses)
    weights: Tensor  # (terms, senses), each row summing to 1
    sense_vectors: Tensor  # (terms, senses, dimensions)

    def mean(self, weights: Tensor) -> Tensor:
        return (F.normalize(weights, p=1)[:, None] @ self.sense_vectors)[:, 0]

    @cached_property
    def blends(self) -> Tensor:
        """The weighted mean of all senses, for a network that sees enough to choose among them."""
        return self.mean(self.weights)

    @cached_property
    def vectors(self) -> Tensor:
        """The likeliest sense, helped only by senses close to it: a bat is never half animal and half club."""
        closeness = F.cosine_similarity(self.sense_vectors, self.sense_vectors[:, :1], dim=2)
        return self.mean(self.weights * closeness.clamp(min=0) ** 3)

    @cached_property
    def identities(self) -> Tensor:
        """(terms, senses), equal only where two terms are one word in one sense."""
        spellings = [0 if reading.listed else hash(reading.form.lower()) >> 2 for reading in self.readings]
        return self.candidates + self.candidates.new_tensor(spellings)[:, None]

    def reweighted(self, weights: Tensor) -> "Terms":
        weights, slots = F.normalize(weights, p=1).sort(descending=True, stable=True)
        vectors = self.sense_vectors[torch.arange(len(slots), device=slots.device)[:, None], slots]
        return Terms(self.space, self.readings, self.known, self.candidates.gather(1, slots), weights, vectors)

    def take(self, rows: Sequence[int] | Tensor) -> "Terms":
        index = torch.as_tensor(rows, device=self.weights.device)
        order = index.tolist()
        readings, known = [self.readings[row] for row in order], [self.known[row] for row in order]
        return Terms(
            self.space, readings, known, self.candidates[index], self.weights[index], self.sense_vectors[index]
        )

    @classmethod
    def joined(cls, batches: Sequence["Terms"]) -> "Terms":
        readings = [reading for batch in batches for reading in batch.readings]
        known = [flag for batch in batches for flag in batch.known]
        columns = zip(*((batch.candidates, batch.weights, batch.sense_vectors) for batch in batches), strict=True)
        return cls(batches[0].space, readings, known, *map(torch.cat, columns))

    def describe(self, slots: Tensor | None = None) -> list[Term]:
        """How each term was understood, through its likeliest sense unless `slots` picks others."""
        chosen = self.candidates[:, 0] if slots is None else self.candidates.gather(1, slots[:, None])[:, 0]
        return [
            Term(reading.text, *name, "lexicon")
            if reading.listed
            else Term(reading.text, reading.form.lower(), None, "encoded" if known else "unknown")
            for reading, known, name in zip(self.readings, self.known, self.space.names(chosen), strict=True)
        ]


class Space(nn.Module, ABC):
    """Gives terms vectors of about unit length."""

    dimensions: int

    def __init__(self, forms: list[str]) -> None:
        super().__init__()
        self.forms = forms
        self.index = {form: entry for entry, form in enumerate(forms) if entry}

    @abstractmethod
    def embed(self, readings: Sequence[Reading]) -> Terms: ...

    @abstractmethod
    def names(self, candidates: Tensor) -> Iterable[tuple[str, str | None]]:
        """The lemma and the sense id of each candidate."""

    def to_serve(self, device: torch.device) -> Self:
        return self.to(device)

    def glosses(self, candidates: Tensor) -> list[str | None]:
        return [None] * len(candidates)

    def parts_of_speech(self, entry: int) -> int:
        return ANY_POS

    def spellings(self, form: str) -> Iterator[tuple[str, int]]:
        """The keys that a form may be listed under, likeliest first, with the parts of speech that each allows."""
        lower = form.lower()
        yield lower, ANY_POS
        if len(form) > 3 or not form.endswith("S"):  # SMS and iOS are not plurals
            yield from ((stem, ANY_POS) for stem in stems(lower))
        yield from ((stem, POS_BITS["v"]) for stem in stems(lower, "v"))
        if lower.count(" ") == 1 and not ARTICLE.match(lower):
            yield from self.spellings(form.replace(" ", ""))

    def find(self, form: str, pos: int = ANY_POS) -> tuple[int, int]:
        """The entry of a normalised form, or 0, and the parts of speech left open."""
        for spelling, allowed in self.spellings(form):
            if (entry := self.index.get(spelling)) and self.parts_of_speech(entry) & allowed & pos:
                return entry, allowed & pos
        return 0, ANY_POS

    def read(self, text: str, context: str = "", pos: str | None = None) -> Reading:
        hinted = HINT.fullmatch(text.strip()) if "(" in text else None
        form, hint = (normalise(hinted[1]), normalise(hinted[2])) if hinted else (normalise(text), "")
        wanted = POS_BITS[pos[0]] if pos else ANY_POS
        unquoted = form.lstrip(QUOTES).rstrip(QUOTES + ".,;:!?") or form
        bare = ARTICLE.sub("", unquoted)
        # "a list" is a list, though the dictionary has A-list. "The Hague" keeps its article.
        tried = (bare, form, unquoted) if text.lstrip().startswith(ARTICLES) else (form, unquoted, bare)
        for spelling in dict.fromkeys(tried):
            entry, allowed = self.find(spelling, wanted)
            if entry:
                return Reading(text, spelling, entry, True, allowed, -1, hint, context)
        entry, _, allowed = self.head(bare)
        if entry and bare[-3:].islower() and not bare.lower().endswith(self.forms[entry]):
            bare = next((stem for stem in stems(bare) if stem.lower().endswith(self.forms[entry])), bare)
        return Reading(text, bare, entry, False, allowed, -1, hint, context)

    def head(self, form: str) -> tuple[int, bool, int]:
        """The longest listed noun that ends a term, before any preposition: `drill` or, in `smartphone`, `phone`."""
        words = PREPOSITION.split(form, maxsplit=1)[0].lower().split(" ")
        phrases = (" ".join(words[start:]) for start in range(max(0, len(words) - 3), len(words)))
        last = words[-1]
        endings = (last[cut:] for cut in range(3, len(last) - 2) if last[:cut] in self.index)
        for ending in chain(phrases, endings):
            if len(ending) < len(form) and (entry := self.find(ending, POS_BITS["n"])[0]):
                return entry, False, POS_BITS["n"]
        return 0, False, ANY_POS

    def unlisted(self, text: str) -> Reading:
        """A term as it would be read if the space lacked it."""
        form = normalise(text)
        return Reading(text, form, *self.head(form))

    def terms(self, texts: Iterable[str], pos: str | None = None) -> Terms:
        return self.embed([self.read(text, pos=pos) for text in texts])
