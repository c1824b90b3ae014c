"""The networks that score a term's attributes and its broad category."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from lexsem.models.attributes.config import AttributeConfig
from lexsem.models.attributes.facts import DENIED, LAST_FACT, Facts, Found
from lexsem.models.attributes.modifiers import Modifiers
from lexsem.models.attributes.norms import NormsLayer
from lexsem.models.attributes.properties import PropertyNetwork
from lexsem.models.attributes.shortlists import Shortlister
from lexsem.models.attributes.usage import UsageVectors
from lexsem.models.papers.word2attr import WordLayer
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import Network
from lexsem.models.runtime.precision import sampled, use_eight_bits, use_sixteen_bits
from lexsem.models.terms.space import Terms

VISIBLE = {"part", "colour", "pattern", "shape", "size", "texture", "material"}
VISIBLE |= {"anatomy", "botany", "color_patterns", "parts", "shape_size", "texture_material"}  # VisA's own groups
ARTEFACTS = {"appliances", "artifacts", "clothing", "containers", "devices", "furniture", "instruments", "structures"}
ARTEFACTS |= {"tools", "toys", "vehicles", "weapons"}  # of the categories
MOST_SALIENCE = 0.7  # a cap on the chance that norms list a true attribute, since any list may miss one
STATED_FLOOR = 0.97  # the least score of an attribute that a phrase's own words state
PURPOSE = {"function", "behaviour", "place", "domain"}


class AttributeModel(Network[AttributeConfig]):
    config_type = AttributeConfig

    def __init__(self, config: AttributeConfig) -> None:
        super().__init__(config)
        self.attribute_layer = WordLayer(config.attribute_layer)
        self.category_layer = WordLayer(config.category_layer)
        self.usage = UsageVectors(config.usage_words, config.attribute_layer.dimensions) if config.usage_words else None
        self.norms_layer = NormsLayer(config.norms.layer) if config.norms else None
        self.facts = Facts(config.facts) if config.facts else None
        sizes = {"attributes": len(config.types), "units": config.attribute_layer.hidden}
        self.properties = PropertyNetwork(config.properties, **sizes) if config.properties else None
        self.modifiers = Modifiers(config)
        column = {name: at for at, name in enumerate(config.types)}
        pairs = [(column[name], column[other]) for name, others in config.implied.items() for other in others]
        self.implications = nn.Buffer(torch.tensor(pairs).long().view(-1, 2).T.contiguous(), persistent=False)
        self.served = config.norms.types if config.norms else config.types
        self.served_names, self.types = list(self.served), sorted(set(self.served.values()))
        rarities, kinds = torch.tensor(config.rarities or [1.0] * len(config.types)), config.types.values()
        self.shortlists = Shortlister(config, rarities)
        self.rarities = nn.Buffer(rarities, persistent=False)
        salience = torch.tensor(config.salience or [0.0]).clamp(max=MOST_SALIENCE)
        # Added to the log odds of a term with norms: by Bayes' rule, a salient attribute that they omit is unlikely.
        self.omission_log_odds = nn.Buffer((1 - salience).log(), persistent=False)
        is_compared = [[True] * len(kinds), [kind in VISIBLE for kind in kinds], [kind in PURPOSE for kind in kinds]]
        self.squared_weights = nn.Buffer(rarities**2 * torch.tensor(is_compared), persistent=False)  # for similarity
        of_type = [[kind == wanted for kind in self.served.values()] for wanted in self.types]
        self.of_type = nn.Buffer(torch.tensor(of_type), persistent=False)

    def to_serve(self, device: torch.device) -> Self:
        """A term's vector has a few large components, and eight bits would blur the rest. So layer 0 has sixteen."""
        layer, axes = self.attribute_layer, torch.eye(64, self.config.attribute_layer.dimensions)
        outputs = torch.cat(
            [layer.layers[-1].get_parameter("weight"), layer.layers[-1].get_parameter("bias")[:, None]], dim=1
        )
        self.output_weights = nn.Buffer(outputs.half(), persistent=False)  # for a search, which wants only a few
        samples = sampled(layer, lambda: layer(axes))
        exact = [layer.layers[0], *self.category_layer.modules()]
        exact += self.properties.modules() if self.properties else ()
        use_eight_bits(self, device, samples=samples, keep=exact)
        for network in layer, self.category_layer:
            use_sixteen_bits(network, device)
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

    def built_in_scores(self, terms: Terms, facts: Found | None = None) -> Tensor:
        """The probabilities, with what is known of a term, and then made consistent.

        What raises a score raises all that it implies. What lowers one lowers all that imply it, and has the last word.
        """
        logits: Tensor = self.attribute_layer(terms.vectors)
        facts = facts or (self.facts(terms) if self.facts else None)
        if facts:
            has_norms = facts.floors[:, 1:2] >= LAST_FACT  # a definition gives only one fact
            scores = facts.lift(logits.addcmul_(has_norms.float(), self.omission_log_odds).sigmoid_())
        else:
            scores = logits.sigmoid_()
        stated, denied = self.stated_and_denied(terms)
        if stated is not None:
            scores.put_(stated, scores.take(stated).clamp(min=STATED_FLOOR))
        narrow, broad = self.implications.unbind()
        scores.scatter_reduce_(1, broad.expand(len(terms.known), -1), scores.index_select(1, narrow), "amax")
        if facts:
            facts.lower(scores)
        if denied is not None:
            scores.put_(denied, scores.take(denied).clamp(max=DENIED))
        if (roles := terms.space.roles) and terms.space.concerns_people(terms.readings):  # lower what would demean
            places, allowed = roles.allowances("attribute", self.shortlists.names, terms.roles(terms.focused()))
            scores.index_copy_(1, places, scores.index_select(1, places) * allowed)
        return scores.scatter_reduce_(1, narrow.expand(len(terms.known), -1), scores.index_select(1, broad), "amin")

    def stated_and_denied(self, terms: Terms) -> tuple[Tensor | None, Tensor | None]:
        """The flat places of the scores that phrases' own words state, and of those that they rule out."""
        width, stated, denied = len(self.config.types), list[int](), list[int]()
        rows = [row for row, reading in enumerate(terms.readings) if " " in reading.form]
        is_artefact = [False] * len(terms.readings)
        if any(self.modifiers.names_material(terms.readings[row]) for row in rows):
            categories = self.category_layer(terms.vectors).argmax(1).tolist()
            is_artefact = [self.config.categories[at] in ARTEFACTS for at in categories]
        for row in rows:
            found = self.modifiers.read(terms.space, terms.readings[row], is_artefact[row])
            for places, columns in zip((stated, denied), found, strict=True):
                places += (row * width + column for column in columns)
        device = terms.weights.device
        return upload(stated, device) if stated else None, upload(denied, device) if denied else None

    def scores(self, terms: Terms, facts: Found | None = None) -> Tensor:
        """Of the served attributes, (terms, attributes). `facts` are the terms' own, if the caller has them already."""
        scores: Tensor = self.norms_layer(terms.vectors) if self.norms_layer else self.built_in_scores(terms, facts)
        return scores
