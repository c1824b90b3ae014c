"""The attributes task, and the similarity task that is built on it."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from lexsem.models.network import Network, ranked, rounded
from lexsem.models.norms import NormsConfig, NormsLayer
from lexsem.models.results import Attributes, Entailment, Explanation, Label, Scored, Similarity
from lexsem.models.similarity import PURPOSE, VISIBLE, Mix, Usage, attracted, broad, cosines
from lexsem.models.space import Terms
from lexsem.models.tasks import AttributeOptions, PairOptions, Strict, unknown_choice
from lexsem.models.word2attr import LayerConfig, WordLayer

CANDIDATES = 24  # the attributes that compete for a short list
LIST_LENGTH = 10
PER_TYPE = 3
COMPARISON_LENGTH = 6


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


def marked(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's true columns, packed to the left, and which slots hold one. Far quicker than ranking whole rows."""
    rows, found = mask.nonzero(as_tuple=True)
    counts = rows.bincount(minlength=len(mask))
    present = torch.arange(int(counts.max()), device=mask.device) < counts[:, None]
    return found.new_zeros(present.shape).masked_scatter(present, found), present


class AttributeModel(Network[AttributeConfig]):
    config_type = AttributeConfig

    def __init__(self, config: AttributeConfig) -> None:
        super().__init__(config)
        self.attribute_layer = WordLayer(config.attribute_layer)
        self.category_layer = WordLayer(config.category_layer)
        self.usage = Usage(config.usage_words, config.attribute_layer.dimensions) if config.usage_words else None
        self.norms_layer = NormsLayer(config.norms.layer) if config.norms else None
        self.names, kinds = list(config.types), list(config.types.values())
        self.served = config.norms.types if config.norms else config.types
        self.served_names, self.types = list(self.served), sorted(set(self.served.values()))

        column = {name: at for at, name in enumerate(self.names)}
        rivals = torch.zeros(len(column), len(column), dtype=torch.bool)
        for name, others in config.rivals.items():
            rivals[column[name], [column[other] for other in others]] = True
        self.rivals = nn.Buffer(rivals | rivals.T, persistent=False)
        self.kinds = nn.Buffer(torch.tensor([kinds.index(kind) for kind in kinds]), persistent=False)
        self.visible = nn.Buffer(torch.tensor([kind in VISIBLE for kind in kinds]), persistent=False)
        self.purpose = nn.Buffer(torch.tensor([kind in PURPOSE for kind in kinds]), persistent=False)
        self.major = nn.Buffer(torch.tensor([name not in config.minor for name in column]), persistent=False)
        self.rarities = nn.Buffer(torch.tensor(config.rarities or [1.0] * len(column)), persistent=False)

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

    def shortlists(self, scores: Tensor, length: int = LIST_LENGTH, *, varied: bool = True) -> list[list[Scored]]:
        """The most telling of the likely attributes, no two of them rivals. `varied` lists mix types, and are major."""
        likely = scores >= self.config.threshold
        columns, present = marked(likely & self.major if varied else likely)
        worth = present * scores.gather(1, columns) * self.rarities[columns] ** 0.25
        worth, slots = (part[:, :CANDIDATES] for part in worth.sort(descending=True, stable=True))
        columns = columns.gather(1, slots)
        beaten = self.rivals[columns[:, :, None], columns[:, None]].tril(-1).any(2)
        kept = (worth > 0) & ~beaten
        if varied:
            kinds = self.kinds[columns]
            kept &= ((kinds[:, :, None] == kinds[:, None]) & kept[:, None]).tril(-1).sum(2) < PER_TYPE
        kept &= kept.cumsum(1) <= length
        best, order = (
            part[:, :length] for part in (scores.gather(1, columns) * kept).sort(descending=True, stable=True)
        )
        rows = zip(kept.sum(1).tolist(), columns.gather(1, order).tolist(), rounded(best), strict=True)
        name = self.names.__getitem__
        return [list(map(Scored, map(name, row[:count]), values)) for count, row, values in rows]

    def lists(self, vectors: Tensor, options: AttributeOptions) -> list[list[Scored]]:
        scores = self.norms_layer(vectors) if self.norms_layer else self.probabilities(vectors)
        if options.type is not None:
            if options.type not in self.types:
                raise unknown_choice("type", options.type, self.types)
            scores[:, [kind != options.type for kind in self.served.values()]] = -1
        if self.config.rarities and not self.config.norms and options.top_k is None and options.threshold is None:
            return self.shortlists(scores, varied=options.type is None)
        lists = ranked(scores, options, threshold=(self.config.norms or self.config).threshold)
        return [[Scored(self.served_names[column], score) for column, score in best] for best in lists]

    def answer(self, terms: Terms, options: AttributeOptions) -> list[Attributes]:
        lists = self.lists(terms.vectors, options)
        confidences, categories = self.category_layer(terms.vectors).softmax(1).max(1)
        rows = zip(terms.describe(), terms.known, categories.tolist(), rounded(confidences), lists, strict=True)
        return [
            Attributes([term], Label(self.config.categories[category], confidence), best)
            if known
            else Attributes([term], None, [])
            for term, known, category, confidence, best in rows
        ]

    def explain(self, answers: Sequence[Entailment | Similarity], first: Terms, second: Terms) -> None:
        """Add each answer's explanation. An attribute scores as the less certain of the two claims that it takes."""
        known = (first.vectors.any(1) & second.vectors.any(1))[:, None]
        one, other = self.probabilities(first.vectors), self.probabilities(second.vectors)
        claims = one.minimum(other), one.minimum(1 - other), other.minimum(1 - one)
        lists = zip(*(self.shortlists(scores * known, COMPARISON_LENGTH) for scores in claims), strict=True)
        glosses = zip(*(terms.space.glosses(terms.candidates[:, 0]) for terms in (first, second)), strict=True)
        for answer, texts, sides in zip(answers, glosses, lists, strict=True):
            own = [text if term.sense else None for term, text in zip(answer.terms, texts, strict=True)]
            answer.explanation = Explanation(own, *sides)

    def views(self, alone: Terms, paired: Terms) -> dict[str, Tensor]:
        """What similarity compares: a term by itself, and as its partner suggests reading it."""
        chances = self.probabilities(paired.blends)
        softened = chances.sqrt() * self.rarities
        gloss, ancestors = paired.blends.chunk(2, dim=1)
        views = {
            "gloss": gloss,
            "ancestors": ancestors,
            "category": (self.category_layer(paired.blends) / 4).softmax(1),
            "attributes": chances * self.rarities,
            "visible": softened[:, self.visible],
            "purpose": softened[:, self.purpose],
        }
        if self.usage:
            views |= {"usage": self.usage(alone), "senses": broad(alone).chunk(2, dim=1)[0]}
        return views

    def cosines(self, first: Terms, second: Terms) -> tuple[dict[str, Tensor], tuple[Terms, Terms]]:
        pair = attracted(first, second)
        return cosines(self.views(first, pair[0]), self.views(second, pair[1])), pair

    def similarity(self, first: Terms, second: Terms, options: PairOptions) -> list[Similarity]:
        found, (first, second) = self.cosines(first, second)
        scores = rounded(self.config.semantic(found)), rounded(self.config.visual(found))
        answers = [
            Similarity([one, other], *((None, None) if "unknown" in (one.source, other.source) else pair))
            for one, other, *pair in zip(first.describe(), second.describe(), *scores, strict=True)
        ]
        if options.explain:
            self.explain(answers, first, second)
        return answers
