"""The layer that extends a table of norms to other words."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict

SHARPNESS = 1.75  # how fast a radial unit's output falls with the cosine to its centre
FLOOR = 0.01  # added to an estimate before its logarithm is taken


class NormsConfig(Strict):
    dimensions: int
    units: int
    outputs: int
    scale: tuple[float, float] | None = None  # the ratings that scores of 0 and 1 stand for, if the norms are graded


def closeness(points: Tensor, centres: Tensor) -> Tensor:
    return (SHARPNESS * (points @ centres.T - 1)).exp()


class NormsLayer(nn.Module):
    """One hidden layer of radial units. Its weights have a closed form, which suits a few hundred concepts best."""

    def __init__(self, config: NormsConfig) -> None:
        super().__init__()
        self.config = config
        self.emphasis: Tensor = nn.Buffer(torch.ones(config.dimensions))
        self.centres: Tensor = nn.Buffer(torch.zeros(config.units, config.dimensions))
        self.weights: Tensor = nn.Buffer(torch.zeros(config.units, config.outputs))
        self.means: Tensor = nn.Buffer(torch.zeros(config.outputs))
        self.meanings: Tensor = nn.Buffer(torch.zeros(config.outputs, config.dimensions))  # of the attributes' names
        self.calibration: Tensor = nn.Buffer(torch.zeros(config.outputs, 4))

    def points(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors * self.emphasis)

    def evidence(self, estimates: Tensor, points: Tensor) -> Tensor:
        """What a binary attribute's log odds are a weighted sum of, (terms, outputs, 4)."""
        affinities = (points - self.centres.mean(0)) @ self.meanings.T
        log_estimates = (estimates.clamp(min=0) + FLOOR).log()
        return torch.stack([log_estimates, estimates, affinities, torch.ones_like(estimates)], dim=-1)

    def scores(self, estimates: Tensor, points: Tensor) -> Tensor:
        if self.config.scale:
            return estimates.clamp(0, 1)
        return (self.evidence(estimates, points) * self.calibration).sum(-1).sigmoid()

    def forward(self, vectors: Tensor) -> Tensor:
        """(terms, dimensions) to (terms, outputs), from 0 to 1."""
        points = self.points(vectors)
        return self.scores(closeness(points, self.centres) @ self.weights + self.means, points)
