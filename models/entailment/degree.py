"""`degree`: how good an example of a category people find a term."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.network import Linear, perceptron


class DegreeInputs(NamedTuple):
    attributes: Tensor  # (2, pairs, attributes)
    summary: Tensor  # (pairs, ...): the pairing's features and the relations' probabilities
    estimate: Tensor  # the pair network's own, as a logit


class Typicality(nn.Module):
    """Tells members of one category apart, which the pair network, busy with membership, hardly does."""

    def __init__(self, attributes: int, summary: int, hidden: int = 192) -> None:
        super().__init__()
        self.member, self.category = Linear(attributes + summary, hidden), Linear(attributes, hidden)
        self.output = nn.Linear(hidden, 1)

    def forward(self, evidence: DegreeInputs) -> Tensor:
        member, category = F.rms_norm(evidence.attributes.float(), evidence.attributes.shape[2:])
        traits = self.member(torch.cat([member, evidence.summary], dim=1)).relu()
        output: Tensor = self.output(traits * (1 + self.category(category)))
        return output[:, 0] / 4


class Grader(nn.Module):
    """Corrects the pair network's estimate."""

    def __init__(self, attributes: int, summary: int) -> None:
        super().__init__()
        self.typicality = Typicality(attributes, summary)
        self.correction = perceptron(summary + 2, 64, 1)

    def forward(self, evidence: DegreeInputs) -> Tensor:
        estimates = torch.stack([evidence.estimate, self.typicality(evidence)], dim=1)
        return torch.sigmoid(evidence.estimate + self.correction(torch.cat([evidence.summary, estimates], dim=1))[:, 0])
