"""The entailment task."""

import copy
from typing import Self

import torch
from torch import Tensor, nn

from lexsem.models.api.results import Entailment, Relation
from lexsem.models.api.tasks import PairOptions
from lexsem.models.attributes.explanation import explain
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.config import Strict
from lexsem.models.entailment.attribute_reader import AttributeReader, ReadAttributes
from lexsem.models.entailment.composition import Composer
from lexsem.models.entailment.degree import DegreeInputs, Grader
from lexsem.models.entailment.explanation import list_effects
from lexsem.models.entailment.features import FEATURES
from lexsem.models.entailment.judgement import (
    ABSENT_LOGIT,
    HYPERNYM,
    RELATIONS,
    SYNONYM,
    Judge,
    Judgement,
    Rules,
    composed,
    verdicts,
)
from lexsem.models.entailment.pairing import SENSES, Pairing, SenseOptions, UsualSenses
from lexsem.models.entailment.people import PeopleGuard
from lexsem.models.entailment.word_overlap import OVERLAP_FEATURES, WordOverlap
from lexsem.models.papers.word2attr import Inputs, LayerConfig, Word2Attr
from lexsem.models.runtime.arrays import array, counting, library, tensor
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.network import Network, perceptron
from lexsem.models.runtime.precision import fast_dtype, use_sixteen_bits
from lexsem.models.runtime.ranking import rounded
from lexsem.models.terms.space import Terms

CONVERSE: dict[Relation, Relation] = {
    "hypernym": "hyponym",
    "hyponym": "hypernym",
    "holonym": "meronym",
    "meronym": "holonym",
}
SWAPPED = [RELATIONS.index(CONVERSE.get(name, name)) for name in RELATIONS]
BARRED_DEGREE = 0.15  # what people give a pair that is plainly no kind
MEMBER_DEGREE = 0.8  # what people give a pair that plainly is a kind
TRIED_ATTRIBUTES = 24  # an explanation weighs this many, the likeliest of either term
SUMMARY = 2 * (FEATURES + len(RELATIONS))  # the width of `DegreeInputs.summary`


class EntailmentConfig(Strict):
    attribute_layer: LayerConfig
    inputs: Inputs
    hidden: int
    relations: list[Relation]
    extra: int = 0  # how many units read the pairing's features. With none, each term keeps its usual sense.
    graded: bool = False
    opposites: int = 0  # how many pairs of senses the dictionary gives as antonyms
    overlap: int = 0  # how many units read how the two terms' words line up
    attributes: ReadAttributes | None = None
    refits_heads: bool = False  # whether it was trained with `with_heads_refitted`


class EntailmentModel(Network[EntailmentConfig]):
    config_type = EntailmentConfig

    def __init__(self, config: EntailmentConfig) -> None:
        super().__init__(config)
        outputs = len(config.relations) + config.graded
        self.network = Word2Attr(
            config.attribute_layer, inputs=config.inputs, hidden=config.hidden, outputs=outputs, extra=config.extra
        )
        self.reader = perceptron(2 * FEATURES, config.extra, config.extra) if config.extra else None
        compared = 2 * (FEATURES + OVERLAP_FEATURES)
        self.overlap_reader = perceptron(compared, config.overlap, config.extra) if config.overlap else None
        self.attribute_reader = (
            AttributeReader(config.attributes, inputs=config.attribute_layer.outputs, extra=config.extra)
            if config.attributes
            else None
        )
        self.grader = Grader(config.attribute_layer.outputs, SUMMARY) if config.graded else None
        self.columns = nn.Buffer(torch.tensor([RELATIONS.index(name) for name in config.relations]), persistent=False)
        self.converses = nn.Buffer(torch.tensor(SWAPPED), persistent=False)
        self.opposites = nn.Buffer(torch.zeros(config.opposites, dtype=torch.long))
        self.dtype = torch.float32  # of what passes between the large layers
        self.exact: Self | None = None  # in float32, since one attribute's effect is lost in bfloat16's rounding

    def forward(
        self, vectors: Tensor, rows: Tensor | None, features: Tensor, overlap: Tensor
    ) -> tuple[Tensor, DegreeInputs]:
        """From senses' vectors and a pairing's features to relation logits, and the evidence for `degree`.

        `rows` is (2, pairs), into `vectors`. Without it, those are (2, pairs, dimensions) themselves.
        """
        return self.relate(*self.describe(vectors), rows, features, overlap)

    def describe(self, vectors: Tensor) -> tuple[Tensor, Tensor | None]:
        """Of each sense: the network's own units, and the served attributes if it reads them."""
        network, reader = self.network, self.attribute_reader
        vectors = vectors.to(self.dtype)
        return network.features(vectors)[0], reader(vectors) if reader else None

    def relate(
        self, units: Tensor, attributes: Tensor | None, rows: Tensor | None, features: Tensor, overlap: Tensor
    ) -> tuple[Tensor, DegreeInputs]:
        """The logits of both orders are averaged, so swapping the words gives the converse relation."""

        def paired(of_senses: Tensor) -> Tensor:
            return of_senses if rows is None else torch.embedding(of_senses, rows)

        features = torch.cat([features, features.flip(0)], dim=2)
        extra = [self.reader(features)] if self.reader else []
        if self.overlap_reader:
            extra[0] = extra[0] + self.overlap_reader(torch.cat([features, overlap, overlap.flip(0)], dim=2))
        if self.attribute_reader and attributes is not None:
            units = units + self.attribute_reader.to_inputs(attributes)
            extra[0] = extra[0] + self.attribute_reader.compare(paired(attributes))
        vectors = paired(units)
        outputs = self.network.semantic_layer(vectors, vectors.flip(0), *(each.to(units) for each in extra)).float()
        votes = outputs[..., : len(self.config.relations)]
        if tuple(self.config.relations) != RELATIONS:
            votes = votes.new_full((*votes.shape[:2], len(RELATIONS)), ABSENT_LOGIT).index_copy(2, self.columns, votes)
        logits = torch.lerp(votes[0], votes[1].index_select(1, self.converses), 0.5)
        return logits, DegreeInputs(vectors, features[0], logits.detach(), outputs[0, :, -1])

    def to_serve(self, device: torch.device) -> Self:
        exact = copy.deepcopy(self) if self.attribute_reader else None
        if self.config.extra:  # the paper's preset keeps its arithmetic
            use_sixteen_bits(self, device)
            self.dtype = fast_dtype(device)
        self.exact = exact
        return self.to(device)

    def senses(self, terms: Terms) -> SenseOptions | UsualSenses:
        if not self.config.extra:
            return UsualSenses(terms)
        return SenseOptions(terms, self.opposites, refits_heads=self.config.refits_heads)

    def chosen_senses(self, both: Terms) -> Tensor | None:
        """The candidate that each term takes beside its partner in the batch's other half, if this model chooses."""
        senses = self.senses(both)
        if not isinstance(senses, SenseOptions):
            return None
        rows, count = counting(len(both.known), array(both.weights)), len(both.known) // 2
        slots = senses.choose(rows[:count], rows[count:]).slots
        candidates = senses.candidates.take(slots)
        if all(map(both.space.concerns_people, (both.readings[:count], both.readings[count:]))):
            _, candidates = PeopleGuard(both).allowances(Pairing(slots, candidates))
        return tensor(candidates).flatten()

    def judge(self, first: Terms, second: Terms, *, taxonomy: bool = True) -> Judge:
        """A function of row numbers in `first` and in `second`, which broadcast against each other."""
        count = len(first.known)
        judged = self.judge_among(Terms.joined([first, second]), count, taxonomy=taxonomy)
        return lambda rows1, rows2: judged(rows1, rows2 + count)

    def judge_among(self, terms: Terms, firsts: int, *, taxonomy: bool = True) -> Judge:
        """The same within one batch, for pairs of one of its leading `firsts` and one of the rest."""
        composer = Composer.of(terms) if self.config.extra else None
        among_people = all(map(terms.space.concerns_people, (terms.readings[:firsts], terms.readings[firsts:])))
        terms = composer.terms if composer else terms
        senses, words = self.senses(terms), WordOverlap(terms, wanted=self.config.overlap > 0)
        rules = Rules(terms, needs_guard=among_people or bool(composer), doubts_encoder=self.config.extra > 0)

        def whole(rows1: Tensor, rows2: Tensor) -> Judgement:
            pairing = senses.pair(array(rows1), array(rows2), taxonomy=taxonomy)
            slots, places = pairing.slots, None
            if 2 * slots.shape[1] > len(terms.known):  # terms recur, and each sense is described once
                slots, inverse = library(slots).unique(slots, return_inverse=True)
                places = tensor(inverse.reshape(2, -1))
            overlap = tensor(words.compare(pairing.slots // SENSES))
            logits, evidence = self(senses.inputs(slots), places, tensor(pairing.features), overlap)
            return rules.apply(pairing, array(logits.clone()), evidence)

        return (lambda rows1, rows2: composed(whole(rows1, rows2), composer, whole)) if composer else whole

    def degrees(self, found: Judgement) -> Tensor:
        """The paper's network has no graded output, so there the degree is `entails`."""
        if self.grader is None:
            return found.entails
        degrees: Tensor = self.grader(found.evidence).minimum(found.allowed.clamp(min=BARRED_DEGREE))
        if found.is_composed is not None:
            degrees = degrees.where(~found.is_composed, BARRED_DEGREE + (MEMBER_DEGREE - BARRED_DEGREE) * found.entails)
        return degrees.masked_fill(found.same, 1)

    def attribute_effects(self, first: Terms, second: Terms) -> Tensor:
        """(pairs, attributes read): how far the log odds of `entails` fall if neither term has the attribute."""
        if self.exact:
            return self.exact.attribute_effects(first, second)
        terms, count = Terms.joined([first, second]), len(first.known)
        senses, rows = self.senses(terms), counting(count, array(terms.weights))
        pairing = senses.pair(rows, rows + count)
        units, attributes = self.describe(senses.inputs(pairing.slots))
        assert attributes is not None
        features, overlap = tensor(pairing.features), tensor(WordOverlap(terms).compare(pairing.slots // SENSES))
        tried = attributes.amax(0).topk(min(TRIED_ATTRIBUTES, attributes.shape[2])).indices

        def log_odds(kept: Tensor) -> Tensor:
            logits, _ = self.relate(units, kept, None, features, overlap)
            others = [at for at in range(len(RELATIONS)) if at not in (HYPERNYM, SYNONYM)]
            return logits[:, [HYPERNYM, SYNONYM]].logsumexp(1) - logits[:, others].logsumexp(1)

        without = [log_odds(attributes.scatter(2, column.expand(2, -1)[..., None], 0)) for column in tried.T]
        effects = log_odds(attributes)[:, None] - torch.stack(without, dim=1)
        return effects.new_zeros(attributes.shape[1:]).scatter(1, tried, effects)

    def answer(self, attributes: AttributeModel, first: Terms, second: Terms, options: PairOptions) -> list[Entailment]:
        both, count = Terms.joined([first, second]), len(first.known)
        found = self.judge_among(both, count)(*torch.arange(2 * count, device=both.weights.device).chunk(2))
        chosen, probabilities, degrees = download(
            tensor(found.pairing.candidates), found.probabilities, self.degrees(found)
        )
        (relations, entails), described = verdicts(probabilities), both.describe(chosen.flatten())
        columns = zip(
            described[:count],
            described[count:],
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
            in_those_senses = list(map(first.space.embed, named))
            explain(attributes, answers, *in_those_senses)
            if (read := self.config.attributes) and attributes.config.types.keys() >= set(read.names):
                list_effects(attributes, read.names, self.attribute_effects(first, second), answers, *in_those_senses)
        return answers
