"""Fit `literal` to model-labelled ratings."""

import random

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from lexsem.models.idioms import CLUES, Literalness
from lexsem.training.data.compounds import Compound, Labelled
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.recipe import Run

TRANSPARENT = 1600
CLUE_SCALE = 10  # the few clues are penalised less than the vectors' many dimensions


def ratings(transparent: list[Compound], tratz: list[Labelled]) -> dict[Compound, float]:
    """From 0 to 1. Our ratings favour idioms, so a sample of ordinary compounds joins them."""
    chance = random.Random(0)
    plain = [row[:2] for row in tratz if not row.relation.startswith(("other", "attribute"))]
    rated = dict.fromkeys(chance.sample(transparent, TRANSPARENT // 2) + chance.sample(plain, TRANSPARENT // 2), 0.95)
    rated |= {row[:2]: 0.25 for row in tratz if row.relation == "other.set_phrase"}
    rated |= {(modifier, head): int(rating) / 4 for modifier, head, rating in table("compound_literalness")}
    return {compound: rating for compound, rating in rated.items() if held_out().allows_compound(*compound)}


def regress(features: Tensor, targets: Tensor) -> Tensor:
    """A logistic regression on graded targets: each row counts as both classes, by its target's shares."""
    scale = torch.ones(features.shape[1])
    scale[: 3 + 2 * CLUES] = CLUE_SCALE
    fitted = LogisticRegression(C=0.4, fit_intercept=False, max_iter=500).fit(
        (features * scale).repeat(2, 1), [1] * len(targets) + [0] * len(targets), torch.cat([targets, 1 - targets])
    )
    return torch.tensor(fitted.coef_[0]) * scale


@torch.no_grad()
def fit_literalness(run: Run, literalness: Literalness, transparent: list[Compound], tratz: list[Labelled]) -> None:
    rated = ratings(transparent, tratz)
    features, _ = literalness.features(*map(run.space.terms, zip(*rated, strict=True)))
    literalness.weights.copy_(regress(features, torch.tensor(list(rated.values()))))
