"""Fit `literal` to model-labelled ratings."""

import random

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.paraphrase.idioms import COMMON_FEATURES, LISTED_FEATURES
from lexsem.models.paraphrase.model import ParaphraseModel
from lexsem.training.data.compounds import Compound, Labelled
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.paraphrase.templates import compound_terms
from lexsem.training.recipe import Run

TRANSPARENT = 2400
SUMMARY_FEATURE_SCALE = 10  # the few summary features are penalised less than the vectors' many dimensions


def ratings(transparent: list[Compound], tratz: list[Labelled]) -> dict[Compound, float]:
    """From 0 to 1. Our ratings favour idioms, so a sample of ordinary compounds joins them."""
    rng = random.Random(0)
    plain = [row.compound for row in tratz if not row.relation.startswith(("other", "attribute"))]
    rated = dict.fromkeys(rng.sample(transparent, TRANSPARENT // 2) + rng.sample(plain, TRANSPARENT // 2), 0.95)
    rated |= {row.compound: 0.25 for row in tratz if row.relation == "other.set_phrase"}
    rated |= {(modifier, head): int(rating) / 4 for modifier, head, rating in table("compound_literalness")}
    return {compound: rating for compound, rating in rated.items() if held_out().allows_compound(*compound)}


def regress(features: Tensor, targets: Tensor) -> Tensor:
    """A logistic regression on graded targets: each row counts as both classes, by its target's shares."""
    fitted = LogisticRegression(C=0.5, fit_intercept=False, solver="newton-cholesky").fit(
        features.repeat(2, 1), [1] * len(targets) + [0] * len(targets), torch.cat([targets, 1 - targets])
    )
    return torch.tensor(fitted.coef_[0])


@torch.no_grad()
def fit_literalness(run: Run, model: ParaphraseModel, transparent: list[Compound], tratz: list[Labelled]) -> None:
    rated, literalness = ratings(transparent, tratz), model.literalness
    terms = compound_terms(run, list(rated))
    vectors = model.nouns(terms).chunk(2)
    common = literalness.common_features(*vectors)
    definitions, listed = literalness.listed_features(terms, vectors, model.nouns)
    assert listed is not None
    features = F.pad(common, (0, listed.shape[1]))
    features[list(definitions), common.shape[1] :] = listed
    scale = torch.ones(features.shape[1])
    scale[:COMMON_FEATURES] = scale[common.shape[1] :][:LISTED_FEATURES] = SUMMARY_FEATURE_SCALE
    weights = scale * regress(features * scale, torch.tensor(list(rated.values())))
    literalness.load_state_dict({"common": weights[: common.shape[1]], "listed": weights[common.shape[1] :]})
