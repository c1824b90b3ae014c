"""The fits that have a closed form."""

import torch
from torch import Tensor
from torch.nn import functional as F


def ridge(inputs: Tensor, targets: Tensor, penalty: float) -> Tensor:
    """Weights, (inputs + 1, outputs), the last row being the bias."""
    inputs = F.pad(inputs, (0, 1), value=1)
    weights: Tensor = torch.linalg.solve(inputs.T @ inputs + penalty * torch.eye(inputs.shape[1]), inputs.T @ targets)
    return weights


def principal_axes(vectors: Tensor, count: int) -> Tensor:
    """(dimensions, count), in order of rising variance."""
    axes: Tensor = torch.linalg.eigh(vectors.T.cov())[1][:, -count:]
    return axes
