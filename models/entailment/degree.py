"""`degree`: how good an example of a category people find a term."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.network import Linear, perceptron

ESTIMATE_COLUMN = -2  # of `Grader.inputs`


class DegreeInputs(NamedTuple):
    attributes: Tensor  # (2, pairs, attributes)
    features: Tensor  # (pairs, ...): the pairing's, in both directions
    logits: Tensor  # (pairs, relations)
    estimate: Tensor  # the pair network's own, as a logit

    def summary(self) -> Tensor:
        logs = self.logits.log_softmax(1)
        return torch.cat([self.features, logs.exp(), logs.clamp(min=-9) / 5], dim=1)


class Typicality(nn.Module):
    """Ranks the members of one category by how typical they are. The pair network mostly learns membership."""

    def __init__(self, attributes: int, summary: int, hidden: int = 192) -> None:
        super().__init__()
        self.member, self.category = Linear(attributes + summary, hidden), Linear(attributes, hidden)
        self.output = nn.Linear(hidden, 1)

    def forward(self, attributes: Tensor, summary: Tensor) -> Tensor:
        member, category = F.rms_norm(attributes.float(), attributes.shape[2:])
        traits = self.member(torch.cat([member, summary], dim=1)).relu()
        output: Tensor = self.output(traits * (1 + self.category(category)))
        return output[:, 0] / 4


class Grader(nn.Module):
    """Corrects the pair network's estimate."""

    def __init__(self, attributes: int, summary: int) -> None:
        super().__init__()
        self.typicality = Typicality(attributes, summary)
        self.correction = perceptron(summary + 2, 64, 1)

    def inputs(self, evidence: DegreeInputs) -> Tensor:
        """(pairs, ...): the summary, then the pair network's estimate, and last the typicality."""
        summary = evidence.summary()
        typicality = self.typicality(evidence.attributes, summary)
        return torch.cat([summary, evidence.estimate[:, None], typicality[:, None]], dim=1)

    def corrected(self, inputs: Tensor) -> Tensor:
        return torch.sigmoid(inputs[:, ESTIMATE_COLUMN] + self.correction(inputs)[:, 0])

    def forward(self, evidence: DegreeInputs) -> Tensor:
        return self.corrected(self.inputs(evidence))
