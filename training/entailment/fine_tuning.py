"""Teach a trained pair network more pairs, while it keeps its answers on others."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.entailment.judgement import HYPERNYM, SYNONYM
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.runtime.packing import pack_weights, unpack_weights
from lexsem.training.entailment.training_set import TAXONOMY_DROPOUT, TrainingSet, forward, losses
from lexsem.training.recipe import fit

EPOCHS = 8
REPLAY_SHARE = 3  # replayed pairs for each taught one
DEGREE_DRIFT_SCALE = 10  # a squared error is small beside a cross-entropy
COARSE_LEVELS = 31
EASY_SHARE = 0.1  # of the pairs that the network already has right
WRONG_REPEATS = 7  # of the pairs that the network has wrong
MOST_ERROR = 0.15  # a pair whose `entails` is further from its label counts as wrong


def outputs(
    model: EntailmentModel, data: TrainingSet, rows: Tensor, views: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Relation logits and `degree`, as they are served: with no dropout."""
    assert model.grader is not None
    logits, degree_inputs = forward(model.eval(), data, rows, views)
    return logits, model.grader(degree_inputs)


@torch.no_grad()
def repeats_by_error(model: EntailmentModel, data: TrainingSet) -> Tensor:
    """How often to teach each pair: many times if the network has it wrong, and seldom at all if it has it right."""
    chances = torch.cat([outputs(model, data, rows)[0].softmax(1) for rows in torch.arange(len(data)).split(4096)])
    is_true = data.relations[:, [HYPERNYM, SYNONYM]].any(1) & (data.probability > 0.5)
    errors = (chances[:, [HYPERNYM, SYNONYM]].sum(1) - is_true.float()).abs()
    return (errors + EASY_SHARE > torch.rand(len(data))) * torch.where(errors > MOST_ERROR, WRONG_REPEATS, 1)


class Replay:
    """Pairs on which a network should keep answering as `base` does. Their labels are not used."""

    @torch.no_grad()
    def __init__(self, base: EntailmentModel, data: TrainingSet) -> None:
        self.data, self.views = data, (torch.rand(len(data)) < TAXONOMY_DROPOUT).long()
        batches = [outputs(base, data, batch, self.views[batch]) for batch in torch.arange(len(data)).split(4096)]
        self.logits, self.degrees = map(torch.cat, zip(*batches, strict=True))

    def drift(self, model: EntailmentModel, count: int) -> Tensor:
        """A loss, on `count` random pairs."""
        rows = torch.randint(len(self.data), (count,))
        logits, degrees = outputs(model, self.data, rows, self.views[rows])
        relation_drift = F.cross_entropy(logits, self.logits[rows].softmax(1).to(logits))
        return relation_drift + DEGREE_DRIFT_SCALE * F.mse_loss(degrees, self.degrees[rows].to(degrees))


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
    if model.attribute_reader:
        model.attribute_reader.layer.requires_grad_(False)  # it must stay the layer that is served
    kept = Replay(base, replay)

    def loss(_: int) -> Tensor:
        drift = kept.drift(model, REPLAY_SHARE * batch_size)
        taught = losses(model.train(), data, rows[torch.randint(len(rows), (batch_size,))]).values.mean()
        return taught + drift_weight * drift

    fit(model, "fine-tuning", batches=lambda: range(steps // EPOCHS), loss=loss, epochs=EPOCHS, rate=3e-4, anneal=True)
    return model


@torch.no_grad()
def coarsen(module: nn.Module) -> None:
    """Round matrices to fewer values, which pack a quarter smaller. A user's fine-tuning is still stored in full."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            layer.weight.copy_(unpack_weights(*pack_weights(layer.weight, COARSE_LEVELS)))
