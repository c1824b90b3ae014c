"""Train `degree`, over a pair network that is already trained."""

from torch import Tensor
from torch.nn import functional as F

from lexsem.models.degree import Evidence, Grader
from lexsem.training.recipe import fit


def some(evidence: Evidence, rows: Tensor) -> Evidence:
    return Evidence(evidence.attributes[:, rows], evidence.summary[rows], evidence.estimate[rows])


def teach_typicality(grader: Grader, evidence: Evidence, degrees: Tensor, weights: Tensor) -> None:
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


def teach_correction(grader: Grader, evidence: Evidence, degrees: Tensor, weights: Tensor) -> None:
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
