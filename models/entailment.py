"""The entailment task."""

from typing import get_args

from torch import Tensor

from lexsem.models.network import Network, rounded
from lexsem.models.results import Entailment, Relation
from lexsem.models.space import Terms
from lexsem.models.tasks import Strict, TermOptions
from lexsem.models.word2attr import Inputs, LayerConfig, Word2Attr

RELATIONS: tuple[Relation, ...] = get_args(Relation)
CONVERSE = {"hypernym": "hyponym", "hyponym": "hypernym", "holonym": "meronym", "meronym": "holonym"}


class EntailmentConfig(Strict):
    attribute_layer: LayerConfig
    inputs: Inputs
    hidden: int
    relations: list[Relation]


def verdict(probabilities: dict[str, float]) -> tuple[Relation, float]:
    """The relation and `entails`, decided together so that they cannot disagree."""
    up, down = (min(1, round(probabilities[way] + probabilities["synonym"], 3)) for way in ("hypernym", "hyponym"))
    if up > 0.5:
        return "synonym" if down > 0.5 else "hypernym", up
    if down > 0.5:
        return "hyponym", up
    others: list[Relation] = ["unrelated", "cohyponym", "holonym", "meronym"]
    return max(others, key=probabilities.__getitem__), up


class EntailmentModel(Network[EntailmentConfig]):
    config_type = EntailmentConfig

    def __init__(self, config: EntailmentConfig) -> None:
        super().__init__(config)
        relations = config.relations
        self.network = Word2Attr(
            config.attribute_layer, inputs=config.inputs, hidden=config.hidden, outputs=len(relations)
        )
        self.swapped = [list(map(str, relations)).index(CONVERSE.get(name, name)) for name in relations]

    def forward(self, vectors1: Tensor, vectors2: Tensor) -> Tensor:
        """Both orders vote, so swapping the words swaps the answer exactly."""
        (x1, _), (x2, _) = self.network.features(vectors1), self.network.features(vectors2)
        logits: Tensor = self.network.semantic_layer(x1, x2) + self.network.semantic_layer(x2, x1)[:, self.swapped]
        return logits / 2

    def answer(self, first: Terms, second: Terms, options: TermOptions) -> list[Entailment]:
        answers = []
        rows = rounded(self(first.vectors, second.vectors).softmax(1))
        for one, other, row in zip(first.describe(), second.describe(), rows, strict=True):
            if "unknown" in (one.source, other.source):
                answers.append(Entailment([one, other], None, None, None, None))
                continue
            probabilities: dict[str, float] = dict.fromkeys(RELATIONS, 0.0)
            same = (one.lemma, one.sense) == (other.lemma, other.sense)
            probabilities.update({"synonym": 1.0} if same else zip(self.config.relations, row, strict=True))
            relation, entails = verdict(probabilities)
            answers.append(Entailment([one, other], relation, entails, entails, probabilities))
        return answers
