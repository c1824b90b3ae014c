"""What the tasks answer. The JSON of the service has exactly these fields."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Source = Literal["lexicon", "glossary", "corrected", "encoded", "unknown"]
Relation = Literal["hypernym", "hyponym", "cohyponym", "synonym", "holonym", "meronym", "unrelated"]
DECIMALS = 3


class Result:
    def to_dict(self) -> dict[str, Any]:
        """Plain data, as in the service's JSON."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields


@dataclass
class Problem:
    code: str
    message: str


@dataclass
class Failure(Result):
    """Stands in the place of an item that cannot be answered."""

    error: Problem


@dataclass
class Term:
    """How a piece of text was understood. `confidence` is the probability that this reading is right."""

    text: str
    lemma: str
    sense: str | None
    source: Source
    confidence: float | None = None  # None only from a service that predates it


@dataclass
class Scored:
    name: str
    score: float


@dataclass
class Label:
    label: str
    score: float


@dataclass
class Attributes(Result):
    terms: list[Term]
    category: Label | None
    attributes: list[Scored]


@dataclass
class MatrixRow(Result):
    """`scores` is base64. It holds every attribute's, in thousandths, as little-endian 16-bit integers."""

    terms: list[Term]
    scores: str | None


@dataclass
class VectorRow(Result):
    """`vector` is base64, packed as a matrix row's `scores` is."""

    terms: list[Term]
    vector: str | None


@dataclass
class Related(Result):
    terms: list[Term]
    related: list[Scored]


@dataclass
class Matches(Result):
    """The one term shows how the query's properties were read."""

    terms: list[Term]
    matches: list[Scored]


@dataclass
class Explanation:
    """Two terms' glosses, the attributes that they share, and those that set each apart."""

    glosses: list[str | None]
    shared: list[Scored]
    only_first: list[Scored]
    only_second: list[Scored]


@dataclass
class Similarity(Result):
    """How alike two terms are in meaning, and in looks."""

    terms: list[Term]
    semantic: float | None
    visual: float | None
    explanation: Explanation | None = None


@dataclass
class Entailment(Result):
    """`relation` is what the second term is to the first; `entails`, the probability that the first is a kind of it."""

    terms: list[Term]
    relation: Relation | None
    entails: float | None
    degree: float | None
    probabilities: dict[str, float] | None
    explanation: Explanation | None = None


@dataclass
class Hypernyms(Result):
    terms: list[Term]
    hypernyms: list[Scored]


@dataclass
class Classification(Result):
    """A score is the probability that its label is the best. What they leave of 1 is the chance that none fits."""

    terms: list[Term]
    labels: list[Scored]


@dataclass
class Paraphrase:
    text: str
    template: str
    score: float


@dataclass
class CompoundRelation(Label):
    description: str


@dataclass
class Paraphrases(Result):
    """`terms` are the modifier, then the head."""

    terms: list[Term]
    relation: CompoundRelation | None
    w_l: float
    literal: float | None
    definition: str | None
    paraphrases: list[Paraphrase]
    fine_relation: CompoundRelation | None = None


@dataclass
class Sense:
    sense: str
    gloss: str


@dataclass
class SenseList:
    senses: list[Sense]


class AttributeMatrix(NamedTuple):
    """A row of scores for each word, and a column for each name. A word without an answer has a row of NaN."""

    values: "NDArray[np.float32]"
    names: list[str]
