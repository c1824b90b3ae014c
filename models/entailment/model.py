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
from lexsem.models.entailment.attribute_reader import AttributeReader, ReadAttributes
from lexsem.models.entailment.composition import Composer
from lexsem.models.entailment.degree import DegreeInputs, Grader
from lexsem.models.entailment.explanation import list_effects
from lexsem.models.entailment.features import FEATURES
from lexsem.models.entailment.pairing import SENSES, Pairing, SenseOptions, UsualSenses
from lexsem.models.entailment.people import PeopleGuard
from lexsem.models.entailment.word_overlap import OVERLAP_FEATURES, WordOverlap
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
MEMBER_DEGREE = 0.8  # and one that plainly is
ABSENT_LOGIT = -30  # for a relation that a network was not trained to tell
TRIED_ATTRIBUTES = 24  # an explanation weighs this many, the likeliest of either term
SUMMARY = 2 * (FEATURES + len(RELATIONS))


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


class Judgement(NamedTuple):
    pairing: Pairing
    probabilities: Tensor  # (pairs, relations)
    evidence: DegreeInputs
    same: Tensor  # whether the two are one word in one sense
    allowed: Tensor  # what the terms' roles leave of the first's being a kind of the second, from 0 to 1
    is_composed: Tensor | None = None  # whether the answer was put together from those for a phrase's parts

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


def composed(found: Judgement, composer: Composer, whole: Judge) -> Judgement:
    """Replace the answers for phrases that join or deny. The other relations share whatever kinds leave."""
    rows = found.pairing.slots // SENSES
    is_composed = composer.is_composed[rows].any(0) & ~found.same
    if not is_composed.any():
        return found

    def both_ways(rows1: Tensor, rows2: Tensor) -> Tensor:
        probabilities = whole(rows1, rows2).probabilities
        return probabilities[:, [HYPERNYM, HYPONYM]].T + probabilities[:, SYNONYM]

    rows = rows[:, is_composed]
    up, down = composer.entails(both_ways, rows.flatten(), rows.flip(0).flatten()).clamp(0, 1).view_as(rows)
    others = found.probabilities[is_composed]
    others[:, [HYPERNYM, HYPONYM, SYNONYM]] = 0
    others[:, UNRELATED] += 1e-3  # which takes all, where the network was sure of a kind
    shares, both = others / others.sum(1, keepdim=True) * (1 - up.maximum(down))[:, None], up.minimum(down)
    shares[:, [HYPERNYM, HYPONYM, SYNONYM]] = torch.stack([up - both, down - both, both], dim=1)
    found.probabilities[is_composed] = shares
    return found._replace(is_composed=is_composed)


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
        self.attribute_reader = config.attributes and AttributeReader(
            config.attributes, inputs=config.attribute_layer.outputs, extra=config.extra
        )
        self.grader = Grader(config.attribute_layer.outputs, SUMMARY) if config.graded else None
        self.columns = nn.Buffer(torch.tensor([RELATIONS.index(name) for name in config.relations]), persistent=False)
        self.opposites = nn.Buffer(torch.zeros(config.opposites, dtype=torch.long))

    def forward(
        self, inputs: Callable[[Tensor], Tensor], slots: Tensor, features: Tensor, overlap: Tensor
    ) -> tuple[Tensor, DegreeInputs]:
        """From a pairing and its slots' `inputs` to relation logits, and the evidence for `degree`.

        Both orders vote, so swapping the words swaps the answer.
        """
        unique, inverse = slots.unique(return_inverse=True)
        units, attributes = self.describe(inputs(unique))
        return self.relate(units, attributes, inverse, features, overlap)

    def describe(self, vectors: Tensor) -> tuple[Tensor, Tensor | None]:
        """Of each sense: the network's own units, and the served attributes if it reads them."""
        vectors = vectors.to(next(self.network.parameters()))
        return self.network.features(vectors)[0], self.attribute_reader(vectors) if self.attribute_reader else None

    def relate(
        self, units: Tensor, attributes: Tensor | None, rows: Tensor, features: Tensor, overlap: Tensor
    ) -> tuple[Tensor, DegreeInputs]:
        """`rows` is (2, pairs), into what `describe` gave."""
        features = torch.cat([features, features.flip(0)], dim=2)
        extra = [self.reader(features)] if self.reader else []
        if self.overlap_reader:
            extra[0] = extra[0] + self.overlap_reader(torch.cat([features, overlap, overlap.flip(0)], dim=2))
        if self.attribute_reader and attributes is not None:
            units = units + self.attribute_reader.to_inputs(attributes)
            extra[0] = extra[0] + self.attribute_reader.compare(F.embedding(rows, attributes))
        vectors = F.embedding(rows, units)
        outputs = self.network.semantic_layer(vectors, vectors.flip(0), *(each.to(units) for each in extra)).float()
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
        if self.attribute_reader:
            self.attribute_reader.to(fast_dtype(device))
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
        composer = Composer.of(terms) if self.config.extra else None
        among_people = all(terms.space.concerns_people(side.readings) for side in (first, second))
        whole = self.judge_among(composer.terms if composer else terms, among_people or bool(composer), taxonomy)

        def judged(rows1: Tensor, rows2: Tensor) -> Judgement:
            found = whole(rows1, rows2 + len(first.known))
            return composed(found, composer, whole) if composer else found

        return judged

    def judge_among(self, terms: Terms, needs_guard: bool, taxonomy: bool) -> Judge:
        """The network's own answers, for pairs within one batch."""
        senses, spellings = self.senses(terms), spelling_keys(terms)
        misread = misreadings(terms) if self.config.extra else None
        guard = PeopleGuard(terms) if needs_guard and terms.space.roles else None
        lexicon = terms.space if isinstance(terms.space, Lexicon) else None
        words = WordOverlap(terms, wanted=self.config.overlap > 0)

        def judged(rows1: Tensor, rows2: Tensor) -> Judgement:
            pairing = senses.pair(rows1, rows2, taxonomy=taxonomy)
            rows = pairing.slots // SENSES
            logits, evidence = self(senses.inputs, pairing.slots, pairing.features, words.compare(rows))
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
        if found.is_composed is not None:
            degrees = degrees.where(~found.is_composed, BARRED_DEGREE + (MEMBER_DEGREE - BARRED_DEGREE) * found.entails)
        return degrees.masked_fill(found.same, 1)

    def attribute_effects(self, first: Terms, second: Terms) -> Tensor:
        """(pairs, attributes read): how far the log odds of `entails` fall if neither term has the attribute."""
        terms, count = Terms.joined([first, second]), len(first.known)
        senses, rows = self.senses(terms), torch.arange(count, device=terms.weights.device)
        pairing = senses.pair(rows, rows + count)
        units, attributes = self.describe(senses.inputs(pairing.slots))
        assert attributes is not None
        overlap = WordOverlap(terms).compare(pairing.slots // SENSES)
        tried = attributes.amax(0).topk(min(TRIED_ATTRIBUTES, attributes.shape[2])).indices
        places = torch.arange(2 * count, device=rows.device).view(2, count)

        def log_odds(kept: Tensor) -> Tensor:
            logits, _ = self.relate(units.flatten(0, 1), kept.flatten(0, 1), places, pairing.features, overlap)
            others = [at for at in range(len(RELATIONS)) if at not in (HYPERNYM, SYNONYM)]
            return logits[:, [HYPERNYM, SYNONYM]].logsumexp(1) - logits[:, others].logsumexp(1)

        without = [log_odds(attributes.scatter(2, column.expand(2, -1)[..., None], 0)) for column in tried.T]
        effects = log_odds(attributes)[:, None] - torch.stack(without, dim=1)
        return effects.new_zeros(attributes.shape[1:]).scatter(1, tried, effects)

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
            in_those_senses = list(map(first.space.embed, named))
            explain(attributes, answers, *in_those_senses)
            if (read := self.config.attributes) and attributes.config.types.keys() >= set(read.names):
                list_effects(attributes, read.names, self.attribute_effects(first, second), answers, *in_those_senses)
        return answers
