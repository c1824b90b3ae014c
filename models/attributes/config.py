"""What a bundle's manifest says of its attribute networks."""

import math
from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor

from lexsem.models.attributes.facts import FactsConfig
from lexsem.models.attributes.norms import NormsConfig
from lexsem.models.attributes.properties import PropertyConfig
from lexsem.models.config import Strict
from lexsem.models.papers.word2attr import LayerConfig


class Mix(Strict):
    """A logistic curve over cosines, scaled so that a term scores 1 with itself."""

    weights: dict[str, float]
    bias: float

    def __call__(self, names: Sequence[str], cosines: Tensor) -> Tensor:
        logits = torch.linalg.vecdot(cosines, cosines.new_tensor([self.weights.get(name, 0) for name in names]))
        highest = 1 / (1 + math.exp(-sum(self.weights.values()) - self.bias))
        return (torch.sigmoid(logits + self.bias) / highest).clamp(max=1)


class OwnNorms(Strict):
    """A user's attributes, which /attributes serves in the place of the built-in ones."""

    layer: NormsConfig
    types: dict[str, str]
    source: str
    threshold: float


class AttributeConfig(Strict):
    attribute_layer: LayerConfig
    category_layer: LayerConfig
    types: dict[str, str]  # each attribute's, in the order of the layer's outputs
    categories: list[str]
    threshold: float
    sources: dict[str, list[str]] = Field({})
    minor: list[str] = Field([])  # too obvious or too vague for a short list
    rivals: dict[str, list[str]] = Field({})  # opposites and near-duplicates, of which a short list has one
    rarities: list[float] | None = None  # how much each attribute tells, in nats
    salience: list[float] | None = None  # how often people would list each, of the things that have it
    wordings: dict[str, str] = Field({})  # other ways to say an attribute
    implied: dict[str, list[str]] = Field({})  # all that each attribute implies
    stated: dict[str, list[str]] = Field({})  # what a modifier states: `oak`
    cancelled: dict[str, list[str]] = Field({})  # what a modifier rules out: `decaf`
    denied: dict[str, list[str]] = Field({})  # by a word's stem, what its denial rules out: `sugar` free
    facts: FactsConfig | None = None
    properties: PropertyConfig | None = None
    usage_words: int = 0
    semantic: Mix = Mix(weights={"gloss": 2, "ancestors": 2, "attributes": 3}, bias=-3.5)
    visual: Mix = Mix(weights={"gloss": 1, "ancestors": 1, "visible": 5}, bias=-3.5)
    norms: OwnNorms | None = None
