"""The networks that score a term's attributes and its broad category."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from lexsem.models.attributes.config import AttributeConfig
from lexsem.models.attributes.norms import NormsLayer
from lexsem.models.attributes.shortlists import Shortlister
from lexsem.models.attributes.usage import UsageVectors
from lexsem.models.papers.word2attr import WordLayer
from lexsem.models.runtime.network import Network
from lexsem.models.runtime.precision import reduce_precision, sampled
from lexsem.models.terms.space import Terms

VISIBLE = {"part", "colour", "pattern", "shape", "size", "texture", "material"}
VISIBLE |= {"anatomy", "botany", "color_patterns", "parts", "shape_size", "texture_material"}  # VisA's own groups
PURPOSE = {"function", "behaviour", "place", "domain"}


class AttributeModel(Network[AttributeConfig]):
    config_type = AttributeConfig

    def __init__(self, config: AttributeConfig) -> None:
        super().__init__(config)
        self.attribute_layer = WordLayer(config.attribute_layer)
        self.category_layer = WordLayer(config.category_layer)
        self.usage = UsageVectors(config.usage_words, config.attribute_layer.dimensions) if config.usage_words else None
        self.norms_layer = NormsLayer(config.norms.layer) if config.norms else None
        self.served = config.norms.types if config.norms else config.types
        self.served_names, self.types = list(self.served), sorted(set(self.served.values()))
        rarities, kinds = torch.tensor(config.rarities or [1.0] * len(config.types)), config.types.values()
        self.shortlists = Shortlister(config, rarities)
        self.rarities = nn.Buffer(rarities, persistent=False)
        self.visible = nn.Buffer(rarities * torch.tensor([kind in VISIBLE for kind in kinds]), persistent=False)
        self.purpose = nn.Buffer(rarities * torch.tensor([kind in PURPOSE for kind in kinds]), persistent=False)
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

    def built_in_scores(self, terms: Terms) -> Tensor:
        """The probabilities, less those that a term's role rules out: a victim does no wrong, and a job has no sex."""
        scores = self.probabilities(terms.vectors)
        if (roles := terms.space.roles) and terms.space.concerns_people(terms.readings):
            places, allowed = roles.allowances("attribute", self.shortlists.names, terms.roles(terms.focused()))
            scores.index_copy_(1, places, scores.index_select(1, places) * allowed)
        return scores

    def scores(self, terms: Terms) -> Tensor:
        """Of the served attributes, (terms, attributes)."""
        scores: Tensor = self.norms_layer(terms.vectors) if self.norms_layer else self.built_in_scores(terms)
        return scores
