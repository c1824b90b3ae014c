"""Train `degree`, over a pair network that is already trained."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.degree import DegreeInputs, Grader
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.device import current_device
from lexsem.training.entailment.labelled_pairs import LabelledPair
from lexsem.training.entailment.training_set import featurise, forward
from lexsem.training.recipe import fit

STEPS_PER_EPOCH = 400
NOISE = 0.9  # in standard deviations. More would cost accuracy on words that the networks know


class GradedPairs(NamedTuple):
    inputs: DegreeInputs
    degree: Tensor
    weight: Tensor

    def batches(self, size: int) -> list[Tensor]:
        return list(self.weight.multinomial(size * STEPS_PER_EPOCH, replacement=True).split(size))

    def loss(self, predict: Callable[[DegreeInputs], Tensor], rows: Tensor) -> Tensor:
        device = current_device()
        attributes, *by_pair = self.inputs
        inputs = DegreeInputs(attributes[:, rows].to(device), *(each[rows].to(device) for each in by_pair))
        return F.mse_loss(predict(inputs), self.degree[rows].to(device))


@torch.no_grad()
def graded_pairs(model: EntailmentModel, lexicon: Lexicon, pairs: list[LabelledPair]) -> GradedPairs:
    data = featurise(model, lexicon, pairs)
    _, inputs = forward(model, data, torch.arange(len(data)))
    return GradedPairs(inputs, degree=data.degree, weight=data.degree_weight)


def fit_typicality(grader: Grader, data: GradedPairs) -> None:
    fit(
        grader.typicality,
        "typicality",
        batches=lambda: data.batches(256),
        loss=lambda rows: data.loss(
            lambda inputs: grader.typicality(inputs.attributes, inputs.summary()).sigmoid(), rows
        ),
        epochs=25,
        rate=3e-3,
        decay=0.05,
        anneal=True,
    )


def fit_correction(grader: Grader, data: GradedPairs) -> None:
    """People's ratings are new to both estimates, and so show how far to trust each.

    The networks know those ratings' words, and are less sure of others. So their outputs are given noise.
    """
    grader.typicality.requires_grad_(False)
    spread = NOISE * grader.inputs(data.inputs).std(0)
    spread[: data.inputs.features.shape[1]] = 0

    def predict(evidence: DegreeInputs) -> Tensor:
        inputs = grader.inputs(evidence)
        return grader.corrected(inputs + spread.to(inputs) * torch.randn_like(inputs))

    fit(
        grader,
        "degree",
        batches=lambda: data.batches(128),
        loss=lambda rows: data.loss(predict, rows),
        epochs=2,
        rate=5e-3,
        decay=0.3,
        anneal=True,
    )


def fit_grader(
    model: EntailmentModel, lexicon: Lexicon, pairs: list[LabelledPair], ratings: list[LabelledPair]
) -> None:
    assert model.grader is not None
    well_graded = [pair for pair in pairs if pair.degree_weight >= 0.5]
    fit_typicality(model.grader, graded_pairs(model, lexicon, well_graded))
    sample = [pair for pair in pairs[::8] if pair.degree_weight and not pair.pos]
    fit_correction(model.grader, graded_pairs(model, lexicon, ratings + sample))
