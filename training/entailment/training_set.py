"""Labelled pairs as tensors, their loss, and how often each is sampled."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.degree import DegreeInputs
from lexsem.models.entailment.features import feature
from lexsem.models.entailment.judgement import HYPERNYM, RELATIONS, SYNONYM
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.entailment.pairing import SENSES
from lexsem.models.entailment.word_overlap import WordOverlap
from lexsem.models.runtime.arrays import array, tensor
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Terms
from lexsem.training.device import device_of, mixed_precision
from lexsem.training.entailment.labelled_pairs import LabelledPair

WITH_TAXONOMY = 0  # the first of a pair's two views. The other hides the taxonomy
TAXONOMY_DROPOUT = 0.25  # the share of pairs that training shows without it
DEGREE_LOSS_SCALE = 20  # a squared error is small beside a cross-entropy
BATCH_SIZE = 1536
LEAST_MUON_SIDE = 32  # a matrix with a shorter side is left to Adam
BLOCK = 1024  # terms or pairs that are featurised at once
GROUPS_PER_WORD = 5
HARD_GRADIENT = 0.5  # a pair with a gradient of this size is sampled once an epoch
MIN_RATE, MAX_RATE = 0.07, 4  # times in an epoch
FULL_RATE_WEIGHT = 0.7  # in the first epoch, a pair of less weight is sampled less than once
LINKED_CHANCE = 0.15  # with a likelier path, the taxonomy counts as linking two words
NEGATIVE_PROBABILITY = 0.15  # a label that gives entailment less than this is a negative


@dataclass
class TrainingSet:
    """Labelled pairs as tensors. The last four are the fields of `LabelledPair`, each of shape (pairs,)."""

    vectors: Tensor  # (senses, dimensions)
    slots: Tensor  # (pairs, 2 views, 2 words), into `vectors`
    features: Tensor  # (pairs, 2 views, 2 words, FEATURES)
    overlap: Tensor  # (pairs, 2 words, OVERLAP_FEATURES)
    relations: Tensor  # (pairs, relations), true for those in the label
    probability: Tensor
    weight: Tensor
    degree: Tensor
    degree_weight: Tensor

    def __len__(self) -> int:
        return len(self.slots)

    def take(self, rows: Tensor) -> "TrainingSet":
        by_pair = {name: values[rows] for name, values in vars(self).items() if name != "vectors"}
        return TrainingSet(self.vectors, **by_pair)

    def ignore(self, rows: Tensor) -> None:
        self.weight[rows] = 0
        self.degree_weight[rows] = 0


class PairLosses(NamedTuple):
    values: Tensor
    gradient_sizes: Tensor  # roughly, at the network's outputs


def paired(model: EntailmentModel, terms: Terms, term_rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A `TrainingSet`'s slots, features and overlap for (pairs, 2) rows. The slots are still those of `terms`."""
    rows, places = term_rows.unique(return_inverse=True)
    some = terms.take(rows.tolist())
    senses, sides = model.senses(some), array(places.T)
    views = [senses.pair(*sides, taxonomy=taxonomy) for taxonomy in (True, False)]
    slots = torch.stack([tensor(view.slots).T for view in views], dim=1)
    features = torch.stack([tensor(view.features).transpose(0, 1) for view in views], dim=1)
    overlap = tensor(WordOverlap(some).compare(sides)).transpose(0, 1)
    return rows[slots // SENSES] * SENSES + slots % SENSES, features, overlap


def slot_inputs(model: EntailmentModel, terms: Terms, slots: Tensor) -> Tensor:
    senses = model.senses(terms.take((slots // SENSES).tolist()))
    return senses.inputs(array(torch.arange(len(slots)) * SENSES + slots % SENSES))


@torch.no_grad()
def featurise(model: EntailmentModel, lexicon: Lexicon, pairs: list[LabelledPair]) -> TrainingSet:
    words = [((pair.word1, pair.pos, pair.unlisted), (pair.word2, pair.pos, pair.category_unlisted)) for pair in pairs]
    distinct = dict.fromkeys(word for both in words for word in both)
    row_of = {word: row for row, word in enumerate(distinct)}
    term_rows = torch.tensor([[row_of[word] for word in both] for both in words])
    readings = [lexicon.unlisted(word) if unlisted else lexicon.read(word, pos=pos) for word, pos, unlisted in distinct]
    # Joining a batch alone lets go of its senses' vectors, which for all the terms would take gigabytes.
    terms = Terms.joined([Terms.joined([lexicon.embed(batch)]) for batch in chunks(readings, BLOCK)])
    slots, features, overlap = zip(*(paired(model, terms, block) for block in term_rows.split(BLOCK)), strict=True)
    used, slots_in_used = torch.cat(slots).unique(return_inverse=True)
    data = TrainingSet(
        vectors=torch.cat([slot_inputs(model, terms, block) for block in used.split(BLOCK)]),
        slots=slots_in_used,
        features=torch.cat(features),
        overlap=torch.cat(overlap),
        relations=torch.tensor([[name in pair.relations for name in RELATIONS] for pair in pairs]),
        probability=torch.tensor([pair.probability for pair in pairs], dtype=torch.float),
        weight=torch.tensor([pair.weight for pair in pairs], dtype=torch.float),
        degree=torch.tensor([pair.degree for pair in pairs], dtype=torch.float),
        degree_weight=torch.tensor([pair.degree_weight for pair in pairs], dtype=torch.float),
    )
    both_known = torch.tensor(terms.known)[term_rows].all(1)
    data.ignore(~both_known)
    return data


def ignore_contradicted(data: TrainingSet) -> None:
    """Sampled negatives are guesses. Ignore those that the taxonomy contradicts in the words' usual senses."""
    linked = (feature(data.features[:, WITH_TAXONOMY], "path_chance") > LINKED_CHANCE).any(1)
    labelled_entailing = data.relations[:, HYPERNYM] | data.relations[:, SYNONYM]
    is_negative = ~labelled_entailing | (data.probability < NEGATIVE_PROBABILITY)
    is_guess = data.weight < 1
    data.ignore(linked & is_negative & is_guess)


def forward(
    model: EntailmentModel, data: TrainingSet, rows: Tensor, view: Tensor | None = None
) -> tuple[Tensor, DegreeInputs]:
    """`view` is 1 for each row whose taxonomy is hidden. Without it, training hides that of a random share."""
    if view is None:
        view = (torch.rand(len(rows)) < TAXONOMY_DROPOUT * model.training).long()
    slots, features = data.slots[rows, view].T, data.features[rows, view].transpose(0, 1)
    used, places = slots.unique(return_inverse=True)
    inputs = F.embedding(used, data.vectors), places, features, data.overlap[rows].transpose(0, 1)
    with mixed_precision():
        return model.forward(*(each.to(device_of(model)) for each in inputs))


def predict(model: EntailmentModel, data: TrainingSet, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Relation logits, and the pair network's own estimate of `degree`."""
    logits, degree_inputs = forward(model, data, rows)
    return logits, degree_inputs.estimate.sigmoid()


def losses(model: EntailmentModel, data: TrainingSet, rows: Tensor, offsets: Tensor | None = None) -> PairLosses:
    """`offsets` is (rows, relations). The network learns logits that exceed what the labels call for by that much."""
    logits, degrees = predict(model, data, rows)
    if offsets is not None:
        logits = logits - offsets.to(logits.device)
    labels = data.relations, data.probability, data.weight, data.degree, data.degree_weight
    relations, probability, weight, degree, degree_weight = (label[rows].to(logits.device) for label in labels)

    def log_probability(of: Tensor) -> Tensor:
        return logits.log_softmax(1).masked_fill(~of, -1e4).logsumexp(1)

    in_label, outside_label = log_probability(relations), log_probability(~relations)
    relation_loss = -(probability * in_label + (1 - probability) * outside_label)
    relation_error = in_label.exp() - probability
    degree_error = degrees - degree
    gradient_sizes = weight * relation_error.abs() + DEGREE_LOSS_SCALE / 2 * degree_weight * degree_error.abs()
    values = weight * relation_loss + DEGREE_LOSS_SCALE * degree_weight * degree_error.square()
    return PairLosses(values, gradient_sizes.detach())


def hidden_matrices(model: EntailmentModel) -> list[Tensor]:
    """Those that Muon trains. The attribute layer is pre-trained, and takes Adam's smaller steps."""
    named = (item for item in model.named_parameters() if not item[0].startswith(("grader", "attribute_reader")))
    return [matrix for _, matrix in named if matrix.dim() == 2 and min(matrix.shape) >= LEAST_MUON_SIDE]


class HardExampleSampler:
    """Samples each pair in proportion to its last gradient, and divides its loss by that rate, to stay unbiased."""

    def __init__(self, model: EntailmentModel, data: TrainingSet, batch_size: int = BATCH_SIZE) -> None:
        self.model, self.data, self.batch_size = model, data, batch_size
        self.rates = self.next_rates = (data.weight / FULL_RATE_WEIGHT).clamp(max=1)
        self.offsets = torch.zeros(len(data), len(RELATIONS))  # as in `losses`

    def batches(self) -> list[Tensor]:
        """Pairs with one first word come in a few groups, each of which shares a pass through the attribute layer."""
        self.rates = self.next_rates.clone()
        repeats = (self.rates + torch.rand_like(self.rates)).long()
        rows = torch.repeat_interleave(repeats)
        first_words = self.data.slots[rows, WITH_TAXONOMY, 0]
        groups = first_words * GROUPS_PER_WORD + torch.randint(GROUPS_PER_WORD, rows.shape)
        group_order = torch.rand(len(self.data.vectors) * GROUPS_PER_WORD)
        return list(rows[group_order[groups].argsort()].split(self.batch_size))

    def loss(self, rows: Tensor) -> Tensor:
        values, gradient_sizes = losses(self.model, self.data, rows, self.offsets[rows])
        self.next_rates[rows] = (gradient_sizes.cpu() / HARD_GRADIENT).clamp(MIN_RATE, MAX_RATE)
        return (values / self.rates[rows].to(values.device)).mean()
