"""Teach a trained pair network more pairs, while it keeps its answers on others."""

import copy

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.model import EntailmentModel
from lexsem.training.entailment.training_set import TAXONOMY_DROPOUT, TrainingSet, forward, losses
from lexsem.training.recipe import fit

EPOCHS = 8
REPLAY_SHARE = 3  # replayed pairs for each taught one
DEGREE_DRIFT_SCALE = 10  # a squared error is small beside a cross-entropy


def outputs(
    model: EntailmentModel, data: TrainingSet, rows: Tensor, views: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Relation logits and `degree`, as they are served: with no dropout."""
    assert model.grader is not None
    logits, degree_inputs = forward(model.eval(), data, rows, views)
    return logits, model.grader(degree_inputs)


def fine_tune(
    base: EntailmentModel,
    data: TrainingSet,
    rows: Tensor,
    replay: TrainingSet,
    *,
    steps: int,
    batch_size: int,
    drift_weight: float,
) -> EntailmentModel:
    """A copy of `base` that has learned `rows` of `data`. The labels of `replay` are not used, only base's answers."""
    model = copy.deepcopy(base).requires_grad_(True)
    views = (torch.rand(len(replay)) < TAXONOMY_DROPOUT).long()
    with torch.no_grad():
        batches = [outputs(base, replay, batch, views[batch]) for batch in torch.arange(len(replay)).split(4096)]
    base_logits, base_degrees = map(torch.cat, zip(*batches, strict=True))

    def loss(_: int) -> Tensor:
        replayed = torch.randint(len(replay), (REPLAY_SHARE * batch_size,))
        logits, degrees = outputs(model, replay, replayed, views[replayed])
        relation_drift = F.cross_entropy(logits, base_logits[replayed].softmax(1).to(logits))
        degree_drift = F.mse_loss(degrees, base_degrees[replayed].to(degrees))
        taught = losses(model.train(), data, rows[torch.randint(len(rows), (batch_size,))]).values.mean()
        return taught + drift_weight * (relation_drift + DEGREE_DRIFT_SCALE * degree_drift)

    fit(model, "fine-tuning", batches=lambda: range(steps // EPOCHS), loss=loss, epochs=EPOCHS, rate=3e-4, anneal=True)
    return model
