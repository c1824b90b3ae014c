"""The entailment task."""

from collections.abc import Callable
from typing import NamedTuple, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.attributes import AttributeModel
from lexsem.models.lexicon import Lexicon
from lexsem.models.network import Network, perceptron, rounded
from lexsem.models.pairing import FEATURES, Pairing, Side, pair, sense_inputs
from lexsem.models.results import DECIMALS, Entailment, Relation
from lexsem.models.space import Terms
from lexsem.models.tasks import PairOptions, Strict
from lexsem.models.word2attr import Inputs, LayerConfig, Word2Attr

RELATIONS: tuple[Relation, ...] = get_args(Relation)
CONVERSE: dict[Relation, Relation] = {
    "hypernym": "hyponym",
    "hyponym": "hypernym",
    "holonym": "meronym",
    "meronym": "holonym",
}
SWAPPED = [RELATIONS.index(CONVERSE.get(name, name)) for name in RELATIONS]
HYPERNYM, HYPONYM, SYNONYM = map(RELATIONS.index, ("hypernym", "hyponym", "synonym"))


class EntailmentConfig(Strict):
    attribute_layer: LayerConfig
    inputs: Inputs
    hidden: int
    relations: list[Relation]
    extra: int = 0  # how many units read the pairing's features. With none, each term keeps its usual sense.
    graded: bool = False


class Judgement(NamedTuple):
    pairing: Pairing
    probabilities: Tensor  # (pairs, relations)
    degrees: Tensor

    @property
    def entails(self) -> Tensor:
        return self.probabilities[:, HYPERNYM] + self.probabilities[:, SYNONYM]


Judge = Callable[[Tensor, Tensor], Judgement]


def verdicts(probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """The relation and `entails`, decided together so that they cannot disagree."""
    both = (probabilities[:, [HYPERNYM, HYPONYM]] + probabilities[:, SYNONYM, None]).double().round(decimals=DECIMALS)
    up, down = (both > 0.5).T
    others = probabilities.clone()
    others[:, [HYPERNYM, HYPONYM, SYNONYM]] = -1
    kinds = torch.where(up & down, SYNONYM, torch.where(up, HYPERNYM, HYPONYM))
    return torch.where(up | down, kinds, others.argmax(1)), both[:, 0]


class EntailmentModel(Network[EntailmentConfig]):
    config_type = EntailmentConfig

    def __init__(self, config: EntailmentConfig) -> None:
        super().__init__(config)
        outputs = len(config.relations) + config.graded
        self.network = Word2Attr(
            config.attribute_layer, inputs=config.inputs, hidden=config.hidden, outputs=outputs, extra=config.extra
        )
        self.reader = perceptron(2 * FEATURES, config.extra, config.extra) if config.extra else nn.Identity()
        self.grader = perceptron(2 * FEATURES + len(RELATIONS) + 1, 64, 1) if config.graded else None
        self.columns = [RELATIONS.index(name) for name in config.relations]

    def forward(self, x1: Tensor, x2: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """Relation logits, and the evidence for `grade`. Both orders vote, so swapping the words swaps the answer."""
        forth, back = (
            self.network.semantic_layer(one, other, self.reader(ways.flatten(1)).to(one)).float()
            for one, other, ways in ((x1, x2, features), (x2, x1, features.flip(1)))
        )
        votes = forth.new_full((2, len(forth), len(RELATIONS)), -30)
        votes[..., self.columns] = torch.stack([forth, back])[..., : len(self.columns)]
        logits = (votes[0] + votes[1][:, SWAPPED]) / 2
        return logits, torch.cat([features.flatten(1), logits.softmax(1).detach(), forth[:, -1:]], dim=1)

    def grade(self, evidence: Tensor) -> Tensor:
        """The degree: the network's own last output, corrected. Without that output it is `entails`."""
        if self.grader is None:
            return evidence[:, HYPERNYM] + evidence[:, SYNONYM]
        return torch.sigmoid(evidence[:, -1] + self.grader(evidence)[:, 0].float())

    def judge(self, first: Terms, second: Terms, *, taxonomy: bool = True) -> Judge:
        """A function of row numbers in `first` and in `second`, which broadcast against each other."""
        lexicon = first.space if self.config.extra else None
        sides = (Side.of(first), Side.of(second)) if lexicon else None

        def encoded(terms: Terms, slots: Tensor) -> Tensor:
            unique, inverse = slots.unique(return_inverse=True)
            vectors = sense_inputs(terms, unique) if sides else terms.vectors[unique // terms.weights.shape[1]]
            return F.embedding(inverse, self.network.features(vectors.to(next(self.network.parameters())))[0])

        def judged(rows1: Tensor, rows2: Tensor) -> Judgement:
            if sides and isinstance(lexicon, Lexicon):
                pairing = pair(lexicon, *sides, rows1, rows2, taxonomy=taxonomy)
            else:
                one, other = (rows.flatten() * first.weights.shape[1] for rows in torch.broadcast_tensors(rows1, rows2))
                pairing = Pairing(one, other, first.weights.new_zeros(len(one), 2, 0))
            logits, evidence = self(encoded(first, pairing.slots1), encoded(second, pairing.slots2), pairing.features)
            same = first.identities.flatten()[pairing.slots1] == second.identities.flatten()[pairing.slots2]
            logits[:, SYNONYM] += 60 * same
            return Judgement(pairing, logits.softmax(1), self.grade(evidence).masked_fill(same, 1))

        return judged

    def answer(self, attributes: AttributeModel, first: Terms, second: Terms, options: PairOptions) -> list[Entailment]:
        rows, width = torch.arange(len(first.known), device=first.weights.device), first.weights.shape[1]
        pairing, probabilities, degrees = self.judge(first, second)(rows, rows)
        relations, entails = verdicts(probabilities)
        columns = zip(
            first.describe(first.candidates.take(pairing.slots1)),
            second.describe(second.candidates.take(pairing.slots2)),
            relations.tolist(),
            entails.tolist(),
            rounded(degrees),
            rounded(probabilities),
            strict=True,
        )
        answers = [
            Entailment([one, other], None, None, None, None)
            if "unknown" in (one.source, other.source)
            else Entailment([one, other], RELATIONS[relation], up, degree, dict(zip(RELATIONS, row, strict=True)))
            for one, other, relation, up, degree, row in columns
        ]
        if options.explain:
            chosen = (F.one_hot(slots % width, width).float() for slots in pairing[:2])
            attributes.explain(answers, *map(Terms.reweighted, (first, second), chosen))
        return answers
