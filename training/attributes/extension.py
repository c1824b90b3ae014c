"""Fit a `NormsLayer` by kernel ridge regression, tuned on its own leave-one-out estimates, and cross-validate it."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.attributes.norms import NormsConfig, NormsLayer, closeness
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Space
from lexsem.training.data.exclusions import forms
from lexsem.training.evaluation.metrics import best_threshold, word_f1

FOLDS = 5
MAX_UNITS = 2500
ANCESTOR_WEIGHT = 1.3
PENALTIES = (0.03, 0.06, 0.12, 0.25, 0.5, 1, 2)
PRIOR_WEIGHTS = (1.0, 4.0, 0.0, -1.0)  # weights of `evidence` that leave an estimate about as it is
PRIOR_PRECISION = (10.0, 0.2, 0.1, 5.0)  # how tightly an attribute's own weights are held to the shared ones
NEWTON_STEPS, LONGEST_STEP = 10, 2
# Words that norms use in many attributes' names, and that say little of any one.
FRAME_WORDS = {"beh", "inbeh", "has", "does", "for", "used", "made", "the", "found", "with", "lives", "associated"}


def dimension_weights(space: Space, *, ancestors: float) -> Tensor:
    """A weight for each dimension: 1, but for the half of a lexicon's vectors that describes a sense's ancestors."""
    weights = torch.ones(space.dimensions)
    if isinstance(space, Lexicon):
        weights[space.dimensions // 2 :] = ancestors
    return weights


def meanings(space: Space, names: Sequence[str]) -> Tensor:
    """A vector for each attribute's name, which helps most where few concepts have the attribute."""
    phrases = [[word for word in re.findall("[a-z]{3,}", name.lower()) if word not in FRAME_WORDS] for name in names]
    words = sorted({word for phrase in phrases for word in phrase})
    vectors = dict(zip(words, space.terms(words).blends if words else [], strict=True))
    sums = torch.stack([sum(map(vectors.__getitem__, phrase), torch.zeros(space.dimensions)) for phrase in phrases])
    # The ancestors' half is dropped: what a blade is a kind of says nothing of what has one.
    return F.normalize(sums * dimension_weights(space, ancestors=0))


def kernel_ridge(points: Tensor, centres: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The weights of the radial units, and each row's estimate with that row left out."""
    root = torch.linalg.cholesky(closeness(centres, centres) + 1e-3 * torch.eye(len(centres)))
    whitened = torch.linalg.solve_triangular(root, closeness(centres, points), upper=False).T
    variances, axes = torch.linalg.eigh(whitened.T @ whitened)
    basis = whitened @ axes
    projected = basis.T @ targets

    def left_out(penalty: float) -> Tensor:
        shrunk = basis / (variances + penalty)
        errors: Tensor = (targets - shrunk @ projected) / (1 - (shrunk * basis).sum(1, keepdim=True))
        return errors

    penalty = min(PENALTIES, key=lambda penalty: float(left_out(penalty).square().mean()))
    weights = torch.linalg.solve_triangular(root.T, axes / (variances + penalty) @ projected, upper=True)
    return weights, targets - left_out(penalty)


def logistic(inputs: Tensor, labels: Tensor, prior: Tensor, precision: Tensor) -> Tensor:
    """Newton's method for one regression on each of (regressions, rows, inputs), drawn toward `prior`."""
    asked, weights = ~labels.isnan(), prior.expand(len(inputs), -1)
    for _ in range(NEWTON_STEPS):
        probabilities = (inputs @ weights[..., None])[..., 0].sigmoid()
        errors = (probabilities - labels).nan_to_num()
        gradient = (inputs.mT @ errors[..., None])[..., 0] + precision * (weights - prior)
        variances = asked * probabilities * (1 - probabilities)
        curvature = inputs.mT @ (inputs * variances[..., None]) + precision.diag()
        step = torch.linalg.solve(curvature, gradient)
        weights = weights - step / (step.norm(dim=1, keepdim=True) / LONGEST_STEP).clamp(min=1)
    return weights


def calibration(inputs: Tensor, labels: Tensor) -> Tensor:
    """One regression over all attributes, from which each departs as far as its own examples warrant."""
    prior = torch.tensor(PRIOR_WEIGHTS)
    shared = logistic(inputs.flatten(0, 1)[None], labels.flatten()[None], prior, torch.ones_like(prior))
    return logistic(inputs.transpose(0, 1), labels.T, shared, torch.tensor(PRIOR_PRECISION))


@torch.no_grad()
def extend(
    space: Space, vectors: Tensor, labels: Tensor, names: Sequence[str], scale: tuple[float, float] | None = None
) -> tuple[NormsLayer, Tensor]:
    """The layer, and its leave-one-out scores. `labels` run from 0 to 1, and are NaN where nobody was asked."""
    units = min(len(vectors), MAX_UNITS)
    layer = NormsLayer(NormsConfig(dimensions=space.dimensions, units=units, outputs=len(names), scale=scale))
    layer.emphasis, layer.meanings = dimension_weights(space, ancestors=ANCESTOR_WEIGHT), meanings(space, names)
    points = layer.points(vectors)
    layer.centres = points[torch.linspace(0, len(points) - 1, units).round().long()]
    layer.means = labels.nanmean(0).nan_to_num()
    layer.weights, residuals = kernel_ridge(points, layer.centres, (labels - layer.means).nan_to_num())
    estimates = layer.means + residuals
    if not scale:
        layer.calibration = calibration(layer.evidence(estimates, points), labels)
    return layer, layer.scores(estimates, points)


def folds(words: Sequence[str], seed: int) -> Tensor:
    """Each word's fold. Its homonyms and its plural are in the same one."""
    stems = [min(forms(word), key=len) for word in words]
    distinct = sorted(set(stems))
    draws = torch.randperm(len(distinct), generator=torch.Generator().manual_seed(seed)) % FOLDS
    fold = dict(zip(distinct, draws.tolist(), strict=True))
    return torch.tensor([fold[stem] for stem in stems])


def out_of_fold(
    space: Space,
    vectors: Tensor,
    labels: Tensor,
    names: Sequence[str],
    fold: Tensor,
    *,
    scale: tuple[float, float] | None = None,
    limit: int | None = None,
) -> Tensor:
    """Each row's scores from a layer that learned the other folds, or `limit` random rows of them."""
    scores, order = torch.zeros_like(labels), torch.randperm(len(fold), generator=torch.Generator().manual_seed(0))
    for number in range(FOLDS):
        train = order[fold[order] != number][:limit]
        layer, _ = extend(space, vectors[train], labels[train], names, scale)
        scores[fold == number] = layer(vectors[fold == number])
    return scores


def base_rates(gold: Tensor, fold: Tensor) -> Tensor:
    return torch.stack([gold[fold != number].nanmean(0).nan_to_num() for number in range(FOLDS)])[fold]


def unseen_f1(scores: Tensor, gold: Tensor, fold: Tensor) -> float:
    """F1 for each word, averaged, at the threshold that suits the other folds."""
    thresholds = [best_threshold(scores[fold != number], gold[fold != number]) for number in range(FOLDS)]
    return word_f1(scores >= torch.tensor(thresholds)[fold, None], gold)
