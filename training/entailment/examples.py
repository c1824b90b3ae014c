"""Claims as tensors, their loss, and how often each is shown."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.degree import DegreeInputs
from lexsem.models.entailment.features import feature
from lexsem.models.entailment.model import HYPERNYM, RELATIONS, SYNONYM, EntailmentModel
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Terms
from lexsem.training.entailment.claims import Claim
from lexsem.training.recipe import mixed_precision

HIDDEN_SHARE = 0.25  # of examples, shown without the taxonomy
BATCH, RUNS = 768, 5
HARD = 0.5  # a claim that pulls this hard is shown once an epoch
RATES = 0.07, 4  # the fewest and the most times in an epoch


class Examples(NamedTuple):
    """Claims as tensors. `slots` and `features` have the pairing with the taxonomy, and then without."""

    vectors: Tensor
    slots: Tensor  # (claims, 2, 2), into `vectors`
    features: Tensor  # (claims, 2, 2, FEATURES)
    relations: Tensor  # (claims, relations), true for those claimed
    numbers: Tensor  # (claims, 4): chance, weight, degree and its weight


@torch.no_grad()
def examples(model: EntailmentModel, lexicon: Lexicon, listed: list[Claim]) -> Examples:
    words = [((c.word1, c.pos, c.unlisted), (c.word2, c.pos, False)) for c in listed]
    row = {word: at for at, word in enumerate(dict.fromkeys(word for both in words for word in both))}
    readings = [lexicon.unlisted(word) if unlisted else lexicon.read(word, pos=pos) for word, pos, unlisted in row]
    terms = Terms.joined([lexicon.embed(batch) for batch in chunks(readings, 2048)])
    senses, rows = model.senses(terms), torch.tensor([[row[word] for word in both] for both in words])
    slots, features = [], []
    for chunk in rows.split(1024):
        views = [senses.pair(*chunk.T, taxonomy=taxonomy) for taxonomy in (True, False)]
        slots.append(torch.stack([view.slots.T for view in views], dim=1))
        features.append(torch.stack([view.features.transpose(0, 1) for view in views], dim=1))
    used, slots_in_used = torch.cat(slots).unique(return_inverse=True)
    numbers = torch.tensor([claim[3:7] for claim in listed])
    numbers[:, 1::2] *= torch.tensor(terms.known)[rows].all(1, keepdim=True)
    relations = torch.tensor([[name in claim.relations for name in RELATIONS] for claim in listed])
    return Examples(senses.inputs(used), slots_in_used, torch.cat(features), relations, numbers)


def judged(model: EntailmentModel, data: Examples, rows: Tensor) -> tuple[Tensor, DegreeInputs]:
    view = (torch.rand(len(rows)) < HIDDEN_SHARE * model.training).long()
    slots, features = data.slots[rows, view].T, data.features[rows, view].transpose(0, 1)
    with mixed_precision():
        return model.forward(lambda used: F.embedding(used, data.vectors), slots, features)


def predict(model: EntailmentModel, data: Examples, rows: Tensor) -> tuple[Tensor, Tensor]:
    logits, evidence = judged(model, data, rows)
    return logits, evidence.estimate.sigmoid()


def losses(model: EntailmentModel, data: Examples, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each claim's loss, and about how hard it pulls on the weights."""
    logits, degrees = predict(model, data, rows)
    chance, weight, wanted, degree_weight = data.numbers[rows].T
    claimed, other = (
        logits.log_softmax(1).masked_fill(out, -1e4).logsumexp(1)
        for out in (~data.relations[rows], data.relations[rows])
    )
    relation_loss, miss = -(chance * claimed + (1 - chance) * other), degrees - wanted
    pull = weight * (claimed.exp() - chance).abs() + 10 * degree_weight * miss.abs()
    return weight * relation_loss + 20 * degree_weight * miss.square(), pull.detach()


class Syllabus:
    """Shows each claim as often as it is hard. One that is shown less counts for more, so the loss stays the same."""

    def __init__(self, model: EntailmentModel, data: Examples) -> None:
        self.model, self.data = model, data
        self.rates = self.next_rates = (data.numbers[:, 1] / 0.7).clamp(max=1)

    def batches(self) -> list[Tensor]:
        """A first word's claims come in a few runs, and share one pass through the attribute layer."""
        self.rates = self.next_rates.clone()
        rows = torch.repeat_interleave((self.rates + torch.rand_like(self.rates)).long())
        runs = self.data.slots[rows, 0, 0] * RUNS + torch.randint(RUNS, rows.shape)
        return list(rows[torch.rand(len(self.data.vectors) * RUNS)[runs].argsort()].split(BATCH))

    def loss(self, rows: Tensor) -> Tensor:
        values, pulls = losses(self.model, self.data, rows)
        self.next_rates[rows] = (pulls / HARD).clamp(*RATES)
        return (values / self.rates[rows]).mean()


def without_contradictions(data: Examples) -> Examples:
    """Sampled negatives are guesses. Drop those that the taxonomy contradicts in the words' usual senses."""
    linked = (feature(data.features[:, 0], "path_chance") > 0.15).any(1)
    guessed = ~data.relations[:, HYPERNYM] & ~data.relations[:, SYNONYM]
    guessed |= data.numbers[:, 0] < 0.15
    data.numbers[linked & guessed & (data.numbers[:, 1] < 1), 1::2] = 0
    return data
