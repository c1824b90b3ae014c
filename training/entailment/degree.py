"""Train `degree`, over a pair network that is already trained."""

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.degree import DegreeInputs, Grader
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.entailment.claims import Claim
from lexsem.training.entailment.examples import examples, judged
from lexsem.training.recipe import fit


def some(evidence: DegreeInputs, rows: Tensor) -> DegreeInputs:
    return DegreeInputs(evidence.attributes[:, rows], evidence.summary[rows], evidence.estimate[rows])


def teach_typicality(grader: Grader, evidence: DegreeInputs, degrees: Tensor, weights: Tensor) -> None:
    fit(
        grader.typicality,
        "typicality",
        batches=lambda: weights.multinomial(256 * 400, replacement=True).split(256),
        loss=lambda rows: F.mse_loss(grader.typicality(some(evidence, rows)).sigmoid(), degrees[rows]),
        epochs=25,
        rate=3e-3,
        decay=0.05,
        anneal=True,
    )


def teach_correction(grader: Grader, evidence: DegreeInputs, degrees: Tensor, weights: Tensor) -> None:
    """People's ratings are new to both estimates, and so show how far to trust each."""
    grader.typicality.requires_grad_(False)
    fit(
        grader,
        "degree",
        batches=lambda: weights.multinomial(128 * 400, replacement=True).split(128),
        loss=lambda rows: F.mse_loss(grader(some(evidence, rows)), degrees[rows]),
        epochs=2,
        rate=5e-3,
        decay=0.3,
        anneal=True,
    )


def teach(model: EntailmentModel, lexicon: Lexicon, listed: list[Claim], ratings: list[Claim]) -> None:
    @torch.no_grad()
    def lesson(graded: list[Claim]) -> tuple[DegreeInputs, Tensor, Tensor]:
        data = examples(model, lexicon, graded)
        return judged(model, data, torch.arange(len(graded)))[1], data.numbers[:, 2], data.numbers[:, 3]

    assert model.grader is not None
    teach_typicality(model.grader, *lesson([claim for claim in listed if claim.degree_weight >= 0.5]))
    sample = [claim for claim in listed[::8] if claim.degree_weight and not claim.pos]
    teach_correction(model.grader, *lesson(ratings + sample))
