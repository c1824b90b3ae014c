"""The compound networks' input for a noun: what it means, and how the word is used."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.packing import unpack_nibbles, unpack_strings
from lexsem.models.terms.space import Terms

T = TypeVar("T")
WORD = re.compile("[a-z]{3,}")
GLOSS_WORDS = 16
NounFeatures = Callable[[Terms], Tensor]  # gives each term's input to the compound networks


class NounsConfig(Strict):
    senses: int  # the dimensions of the space
    meaning: int
    usage: int
    words: int
    word_bytes: int


def halves(items: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    """A batch of compounds has all its modifiers, and then all its heads."""
    return items[: len(items) // 2], items[len(items) // 2 :]


def blends(terms: Terms) -> Tensor:
    """The paper preset's input."""
    return terms.blends


def flattened(terms: Terms) -> Tensor:
    """A blend in which rarer senses count for more: a compound often takes one."""
    return terms.mean(terms.weights.sqrt())


class Nouns(nn.Module):
    """Glosses do not say that `ratio` and `density` occur in the same contexts, and a language model's word vectors do.

    Common words have such a usage vector. That of any other term, or of one chosen sense, is guessed from its meaning.
    """

    def __init__(self, config: NounsConfig) -> None:
        super().__init__()
        self.config = config
        self.dimensions = config.meaning + config.usage
        self.project = nn.Linear(config.senses, self.dimensions).requires_grad_(False)
        self.words = nn.Buffer(torch.zeros(config.word_bytes, dtype=torch.uint8))
        self.codes = nn.Buffer(torch.zeros(config.words, config.usage // 2, dtype=torch.uint8))
        self.steps = nn.Buffer(torch.ones(config.usage))

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(unpack_strings(self.words))}

    @cached_property
    def usages(self) -> Tensor:
        """The last row, of zeros, is for words that have none."""
        return F.pad(F.normalize(unpack_nibbles(self.codes, self.steps)), (0, 0, 0, 1))

    def mentions(self, glosses: list[str], vectors: Tensor) -> Tensor:
        """How near each gloss's words come to its nouns in `vectors`, (glosses, nouns, dimensions): best and mean."""
        missing = self.config.words
        words = (WORD.findall(gloss.lower()) for gloss in glosses)
        looked_up = ([self.rows.get(word, self.rows.get(word[:-1], missing)) for word in some] for some in words)
        found = [[row for row in some if row != missing] for some in looked_up]
        rows = upload([(row + [missing] * GLOSS_WORDS)[:GLOSS_WORDS] for row in found], vectors.device)
        near = torch.embedding(self.usages, rows) @ vectors[..., self.config.meaning :].mT
        lengths = (rows < missing).sum(1, keepdim=True).clamp(min=1)
        return torch.cat([near.amax(1), near.sum(1) / lengths], dim=1)

    def forward(self, terms: Terms) -> Tensor:
        """(terms, meaning + usage), of unit length."""
        lemmas, stored, missing = terms.space.forms, terms.space.stored_forms, self.config.words
        found = [
            self.rows.get(lemmas[r.entry], missing)
            if r.listed and r.entry < stored and not r.hint and r.candidate < 0
            else missing
            for r in terms.readings
        ]
        rows = upload(found, self.steps.device)
        meaning, guess = self.project(flattened(terms)).tensor_split([self.config.meaning], dim=1)
        usage = torch.embedding(self.usages, rows)
        if missing in found:
            usage = torch.where(rows[:, None] == missing, F.normalize(guess), usage)
        return torch.cat([F.normalize(meaning), usage], dim=1).mul_(0.5**0.5)
