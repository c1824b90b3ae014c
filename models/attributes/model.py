"""The attributes task, and the similarity task that is built on it."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from lexsem.models.api.results import (
    DECIMALS,
    Attributes,
    Entailment,
    Explanation,
    Label,
    MatrixRow,
    Scored,
    Similarity,
)
from lexsem.models.api.tasks import AttributeOptions, PairOptions, TermOptions, unknown_choice
from lexsem.models.attributes.norms import NormsConfig, NormsLayer
from lexsem.models.attributes.similarity import PURPOSE, VISIBLE, Mix, Usage, attracted, broad, cosines
from lexsem.models.config import Strict
from lexsem.models.papers.word2attr import LayerConfig, WordLayer
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.network import Network, chunks, ranked, rounded
from lexsem.models.runtime.precision import reduce_precision, sampled
from lexsem.models.terms.space import Terms

CANDIDATES = 24  # the attributes that compete for a short list
LIST_LENGTH = 10
PER_TYPE = 3
COMPARISON_LENGTH = 6
SCORE = attrgetter("score")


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
    usage_words: int = 0
    semantic: Mix = Mix(weights={"gloss": 2, "ancestors": 2, "attributes": 3}, bias=-3.5)
    visual: Mix = Mix(weights={"gloss": 1, "ancestors": 1, "visible": 5}, bias=-3.5)
    norms: OwnNorms | None = None


def reaching(scores: Tensor, floors: Tensor) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The flat places and the values of the few scores that reach their column's floor. Only those leave a GPU."""
    if scores.is_cpu:  # NumPy scans a sparse mask ten times as fast as PyTorch
        places = np.flatnonzero(scores.numpy() >= floors.numpy())
        return places, scores.numpy().take(places)
    found = (scores >= floors).flatten().nonzero()[:, 0]
    found, values = download(found, scores.take(found))
    return found.numpy(), values.numpy()


class AttributeModel(Network[AttributeConfig]):
    config_type = AttributeConfig

    def __init__(self, config: AttributeConfig) -> None:
        super().__init__(config)
        self.attribute_layer = WordLayer(config.attribute_layer)
        self.category_layer = WordLayer(config.category_layer)
        self.usage = Usage(config.usage_words, config.attribute_layer.dimensions) if config.usage_words else None
        self.norms_layer = NormsLayer(config.norms.layer) if config.norms else None
        self.names, self.kinds = list(config.types), list(config.types.values())
        self.served = config.norms.types if config.norms else config.types
        self.served_names, self.types = list(self.served), sorted(set(self.served.values()))

        column = {name: at for at, name in enumerate(self.names)}
        self.rivals: list[set[int]] = [set() for _ in column]
        for name, others in config.rivals.items():
            for other in others:
                self.rivals[column[name]].add(column[other])
                self.rivals[column[other]].add(column[name])
        rarities, minor = torch.tensor(config.rarities or [1.0] * len(column)), set(config.minor)
        self.telling = (rarities**0.25).numpy()
        self.rarities = nn.Buffer(rarities, persistent=False)
        self.visible = nn.Buffer(rarities * torch.tensor([kind in VISIBLE for kind in self.kinds]), persistent=False)
        self.purpose = nn.Buffer(rarities * torch.tensor([kind in PURPOSE for kind in self.kinds]), persistent=False)
        self.floors = nn.Buffer(torch.full_like(rarities, config.threshold), persistent=False)
        self.major_floors = nn.Buffer(self.floors + torch.tensor([name in minor for name in column]), persistent=False)
        of_type = [[kind == wanted for kind in self.served.values()] for wanted in self.types]
        self.of_type = nn.Buffer(torch.tensor(of_type), persistent=False)

    def to_serve(self, device: torch.device) -> Self:
        """A term's vector has a few large components, and eight bits would blur the rest. So the first layer stays."""
        layer, axes = self.attribute_layer, torch.eye(64, self.config.attribute_layer.dimensions)
        samples = sampled(layer, lambda: layer(axes))
        reduce_precision(self, device, samples=samples, keep=[layer.layers[0], *self.category_layer.modules()])
        return self.to(device)

    def tensors(self) -> dict[str, Tensor]:
        """The norms layer's weights cancel each other out too finely for eight bits."""
        stored = {name: tensor for name, tensor in super().tensors().items() if not name.startswith("norms_layer.")}
        exact = self.norms_layer.state_dict(prefix="norms_layer.") if self.norms_layer else {}
        return stored | {name: tensor.half().contiguous() for name, tensor in exact.items()}

    def info(self) -> dict[str, Any]:
        norms = self.config.norms
        listing = [
            {
                "name": name,
                "type": kind,
                "sources": [norms.source] if norms else self.config.sources.get(name, ["visa"]),
            }
            for name, kind in self.served.items()
        ]
        return {
            "attribute_types": self.types,
            "attribute_categories": self.config.categories,
            "attribute_scale": norms.layer.scale if norms else None,
            "attributes": listing,
        }

    def probabilities(self, vectors: Tensor) -> Tensor:
        """Of the built-in attributes, (terms, attributes)."""
        logits: Tensor = self.attribute_layer(vectors)
        return logits.sigmoid_()

    def scores(self, vectors: Tensor) -> Tensor:
        """Of the served attributes, (terms, attributes)."""
        scores: Tensor = self.norms_layer(vectors) if self.norms_layer else self.probabilities(vectors)
        return scores

    def shortlists(self, scores: Tensor, length: int = LIST_LENGTH, *, varied: bool = True) -> list[list[Scored]]:
        """The most telling of the likely attributes, no two of them rivals. `varied` lists mix types, and are major."""
        places, values = reaching(scores, self.major_floors if varied else self.floors)
        rows, columns = np.divmod(places, scores.shape[1])
        order = np.lexsort((-values * self.telling[columns], rows))
        likely = list(zip(columns[order].tolist(), values[order].astype(float).round(DECIMALS).tolist(), strict=True))
        bounds, per_type = rows.searchsorted(np.arange(len(scores) + 1)).tolist(), PER_TYPE if varied else length
        return [self.shortlist(likely[start:end][:CANDIDATES], length, per_type) for start, end in pairwise(bounds)]

    def shortlist(self, likely: Iterable[tuple[int, float]], length: int, per_type: int) -> list[Scored]:
        names, kinds, rivals = self.names, self.kinds, self.rivals
        best: list[Scored] = []
        taken: list[str] = []
        beaten: set[int] = set()
        for column, score in likely:
            if column not in beaten and taken.count(kinds[column]) < per_type:
                taken.append(kinds[column])
                best.append(Scored(names[column], score))
            beaten |= rivals[column]
        return sorted(best[:length], key=SCORE, reverse=True)

    def lists(self, vectors: Tensor, options: AttributeOptions) -> list[list[Scored]]:
        scores = self.scores(vectors)
        if options.type is not None:
            if options.type not in self.types:
                raise unknown_choice("type", options.type, self.types)
            scores = scores.where(self.of_type[self.types.index(options.type)], -1)
        if self.config.rarities and not self.config.norms and options.top_k is None and options.threshold is None:
            return self.shortlists(scores, varied=options.type is None)
        lists, names = (
            ranked(scores, options, threshold=(self.config.norms or self.config).threshold),
            self.served_names,
        )
        return [[Scored(names[column], score) for column, score in best] for best in lists]

    def answer(self, terms: Terms, options: AttributeOptions) -> list[Attributes]:
        likeliest = self.category_layer(terms.vectors).softmax(1).max(1)
        lists, labels = self.lists(terms.vectors, options), self.config.categories
        confidences, categories, chosen = download(*likeliest, terms.candidates[:, 0])
        rows = zip(terms.describe(chosen), terms.known, categories.tolist(), rounded(confidences), lists, strict=True)
        return [
            Attributes([term], Label(labels[category], confidence), best) if known else Attributes([term], None, [])
            for term, known, category, confidence, best in rows
        ]

    def packed(self, terms: Terms, options: TermOptions) -> list[MatrixRow]:
        thousandths = self.scores(terms.vectors).mul_(10**DECIMALS).round_().short().cpu().numpy()
        rows = zip(terms.describe(), terms.known, np.ascontiguousarray(thousandths, "<i2"), strict=True)
        return [MatrixRow([term], b64encode(row.data).decode() if known else None) for term, known, row in rows]

    def explain(self, answers: Sequence[Entailment | Similarity], first: Terms, second: Terms) -> None:
        """Add each answer's explanation. An attribute scores as the less certain of the two claims that it takes."""
        known = (first.vectors.any(1) & second.vectors.any(1))[:, None]
        one, other = self.probabilities(torch.cat([first.vectors, second.vectors])).unflatten(0, (2, -1)) * known
        claims = torch.stack([one.minimum(other), one.minimum(1 - other), other.minimum(1 - one)], dim=1)
        lists = chunks(self.shortlists(claims.flatten(0, 1), COMPARISON_LENGTH), 3)
        chosen = torch.stack([first.candidates[:, 0], second.candidates[:, 0]], dim=1)
        glosses = chunks(first.space.glosses(chosen.flatten()), 2)
        for answer, texts, sides in zip(answers, glosses, lists, strict=True):
            own = [text if term.sense else None for term, text in zip(answer.terms, texts, strict=True)]
            answer.explanation = Explanation(own, *sides)

    def views(self, alone: Terms, paired: Terms) -> dict[str, Tensor]:
        """What similarity compares: a term by itself, and as its partner suggests reading it."""
        chances = self.probabilities(paired.blends)
        softened = chances.sqrt()
        gloss, ancestors = paired.blends.chunk(2, dim=1)
        views = {
            "gloss": gloss,
            "ancestors": ancestors,
            "category": (self.category_layer(paired.blends) / 4).softmax(1),
            "attributes": chances * self.rarities,
            "visible": softened * self.visible,
            "purpose": softened * self.purpose,
        }
        if self.usage:
            vectors = broad(alone)
            views |= {"usage": self.usage(alone.readings, vectors), "senses": vectors.chunk(2, dim=1)[0]}
        return views

    def cosines(self, both: Terms) -> tuple[list[str], Tensor, Terms]:
        """Between the halves of a batch: the cosines' names, their values, and the terms as each pair reads them."""
        paired = attracted(both)
        return *cosines(self.views(both, paired)), paired

    def similarity(self, first: Terms, second: Terms, options: PairOptions) -> list[Similarity]:
        names, found, paired = self.cosines(Terms.joined([first, second]))
        found, chosen = download(found, paired.candidates[:, 0])
        scores = rounded(self.config.semantic(names, found)), rounded(self.config.visual(names, found))
        described, count = paired.describe(chosen), len(found)
        answers = [
            Similarity([one, other], *((None, None) if "unknown" in (one.source, other.source) else pair))
            for one, other, *pair in zip(described[:count], described[count:], *scores, strict=True)
        ]
        if options.explain:
            self.explain(answers, paired.take(slice(count)), paired.take(slice(count, None)))
        return answers
