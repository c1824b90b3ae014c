"""Choosing a device, and moving data to it and back. Each transfer waits for the GPU, so a batch makes few."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from lexsem.models.errors import InputError, unknown_choice

CPU = torch.device("cpu")


def choose_device(name: str) -> torch.device:
    """This only counts the GPUs, which leaves a process free to fork."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise unknown_choice("device", name, ["auto", "cpu", "cuda"])
    if name.startswith("cuda") and (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise InputError(f"The device {name} was asked for, but PyTorch finds no such GPU. Use cpu or auto.")
    return torch.device(("cuda" if torch.cuda.device_count() else "cpu") if name == "auto" else name)


def limit_kernel_caches() -> None:
    """PyTorch keeps a compiled kernel for each batch shape that it meets. Its default 1,024 take hundreds of MB.

    This changes the whole process, so the service and the command call it, and the library does not.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")


def upload(integers: ArrayLike, device: torch.device) -> Tensor:
    """A list of whole numbers, or of equal rows of them. NumPy reads lists several times as fast as PyTorch."""
    return torch.from_numpy(np.array(integers, np.int64)).to(device, non_blocking=True)


def upload_arrays(*arrays: NDArray[Any], device: torch.device) -> Sequence[Tensor]:
    """Arrays of any shapes and types, in one transfer."""
    tensors = list(map(torch.from_numpy, arrays))
    return tensors if device.type == "cpu" else moved_together(tensors, device)


def download(*tensors: Tensor) -> Sequence[Tensor]:
    """The tensors on the CPU, in one transfer."""
    return tensors if tensors[0].is_cpu else moved_together(tensors, CPU)


def moved_together(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    joined = torch.cat([tensor.flatten().double() for tensor in tensors]).to(device)
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).to(tensor.dtype) for part, tensor in zip(parts, tensors, strict=True)]
