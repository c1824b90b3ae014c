"""The unit that the pair network learns from: two terms, with a soft label for their relation and for `degree`."""

import random
from collections import defaultdict
from typing import NamedTuple

import torch

from lexsem.models.entailment.judgement import RELATIONS

HYPERNYM_ONLY = ("hypernym",)
ENTAILING = ("hypernym", "synonym")
NOT_ENTAILING = tuple(name for name in RELATIONS if name not in ENTAILING)
NEITHER_ENTAILS = ("cohyponym", "holonym", "meronym", "unrelated")
SIBLING_OR_UNRELATED = ("cohyponym", "unrelated")
EVEN_RATING, RATING_SCALE = 0.56, 0.07  # the rating at which `entails` is 0.5, and the width of the sigmoid about it

Hypernyms = dict[str, list[str]]  # each term's hypernyms


class LabelledPair(NamedTuple):
    """With the given `probability`, the second word is one of `relations` to the first."""

    word1: str
    word2: str
    relations: tuple[str, ...]
    probability: float = 1
    weight: float = 1  # of the loss on the relation
    degree: float = 0
    degree_weight: float = 0  # of the loss on `degree`, which at 0 is unlabelled
    pos: str | None = None
    unlisted: bool = False  # read the first word through the encoder, even if the dictionary has it
    category_unlisted: bool = False  # the same, for the second

    @property
    def words(self) -> tuple[str, str]:
        return self.word1, self.word2


def degree_of(grade: int) -> float:
    """Our tables grade a category's members up to 10."""
    return 0.2 + 0.078 * grade


def positive(
    word1: str, word2: str, *, probability: float = 1, weight: float = 1, degree: float = 0, degree_weight: float = 0
) -> LabelledPair:
    """The first word is a kind of the second. A source that is unsure of that may also have listed a synonym."""
    relations = HYPERNYM_ONLY if probability == 1 else ENTAILING
    return LabelledPair(
        word1, word2, relations, probability=probability, weight=weight, degree=degree, degree_weight=degree_weight
    )


def negative(
    word1: str, word2: str, relations: tuple[str, ...] = NEITHER_ENTAILS, *, weight: float = 1
) -> LabelledPair:
    """The first word is not a kind of the second."""
    return LabelledPair(word1, word2, relations, weight=weight, degree=0.12, degree_weight=0.02)


def rated(word1: str, word2: str, *, rating: float, pos: str, degree_weight: float) -> LabelledPair:
    """A rating from 0 to 1 is the target for `degree` and, through a steep sigmoid, for `entails`."""
    probability = torch.tensor((rating - EVEN_RATING) / RATING_SCALE).sigmoid().item()
    return LabelledPair(
        word1,
        word2,
        ENTAILING,
        probability=probability,
        degree=rating,
        degree_weight=degree_weight,
        pos="verb" if pos == "v" else "noun",
    )


def telling_sample(pairs: list[LabelledPair], count: int, rng: random.Random) -> list[LabelledPair]:
    """The easy, random negatives have little weight, and so are seldom drawn."""
    return rng.choices(pairs, [pair.weight**2 + pair.degree_weight + pair.unlisted for pair in pairs], k=count)


def hypernyms_by_term(pairs: list[LabelledPair]) -> Hypernyms:
    """What the pairs say that each first word probably is, in their order."""
    hypernyms: dict[str, dict[str, None]] = defaultdict(dict)
    for pair in pairs:
        if pair.relations in (ENTAILING, HYPERNYM_ONLY) and pair.probability > 0.5:
            hypernyms[pair.word1][pair.word2] = None
    return {term: list(names) for term, names in hypernyms.items()}
