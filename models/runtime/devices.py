"""Moving data to a device and back. Each transfer makes the host wait for a GPU, so a batch makes few."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

CPU = torch.device("cpu")


def upload(integers: ArrayLike, device: torch.device) -> Tensor:
    """A list of whole numbers, or of equal rows of them. NumPy reads lists several times as fast as PyTorch."""
    return torch.from_numpy(np.array(integers, np.int64)).to(device, non_blocking=True)


def download(*tensors: Tensor) -> Sequence[Tensor]:
    """The tensors on the CPU, in one transfer."""
    if tensors[0].is_cpu:
        return tensors
    parts = torch.cat([tensor.flatten().double() for tensor in tensors]).cpu().split([t.numel() for t in tensors])
    return [part.view(tensor.shape).to(tensor.dtype) for part, tensor in zip(parts, tensors, strict=True)]
