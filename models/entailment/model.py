"""The entailment task."""

from collections.abc import Callable
from typing import NamedTuple, Self, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.api.results import DECIMALS, Entailment, Relation
from lexsem.models.api.tasks import PairOptions
from lexsem.models.attributes.explanation import explain
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.config import Strict
from lexsem.models.entailment.degree import DegreeInputs, Grader
from lexsem.models.entailment.features import FEATURES
from lexsem.models.entailment.pairing import SENSES, Pairing, SenseOptions, UsualSenses
from lexsem.models.entailment.people import PeopleGuard
from lexsem.models.papers.word2attr import Inputs, LayerConfig, Word2Attr
from lexsem.models.runtime.devices import download, upload
from lexsem.models.runtime.network import Network, perceptron
from lexsem.models.runtime.precision import fast_dtype
from lexsem.models.runtime.ranking import rounded
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Terms

RELATIONS: tuple[Relation, ...] = get_args(Relation)
CONVERSE: dict[Relation, Relation] = {
    "hypernym": "hyponym",
    "hyponym": "hypernym",
    "holonym": "meronym",
    "meronym": "holonym",
}
SWAPPED = [RELATIONS.index(CONVERSE.get(name, name)) for name in RELATIONS]
HYPERNYM, HYPONYM, SYNONYM, UNRELATED = map(RELATIONS.index, ("hypernym", "hyponym", "synonym", "unrelated"))
SURE_LENGTH = 0.8  # the length of a vector that the encoder is sure of. A guess has a shorter one
IDENTITY_LOGIT = 60  # outweighs any output of the network, so that a sense is always its own synonym
BARRED_DEGREE = 0.15  # what people give a pair that is plainly no kind
ABSENT_LOGIT = -30  # for a relation that a network was not trained to tell
SUMMARY = 2 * (FEATURES + len(RELATIONS))


class EntailmentConfig(Strict):
    attribute_layer: LayerConfig
    inputs: Inputs
    hidden: int
    relations: list[Relation]
    extra: int = 0  # how many units read the pairing's features. With none, each term keeps its usual sense.
    graded: bool = False
    opposites: int = 0  # how many pairs of senses the dictionary gives as antonyms


class Judgement(NamedTuple):
    pairing: Pairing
    probabilities: Tensor  # (pairs, relations)
    evidence: DegreeInputs
    same: Tensor  # whether the two are one word in one sense
    allowed: Tensor  # what the terms' roles leave of the first's being a kind of the second, from 0 to 1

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


def spelling_keys(terms: Terms) -> Tensor:
    """Added to candidates, these keep an unlisted term apart from its head, and from others with that head."""
    keys = [0 if reading.listed else hash(reading.form.lower()) >> 2 for reading in terms.readings]
    return upload(keys, terms.weights.device) if any(keys) else terms.candidates.new_zeros(len(keys))


def misreadings(terms: Terms) -> Tensor | None:
    """The chance that the encoder has misread each term, if any has no listed head."""
    headless = [not reading.entry for reading in terms.readings]
    if not any(headless):
        return None
    lengths: Tensor = terms.blends.norm(dim=1)
    return (SURE_LENGTH - lengths).clamp(min=0) * upload(headless, terms.weights.device)


def by_relation(upward: Tensor, downward: Tensor) -> Tensor:
    """(pairs, relations), from the allowances of the two directions. Any relation but those two needs both."""
    both = upward.minimum(downward)
    return torch.stack([{"hypernym": upward, "hyponym": downward}.get(name, both) for name in RELATIONS], dim=1)


class EntailmentModel(Network[EntailmentConfig]):
    config_type = EntailmentConfig

    def __init__(self, config: EntailmentConfig) -> None:
        super().__init__(config)
        outputs = len(config.relations) + config.graded
        self.network = Word2Attr(
            config.attribute_layer, inputs=config.inputs, hidden=config.hidden, outputs=outputs, extra=config.extra
        )
        self.reader = perceptron(2 * FEATURES, config.extra, config.extra) if config.extra else None
        self.grader = Grader(config.attribute_layer.outputs, SUMMARY) if config.graded else None
        self.columns = nn.Buffer(torch.tensor([RELATIONS.index(name) for name in config.relations]), persistent=False)
        self.opposites = nn.Buffer(torch.zeros(config.opposites, dtype=torch.long))

    def forward(
        self, inputs: Callable[[Tensor], Tensor], slots: Tensor, features: Tensor
    ) -> tuple[Tensor, DegreeInputs]:
        """From a pairing and its slots' `inputs` to relation logits, and the evidence for `degree`.

        Both orders vote, so swapping the words swaps the answer.
        """
        unique, inverse = slots.unique(return_inverse=True)
        vectors = F.embedding(inverse, self.network.features(inputs(unique).to(next(self.network.parameters())))[0])
        features = torch.cat([features, features.flip(0)], dim=2)
        extra = [self.reader(features).to(vectors)] if self.reader else []
        outputs = self.network.semantic_layer(vectors, vectors.flip(0), *extra).float()
        forth, back = outputs.new_full((*outputs.shape[:2], len(RELATIONS)), ABSENT_LOGIT).index_copy(
            2, self.columns, outputs[..., : len(self.columns)]
        )
        logits = (forth + back[:, SWAPPED]) / 2
        logs = logits.detach().log_softmax(1)
        summary = torch.cat([features[0], logs.exp(), logs.clamp(min=-9) / 5], dim=1)
        return logits, DegreeInputs(vectors, summary, outputs[0, :, -1])

    def to_serve(self, device: torch.device) -> Self:
        if self.config.extra:
            self.network.to(fast_dtype(device))
        return self.to(device)

    def senses(self, terms: Terms) -> SenseOptions | UsualSenses:
        return SenseOptions(terms, self.opposites) if self.config.extra else UsualSenses(terms)

    def chosen_senses(self, both: Terms) -> Tensor | None:
        """The candidate that each term takes beside its partner in the batch's other half, if this model chooses."""
        if not self.config.extra:
            return None
        rows, count = torch.arange(len(both.known), device=both.weights.device), len(both.known) // 2
        pairing = self.senses(both).pair(rows[:count], rows[count:])
        if all(map(both.space.concerns_people, (both.readings[:count], both.readings[count:]))):
            return PeopleGuard(both).allowances(pairing)[1].flatten()
        return pairing.candidates.flatten()

    def judge(self, first: Terms, second: Terms, *, taxonomy: bool = True) -> Judge:
        """A function of row numbers in `first` and in `second`, which broadcast against each other."""
        terms = Terms.joined([first, second])
        senses, spellings = self.senses(terms), spelling_keys(terms)
        misread = misreadings(terms) if self.config.extra else None
        needs_guard = all(terms.space.concerns_people(side.readings) for side in (first, second))
        guard = PeopleGuard(terms) if needs_guard else None
        lexicon = terms.space if isinstance(terms.space, Lexicon) else None

        def judged(rows1: Tensor, rows2: Tensor) -> Judgement:
            pairing = senses.pair(rows1, rows2 + len(first.known), taxonomy=taxonomy)
            logits, evidence = self(senses.inputs, pairing.slots, pairing.features)
            rows = pairing.slots // SENSES
            same = torch.eq(*(pairing.candidates + spellings[rows]))
            logits[:, SYNONYM] += IDENTITY_LOGIT * same
            if lexicon and lexicon.taxonomy.is_closed is not None:
                ruled_out = lexicon.taxonomy.rules_out(lexicon.rows(pairing.candidates))
                logits[:, HYPERNYM] += ABSENT_LOGIT * ruled_out[0]
                logits[:, HYPONYM] += ABSENT_LOGIT * ruled_out[1]
                logits[:, SYNONYM] += ABSENT_LOGIT * ruled_out.any(0)
            probabilities = logits.softmax(1)
            kept = torch.ones_like(probabilities)
            if guard:
                allowed, shown = guard.allowances(pairing)
                pairing, kept = pairing._replace(candidates=shown), by_relation(*allowed)
            upward = kept[:, HYPERNYM]
            if misread is not None:
                kept = kept * (1 - misread[rows].amax(0))[:, None]
            lost = probabilities * (1 - kept) * ~same[:, None]
            probabilities -= lost
            probabilities[:, UNRELATED] += lost.sum(1)
            return Judgement(pairing, probabilities, evidence, same, upward)

        return judged

    def degrees(self, found: Judgement) -> Tensor:
        """The paper's network has no graded output, so there the degree is `entails`."""
        if self.grader is None:
            return found.entails
        degrees: Tensor = self.grader(found.evidence).minimum(found.allowed.clamp(min=BARRED_DEGREE))
        return degrees.masked_fill(found.same, 1)

    def answer(self, attributes: AttributeModel, first: Terms, second: Terms, options: PairOptions) -> list[Entailment]:
        rows = torch.arange(len(first.known), device=first.weights.device)
        found = self.judge(first, second)(rows, rows)
        chosen, probabilities, degrees = download(found.pairing.candidates, found.probabilities, self.degrees(found))
        relations, entails = verdicts(probabilities)
        columns = zip(
            first.describe(chosen[0]),
            second.describe(chosen[1]),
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
            named = (
                [reading._replace(candidate=candidate) for reading, candidate in zip(terms.readings, row, strict=True)]
                for terms, row in zip((first, second), chosen.tolist(), strict=True)
            )
            explain(attributes, answers, *map(first.space.embed, named))
        return answers
